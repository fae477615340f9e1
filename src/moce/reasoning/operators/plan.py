"""A plan is data: an operator's name and its arguments, which may be plans. This runs one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, TypeVar

from moce.evidence.records import Record
from moce.evidence.scene import Scene

Phrase = tuple[str | Record, ...]
"""Wording in which each record stands for its citation."""

AnswerType = Literal["number", "count", "label", "yesno", "color", "text", "absent"]


class Plan(NamedTuple):
    operator: str
    arguments: tuple[Any, ...]

    @classmethod
    def of(cls, operator: str, *arguments: Any) -> "Plan":
        return cls(operator, arguments)

    def __str__(self) -> str:
        shown = (str(a) if isinstance(a, Plan) else repr(a) for a in self.arguments)
        return f"{self.operator}({', '.join(shown)})"


@dataclass(frozen=True)
class Result:
    name: Phrase
    """The value as a noun phrase, for a later step to refer to."""
    type: AnswerType | None = None
    """`None` for a selection, which is no answer yet."""
    answer: str | None = None
    number: float | None = None
    items: tuple[Any, ...] = ()
    used: tuple[Record, ...] = ()
    work: tuple[Phrase, ...] = ()
    """The sentences that lead from the evidence to the value."""
    doubts: tuple[str, ...] = ()
    """Why the evidence falls short of proving the value."""


class Inapplicable(Exception):
    """The operator has no value for these arguments."""


Operator = TypeVar("Operator", bound=Callable[..., Result])
OPERATORS: dict[str, Callable[..., Result]] = {}


def operator(function: Operator) -> Operator:
    OPERATORS[function.__name__] = function
    return function


class PlanRunner:
    """Runs plans on one scene. A result inherits its arguments' evidence, work and doubts."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._results: dict[Plan, Result | None] = {}

    def run(self, plan: Plan) -> Result | None:
        if plan not in self._results:
            try:
                self._results[plan] = self._apply(plan)
            except Inapplicable:
                self._results[plan] = None
        return self._results[plan]

    def _apply(self, plan: Plan) -> Result:
        arguments = list(plan.arguments)
        parts = []
        for at, argument in enumerate(arguments):
            if isinstance(argument, Plan):
                if (part := self.run(argument)) is None:
                    raise Inapplicable
                arguments[at] = part
                parts.append(part)
        result = OPERATORS[plan.operator](self.scene, *arguments)
        if not parts:
            return result
        parts.append(result)
        return replace(
            result,
            used=tuple({id(record): record for part in parts for record in part.used}.values()),
            work=tuple(sentence for part in parts for sentence in part.work),
            doubts=tuple(dict.fromkeys(doubt for part in parts for doubt in part.doubts)),
        )


def yes_or_no(truth: bool, *work: Phrase, **more: Any) -> Result:
    answer = "yes" if truth else "no"
    return Result((answer,), "yesno", answer, work=work, **more)
