"""Users' files as pages of upright RGB pixels."""
