"""A vision-language model with an LVIP head, which predicts the right option's image features."""
