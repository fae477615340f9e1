"""Mental simulation: where figures that move and bounce will be."""

from itertools import product
from random import Random

from moce.cogsense.boards import COLOURS, SHAPES, Board, GridFigure, GridQuestion, Position, cells
from moce.cogsense.puzzle import SIMULATION

CATEGORY = SIMULATION

_SIDE = 5
_STRAIGHT = ((-1, 0), (1, 0), (0, -1), (0, 1))
_ANY = (*_STRAIGHT, (-1, -1), (-1, 1), (1, -1), (1, 1))
_LATER = {1: "1 step", 2: "2 steps", 3: "3 steps"}


def make_options(random: Random, level: int) -> list[Board]:
    first, second = zip(random.sample(tuple(COLOURS), 2), random.sample(SHAPES, 2), strict=True)
    if level == 1:
        y, x = (random.randrange(1, _SIDE - 1) for _ in "yx")
        return [Board.of(_SIDE, [GridFigure((y + dy, x + dx), *first)]) for dy, dx in _STRAIGHT]
    # A figure's cells have the same parity in all options, or parity alone would rule most out.
    here, there = (
        [(y, x) for y, x in cells(_SIDE) if (y % 2, x % 2) == parity]
        for parity in random.sample(cells(2), 2)
    )
    if level == 2:
        return [Board.of(_SIDE, [GridFigure(cell, *first)]) for cell in random.sample(here, 4)]
    return [
        Board.of(_SIDE, [GridFigure(one, *first), GridFigure(other, *second)])
        for one, other in product(random.sample(here, 2), random.sample(there, 2))
    ]


def make_question(random: Random, level: int, right: Board, wrong: list[Board]) -> GridQuestion:
    """Simulates backwards from the right option, which lies `level` steps after image 2."""
    frames: list[list[GridFigure]] = [[], []]
    steps = []
    for figure in sorted(right.figures, key=lambda figure: figure.name):
        heading = _outwards(right, wrong) if level == 1 else random.choice(_ANY)
        before, now, *later = (_at(figure.cell, heading, t) for t in range(-level - 1, 1))
        frames[0].append(figure._replace(cell=before))
        frames[1].append(figure._replace(cell=now))
        steps.append(f"The {figure.name} moves {_direction(before, now)} to {_place(now)}.")
        steps.append(f"It goes on to {', then '.join(map(_place, later))}.")
    question = (
        f"Images 1 and 2 are one step apart on a {_SIDE} by {_SIDE} board. Each figure keeps its "
        f"course and bounces off the edges. Which option is {_LATER[level]} after image 2?"
    )
    boards = [Board.of(_SIDE, figures) for figures in frames]
    return GridQuestion(boards, question, [*steps, "Option {} shows that."])


def _outwards(right: Board, wrong: list[Board]) -> Position:
    """The direction from the cell that the four options surround to the right option."""
    ys, xs = zip(*(option.figures[0].cell for option in (right, *wrong)), strict=True)
    return ys[0] - sum(ys) // 4, xs[0] - sum(xs) // 4


def _at(cell: Position, heading: Position, time: int) -> Position:
    """The position after `time` steps: a straight path, reflected at the edges."""
    last = _SIDE - 1
    y, x = (
        last - abs((start + speed * time) % (2 * last) - last)
        for start, speed in zip(cell, heading, strict=True)
    )
    return y, x


def _direction(start: Position, end: Position) -> str:
    words = (("", "down", "up")[end[0] - start[0]], ("", "right", "left")[end[1] - start[1]])
    return " and ".join(filter(None, words))


def _place(cell: Position) -> str:
    return f"row {cell[0] + 1} column {cell[1] + 1}"
