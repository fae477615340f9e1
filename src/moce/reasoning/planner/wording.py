"""A plan in words, and its value as an answer."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import cache, partial

from moce.evidence.records import Cell
from moce.evidence.scene import Scene
from moce.evidence.values import format_number, read_amount
from moce.reasoning.language.quantities import Form
from moce.reasoning.operators.operands import Datum
from moce.reasoning.planner.nodes import Node

_SCALES = {3: "thousand", 5: "lakh", 6: "million", 7: "crore", 9: "billion", 12: "trillion"}
_TELLING = re.compile(r"[A-Z][a-z]{2}|\w \w|\+|^[A-Z]$|^[CD]R$|^(?:mm?|b|t)$")
"""What follows a number and may be more than a unit, as in "12 Broadway", "65+" and "4A"."""


def for_reranker(nodes: Sequence[Node], answers: Sequence[str | None]) -> list[str]:
    """Each plan in words, with its answer."""

    @cache
    def in_words(node: Node) -> str:
        if node.operator:
            return node.operator.wording.format(*map(in_words, node.arguments))
        return node.leaf.words if node.leaf else ""

    return [f"{(a or 'blank')[:40]} = {in_words(n)}" for n, a in zip(nodes, answers, strict=True)]


def answers_of(nodes: Sequence[Node], form: Form, scenes: Sequence[Scene]) -> list[str | None]:
    """A chart's reader may miss or misread its units, so its figures are bare."""
    bare = all(scene.genre == "chart" for scene in scenes)
    answer = cache(partial(answer_of, form=form, bare=bare))
    return [answer(node.value) for node in nodes]


def converted(value: object, form: Form) -> tuple[Decimal, int, str] | None:
    if not isinstance(value, Datum) or value.number is None:
        return None
    return form.convert(value.number, value.scale, value.unit)


def answer_of(value: Datum | tuple[Datum, ...], form: Form, *, bare: bool = False) -> str | None:
    """`None` for an entry that is left blank. A `bare` number has no scale or percent sign."""
    if isinstance(value, tuple):
        return ", ".join(answer_of(one, form, bare=True) or "" for one in value)
    if value.text.lower() in ("yes", "no"):
        return value.text.lower()
    if value.number is None:
        return value.text.rstrip("*") or None
    number, scale, unit = converted(value, form) or (value.number, value.scale, value.unit)
    if (number := form.round(number)) == value.number and _as_printed(value):
        return value.text.rstrip("*")
    digits = format_number(float(number), 10 if value.text else 4)
    if (bare and not (form.unit and scale)) or form.scale == scale:
        return digits
    if unit == "%":
        return f"{digits} percentage point{'s' * (abs(number) != 1)}" if value.gap else f"{digits}%"
    return f"{digits} {_SCALES.get(scale, '')}".strip()


def _as_printed(datum: Datum) -> bool:
    """All but a table's plain numbers. The M of "3.2M" and the CR of "12 CR" are no mere units."""
    cell = datum.records[0] if datum.records else None
    if not datum.text or not isinstance(cell, Cell) or cell.number is None or not datum.place:
        return bool(datum.text)
    amount = read_amount(cell.text)
    if amount is None or amount.scale or datum.unsettled or _TELLING.search(amount.unit):
        return True
    return abs(cell.number) not in map(float, amount.readings.values())
