"""What a generator hands over, and how it is drawn."""

from collections.abc import Callable, Iterable
from functools import cache
from itertools import product
from random import Random
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

from moce.cogsense.figures import COLOURS, SIZES, Cell, Figure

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


class Scene(NamedTuple):
    side: int
    figures: tuple[Figure, ...]
    blank: Cell | None = None
    """Shows a question mark."""
    aligned: bool = False
    """Whether figures sit exactly in the middle of their cells."""


class Posed(NamedTuple):
    scenes: list[Scene]
    question: str
    steps: list[str]
    """The rationale. `{}` stands for the right option's letter."""


class Task(NamedTuple):
    """`offer` makes the options before any is chosen as right; `pose` then asks for that one."""

    category: str
    offer: Callable[[Random, int], list[Scene]]
    pose: Callable[[Random, int, Scene, list[Scene]], Posed]


def scene(side: int, figures: Iterable[Figure]) -> Scene:
    return Scene(side, tuple(sorted(figures)))


def cells(side: int) -> list[Cell]:
    return list(product(range(side), range(side)))


def draw(scene: Scene, size: int, random: Random) -> Image.Image:
    """Shades and places vary a little, so that hardly any two images are identical."""
    zoom = -(-_CANVAS // size)
    span = size * zoom / scene.side
    image = _sheet(size * zoom, scene.side, scene.blank).copy()
    pen = ImageDraw.Draw(image)
    shades = {
        name: tuple(value + random.randint(-_TINT, _TINT) for value in COLOURS[name])
        for name in dict.fromkeys(figure.colour for figure in scene.figures)
    }
    for figure in scene.figures:
        width = SIZES[figure.size] * span
        play = 0 if scene.aligned else min((span - width) / 4, span / 16)
        top, left = (
            at * span + (span - width) / 2 + random.uniform(-play, play) for at in figure.cell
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
def _sheet(size: int, side: int, blank: Cell | None) -> Image.Image:
    image = Image.new("RGB", (size, size), "white")
    pen = ImageDraw.Draw(image)
    for at in (round(line * (size - 1) / side) for line in range(side + 1)):
        pen.line([(at, 0), (at, size)], _LINES, max(size // 128, 2))
        pen.line([(0, at), (size, at)], _LINES, max(size // 128, 2))
    if blank:
        y, x = ((at + 0.5) * size / side for at in blank)
        pen.text((x, y), "?", "grey", ImageFont.load_default(size / side * 0.7), anchor="mm")
    return image
