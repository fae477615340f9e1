"""Configuration, image inputs, and the wiring for one question or a batch."""
