"""Check boxes and radio buttons that are drawn on a page."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from moce.documents.ink import Pixels, ink_of
from moce.evidence.geometry import Box, clip

_LINE = 40
"""The page is scaled so that its usual line of text is this many pixels tall."""
_MAX_PIXELS = 8_000_000


class CheckBox(NamedTuple):
    box: Box
    marked: bool | None
    """`None` if it holds something too slight to be a mark and too large to be dust."""
    round: bool


def check_boxes(image: Image.Image, line_height: float) -> list[CheckBox]:
    """The outlined squares and circles, from a capital's size to twice a line's, that stand free.

    A lone letter O is among them: only the text around it can tell it from a radio button.
    """
    import cv2

    scale = min(_LINE / line_height, (_MAX_PIXELS / (image.width * image.height)) ** 0.5)
    size = max(round(image.width * scale), 1), max(round(image.height * scale), 1)
    grey = np.asarray(image.convert("L").resize(size))
    pixels = ink_of(grey, sharp=True)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(pixels)
    short, long = stats[:, 2:4].min(1), stats[:, 2:4].max(1)
    sized = (short > 0.4 * line_height * scale) & (long < 2.2 * line_height * scale)
    found = []
    for label in np.flatnonzero(sized & (long < 1.7 * short)).tolist():
        x, y, wide, tall = stats[label, :4].tolist()
        own = (labels[y : y + tall, x : x + wide] == label).astype(np.uint8)
        if not label or (shape := _outline(own)) is None:
            continue
        (x0, y0, x1, y1), is_round = shape
        left, right, rows = x + x0, x + x1, slice(y + y0, y + y1)
        share = _inked_share(pixels[rows, left:right], is_round)
        if share is None or grey[rows, left:right].max() < 128:
            continue
        # The letters of a word, and the parts of a QR code, stand closer than a box and its label.
        reach = round((0.25 if is_round or share > 0.55 else 0.12) * (y1 - y0))
        beside = labels[rows, max(left - reach, 0) : left], labels[rows, right : right + reach]
        if all(np.isin(side, (0, label), invert=True).sum() < (y1 - y0) / 4 for side in beside):
            box = clip(np.divide((left, y + y0, right, y + y1), scale).tolist(), image.size)
            found.append(CheckBox(box, None if 0.02 < share < 0.1 else share >= 0.1, is_round))
    return found


def _outline(blot: Pixels) -> tuple[Box, bool] | None:
    """The square or circle that a mark encloses, less a protruding tick, and if it is round."""
    import cv2

    contours, _ = cv2.findContours(blot, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if cv2.contourArea(contours[0]) < 0.35 * blot.size:
        return None
    filled = cv2.drawContours(np.zeros_like(blot), contours, -1, 1, cv2.FILLED)
    # A round brush leaves a circle as it is, and only blunts a square's corners.
    brush = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (min(blot.shape) // 4 | 1,) * 2)
    body = cv2.morphologyEx(filled, cv2.MORPH_OPEN, brush, borderValue=0)
    x, y, wide, tall = cv2.boundingRect(body)
    if tall < 14 or not 0.86 < wide / tall < 1.2:
        return None
    contour = max(cv2.findContours(body, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)
    radii = np.linalg.norm(contour[:, 0] - contour[:, 0].mean(0), axis=1)
    is_round = bool(radii.std() < 0.04 * radii.mean())
    is_square = cv2.contourArea(contour) > 0.91 * np.prod(cv2.minAreaRect(contour)[1])
    return ((x, y, x + wide, y + tall), is_round) if is_round or is_square else None


def _inked_share(box: Pixels, is_round: bool) -> float | None:
    """How much of its middle is inked, or `None` if it is solid or its outline is too heavy."""
    radii = _radii(box, is_round)
    band = box[(radii > 0.52) & (radii < 0.7)].mean()
    middle = box[radii < 0.55].mean()
    if box[radii < 0.85].mean() > 0.92 or (middle < 0.1 and band > 0.3):
        return None
    # A letter in a ring, as in a copyright sign, is hollow where a button has its dot.
    if is_round and middle >= 0.1 and box[radii < 0.3].mean() < 0.9:
        return None
    return float(middle)


def _radii(pixels: Pixels, is_round: bool = True) -> np.ndarray:
    """Each pixel's distance from the centre, which is 1 on the inscribed circle or on the edge."""
    down, across = (np.abs((np.arange(n) + 0.5) * 2 / n - 1) for n in pixels.shape)
    radii: np.ndarray = (np.hypot if is_round else np.maximum)(down[:, None], across)
    return radii
