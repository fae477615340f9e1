"""`moce extract`: the same fields from many files, into one table."""
