"""Visual cognition: puzzle data, and the training of a model that reasons with imagery."""
