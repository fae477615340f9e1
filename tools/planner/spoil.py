"""Spoiled questions, which teach that no plan fits, or that what is named is not there."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

from moce.evidence.records import Table
from moce.reasoning.operators.operands import Rows
from moce.reasoning.planner.features import ABSENT, NO_PLAN
from moce.reasoning.planner.links import normalised, spelling, words_of
from moce.reasoning.planner.search import Node, Search
from planner.examples import Example

_NAMING = ("label", "value", "key", "header")
_ENDINGS = ("in {}", "for {}", "per {}", "of {}", "among {}", "from {}")
_UNITS = ("in grams", "in miles", "in yen", "in litres", "in hours", "in francs", "in acres")
OWN_WORDS = (*_ENDINGS, *_UNITS, "2020")


class Spoiled(NamedTuple):
    example: Example
    outcomes: tuple[int, ...]
    """Those that are right for it."""
    added: frozenset[str] = frozenset()
    """The words that nothing should explain."""


def spoil(
    example: Example, search: Search, plan: Node, others: Sequence[str], random: Random
) -> Spoiled | None:
    """`plan` answers the question as it was. `others` are names from other pages."""
    links, words = search.links, search.links.question
    named = [
        (node, name, [at for at, word in enumerate(words) if links.strength[place, at] == 1])
        for node in plan.walk()
        for name in (node.leaf.names[:1] if node.leaf else ())
        if name.role in _NAMING and links.matched[place := links.places[name.text]] > 0.7
    ]
    named = [(node, name, at) for node, name, at in named if at and at[-1] - at[0] < len(at) + 2]
    printed = {word.stem for some in links.words for word in some}
    strange = [
        n for n in random.sample(others, 20) if printed.isdisjoint(w.stem for w in words_of(n))
    ]
    if not named or not strange:
        return None
    node, _, at = random.choice(named)
    text, other, way = normalised(example.question), strange[0], random.random()
    start, end = words[at[0]].start, words[at[-1]].end
    other = other.lower() if example.question.islower() or random.random() < 0.5 else other
    if any(step.operator and step.operator.name == "count" for step in plan.walk()):
        # Of a thing that is not listed there are none, which is an answer.
        way = 0.45 + 0.55 * way
    year = spelling(words[at[0]]) == "2020" and len(at) == 1
    if (
        way < 0.25
        and isinstance(node.value, Rows)
        and len(node.value.at) == 1
        and not node.value.view.across
    ):
        view = node.value.view
        smaller = _without_row(view.table, view.places[node.value.at[0]])
        scenes = tuple(
            replace(
                scene,
                table=smaller if scene.table == view.table else scene.table,
                printed_tables=tuple(
                    smaller if t == view.table else t for t in scene.printed_tables
                ),
            )
            for scene in example.scenes
        )
        return Spoiled(example._replace(scenes=scenes), (ABSENT,)) if smaller.items else None
    outcomes: tuple[int, ...] = (NO_PLAN,)
    if way < 0.45:
        other = (
            str(int(words[at[0]].text) + random.choice((-6, -3, -2, -1, 1, 2, 5)))
            if year
            else other
        )
        if year and other in printed:
            return None
        text, outcomes = text[:start] + other + text[end:], (ABSENT,)
    elif way < 0.75 and not year:
        other = other.split()[0]
        text, outcomes = f"{text[:start]}{other} {text[start:]}", (NO_PLAN, ABSENT)
    else:
        ending = random.choice(_UNITS) if way > 0.94 else random.choice(_ENDINGS).format(other)
        end = random.choice((end, words[-1].end))
        text = f"{text[:end]} {ending}{text[end:]}"
        other = ending.partition(" ")[2]
    added = frozenset(word.text for word in words_of(other) if len(word.text) > 3)
    text = text.replace(" percent ", "%") if "%" in example.question else text
    return Spoiled(example._replace(question=text), outcomes, added)


def _without_row(table: Table, row: int) -> Table:
    def cells(some: Sequence) -> tuple:
        return tuple(replace(c, row=c.row - (c.row > row)) for c in some if c.row != row)

    by_row = ("labels", "label_boxes", "sections", "outline")
    rest = {name: getattr(table, name)[:row] + getattr(table, name)[row + 1 :] for name in by_row}
    return replace(table, items=cells(table.items), stubs=cells(table.stubs), swatches=(), **rest)
