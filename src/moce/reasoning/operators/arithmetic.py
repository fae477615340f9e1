"""Exact sums and comparisons."""

import math
import operator as python
from collections.abc import Callable
from decimal import Decimal

from moce.evidence.scene import Scene
from moce.evidence.values import format_number
from moce.reasoning.operators.ambiguity import either_reading
from moce.reasoning.operators.plan import Inapplicable, Phrase, Result, operator, yes_or_no

_FORMULAS: dict[str, tuple[Callable[[Decimal, Decimal], Decimal], str, str]] = {
    "sum": (python.add, "", " plus "),
    "product": (python.mul, "", " times "),
    "minus": (python.sub, "", " minus "),
    "ratio": (python.truediv, "", " divided by "),
    "mean": (lambda a, b: (a + b) / 2, "the mean of ", " and "),
    "difference": (lambda a, b: abs(a - b), "the difference between ", " and "),
    "change": (lambda a, b: b - a, "the change from ", " to "),
    "percent change": (lambda a, b: (b - a) / abs(a) * 100, "the change in percent from ", " to "),
}
TESTS: dict[str, tuple[Callable[[float, float], bool], str]] = {
    "greater": (python.gt, "greater than"),
    "less": (python.lt, "less than"),
    "at least": (python.ge, "at least"),
    "at most": (python.le, "at most"),
    "equal": (python.eq, "equal to"),
    "twice": (lambda a, b: a == 2 * b, "twice"),
}


def exact(number: float) -> Decimal:
    """The decimal that was printed, and not the binary fraction nearest to it."""
    return Decimal(repr(number))


def computed(value: Decimal, working: Phrase) -> Result:
    if not math.isfinite(number := float(value)):
        raise Inapplicable
    text = format_number(number)
    work = ((*working, f" is {text}"),)
    return Result((text,), "number", text, number, work=work)


@operator
def given(scene: Scene, number: float) -> Result:
    """A number from the question."""
    return Result((format_number(number),), number=number)


@operator
@either_reading
def combine(scene: Scene, formula: str, a: Result, b: Result) -> Result:
    function, opening, joint = _FORMULAS[formula]
    x, y = map(exact, _numbers(a, b))
    try:
        return computed(function(x, y), (opening, *a.name, joint, *b.name))
    except ArithmeticError:
        raise Inapplicable from None


@operator
@either_reading
def compare(scene: Scene, test: str, a: Result, b: Result) -> Result:
    function, wording = TESTS[test]
    truth = function(*_numbers(a, b))
    return yes_or_no(truth, (*a.name, f" is {'' if truth else 'not '}{wording} ", *b.name))


def _numbers(a: Result, b: Result) -> tuple[float, float]:
    if a.number is None or b.number is None:
        raise Inapplicable
    return a.number, b.number
