"""Configuration, image intake, and the wiring for one question or a batch."""
