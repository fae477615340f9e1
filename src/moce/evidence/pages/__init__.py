"""A page that a model transcribed, made into lines and tables that can be cited."""
