"""The vocabulary of generated puzzles: coloured shapes in the cells of a square grid."""

from typing import NamedTuple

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

Cell = tuple[int, int]


class Figure(NamedTuple):
    cell: Cell
    """Row and column, from 0."""
    colour: str
    shape: str
    size: str = "large"

    @property
    def name(self) -> str:
        return f"{self.colour} {self.shape}"


def plural(shape: str) -> str:
    return shape + ("es" if shape.endswith("s") else "s")
