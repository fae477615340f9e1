"""Questions with their labels, one function for each metric."""

from itertools import permutations


def _row(question, answers, metric, category):
    return {"question": question, "answers": answers, "metric": metric, "category": category}


def number(question, value, category="control"):
    label = str(value) if isinstance(value, int) else f"{value:.2f}"
    return _row(question, [label], "number", category)


def scaled(question, value, scale, category="control"):
    """A figure under a heading such as "in thousands": right as printed, or written out in full."""
    row = number(question, value, category)
    return row | {"answers": [*row["answers"], str(round(value * scale))]}


def printed(question, text, category="control", also=()):
    """`also` holds other spellings of the same answer."""
    return _row(question, [text, *also], "printed", category)


def day(question, value, category="control"):
    return _row(question, [value.isoformat()], "date", category)


def yesno(question, holds, category="control"):
    return _row(question, ["yes" if holds else "no"], "yesno", category)


def absent(question, category="absent"):
    return _row(question, [None], "exact", category)


def tie(question, values, pick=max):
    """The answer names both keys of `values` that share the extreme, in either order."""
    names = [name for name, value in values.items() if value == pick(values.values())]
    assert len(names) == 2, names
    answers = [joint.join(order) for order in permutations(names) for joint in (" and ", ", ")]
    return _row(question, answers, "printed", "tie")


def highest(values, place=1):
    """The key of `values` at that place from the top, which no other key may share."""
    name = sorted(values, key=values.get, reverse=True)[place - 1]
    assert list(values.values()).count(values[name]) == 1, name
    return name


def lowest(values, place=1):
    return highest(values, len(values) + 1 - place)


def column(rows, index):
    """One column of a table, by the first cell of each row."""
    return {row[0]: row[index] for row in rows}


def without(values, *names):
    return {name: value for name, value in values.items() if name not in names}
