"""Small logistic models that turn scores into probabilities. `tools/fit_photos.py` fits them."""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from moce.claims.claim import Basis, Features

PATH = Path(__file__).with_name("calibration.json")
_CERTAIN = 0.999


class Calibration(BaseModel):
    version: Literal[1] = 1
    weights: dict[str, Features] = {}
    """By model and feature. A feature that the fit never met counts for nothing."""
    sure: float = 0.9
    """The probability from which a claim or an answer may be `supported`."""
    refuted: float = 0.3
    """The probability up to which a claim is in `conflict`, if nothing else is in doubt."""
    false_premise: float = 0.15
    """The probability up to which a thing that a question takes for granted is not there."""
    other_models: dict[str, float] = {}
    """For photos and for print, how often a larger model's `supported` answers were right."""

    def for_other_models(self, photo: bool) -> float | None:
        return self.other_models.get("photos" if photo else "print")

    def probability(self, basis: Basis) -> float:
        return self.shares(basis.name, [basis.features])[0]

    def shares(self, name: str, rows: Sequence[Features]) -> list[float]:
        """The probability that each of some rivals is right. What is left is that none is."""
        weights = self.weights.get(name, {})
        scores = [sum(weights.get(key, 0) * value for key, value in row.items()) for row in rows]
        top = max([0.0, *scores])
        masses = [math.exp(score - top) for score in scores]
        return [mass / (sum(masses) + math.exp(-top)) for mass in masses]


@cache
def shipped() -> Calibration:
    return Calibration.model_validate_json(PATH.read_bytes())


def logit(probability: float) -> float:
    bounded = min(max(probability, 1 - _CERTAIN), _CERTAIN)
    return math.log(bounded / (1 - bounded))


def log(probability: float) -> float:
    return math.log(max(probability, 1 - _CERTAIN))
