"""From the pixels that experts see, which may be turned, scaled or cropped, back to the user's."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from PIL import Image

from moce.evidence.geometry import Box, clip
from moce.evidence.records import RunLengths

Affine = tuple[float, ...]
"""As Pillow has it: `x, y` goes to `a x + b y + c, d x + e y + f`."""

_SAME: Affine = (1, 0, 0, 0, 1, 0)


@dataclass(frozen=True)
class Frame:
    size: tuple[int, int]
    """Of the file as a viewer shows it: in pixels, or for a PDF in points."""
    matrix: Affine = _SAME
    page: int | None = None
    """Counted from 1, in a file that has pages."""
    pages: int = 1

    @classmethod
    def scaled(
        cls, size: tuple[int, int], to: tuple[int, int], page: int | None, pages: int
    ) -> Self:
        return cls(size, (size[0] / to[0], 0, 0, 0, size[1] / to[1], 0), page, pages)

    def after(self, step: Affine) -> Self:
        """The frame of a new picture, whose pixels `step` takes to this one's."""
        return replace(self, matrix=_flat(_square(self.matrix) @ _square(step)))

    def box(self, box: Box) -> Box:
        a, b, c, d, e, f = self.matrix
        corners = [(x, y) for x in box[::2] for y in box[1::2]]
        xs = [round(a * x + b * y + c, 6) for x, y in corners]
        ys = [round(d * x + e * y + f, 6) for x, y in corners]
        return clip((min(xs), min(ys), max(xs), max(ys)), self.size)

    def mask(self, runs: RunLengths) -> RunLengths:
        if self.matrix == _SAME and runs.size == self.size[::-1]:
            return runs
        back = _flat(np.linalg.inv(_square(self.matrix)))
        return to_runs(to_pixels(runs).transform(self.size, Image.Transform.AFFINE, back))


def _square(matrix: Affine) -> np.ndarray:
    return np.reshape([*matrix, 0, 0, 1], (3, 3))


def _flat(square: np.ndarray) -> Affine:
    return tuple(square[:2].ravel().tolist())


def to_runs(mask: Image.Image) -> RunLengths:
    flat = np.asarray(mask, bool).ravel(order="F")
    edges = np.flatnonzero(np.diff(flat, prepend=False))
    return RunLengths(mask.size[::-1], tuple(np.diff([0, *edges, flat.size]).tolist()))


def to_pixels(runs: RunLengths) -> Image.Image:
    """White on black."""
    shades = np.resize(np.array([0, 255], np.uint8), len(runs.counts))
    return Image.fromarray(np.repeat(shades, runs.counts).reshape(runs.size, order="F"))
