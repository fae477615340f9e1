"""What the reasoning stages need from a vision-language model and from a text embedder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from moce.schema.query import Picture


@dataclass(frozen=True)
class Prompt:
    """Pictures, then context, then text: what varies least comes first, so that it is reused."""

    pictures: tuple[Picture, ...]
    text: str
    context: str = ""
    edge: int | None = None
    """The longest side at which pictures are shown. `None` is the model's own default."""


@dataclass(frozen=True)
class Reply:
    text: str
    probability: float
    """Of the whole reply under the model."""
    finished: bool = True
    """False if the token limit ended it."""


@dataclass(frozen=True)
class Abilities:
    grammar: bool
    scores: bool


class Backend(Protocol):
    abilities: Abilities
    generated_tokens: int
    """A running total."""

    @property
    def identity(self) -> str:
        """The model as `name@revision`, known without loading it."""

    def load(self) -> None:
        """Load the weights, if that has not happened yet."""

    def forget(self) -> None:
        """Drop what was kept of earlier pictures."""

    def generate(
        self, prompt: Prompt, *, max_tokens: int, grammar: str | None = None, guess: str = ""
    ) -> Reply:
        """Decode greedily. `grammar` is in Lark syntax; `guess` is a likely reply, for speed."""

    def score(self, prompt: Prompt, choices: Sequence[str]) -> list[float]:
        """The log-probability that the reply begins with each choice."""


class Embedder(Protocol):
    def load(self) -> None:
        """Load the weights, if that has not happened yet."""

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One unit vector for each text."""

    def knows(self, word: str) -> bool:
        """Whether a word is in the vocabulary, and so is no typing error."""
