"""The kinds of question on figures: where each applies, how often, and how it is answered."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from statistics import mean, median

from questions.names import Name, load, members, parse, word
from questions.pages import SCALES
from questions.selection import Selection, need
from questions.tables import measure_name
from questions.wording import Phrase

Answer = Decimal | int | bool | str | Name | list[Name]
Solver = Callable[[Selection], Answer]

PERIOD, ENTITY, MEASURE = ("period",), ("entity",), ("measure",)
PARTS = ("entity", "item")
LINES = PARTS + PERIOD
ANY = LINES + MEASURE
UNITS = [{"g": 1, "kg": 1000}, {"m": 1, "km": 1000}, {"min": 1, "h": 60}]


@dataclass(frozen=True)
class Category:
    """`totals` lets a total row be a fixed name; `in_text` allows figures from sentences."""

    solve: Solver
    roles: tuple[str, ...]
    weight: float
    totals: bool
    in_text: bool


CATEGORIES: dict[str, Category] = {}


def category(
    roles: tuple[str, ...], weight: float = 1, totals: bool = True, in_text: bool = False
) -> Callable[[Solver], Solver]:
    """Register a function under its name, which is also the key of its wordings."""

    def register(solve: Solver) -> Solver:
        CATEGORIES[solve.__name__.rstrip("_")] = Category(solve, roles, weight, totals, in_text)
        return solve

    return register


def _comparable(s: Selection) -> None:
    need(s.u != s.v and min(s.u, s.v) > 0)
    if s.axis.role == "measure":
        need(s.block.measures[s.a].unit == s.block.measures[s.b].unit == "money")


def _order(s: Selection, larger_first: bool) -> None:
    _comparable(s)
    if (s.u > s.v) != larger_first:
        s.choose(s.b, s.a)


def _percent(s: Selection, part: Decimal, whole: Decimal) -> Decimal:
    need(whole > 0 and part != 0 and s.measure.unit != "%")
    return part / whole * 100


def _whole(s: Selection) -> Decimal:
    need(s.measure.adds and min(s.values.values()) > 0)
    s.variant = "printed" if s.axis.total else "unprinted"
    s.slots["whole"] = Phrase("<whole>", {"m": s.fixed["measure"]})
    return sum(s.values.values(), Decimal(0))


def _short(names: list[Name]) -> list[Name]:
    need(0 < len(names) < 5)
    return names


def _factor(s: Selection) -> Decimal:
    factors = {"half": Decimal("0.5"), "twice": Decimal(2), "tenth": Decimal("0.1")}
    s.variant = s.rng.choice(list(factors))
    s.slots["factor"] = Phrase(f"<{s.variant}>")
    return factors[s.variant]


def _place(s: Selection) -> Name:
    place = s.rng.choice([2, 2, 3])
    s.slots["nth"] = Phrase(f"<place_{place}>")
    return s.ranked(count=place)[-1]


def _top(s: Selection) -> list[Name]:
    count = s.rng.choice([2, 2, 3])
    s.slots["k"] = s.count(count)
    return s.ranked(count=count)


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
    _comparable(s)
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
    _comparable(s)
    need(_yearly(s) > 1 and s.measure.unit != "%")
    return ((s.v / s.u) ** (Decimal(1) / _yearly(s)) - 1) * 100


@category(PERIOD, 1.5, in_text=True)
def did_rise(s: Selection) -> Answer:
    _comparable(s)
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
    _comparable(s)
    need(s.axis.role != "period" or s.v > s.u)  # Otherwise people disagree on the sign.
    _order(s, s.rng.random() < 0.7)
    return abs(s.u - s.v)


@category(ANY, 2, in_text=True)
def excess(s: Selection) -> Answer:
    _order(s, s.up)
    return abs(s.u - s.v)


@category(LINES)
def percent_excess(s: Selection) -> Answer:
    _order(s, s.up)
    return _percent(s, abs(s.u - s.v), s.v)


@category(ANY, 2.5, in_text=True)
def ratio(s: Selection) -> Answer:
    _order(s, s.up)
    return s.u / s.v


@category(PARTS + MEASURE, 2)
def percent_of(s: Selection) -> Answer:
    _order(s, False)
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


@category(LINES, 5)
def extreme_name(s: Selection) -> Answer:
    need(min(s.values.values()) > 0)
    best = (max if s.up else min)(s.values.values())
    return [name for name in s.names if s.values[name] == best]


@category(LINES, 1.3)
def nth_name(s: Selection) -> Answer:
    return _place(s)


@category(LINES, 0.7)
def nth_value(s: Selection) -> Answer:
    return s.values[_place(s)]


@category(LINES)
def top_names(s: Selection) -> Answer:
    return sorted(_top(s), key=s.names.index)


@category(LINES)
def top_sum(s: Selection) -> Answer:
    need(s.measure.adds or s.page.kind == "chart")
    return sum(s.values[name] for name in _top(s))


@category(LINES)
def extreme_except(s: Selection) -> Answer:
    if s.rng.random() < 0.8:
        s.choose(s.ranked()[0], s.b)
    return s.ranked({name: value for name, value in s.values.items() if name != s.a})[0]


@category(LINES, 2, in_text=True)
def which_of(s: Selection) -> Answer:
    _comparable(s)
    return s.a if (s.u > s.v) == s.up else s.b


@category(PARTS, 1.5, totals=False)
def largest_change(s: Selection) -> Answer:
    first, second = s.second_axis("period")
    name = s.ranked({name: second[name] - first[name] for name in s.names})[0]
    need((second[name] > first[name]) == s.up and first[name] > 0)
    return name


@category(PARTS, 0.7, totals=False)
def count_risen(s: Selection) -> Answer:
    first, second = s.second_axis("period")
    need(all(0 < first[name] != second[name] for name in s.names))
    return sum((second[name] > first[name]) == s.up for name in s.names)


@category(LINES, 1.3, totals=False)
def gap(s: Selection) -> Answer:
    first, second = s.second_axis(*(PARTS if s.axis.role == "period" else PERIOD))
    return s.ranked({name: abs(second[name] - first[name]) for name in s.names})[0]


@category(LINES, 1.2)
def end_name(s: Selection) -> Answer:
    need(not s.axis.latest_first and len(s.page.blocks) == 1)
    return s.names[0 if s.up else -1]


@category(PERIOD)
def end_value(s: Selection) -> Answer:
    return s.values[s.axis.chronological[-1 if s.up else 0]]


@category(PARTS, 1.3)
def neighbour(s: Selection) -> Answer:
    index = s.names.index(s.a) + (1 if s.up else -1)
    need(0 <= index < len(s.names))
    return s.names[index]


@category(LINES, 6)
def same_value(s: Selection) -> Answer:
    tied = [name for name in s.names if list(s.values.values()).count(s.values[name]) > 1]
    need(len(tied) == 2)
    s.choose(*s.rng.sample(tied, 2))
    return s.b if s.up else tied


@category(LINES, 3.5)
def count_where(s: Selection) -> Answer:
    return len(s.condition())


@category(LINES, 2.5)
def list_where(s: Selection) -> Answer:
    return _short(s.condition())


@category(LINES, 1.2)
def count_all(s: Selection) -> Answer:
    need(len(s.page.blocks) == 1)
    return len(s.names)


@category(LINES, 1.5, in_text=True)
def compare(s: Selection) -> Answer:
    _order(s, s.rng.random() < 0.5)
    return (s.u > s.v) == s.up


@category(LINES)
def passes(s: Selection) -> Answer:
    return s.a in s.condition(simple=True)


@category(LINES, 0.7)
def two_against_largest(s: Selection) -> Answer:
    need(s.page.kind == "chart" and len(s.names) > 2)
    first, second, *_, largest = sorted(s.values.values())
    need(first + second != largest)
    return (first + second > largest) == s.up


@category(ENTITY, 8)
def attribute(s: Selection) -> Answer:
    return s.attribute()[s.a]


@category(ENTITY, 5)
def by_attribute(s: Selection) -> Answer:
    column = s.attribute()
    return _short([name for name in s.names if column[name] == column[s.a]])


@category(ENTITY, 2)
def attribute_of_extreme(s: Selection) -> Answer:
    return s.attribute()[s.ranked()[0]]


@category(ENTITY, 5)
def extreme_in_group(s: Selection) -> Answer:
    return s.ranked({name: s.values[name] for name in s.group()})[0]


@category(ENTITY, 3)
def count_group(s: Selection) -> Answer:
    return len(s.group())


@category(ENTITY, 6)
def two_conditions(s: Selection) -> Answer:
    group, passing = s.group(), s.condition(simple=True)
    names = [name for name in group if name in passing]
    need(len(names) < min(len(group), len(passing)))
    return len(names) if s.up else _short(names)


@category(ENTITY, 2)
def same_attribute(s: Selection) -> Answer:
    others = _short([name for name in s.group() if name != s.a])
    return len(others) if s.up else others


@category(ENTITY, 1.5)
def distinct(s: Selection) -> Answer:
    return len(set(s.attribute(grouping=True).values()))


@category(ENTITY, 2)
def most_common(s: Selection) -> Answer:
    counts = Counter(s.attribute(grouping=True).values())
    return s.ranked({name: Decimal(count) for name, count in counts.items()})[0]


@category(ENTITY, 2.5)
def extreme_group(s: Selection) -> Answer:
    need(s.measure.adds)
    column = s.attribute(grouping=True)
    sums = dict.fromkeys(column.values(), Decimal(0))
    for name, group in column.items():
        sums[group] += s.values[name]
    return s.ranked(sums)[0]


def _colour(s: Selection, name: Name) -> Name:
    need(name in s.page.colours)
    s.slots["colour"] = s.page.colours[name]
    return s.page.colours[name]


@category(LINES, 8)
def colour_of(s: Selection) -> Answer:
    return _colour(s, s.a).printed("en")


@category(LINES, 6)
def colour_of_extreme(s: Selection) -> Answer:
    return _colour(s, s.ranked()[0]).printed("en")


@category(LINES, 7)
def by_colour(s: Selection) -> Answer:
    _colour(s, s.a)
    return s.a


@category(LINES, 1.5)
def count_colours(s: Selection) -> Answer:
    need(s.page.colours)
    return len(s.page.colours)
