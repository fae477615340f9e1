"""Scores and paired differences with 95% intervals, from a bootstrap over images."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from moce.benchmarks.items import Figure, Mark

_RESAMPLES = 2000


def figure(marks: Sequence[Mark], baseline: Sequence[Mark] | None = None) -> Figure:
    """The score from 0 to 100, or its lead over a `baseline` on the same questions in order."""
    images = {image: at for at, image in enumerate(dict.fromkeys(mark.image for mark in marks))}
    where = [images[mark.image] for mark in marks]
    sums = np.zeros((len(images), 4))
    for column, run in (
        (0, marks),
        (2, baseline or [m._replace(earned=0, possible=1) for m in marks]),
    ):
        np.add.at(
            sums[:, column : column + 2],
            where,
            np.reshape([(m.earned, m.possible) for m in run], (-1, 2)),
        )
    if np.isnan(score := _lead(sums.sum(0))):
        return Figure(score=None, count=len(marks), interval=None)
    interval = None
    if len(images) > 1:
        random = np.random.default_rng(0)
        draws = [
            np.bincount(random.integers(len(images), size=len(images)), minlength=len(images))
            @ sums
            for _ in range(_RESAMPLES)
        ]
        low, high = np.nanpercentile(_lead(np.transpose(draws)), [2.5, 97.5])
        interval = (round(float(low), 2), round(float(high), 2))
    return Figure(score=round(float(score), 4), count=len(marks), interval=interval)


def _lead(sums: NDArray[np.float64]) -> NDArray[np.float64]:
    with np.errstate(invalid="ignore"):
        lead: NDArray[np.float64] = 100 * (sums[0] / sums[1] - sums[2] / sums[3])
    return lead
