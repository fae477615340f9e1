"""Fluid intelligence: the missing cell of a 3 by 3 matrix."""

from itertools import product
from random import Random
from typing import Any

from moce.cogsense.boards import (
    COLOURS,
    SHAPES,
    SIZES,
    Board,
    GridFigure,
    GridQuestion,
    Position,
    cells,
    plural,
)
from moce.cogsense.puzzle import FLUID

CATEGORY = FLUID

_VALUES = {"colour": tuple(COLOURS), "shape": SHAPES, "size": tuple(SIZES)}
_OFFERED = {1: (4, 1, 1), 2: (2, 2, 1), 3: (2, 2, 2)}
"""How many colours, shapes and sizes the options combine."""
_RULES = {1: ("row",), 2: ("row", "column"), 3: ("row", "column", "spread")}
QUESTION = "Image 1 is a 3 by 3 matrix. Which option belongs in its last cell?"


def make_options(random: Random, level: int) -> list[Board]:
    colours, shapes, sizes = _OFFERED[level]
    return [
        Board.of(1, [GridFigure((0, 0), *values)])
        for values in product(
            random.sample(_VALUES["colour"], colours),
            random.sample(SHAPES, shapes),
            random.sample(_VALUES["size"], sizes) if sizes > 1 else ["large"],
        )
    ]


def make_question(random: Random, level: int, right: Board, wrong: list[Board]) -> GridQuestion:
    (missing,) = right.figures
    matrix = {cell: missing._replace(cell=cell) for cell in cells(3)[:-1]}
    steps = []
    for attribute in list(_VALUES)[:level]:
        last = getattr(missing, attribute)
        others = [value for value in _VALUES[attribute] if value != last]
        random.shuffle(others)
        # Fill the matrix with the wrong options' values, so that none is easy to rule out.
        offered = {getattr(option.figures[0], attribute) for option in wrong}
        others.sort(key=lambda value: value not in offered)
        values = [*random.sample(others[:2], 2), last]
        rule, slant = random.choice(_RULES[level]), random.choice((1, -1))
        for cell, figure in matrix.items():
            change: dict[str, Any] = {attribute: values[which(rule, slant, cell)]}
            matrix[cell] = figure._replace(**change)
        steps.append(step("row" if rule == "spread" else rule, attribute, last, rule != "spread"))
    name = f"a {missing.size} {missing.name}" if level == 3 else f"a {missing.name}"
    steps.append(f"Option {{}} is {missing.colour if level == 1 else name}.")
    return GridQuestion([Board.of(3, matrix.values())._replace(blank=(2, 2))], QUESTION, steps)


def which(rule: str, slant: int, cell: Position) -> int:
    row, column = cell
    return {"row": row, "column": column, "spread": (row + slant * (column - 2)) % 3}[rule]


def step(line: str, attribute: str, value: str, kept: bool) -> str:
    """A step that reads the matrix by row or by column, along which `attribute` may be `kept`."""
    if not kept:
        lacking = f"a {value}" if attribute == "shape" else value
        return f"Each {line} has the same three {attribute}s, and the last {line} lacks {lacking}."
    said = f"has {plural(value)}" if attribute == "shape" else f"is {value}"
    return f"Each {line} keeps one {attribute}, and the last {line} {said}."
