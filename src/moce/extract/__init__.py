"""The same fields from many files, into one table."""
