"""Finding the pages, charts and tables that a question is about, by their text."""
