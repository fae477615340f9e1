"""A vision-language model with an LVIP head, as training and answering both use it."""
