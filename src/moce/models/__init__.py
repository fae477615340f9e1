"""Running models: device, precision, loading and decoding."""
