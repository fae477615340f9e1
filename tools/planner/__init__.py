"""The stages of fitting the planner. `tools/fit.py` runs them."""
