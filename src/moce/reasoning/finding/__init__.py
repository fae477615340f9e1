"""Finding what a question is about: which page of a document, and which chart or table on it."""
