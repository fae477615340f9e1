"""Vision experts, one to a file: its options, its card and `run`."""
