"""Inference-only forward passes for the default models, straight from their safetensors.

On a CPU they run faster than transformers, and spare its import, which takes
longer than a question does. Each is tested against transformers.
"""
