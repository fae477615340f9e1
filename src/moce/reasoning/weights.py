"""The few fitted numbers that turn scores into probabilities, and those into `supported`."""

from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from moce.reasoning.planner.reranker import Mixture

PATH = Path(__file__).with_name("weights.json")


class FittedWeights(BaseModel):
    version: Literal[2] = 2
    networks: str
    """The digest of the planner's networks, which the rest was fitted for."""
    mixture: Mixture
    confidence: dict[str, float]
    lexicon: dict[str, list[str]]
    """The words that a plan may leave unlinked, each with the steps that it asks for, if any."""
    threshold: float
    """The least probability at which an answer is `supported`."""


@cache
def shipped() -> FittedWeights:
    return FittedWeights.model_validate_json(PATH.read_bytes())
