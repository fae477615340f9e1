"""Which way a picture's text runs, from the outlines of its lines."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Quad = NDArray[np.float32]
"""Four corners, clockwise from the top left."""

_LONG = 1.8
_PARALLEL = 8
"""Degrees. Perspective and creases fan a photographed page's lines out by about this much."""
_MOST = 0.6
_TICKS = 3
_SAMPLE = 6
_SLIGHT = 1.5
"""Degrees of skew with which a page is read as well as a straight one."""


class Bearing(NamedTuple):
    angle: float = 0.0
    """Along which most lines run, clockwise from the x axis."""
    sample: Sequence[int] = ()
    """Some of those lines. There are none if lines run every way."""
    level: Sequence[int] = ()
    """Lines that may show it to be upright after all, as a chart with slanted labels is."""


def bearing(quads: Sequence[Quad]) -> Bearing:
    if len(quads) < 3:
        return Bearing()
    corners = np.array(quads)
    top, side = corners[:, 1] - corners[:, 0], corners[:, 3] - corners[:, 0]
    across, down = np.linalg.norm(top, axis=1), np.linalg.norm(side, axis=1)
    along = np.where((across >= down)[:, None], top, side)
    angles = np.degrees(np.arctan2(along[:, 1], along[:, 0]))
    aspects = np.maximum(across, down) / np.minimum(across, down)
    longest = [at for at in np.argsort(-aspects, kind="stable").tolist() if aspects[at] > _LONG]
    if len(longest) < 3:
        return Bearing()
    # A short line's outline says little of its angle.
    angle = float(np.quantile(angles[longest[: len(longest) // 2 + 1]], 0.5, method="lower"))
    parallel = [at for at in longest if abs(angles[at] - angle) < _PARALLEL]
    if len(parallel) < _MOST * len(longest):
        return Bearing()
    level = [at for at in longest if abs(angles[at]) < _SLIGHT and abs(angle) >= _PARALLEL]
    # A form on its side may have a stamp or two up its margin.
    few = len(level) < max(_TICKS, 0.05 * len(longest)) and len(level) < 0.2 * len(longest)
    # The very longest are rules and small print, which read badly either way up.
    step = max(len(parallel) // (2 * _SAMPLE), 1)
    return Bearing(angle, parallel[step - 1 :: step][:_SAMPLE], () if few else level[:_SAMPLE])


def rounded(angle: float) -> float:
    """Between -180 and 180, and a whole quarter turn if it is nearly one."""
    quarter = 90 * round(angle / 90)
    angle = quarter if abs(angle - quarter) < _SLIGHT else round(angle, 1)
    return angle - 360 if angle > 180 else angle


def slopes(quads: Sequence[Quad]) -> tuple[float, ...]:
    """What the slope of a nearly upright page may be, as dy/dx.

    The outlines of short lines lean even on a straight page, so without long ones it may be 0.
    """
    tops = [(quad[1] - quad[0], np.linalg.norm(quad[3] - quad[0])) for quad in quads]
    found = [top[1] / top[0] for top, thickness in tops if top[0] > 4 * thickness]
    usual = float(np.median(found)) if len(found) >= 3 else 0.0
    long = sum(top[0] > 8 * thickness for top, thickness in tops)
    return (usual,) if long >= 3 else (usual, 0.0)
