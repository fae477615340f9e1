"""Questions that look a figure up, or calculate with figures."""

from decimal import Decimal
from itertools import pairwise
from statistics import mean, median

from questions.categories import (
    ANY,
    ENTITY,
    LINES,
    MEASURE,
    PARTS,
    PERIOD,
    Answer,
    category,
    comparable,
    order,
)
from questions.names import Name, load, members, parse, word
from questions.pages import SCALES
from questions.selection import Selection, need
from questions.tables import measure_name
from questions.wording import Phrase

UNITS = [{"g": 1, "kg": 1000}, {"m": 1, "km": 1000}, {"min": 1, "h": 60}]


def _percent(s: Selection, part: Decimal, whole: Decimal) -> Decimal:
    need(whole > 0 and part != 0 and s.measure.unit != "%")
    return part / whole * 100


def _whole(s: Selection) -> Decimal:
    need(s.measure.adds and min(s.values.values()) > 0)
    s.variant = "printed" if s.axis.total else "unprinted"
    s.slots["whole"] = Phrase("<whole>", {"m": s.fixed["measure"]})
    return sum(s.values.values(), Decimal(0))


def _factor(s: Selection) -> Decimal:
    factors = {"half": Decimal("0.5"), "twice": Decimal(2), "tenth": Decimal("0.1")}
    s.variant = s.rng.choice(list(factors))
    s.slots["factor"] = Phrase(f"<{s.variant}>")
    return factors[s.variant]


def _unique(s: Selection) -> Name:
    need(list(s.values.values()).count(s.u) == 1 and s.u > 0)
    s.slots["n"] = s.number(s.u)
    return s.a


def _other_measure(s: Selection, name: Name) -> Decimal:
    others = [each for each in s.block.measures if each != s.fixed["measure"]]
    need(others)
    other = s.slots["y"] = s.rng.choice(others)
    return s.at(name, measure=other)


def _operand(key: str | int) -> Name:
    return measure_name(key) if isinstance(key, str) else members("income")[key]


def _yearly(s: Selection) -> int:
    """How many years lie between `a` and `b`."""
    need(s.axis.noun == word("year"))
    return int(s.b.printed("en")[-4:]) - int(s.a.printed("en")[-4:])


@category(LINES, 14, in_text=True)
def lookup(s: Selection) -> Answer:
    return s.u


@category(PARTS, 1.5)
def total(s: Selection) -> Answer:
    need(s.axis.total)
    return _whole(s)


@category(PERIOD, 25, in_text=True)
def planned(s: Selection) -> Answer:
    key = frozenset([s.b, *s.fixed.values()])
    need(key in s.block.planned)
    return s.block.planned[key] if s.up else s.v


@category(LINES, 2, in_text=True)
def reverse(s: Selection) -> Answer:
    return _unique(s)


@category(ENTITY + PERIOD, 1.5, totals=False)
def other_by_value(s: Selection) -> Answer:
    return _other_measure(s, _unique(s))


@category(ENTITY + PERIOD, 1.5, totals=False)
def other_by_extreme(s: Selection) -> Answer:
    return _other_measure(s, s.ranked()[0])


@category(PERIOD, 5, in_text=True)
def change(s: Selection) -> Answer:
    need(s.u != s.v)
    return s.v - s.u


@category(PERIOD, 3, in_text=True)
def rise_or_fall(s: Selection) -> Answer:
    comparable(s)
    s.up = s.v > s.u
    s.variant = "increase" if s.up else "decrease"
    return abs(s.v - s.u)


@category(PERIOD, 5, in_text=True)
def percent_change(s: Selection) -> Answer:
    return _percent(s, s.v - s.u, s.u)


@category(PERIOD, 2.5, in_text=True)
def percent_rise_or_fall(s: Selection) -> Answer:
    rise_or_fall(s)
    return _percent(s, abs(s.v - s.u), s.u)


@category(PERIOD, 1.5)
def since_previous(s: Selection) -> Answer:
    need(_yearly(s) == 1 and s.u != s.v)
    s.variant = "percent" if s.up else "amount"
    return _percent(s, s.v - s.u, s.u) if s.up else s.v - s.u


@category(PERIOD, 8)
def points(s: Selection) -> Answer:
    need(s.measure.unit == "%")
    return change(s)


@category(PERIOD)
def compound_growth(s: Selection) -> Answer:
    comparable(s)
    need(_yearly(s) > 1 and s.measure.unit != "%")
    return ((s.v / s.u) ** (Decimal(1) / _yearly(s)) - 1) * 100


@category(PERIOD, 1.5, in_text=True)
def did_rise(s: Selection) -> Answer:
    comparable(s)
    return (s.v > s.u) == s.up


@category(PERIOD)
def largest_step(s: Selection) -> Answer:
    steps = {b: s.values[b] - s.values[a] for a, b in pairwise(s.axis.chronological)}
    name = s.ranked(steps)[0]
    need((steps[name] > 0) == s.up)
    return name


@category(PERIOD, 0.7)
def first_where(s: Selection) -> Answer:
    names = sorted(s.condition(simple=True), key=s.axis.chronological.index)
    need(names and len(s.names) > 2)
    return names[0 if s.up else -1]


@category(PERIOD, 0.8)
def change_of_means(s: Selection) -> Answer:
    need(len(s.names) > 2)
    start = s.rng.randrange(len(s.names) - 2)
    a, b, c = s.axis.chronological[start : start + 3]
    s.choose(a, b)
    s.slots["c"] = c
    return (s.values[c] - s.u) / 2


@category(ANY, 3, in_text=True)
def difference(s: Selection) -> Answer:
    comparable(s)
    need(s.axis.role != "period" or s.v > s.u)  # Otherwise people disagree on the sign.
    order(s, s.rng.random() < 0.7)
    return abs(s.u - s.v)


@category(ANY, 2, in_text=True)
def excess(s: Selection) -> Answer:
    order(s, s.up)
    return abs(s.u - s.v)


@category(LINES)
def percent_excess(s: Selection) -> Answer:
    order(s, s.up)
    return _percent(s, abs(s.u - s.v), s.v)


@category(ANY, 2.5, in_text=True)
def ratio(s: Selection) -> Answer:
    order(s, s.up)
    return s.u / s.v


@category(PARTS + MEASURE, 2)
def percent_of(s: Selection) -> Answer:
    order(s, False)
    return _percent(s, s.u, s.v)


@category(PARTS, 4, totals=False)
def share(s: Selection) -> Answer:
    return _percent(s, s.u, _whole(s))


@category(PARTS, totals=False)
def share_of_two(s: Selection) -> Answer:
    need(len(s.names) > 2)
    return _percent(s, s.u + s.v, _whole(s))


@category(PARTS, 1.2, totals=False)
def excluding(s: Selection) -> Answer:
    need(len(s.names) > 2)
    return _whole(s) - s.u


@category(MEASURE, 12)
def formula(s: Selection) -> Answer:
    """A margin, a figure per unit or a product that people ask for by a name of its own."""
    known = [
        (line, sign, _operand(a), _operand(b)) for line, a, sign, b in load("names")["formulas"]
    ]
    possible = [each for each in known if each[2] in s.names and each[3] in s.names]
    need(possible)
    line, operator, a, b = s.rng.choice(possible)
    s.choose(a, b)
    need(operator == "%" or s.page.scale == "ones" or s.block.measures[a].unit != "money")
    need(not set(s.fixed.values()) & {axis.total for axis in s.block.axes} or operator != "*")
    s.slots["f"] = parse(line)
    s.variant = {"%": "margin", "/": "per_unit", "*": "product"}[operator]
    return {"%": s.u / s.v * 100, "/": s.u / s.v, "*": s.u * s.v}[operator]


@category(LINES, 0.5)
def product(s: Selection) -> Answer:
    need(s.page.kind == "chart")
    return s.u * s.v


@category(LINES, 3, in_text=True)
def add(s: Selection) -> Answer:
    need(s.measure.adds or s.page.kind == "chart")
    return sum(s.values[name] for name in s.several())


@category(LINES, 4)
def sum_(s: Selection) -> Answer:
    need(s.measure.adds or s.page.kind == "chart")
    return sum(s.scope())


@category(LINES, 6, in_text=True)
def mean_(s: Selection) -> Answer:
    return mean(s.scope())


@category(LINES)
def median_(s: Selection) -> Answer:
    return median(s.scope(3))


@category(LINES)
def range_(s: Selection) -> Answer:
    values = s.scope(3)
    return max(values) - min(values)


@category(LINES, 2.5)
def extreme_value(s: Selection) -> Answer:
    return (max if s.up else min)(s.scope(3))


@category(PARTS, 0.7)
def sum_over_third(s: Selection) -> Answer:
    a, b, c = s.several(3)
    s.choose(a, b)
    s.slots["c"] = c
    need(s.values[c] > 0)
    return (s.u + s.v) / s.values[c]


@category(PARTS + PERIOD, 1.3, totals=False)
def difference_of_aggregates(s: Selection) -> Answer:
    adds = s.measure.adds
    first, second = s.second_axis(*(PARTS if s.axis.role == "period" else PERIOD))
    need(adds or s.up)
    s.variant = "means" if s.up else "sums"
    gap = sum(second.values()) - sum(first.values())
    need(gap > 0)
    return Decimal(gap) / (len(s.names) if s.up else 1)


@category(LINES, 0.8, in_text=True)
def multiple(s: Selection) -> Answer:
    return s.u * _factor(s)


@category(LINES, 4, in_text=True)
def convert(s: Selection) -> Answer:
    unit = s.page.scale if s.measure.unit == "money" else s.measure.unit
    sizes = next((sizes for sizes in [SCALES, *UNITS] if unit in sizes), {})
    targets = [each for each in sizes if each != unit and s.u * sizes[unit] * 20 > sizes[each]]
    need(targets)
    target = s.rng.choice(targets)
    s.variant = "scale" if sizes is SCALES else "unit"
    s.slots["unit"] = Phrase(f"<in_{target}>")
    return s.u * sizes[unit] / sizes[target]
