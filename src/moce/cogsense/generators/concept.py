"""Crystallized intelligence: the concept that three examples share, as in a Bongard problem."""

from random import Random

from moce.cogsense.boards import (
    COLOURS,
    SHAPES,
    Board,
    GridFigure,
    GridQuestion,
    Position,
    cells,
    plural,
)
from moce.cogsense.puzzle import CRYSTALLIZED

CATEGORY = CRYSTALLIZED

_LAYOUTS: dict[str, list[set[Position]]] = {
    "row": [{(at, 0), (at, 1), (at, 2)} for at in range(3)],
    "column": [{(0, at), (1, at), (2, at)} for at in range(3)],
    "diagonal": [{(0, 0), (1, 1), (2, 2)}, {(0, 2), (1, 1), (2, 0)}],
    "corner": [
        {(top + y, left + x) for y, x in cells(2) if (y, x) != gap}
        for top, left in cells(2)
        for gap in cells(2)
    ],
}
_COUNTS = {"one": 1, "two": 2, "three": 3, "four": 4}
_VALUES = {
    "colour": tuple(COLOURS),
    "shape": SHAPES,
    "count": tuple(_COUNTS),
    "layout": tuple(_LAYOUTS),
}
_CONCEPTS = {
    1: ("colour", "shape"),
    2: ("colour", "shape", "count"),
    3: ("colour", "shape", "layout"),
}
_QUESTION = "Images 1 to 3 have something in common. Which option has it too?"


def make_options(random: Random, level: int) -> list[Board]:
    """Four options that differ in every property that could be the concept."""
    drawn = {concept: random.sample(_VALUES[concept], 4) for concept in _CONCEPTS[level]}
    return [_example(random, level, {c: v[at] for c, v in drawn.items()}) for at in range(4)]


def make_question(random: Random, level: int, right: Board, wrong: list[Board]) -> GridQuestion:
    concept = random.choice(_CONCEPTS[level])
    value = _value(right, concept)
    examples = [
        _example(
            random,
            level,
            {other: random.choice(_VALUES[other]) for other in _CONCEPTS[level]} | {concept: value},
        )
        for _ in range(3)
    ]
    mostly = "mostly " * (level == 3)
    said = {
        "colour": f"is {mostly}{value}",
        "shape": f"is a {value}" if level == 1 else f"has {mostly}{plural(value)}",
        "count": f"has {value} figure{'s' * (value != 'one')}",
        "layout": f"forms a {value}",
    }[concept]
    return GridQuestion(examples, _QUESTION, [f"Every example {said}.", f"Option {{}} {said}."])


def _example(random: Random, level: int, values: dict[str, str]) -> Board:
    colour, shape = values["colour"], values["shape"]
    if level == 1:
        return Board.of(1, [GridFigure((0, 0), colour, shape)])
    if level == 2:
        places = random.sample(cells(3), _COUNTS[values["count"]])
        return Board.of(3, (GridFigure(cell, colour, shape) for cell in places))
    colours, shapes = (
        random.sample([main, main, random.choice([v for v in every if v != main])], 3)
        for main, every in ((colour, _VALUES["colour"]), (shape, SHAPES))
    )
    places = sorted(random.choice(_LAYOUTS[values["layout"]]))
    return Board.of(3, map(GridFigure, places, colours, shapes))


def _value(example: Board, concept: str) -> str:
    if concept == "count":
        return _VALUES["count"][len(example.figures) - 1]
    if concept == "layout":
        taken = {figure.cell for figure in example.figures}
        return next(name for name, layouts in _LAYOUTS.items() if taken in layouts)
    values: list[str] = [getattr(figure, concept) for figure in example.figures]
    return max(values, key=values.count)
