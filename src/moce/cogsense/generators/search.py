"""Visual routines: searching for a target among figures that share some of its features."""

from random import Random

from moce.cogsense.boards import COLOURS, SHAPES, Board, GridFigure, GridQuestion, cells
from moce.cogsense.puzzle import ROUTINES

CATEGORY = ROUTINES

_SIDE = {1: 2, 2: 2, 3: 3}
_QUESTION = "Which option contains the figure in image 1, with the same colour, shape and size?"


def make_options(random: Random, level: int) -> list[Board]:
    colours, shapes = random.sample(tuple(COLOURS), 5), random.sample(SHAPES, 4)
    sizes = ("large", "small")[: 1 + (level == 3)]
    options = []
    for option in range(4):
        if level == 1:
            kinds = [(colours[at], shapes[0], "large") for at in (option, 4)]
        else:
            # Every option has every colour, shape and size, each in different combinations.
            kinds = [
                (colours[at], shapes[(at + option + shift) % 4], size)
                for shift, size in enumerate(sizes)
                for at in range(4)
            ]
        places = random.sample(cells(_SIDE[level]), len(kinds))
        figures = (GridFigure(cell, *kind) for cell, kind in zip(places, kinds, strict=True))
        options.append(Board.of(_SIDE[level], figures))
    return options


def make_question(random: Random, level: int, right: Board, wrong: list[Board]) -> GridQuestion:
    elsewhere = {figure[1:] for option in wrong for figure in option.figures}
    target = random.choice([figure for figure in right.figures if figure[1:] not in elsewhere])
    name = f"{target.size} {target.name}" if level == 3 else target.name
    given = Board.of(right.side, [target._replace(cell=random.choice(cells(right.side)))])
    row, column = (at + 1 for at in target.cell)
    steps = [f"The target is a {name}.", f"Option {{}} has a {name} in row {row} column {column}."]
    return GridQuestion([given], _QUESTION, steps)
