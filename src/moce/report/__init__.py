"""An answer with its evidence, as a page or as a picture."""
