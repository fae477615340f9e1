"""Scores and paired differences, with 95% intervals that hold for few images too."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from moce.benchmarks.items import Figure, Mark

_Z = NormalDist().inv_cdf(0.975)


def figure(marks: Sequence[Mark], baseline: Sequence[Mark] | None = None) -> Figure:
    """The score from 0 to 100, or its lead over a `baseline` on the same questions in order.

    The interval is Wilson's, with the variance measured between images, since the questions on
    one image are not independent. It has a width even if all images score the same.
    """
    images = {image: at for at, image in enumerate(dict.fromkeys(mark.image for mark in marks))}
    where = [images[mark.image] for mark in marks]
    score, residuals, sizes = 0.0, np.zeros(len(images)), []
    for sign, run in [(1, marks), (-1, baseline)] if baseline else [(1, marks)]:
        if not (total := sum(mark.possible for mark in run)):
            return Figure(score=None, count=len(marks), interval=None)
        earned = np.bincount(where, [mark.earned for mark in run]) / total
        weights = np.bincount(where, [mark.possible for mark in run]) / total
        score += sign * earned.sum()
        residuals += sign * (earned - earned.sum() * weights)
        # Kish's effective sample size: the number of images, or less if they weigh unequally.
        sizes.append(1 / (weights @ weights))
    middle, reach = (0, 1) if baseline else (0.5, 0.5)
    pull = _Z**2 / min(sizes)
    centre = (score + pull * middle) / (1 + pull)
    margin = np.hypot(_Z * np.linalg.norm(residuals), pull * reach) / (1 + pull)
    ends = np.clip([centre - margin, centre + margin], middle - reach, middle + reach)
    low, high = (100 * ends).round(2).tolist()
    return Figure(score=round(100 * score, 4), count=len(marks), interval=(low, high))
