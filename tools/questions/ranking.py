"""Questions that rank, filter, count or group names, and questions on colours."""

from collections import Counter
from decimal import Decimal

from questions.categories import (
    ENTITY,
    LINES,
    PARTS,
    PERIOD,
    Answer,
    category,
    comparable,
    order,
)
from questions.names import Name
from questions.selection import Selection, need
from questions.wording import Phrase


def _short(names: list[Name]) -> list[Name]:
    need(0 < len(names) < 5)
    return names


def _place(s: Selection) -> Name:
    place = s.rng.choice([2, 2, 3])
    s.slots["nth"] = Phrase(f"<place_{place}>")
    return s.ranked(count=place)[-1]


def _top(s: Selection) -> list[Name]:
    count = s.rng.choice([2, 2, 3])
    s.slots["k"] = s.count(count)
    return s.ranked(count=count)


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
    comparable(s)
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
    order(s, s.rng.random() < 0.5)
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
