"""Reading the figures in a drawn grid back from its pixels."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from moce.cogsense.figures import COLOURS, SIZES, Figure

Sight = tuple[Figure, ...]

_PALETTE = np.array(list(COLOURS.values()))
_INK = 60
_ENOUGH_PIXELS = 24
"""Across a cell."""
_COVER = {"circle": np.pi / 4, "square": 1, "triangle": 1 / 2, "cross": 5 / 9}


def see(image: Image.Image, side: int) -> Sight:
    """In reading order. Lines and marks are grey, so whatever has colour is a figure."""
    values = np.asarray(image.reduce(max(image.width // side // _ENOUGH_PIXELS, 1)))
    red, green, blue = values.transpose(2, 0, 1)
    chroma = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
    edges = [round(at * len(values) / side) for at in range(side + 1)]
    peaks = np.maximum.reduceat(np.maximum.reduceat(chroma, edges[:-1]), edges[:-1], axis=1)
    spans = [slice(*ends) for ends in pairwise(edges)]
    figures = []
    for row, column in np.argwhere(peaks > _INK).tolist():
        cell = spans[row], spans[column]
        solid = values[cell].reshape(-1, 3)[chroma[cell].argmax()]
        colour = list(COLOURS)[np.square(_PALETTE - solid).sum(1).argmin()]
        ink = chroma[cell] / peaks[row, column]
        shape = _shape(ink)
        width = (ink.sum() / _COVER[shape]) ** 0.5 * side / len(values)
        size = min((abs(share - width), name) for name, share in SIZES.items())[1]
        figures.append(Figure((row, column), colour, shape, size))
    return tuple(figures)


def _shape(ink: NDArray[np.float64]) -> str:
    """By symmetry about the centre: threefold, or fourfold along the axes or the diagonals."""
    ys, xs = np.nonzero(ink)
    weights, points = ink[ys, xs], xs + 1j * ys
    points = points - weights @ points / weights.sum()
    squares, radii = points * points, np.abs(points)
    if abs(weights @ (squares * points)) > 0.3 * (weights @ radii**3):
        return "triangle"
    axial = (weights @ (squares * squares)).real / (weights @ radii**4)
    return "cross" if axial > 0.25 else "square" if axial < -0.2 else "circle"
