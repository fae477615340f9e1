"""One file and a schema in, its typed fields and rows out."""
