"""Work that goes on without its client, and is kept with its files until it is deleted."""
