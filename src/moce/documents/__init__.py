"""From a file to its pages, lines, tables and charts. Nothing here knows the question."""
