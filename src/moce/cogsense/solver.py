"""Checks generated puzzles by solving them from their pixels. It imports no generator.

Each task has a function that returns the indices of all options that answer the question.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from moce.cogsense.boards import COLOURS, SIZES, GridFigure

Figures = tuple[GridFigure, ...]

_PALETTE = np.array(list(COLOURS.values()))
_MIN_CHROMA = 60
_ENOUGH_PIXELS = 24
"""Large images are reduced to about this many pixels across a cell."""
_COVER = {"circle": np.pi / 4, "square": 1, "triangle": 1 / 2, "cross": 5 / 9}
Solver = Callable[[str, Sequence[Figures], Sequence[Figures]], set[int]]


def parse_grid(image: Image.Image, side: int) -> Figures:
    """The figures in reading order. Grid lines are grey, so every coloured pixel is a figure's."""
    values = np.asarray(image.reduce(max(image.width // side // _ENOUGH_PIXELS, 1)))
    red, green, blue = values.transpose(2, 0, 1)
    chroma = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
    edges = [round(at * len(values) / side) for at in range(side + 1)]
    peaks = np.maximum.reduceat(np.maximum.reduceat(chroma, edges[:-1]), edges[:-1], axis=1)
    spans = [slice(*ends) for ends in pairwise(edges)]
    figures = []
    for row, column in np.argwhere(peaks > _MIN_CHROMA).tolist():
        cell = spans[row], spans[column]
        solid = values[cell].reshape(-1, 3)[chroma[cell].argmax()]
        colour = list(COLOURS)[np.square(_PALETTE - solid).sum(1).argmin()]
        ink = chroma[cell] / peaks[row, column]
        shape = _shape(ink)
        width = (ink.sum() / _COVER[shape]) ** 0.5 * side / len(values)
        size = min((abs(share - width), name) for name, share in SIZES.items())[1]
        figures.append(GridFigure((row, column), colour, shape, size))
    return tuple(figures)


def _shape(ink: NDArray[np.float64]) -> str:
    """Classify a shape by its symmetry: threefold, or fourfold along the axes or diagonals."""
    ys, xs = np.nonzero(ink)
    weights, points = ink[ys, xs], xs + 1j * ys
    points = points - weights @ points / weights.sum()
    squares, radii = points * points, np.abs(points)
    if abs(weights @ (squares * points)) > 0.3 * (weights @ radii**3):
        return "triangle"
    axial = (weights @ (squares * squares)).real / (weights @ radii**4)
    return "cross" if axial > 0.25 else "square" if axial < -0.2 else "circle"


def matrix(question: str, given: Sequence[Figures], options: Sequence[Figures]) -> set[int]:
    def regular(values: Sequence[object]) -> bool:
        rows = [set(values[at : at + 3]) for at in (0, 3, 6)]
        columns = [set(values[at::3]) for at in range(3)]
        return (
            all(len(row) == 1 for row in rows)
            or all(len(column) == 1 for column in columns)
            or all(line == rows[0] for line in rows + columns)
        )

    return _where(
        all(map(regular, list(zip(*given[0], *option, strict=True))[1:])) for option in options
    )


def concept(question: str, given: Sequence[Figures], options: Sequence[Figures]) -> set[int]:
    """The options with the traits that all examples share and some option lacks."""
    offered = list(map(_traits, options))
    distinctive = set.intersection(*map(_traits, given)) - set.intersection(*offered)
    partly = _where(bool(distinctive & traits) for traits in offered)
    return partly if all(distinctive <= offered[at] for at in partly) else set()


def _traits(figures: Figures) -> set[object]:
    traits: set[object] = {("count", len(figures)), *(("cell", figure.cell) for figure in figures)}
    for values in ([f.colour for f in figures], [f.shape for f in figures]):
        traits |= {value for value, times in Counter(values).items() if 2 * times > len(figures)}
    if len(figures) == 3:
        ys, xs = zip(*(figure.cell for figure in figures), strict=True)
        if (ys[1] - ys[0]) * (xs[2] - xs[0]) == (ys[2] - ys[0]) * (xs[1] - xs[0]):
            traits.add("row" if len(set(ys)) == 1 else "column" if len(set(xs)) == 1 else "slant")
        elif max(ys) - min(ys) == max(xs) - min(xs) == 1:
            traits.add("corner")
    return traits


def rotation(question: str, given: Sequence[Figures], options: Sequence[Figures]) -> set[int]:
    def centred(figures: Figures) -> set[complex]:
        points = [complex(*figure.cell) for figure in figures]
        return {point * len(points) - sum(points) for point in points}

    turned = [{point * turn for point in centred(given[0])} for turn in (1, 1j, -1, -1j)]
    return _where(centred(option) in turned for option in options)


def motion(question: str, given: Sequence[Figures], options: Sequence[Figures]) -> set[int]:
    side, steps = (int(re.findall(rf"(\d+) {word}", question)[0]) for word in ("by", "step"))

    def travel(before: int, now: int) -> int:
        speed = now - before
        for _ in range(steps):
            speed = speed if 0 <= now + speed < side else -speed
            now += speed
        return now

    first, second, *offered = ({f.name: f.cell for f in figures} for figures in (*given, *options))
    end = {name: tuple(map(travel, first[name], cell)) for name, cell in second.items()}
    return _where(option == end for option in offered)


def search(question: str, given: Sequence[Figures], options: Sequence[Figures]) -> set[int]:
    (target,) = given[0]
    return _where(
        any(f._replace(cell=target.cell) == target for f in figures) for figures in options
    )


def _where(truths: Iterable[bool]) -> set[int]:
    return {at for at, true in enumerate(truths) if true}


SOLVERS: dict[str, Solver] = {
    solver.__name__: solver for solver in (matrix, concept, rotation, motion, search)
} | {"clues": matrix}
