"""Made-up tables, charts, forms and texts with questions and answers, to fit the planner on."""

from questions.generator import generate

__all__ = ["generate"]
