"""CogSense: visual puzzles, and training a model to imagine their answer while it reasons."""
