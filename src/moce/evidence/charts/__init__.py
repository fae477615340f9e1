"""A chart's table: parsed, checked against the printed text, and tied to boxes and colours."""
