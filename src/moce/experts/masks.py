"""From a segmenter's pixels to the record of a mask."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from moce.evidence.colours import colour_shares
from moce.evidence.frame import to_runs
from moce.evidence.geometry import Box
from moce.evidence.records import Mask


def describe_mask(
    prompt: Box, mask: NDArray[np.bool_], score: float, small: Image.Image, size: tuple[int, int]
) -> Mask | None:
    """`mask` covers `small`, a resized copy of an image of `size`. An empty one gives `None`."""
    full = Image.fromarray(mask).resize(size)
    if (box := full.getbbox()) is None:
        return None
    colours = colour_shares(np.asarray(small)[mask])
    return Mask(prompt, box, to_runs(full), round(min(max(score, 0.0), 1.0), 3), colours)
