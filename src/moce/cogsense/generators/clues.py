"""A matrix with several valid lines of reasoning, whose rationale names no option.

Colour and shape each single out the right option, and each can be read by row or by column. So a
puzzle has four true steps, and its rationale is one of them, or one for each attribute.
"""

from random import Random
from typing import Any

from moce.cogsense.boards import COLOURS, SHAPES, Board, GridFigure, GridQuestion, cells
from moce.cogsense.generators.matrix import QUESTION, step, which
from moce.cogsense.puzzle import FLUID

CATEGORY = FLUID

_RULES = {1: ("row", "column"), 2: ("row", "column", "spread"), 3: ("spread",)}


def make_options(random: Random, level: int) -> list[Board]:
    kinds = zip(random.sample(tuple(COLOURS), 4), random.sample(SHAPES, 4), strict=True)
    return [Board.of(1, [GridFigure((0, 0), *kind)]) for kind in kinds]


def make_question(random: Random, level: int, right: Board, wrong: list[Board]) -> GridQuestion:
    (missing,) = right.figures
    matrix = {cell: missing._replace(cell=cell) for cell in cells(3)[:-1]}
    steps = []
    for attribute in random.sample(("colour", "shape"), 2):
        others = [getattr(option.figures[0], attribute) for option in random.sample(wrong, 2)]
        values = [*others, getattr(missing, attribute)]
        rule, slant = random.choice(_RULES[level]), random.choice((1, -1))
        for cell, figure in matrix.items():
            change: dict[str, Any] = {attribute: values[which(rule, slant, cell)]}
            matrix[cell] = figure._replace(**change)
        line = random.choice(("row", "column"))
        steps.append(step(line, attribute, values[-1], kept=line == rule))
    board = Board.of(3, matrix.values())._replace(blank=(2, 2))
    return GridQuestion([board], QUESTION, steps[: random.randint(1, 2)])
