"""The two Bloom verbalizers (Eq. 4), and reading a trace back from text."""
