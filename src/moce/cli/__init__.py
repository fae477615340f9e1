"""The `moce` command. Each command imports what it needs late, so that `--help` is quick."""
