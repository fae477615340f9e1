"""The ruled lines of a scanned page."""

import numpy as np
from PIL import Image

from moce.documents.ink import Pixels, blots, ink_of
from moce.evidence.geometry import Box, clip, height, width

_SIDE = 1800
"""Larger pictures are reduced until their longer side is at most this."""
_SLENDER = 12
"""A ruling is at least so many times as long as it is thick."""


def rules_in(image: Image.Image) -> tuple[Box, ...]:
    """The level rulings and then the upright ones, each as a thin box.

    Strokes as short as a letter's are left out, and so are shaded areas.
    """
    import cv2

    step = -(-max(image.size) // _SIDE)
    pixels = ink_of(np.asarray(image.convert("L").reduce(step)))
    length = max(max(pixels.shape) // 50, 24) | 1
    found: list[Box] = []
    for level in (True, False):
        along, across = (
            np.ones((1, n) if level else (n, 1), np.uint8) for n in (length, length // 4 | 1)
        )
        strokes = cv2.morphologyEx(pixels, cv2.MORPH_OPEN, along, borderValue=0)
        # A scanner leaves small breaks.
        strokes = cv2.morphologyEx(strokes, cv2.MORPH_CLOSE, across)
        for box in blots(strokes):
            long, thick = sorted((width(box), height(box)), reverse=True)
            if long >= _SLENDER * thick and (long > 5 * length or _bare(pixels, box, level)):
                found.append(clip([side * step for side in box], image.size))
    return tuple(found)


def _bare(pixels: Pixels, box: Box, level: bool) -> bool:
    """Whether next to nothing hangs from a stroke, as stems do from the joined tops of letters."""
    x0, y0, x1, y1 = box if level else (box[1], box[0], box[3], box[2])
    rows = pixels if level else pixels.T
    return all(rows[y, x0:x1].mean() < 0.14 for y in (y0 - 3, y1 + 2) if 0 <= y < len(rows))
