"""A search's plans as arrays for the ranker. No feature knows any word."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from moce.evidence.scene import Scene
from moce.reasoning.language.quantities import Form, number_word
from moce.reasoning.operators import OPERATORS
from moce.reasoning.operators.operands import Column, Datum, Rows
from moce.reasoning.planner.leaves import ROLES, Name
from moce.reasoning.planner.links import Array, spelling
from moce.reasoning.planner.search import LEAF_BEAMS, Node, Search
from moce.reasoning.planner.wording import converted

STEPS = (*LEAF_BEAMS, *OPERATORS)
"""The kinds of leaf and the operators, in the order of the ranker's embeddings."""
NO_PLAN, ABSENT, OUTCOMES = 0, 1, 2
"""Scores begin with two outcomes: "no plan fits" and "what is named is not there"."""
MOST_ARGUMENTS = 4
WORD_FEATURES, LINK_FEATURES, NAME_FEATURES, NODE_FEATURES = 12, 8, 6, 36
STORED = 64
"""Features are stored in a byte each, as so many to 1."""

_STEP_NUMBERS = {name: number for number, name in enumerate(STEPS)}
_VALUE_FEATURES = 24


class Problem(NamedTuple):
    """One question, with its names and its plans."""

    vocabulary: list[str]
    words: NDArray[np.int32]
    """The question's, by their place in the vocabulary."""
    word_features: NDArray[np.int8]
    roles: NDArray[np.int8]
    name_features: NDArray[np.int8]
    links: NDArray[np.int8]
    """By name, word and feature."""
    name_words: NDArray[np.int32]
    """Rows of a name, one of its words, and how well the question has that word."""
    leaf_names: NDArray[np.int32]
    """Rows of a node and one of its names."""
    steps: NDArray[np.int16]
    arguments: NDArray[np.int16]
    """By node and position. -1 stands for none."""
    depths: NDArray[np.int8]
    node_features: NDArray[np.int8]
    answers: NDArray[np.int16]
    """The nodes whose values are answers."""


def _stored(values: Any) -> NDArray[np.int8]:
    return np.asarray(np.clip(np.asarray(values, np.float32) * STORED, -127, 127).round(), np.int8)


def problem_of(search: Search, scenes: Sequence[Scene], form: Form) -> Problem:
    links, nodes = search.links, search.nodes
    names: dict[Name, int] = {}
    leaf_names = [
        (number, names.setdefault(name, len(names)))
        for number, node in enumerate(nodes)
        for name in (node.leaf.names if node.leaf else ())
    ]
    places = [links.places[name.text] for name in names]
    vocabulary: dict[str, int] = {}
    words = [vocabulary.setdefault(spelling(word), len(vocabulary)) for word in links.question]
    name_words, name_features = [], []
    for number, (name, place) in enumerate(zip(names, places, strict=True)):
        matched = links.word_matched[links.starts[place] : links.starts[place + 1]].tolist()
        for word, match in zip(links.words[place][:12], matched, strict=False):
            at = vocabulary.setdefault(spelling(word), len(vocabulary))
            name_words.append((number, at, round(STORED * match)))
        missed = len(matched) - sum(matched)
        digits = sum(map(str.isdigit, name.text)) / len(name.text)
        share = links.matched[place]
        name_features.append(
            (share, min(matched), max(matched), missed / 4, math.log(len(matched)) / 2, digits)
        )
    naming = np.array([name.role not in ("given", "sample", "word") for name in names])
    strength = links.strength[places]
    best = (strength * naming[:, None]).max(0)
    by_link = np.dstack([links.matches[places], strength, strength - best])
    by_link[[name.role == "sample" for name in names], :, :] *= 0.5
    numbers = {node: number for number, node in enumerate(nodes)}
    arguments = [
        [*map(numbers.__getitem__, n.arguments), *[-1] * MOST_ARGUMENTS][:MOST_ARGUMENTS]
        for n in nodes
    ]
    depths: list[int] = []
    for node, own in zip(nodes, arguments, strict=True):
        depths.append(1 + max(depths[at] for at in own if at >= 0) if node.arguments else 0)
    return Problem(
        list(vocabulary),
        np.array(words, np.int32),
        _stored(_word_features(search, form, strength[naming], links.matches[places][naming])),
        np.array([ROLES.index(name.role) for name in names], np.int8),
        _stored(name_features),
        _stored(by_link),
        np.array(name_words, np.int32),
        np.array(leaf_names, np.int32),
        np.array(
            [_STEP_NUMBERS[n.leaf.kind if n.leaf else n.operator.name] for n in nodes], np.int16
        ),
        np.array(arguments, np.int16),
        np.array(depths, np.int8),
        _stored(_node_features(nodes, {scene.index: scene for scene in scenes}, form)),
        np.array([numbers[node] for node in search.answers], np.int16),
    )


def _word_features(
    search: Search, form: Form, strength: Any, matches: Any
) -> list[tuple[float, ...]]:
    """The ranker relies on the first two: the words that ask for a conversion, and for rounding."""
    best, spread = strength.max(0, initial=0), (strength > 0.7).sum(0)
    same, meaning = matches[..., 0].max(0, initial=0), matches[..., 4].max(0, initial=0)
    words = search.links.question
    return [
        (
            at in form.converting,
            at in form.rounding,
            word.number is not None,
            number_word(word.text) is not None,
            at > 0 and word.text[0].isupper(),
            word.text.isupper(),
            best[at],
            same[at],
            meaning[at],
            1 / spread[at] if spread[at] else 0,
            min(len(word.text), 10) / 10,
            at + 1 < len(words) and words[at + 1].start - word.end > 1,
        )
        for at, word in enumerate(words)
    ]


def _node_features(nodes: Sequence[Node], scenes: dict[int, Scene], form: Form) -> Array:
    """The ranker relies on the first: whether the value can be converted as was asked."""
    values = {id(node.value): node.value for node in nodes}
    described = np.zeros((len(values), _VALUE_FEATURES + 1), np.float32)
    for row, value in zip(described, values.values(), strict=True):
        own = (converted(value, form) is not None, *_described(value))
        row[: len(own)] = own
    read: dict[Node, frozenset[Column]] = {}
    pairs: dict[tuple[Node, ...], tuple[float, ...]] = {}
    others = []
    for node in nodes:
        value, leaf, arguments = node.value, node.leaf, node.arguments
        if leaf:
            column = value if isinstance(value, Column) else leaf.by
            if isinstance(value, Rows) and not column and leaf.kind != "all rows":
                column = value.view.columns[0]
            read[node], scene = frozenset(filter(None, [column])), scenes.get(leaf.scene)
            drawn = bool(node.view and not node.view.table.printed)
            others.append(
                (leaf.sureness, scene.relevance if scene else 1, drawn, node.bias / 2, *[0] * 7)
            )
            continue
        first, last = read[arguments[0]], read[arguments[-1]]
        read[node] = first.union(last, read[arguments[len(arguments) // 2]])
        if arguments not in pairs:
            a, b = arguments[0].value, arguments[-1].value
            between = _between(a, b) if isinstance(a, Datum) and isinstance(b, Datum) else (0,) * 6
            pairs[arguments] = (
                0,
                0,
                0,
                0,
                len(arguments) > 1 and not first.isdisjoint(last),
                *between,
            )
        others.append(pairs[arguments])
    rows = dict(zip(values, range(len(values)), strict=True))
    return np.hstack([described[[rows[id(n.value)] for n in nodes]], np.array(others, np.float32)])


def _between(a: Datum, b: Datum) -> tuple[float, ...]:
    same = (
        [x == y for x, y in zip(a.place, b.place, strict=True)] if a.place and b.place else [0] * 3
    )
    later = (a.when > b.when) - (a.when < b.when) if a.when and b.when else 0
    larger = abs(a.number or 0) > abs(b.number or 0)
    together = same[0] or (bool(a.records and b.records) and a.records[-1] is b.records[-1])
    return (
        together,
        same[0] and same[1],
        same[0] and same[2],
        later,
        larger,
        (a.unit == "%") == (b.unit == "%"),
    )


def _described(value: object) -> tuple[float, ...]:
    """The three types of value have their features at different places."""
    if isinstance(value, Datum):
        number = None if value.number is None else float(value.number)
        numeric = (
            ()
            if number is None
            else (
                *(1, number < 0, number == 0, number == 1, number.is_integer()),
                *(math.log10(1 + abs(number)) / 4, 1700 < number < 2100, value.unit == "%"),
            )
        )
        named = (value.place is None, value.total, min(len(value.text), 60) / 30, bool(value.when))
        return *named, *numeric
    if isinstance(value, Rows):
        at, size = value.at or (-1,), len(value.view.paths)
        counts = (
            math.log1p(len(value.at)) / 2,
            len(value.at) / size,
            at[0] == 0,
            at[-1] == size - 1,
        )
        return *[0] * 12, *counts, at[0] in value.view.totals, value.view.across
    if isinstance(value, Column):
        columns, filled = value.view.columns, value.filled
        distinct = len({cell.text for cell in filled[:50]}) / len(filled[:50])
        dates = [when for c in columns[:30] if (when := c.when)]
        latest = bool(dates) and value.when == max(dates)
        return (
            *[0] * 17,
            value.view.across,
            value.naming,
            value.dated,
            value.total,
            distinct,
            latest,
            value is columns[0],
        )
    return (*[0] * 12, len(value) / 4 if isinstance(value, tuple) else 0)
