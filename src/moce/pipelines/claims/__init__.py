"""Wiring for what is answered or checked through small claims."""
