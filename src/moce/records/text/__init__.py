"""What a document prints: its spans, the keys beside them, and where it is from."""
