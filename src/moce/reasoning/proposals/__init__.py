"""The answers that evidence gives: by the planner, by an expert's own word, or by copying."""
