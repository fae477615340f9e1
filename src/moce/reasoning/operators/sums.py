"""Operators on two numbers: exact arithmetic, and comparisons."""

from dataclasses import replace
from decimal import Decimal

from moce.reasoning.operators.declare import GIVEN, PRINTED, WORKED_OUT, on, operator
from moce.reasoning.operators.operands import Datum, Rows

_AGGREGATE = ("aggregate",)
_BOTH_WORKED_OUT = on(WORKED_OUT, WORKED_OUT, beam=16)
_PART_AND_SUM = on(PRINTED, _AGGREGATE, beam=8), on(_AGGREGATE, PRINTED, beam=8)
_WITH_GIVEN = on(PRINTED + WORKED_OUT, GIVEN, beam=5)


def _numbers(a: Datum, b: Datum) -> tuple[Decimal, Decimal]:
    """Both in the scale of the first. A bare number goes with any scale."""
    assert a.number is not None and b.number is not None
    stated = (a.scale and b.scale) or (b.scale and not b.records)
    return a.number, b.number.scaleb(b.scale - a.scale) if stated else b.number


def _like(a: Datum, b: Datum, number: Decimal) -> Datum:
    return Datum("", number, a.unit or b.unit, a.scale or b.scale)


def _gap(a: Datum, b: Datum, number: Decimal) -> Datum:
    return replace(_like(a, b, number), gap=True)


def _in_order(a: Datum, b: Datum) -> bool:
    return a.when is not None and b.when is not None and a.when < b.when


def _truth(holds: bool) -> Datum:
    return Datum("yes" if holds else "no")


@operator(
    "the change from {0} to {1}",
    "computed",
    on(PRINTED, PRINTED, beam=20),
    on(_AGGREGATE, _AGGREGATE, beam=12),
    formula="{1} \N{MINUS SIGN} {0}",
)
def change(a: Datum, b: Datum) -> Datum | None:
    x, y = _numbers(a, b)
    return _gap(a, b, y - x) if _in_order(a, b) else None


@operator(
    "the decrease from {0} to {1}",
    "computed",
    on(PRINTED, PRINTED, beam=8),
    formula="{0} \N{MINUS SIGN} {1}",
)
def decrease(a: Datum, b: Datum) -> Datum | None:
    x, y = _numbers(a, b)
    return _gap(a, b, x - y) if _in_order(a, b) and x > y else None


@operator(
    "the difference between {0} and {1}",
    "computed",
    on(PRINTED, PRINTED, beam=24),
    _BOTH_WORKED_OUT,
    symmetric=True,
)
def difference(a: Datum, b: Datum) -> Datum:
    x, y = _numbers(a, b)
    return _gap(a, b, abs(x - y))


@operator("{0} minus {1}", "computed", on(PRINTED, PRINTED, beam=20), *_PART_AND_SUM)
def minus(a: Datum, b: Datum) -> Datum | None:
    x, y = _numbers(a, b)
    return None if _in_order(b, a) else _gap(a, b, x - y)


@operator(
    "the percentage change from {0} to {1}",
    "computed",
    on(PRINTED, PRINTED, beam=28),
    on(_AGGREGATE, _AGGREGATE, beam=4),
    formula="({1} \N{MINUS SIGN} {0}) / |{0}| \N{MULTIPLICATION SIGN} 100",
)
def percent_change(a: Datum, b: Datum) -> Datum | None:
    x, y = _numbers(a, b)
    return Datum("", (y - x) / abs(x) * 100, "%") if x else None


@operator(
    "the percentage decrease from {0} to {1}",
    "computed",
    on(PRINTED, PRINTED, beam=8),
    formula="({0} \N{MINUS SIGN} {1}) / {0} \N{MULTIPLICATION SIGN} 100",
)
def percent_decrease(a: Datum, b: Datum) -> Datum | None:
    x, y = _numbers(a, b)
    return Datum("", (x - y) / x * 100, "%") if x > y and x > 0 else None


@operator("the compound annual growth from {0} to {1}", "computed", on(PRINTED, PRINTED, beam=3))
def annual_growth(a: Datum, b: Datum) -> Datum | None:
    x, y = _numbers(a, b)
    years = round((b.when or 0) - (a.when or 0))
    if not _in_order(a, b) or years < 2 or min(x, y) <= 0:
        return None
    return Datum("", Decimal(repr((float(y / x) ** (1 / years) - 1) * 100)), "%")


@operator(
    "the ratio of {0} to {1}",
    "computed",
    on(PRINTED, PRINTED, beam=30),
    on(WORKED_OUT, WORKED_OUT, beam=8),
    *_PART_AND_SUM,
    _WITH_GIVEN,
    formula="{0} / {1}",
)
def ratio(a: Datum, b: Datum) -> Datum | None:
    x, y = _numbers(a, b)
    return Datum("", x / y) if y else None


@operator(
    "{0} as a percentage of {1}",
    "computed",
    on(PRINTED, PRINTED, beam=30),
    on(_AGGREGATE, _AGGREGATE, beam=4),
    *_PART_AND_SUM,
    formula="{0} / {1} \N{MULTIPLICATION SIGN} 100",
)
def percent_of(a: Datum, b: Datum) -> Datum | None:
    x, y = _numbers(a, b)
    return Datum("", x / y * 100, "%") if y else None


@operator(
    "{0} plus {1}",
    "computed",
    on(PRINTED, PRINTED, beam=8),
    on(WORKED_OUT, WORKED_OUT, beam=6),
    symmetric=True,
)
def plus(a: Datum, b: Datum) -> Datum:
    return _like(a, b, sum(_numbers(a, b), Decimal()))


@operator(
    "the average of {0} and {1}",
    "computed",
    on(PRINTED, PRINTED, beam=6),
    on(("found",), ("found",), beam=3),
    formula="({0} + {1}) / 2",
    symmetric=True,
)
def mean_of_two(a: Datum, b: Datum) -> Datum:
    return _like(a, b, sum(_numbers(a, b), Decimal()) / 2)


@operator("{0} times {1}", "computed", on(PRINTED, PRINTED, beam=10), _WITH_GIVEN, symmetric=True)
def times(a: Datum, b: Datum) -> Datum:
    assert a.number is not None and b.number is not None
    shares = [a.unit, b.unit].count("%")
    unit = next((one.unit for one in (a, b) if one.unit not in ("", "%")), "")
    return Datum(
        "",
        (a.number * b.number).scaleb(-2 * (shares == 1 and all(o.records for o in (a, b)))),
        unit,
        a.scale + b.scale,
    )


@operator("100% minus {0}", "computed", on(PRINTED, beam=3))
def rest(a: Datum) -> Datum | None:
    return Datum("", 100 - a.number, "%") if a.number and 0 < a.number < 100 else None


_COMPARED = (
    on(PRINTED, PRINTED, beam=8),
    on(WORKED_OUT, PRINTED + WORKED_OUT, beam=6),
    _WITH_GIVEN,
)


@operator("whether {0} is greater than {1}", "computed", *_COMPARED)
def greater(a: Datum, b: Datum) -> Datum:
    x, y = _numbers(a, b)
    return _truth(x > y)


@operator("whether {0} is less than {1}", "computed", *_COMPARED)
def less(a: Datum, b: Datum) -> Datum:
    x, y = _numbers(a, b)
    return _truth(x < y)


@operator(
    "whether {0} equals {1}", "computed", on(PRINTED, PRINTED, beam=3), _WITH_GIVEN, symmetric=True
)
def equal(a: Datum, b: Datum) -> Datum:
    x, y = _numbers(a, b)
    return _truth(x == y)


@operator("whether {1} is {0}", "computed", on(("row", "row across"), ("picked",), beam=6))
def is_among(named: Rows, picked: Rows) -> Datum:
    return _truth(named.at[0] in picked.at)
