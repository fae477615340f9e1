"""Typed functions over rows, columns and values, from which the planner builds its plans."""

# They are tried in the order in which they are declared.
from moce.reasoning.operators import columns, rows, aggregates, sums  # isort: skip
from moce.reasoning.operators.declare import OPERATORS

__all__ = ["OPERATORS", "aggregates", "columns", "rows", "sums"]
