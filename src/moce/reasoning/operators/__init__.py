"""Typed functions over a scene that return a value and the evidence that it rests on."""

# Operators are tried in the order in which they are declared.
# isort: off
from moce.reasoning.operators import columns, rows, aggregates, sums

# isort: on
from moce.reasoning.operators import arithmetic, labels, objects, tables, text
from moce.reasoning.operators.declare import OPERATORS
from moce.reasoning.operators.plan import Plan, PlanRunner, Result

__all__ = ["OPERATORS", "Plan", "PlanRunner", "Result", "aggregates", "columns", "rows", "sums"]
