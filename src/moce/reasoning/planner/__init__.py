"""Linking a question to evidence, enumerating plans over it, and ranking them."""
