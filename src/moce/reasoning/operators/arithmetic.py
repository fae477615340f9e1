"""Exact sums and comparisons."""

import operator as python
from collections.abc import Callable

from moce.evidence.scene import Scene
from moce.evidence.values import format_number
from moce.reasoning.operators.plan import Inapplicable, Phrase, Result, operator, verdict

_FORMULAS: dict[str, tuple[Callable[[float, float], float], str, str]] = {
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


def computed(number: float, working: Phrase) -> Result:
    text = format_number(number)
    work = ((*working, f" is {text}"),)
    return Result((text,), "number", text, round(number, 10), work=work)


@operator
def given(scene: Scene, number: float) -> Result:
    """A number from the question."""
    return Result((format_number(number),), number=number)


@operator
def combine(scene: Scene, formula: str, a: Result, b: Result) -> Result:
    function, opening, joint = _FORMULAS[formula]
    x, y = _numbers(a, b)
    try:
        return computed(function(x, y), (opening, *a.name, joint, *b.name))
    except ZeroDivisionError:
        raise Inapplicable from None


@operator
def compare(scene: Scene, test: str, a: Result, b: Result) -> Result:
    function, wording = TESTS[test]
    truth = function(*_numbers(a, b))
    return verdict(truth, (*a.name, f" is {'' if truth else 'not '}{wording} ", *b.name))


def _numbers(a: Result, b: Result) -> tuple[float, float]:
    if a.number is None or b.number is None:
        raise Inapplicable
    return a.number, b.number
