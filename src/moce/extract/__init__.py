"""From many files to one: the same fields from each, or all their tables."""
