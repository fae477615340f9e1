"""The few fitted numbers of the ranker and the verdict."""

from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

PATH = Path(__file__).with_name("weights.json")


class FittedWeights(BaseModel):
    version: Literal[1] = 1
    ranker: dict[str, float]
    verdict: dict[str, float]
    thresholds: dict[str, float]
    """By a plan's domain, the least probability at which its answer is `supported`."""


@cache
def shipped() -> FittedWeights:
    return FittedWeights.model_validate_json(PATH.read_bytes())
