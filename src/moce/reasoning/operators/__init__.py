"""Typed functions over a scene that return a value and the evidence that it rests on."""

from moce.reasoning.operators import arithmetic, labels, objects, tables, text
from moce.reasoning.operators.plan import Plan, PlanRunner, Result

__all__ = ["Plan", "PlanRunner", "Result", "arithmetic", "labels", "objects", "tables", "text"]
