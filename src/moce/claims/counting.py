"""How likely each count is, from a detector's scores alone."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from moce.claims.calibration import Calibration, logit
from moce.claims.claim import Basis
from moce.claims.grounding import Search

_UNSEEN = 3
"""How many more than were detected there may be."""


def more_than(search: Search, k: int) -> Basis:
    """For "there are more than `k`", given that there are `k`, which is at least one."""
    name = "more prompted" if search.prompted else "more"
    if k < len(search.boxes):
        return Basis(name, {"seen": 1, "score": logit(search.boxes[k].score), "rank": math.log(k)})
    return Basis(name, {"unseen": 1, "unseen rank": math.log(k)})


def distribution(
    calibration: Calibration, search: Search, present: float, fitting: Sequence[float]
) -> NDArray[np.float64]:
    """The probability of each count from zero up.

    `fitting` has, for each box, the probability that it is of the colour or in the place asked for.
    """
    reach = [1.0, present]
    for k in range(1, len(search.boxes) + _UNSEEN):
        reach.append(reach[-1] * calibration.probability(more_than(search, k)))
    shares = [*fitting, *[float(np.mean(fitting)) if fitting else 1.0] * _UNSEEN]
    total, of_first = np.zeros(len(reach)), np.ones(1)
    for n, chance in enumerate(-np.diff([*reach, 0.0])):
        total[: n + 1] += chance * of_first
        if n < len(shares):
            of_first = np.convolve(of_first, [1 - shares[n], shares[n]])
    return total
