"""Boards, of which generated puzzles are made: coloured figures in the cells of a square grid."""

from collections.abc import Iterable
from functools import cache
from itertools import product
from random import Random
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

COLOURS = {
    "red": (220, 40, 40),
    "green": (35, 160, 50),
    "blue": (40, 70, 220),
    "yellow": (235, 200, 25),
    "purple": (155, 45, 190),
    "cyan": (30, 200, 215),
}
SHAPES = ("circle", "square", "triangle", "cross")
SIZES = {"small": 0.44, "medium": 0.64, "large": 0.84}
"""A figure's width, as a share of its cell's."""

Position = tuple[int, int]

_OUTLINES: dict[str, list[tuple[float, float]]] = {
    "square": [(0, 0), (3, 0), (3, 3), (0, 3)],
    "triangle": [(1.5, 0), (3, 3), (0, 3)],
    "cross": [
        *((1, 0), (2, 0), (2, 1), (3, 1), (3, 2), (2, 2)),
        *((2, 3), (1, 3), (1, 2), (0, 2), (0, 1), (1, 1)),
    ],
}
_CANVAS = 192
"""Smaller images are drawn at least this large and reduced, which smooths their edges."""
_TINT = 12
_LINES = (190, 190, 190)


class GridFigure(NamedTuple):
    cell: Position
    """Row and column, from 0."""
    colour: str
    shape: str
    size: str = "large"

    @property
    def name(self) -> str:
        return f"{self.colour} {self.shape}"


def plural(shape: str) -> str:
    return shape + ("es" if shape.endswith("s") else "s")


class Board(NamedTuple):
    side: int
    figures: tuple[GridFigure, ...]
    blank: Position | None = None
    """The cell that shows a question mark."""
    aligned: bool = False
    """Whether figures sit exactly in the middle of their cells."""

    @classmethod
    def of(cls, side: int, figures: Iterable[GridFigure]) -> "Board":
        return cls(side, tuple(sorted(figures)))


class GridQuestion(NamedTuple):
    boards: list[Board]
    question: str
    steps: list[str]
    """The rationale. `{}` stands for the right option's letter."""


def cells(side: int) -> list[Position]:
    return list(product(range(side), range(side)))


def draw(board: Board, size: int, random: Random) -> Image.Image:
    """Draw a board. Shades and positions vary a little, so that images hardly ever repeat."""
    zoom = -(-_CANVAS // size)
    span = size * zoom / board.side
    image = _empty_grid(size * zoom, board.side, board.blank).copy()
    pen = ImageDraw.Draw(image)
    shades = {
        name: tuple(value + random.randint(-_TINT, _TINT) for value in COLOURS[name])
        for name in dict.fromkeys(figure.colour for figure in board.figures)
    }
    for figure in board.figures:
        width = SIZES[figure.size] * span
        jitter = 0 if board.aligned else min((span - width) / 4, span / 16)
        top, left = (
            at * span + (span - width) / 2 + random.uniform(-jitter, jitter) for at in figure.cell
        )
        # Pillow fills both ends of a range.
        width -= 1
        if figure.shape == "circle":
            box = (round(left), round(top), round(left) + round(width), round(top) + round(width))
            pen.ellipse(box, shades[figure.colour])
        else:
            corners = [
                (round(left) + round(x * width / 3), round(top) + round(y * width / 3))
                for x, y in _OUTLINES[figure.shape]
            ]
            pen.polygon(corners, shades[figure.colour])
    return image.reduce(zoom)


@cache
def _empty_grid(size: int, side: int, blank: Position | None) -> Image.Image:
    image = Image.new("RGB", (size, size), "white")
    pen = ImageDraw.Draw(image)
    for at in (round(line * (size - 1) / side) for line in range(side + 1)):
        pen.line([(at, 0), (at, size)], _LINES, max(size // 128, 2))
        pen.line([(0, at), (size, at)], _LINES, max(size // 128, 2))
    if blank:
        y, x = ((at + 0.5) * size / side for at in blank)
        pen.text((x, y), "?", "grey", ImageFont.load_default(size / side * 0.7), anchor="mm")
    return image
