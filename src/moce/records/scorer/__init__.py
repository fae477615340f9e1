"""A small fitted network that says which span is which field. `tools/fit_records.py` fits it."""
