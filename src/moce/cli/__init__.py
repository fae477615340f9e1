"""The `moce` command."""
