"""Between a mask's pixels and its record."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from moce.evidence.colours import colour_shares
from moce.evidence.geometry import Box
from moce.evidence.records import Mask, RunLengths


def describe_mask(
    prompt: Box, mask: NDArray[np.bool_], score: float, small: Image.Image, size: tuple[int, int]
) -> Mask | None:
    """`mask` covers `small`, a resized copy of an image of `size`. An empty one gives `None`."""
    full = Image.fromarray(mask).resize(size)
    if (box := full.getbbox()) is None:
        return None
    colours = colour_shares(np.asarray(small)[mask])
    return Mask(prompt, box, to_runs(full), round(min(max(score, 0.0), 1.0), 3), colours)


def to_runs(mask: Image.Image) -> RunLengths:
    flat = np.asarray(mask, bool).ravel(order="F")
    edges = np.flatnonzero(np.diff(flat, prepend=False))
    return RunLengths(mask.size[::-1], tuple(np.diff([0, *edges, flat.size]).tolist()))


def to_pixels(runs: RunLengths) -> Image.Image:
    """White on black."""
    shades = np.resize(np.array([0, 255], np.uint8), len(runs.counts))
    return Image.fromarray(np.repeat(shades, runs.counts).reshape(runs.size, order="F"))
