"""Stages II and III: supervised training with LVIP, and reinforcement learning."""
