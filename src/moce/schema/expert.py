"""The protocol of an expert: its card, the request that it gets, and `run`."""

from dataclasses import dataclass, field
from typing import Literal, Protocol

from PIL import Image
from pydantic import BaseModel, ConfigDict

from moce.evidence.geometry import Box
from moce.evidence.records import Kind, Observation, TextLine
from moce.schema.errors import InputError

MAX_LINES = 10_000


class Card(BaseModel):
    """An expert's description, readable without loading its weights."""

    model_config = ConfigDict(frozen=True)

    name: str
    summary: str
    model: str
    provides: Kind
    needs: tuple[Kind, ...] = ()
    cost: float
    """Rough seconds for one image on a small CPU. The router spends its budget in this unit."""
    classes: tuple[str, ...] | None = None
    """The labels that a detector or classifier can give, where they are known beforehand."""
    prompt: Literal["nouns", "question"] | None = None
    """Which field of `Request` it needs: the question's nouns, or the whole question."""
    cues: tuple[str, ...] = ()
    """If there are any, it is called exactly when the question holds one of these phrases."""


@dataclass(frozen=True)
class Request:
    boxes: tuple[Box, ...] = ()
    """The regions to look at, for an expert that needs some."""
    nouns: tuple[str, ...] = ()
    """The things that the question names."""
    question: str = ""
    lines: tuple[TextLine, ...] = field(default=(), compare=False)
    """The lines of text that are known to be in the picture. They are no part of a cache's key."""
    straighten: bool = False
    """Whether a reader that finds the picture crooked may give its `tilt` in place of lines."""

    def __str__(self) -> str:
        """The fields that can change an observation, as part of the cache's key."""
        prompt = f" {self.nouns} {self.question!a}" if self.nouns or self.question else ""
        return f"Request(boxes={self.boxes}){prompt}{' straighten' * self.straighten}"


def check_lines(count: int) -> None:
    if count > MAX_LINES:
        raise InputError(
            f"a picture or page has more than the limit of {MAX_LINES:,} lines of text"
        )


class Expert(Protocol):
    @property
    def card(self) -> Card: ...

    @property
    def identity(self) -> str:
        """The model as `name@revision`, known without loading it."""

    def load(self) -> None:
        """Load the weights, if that has not happened yet."""

    def run(self, image: Image.Image, request: Request) -> Observation: ...


@dataclass(frozen=True)
class Route:
    """A call to an expert, and the router's reason for it."""

    card: Card
    reason: str
    request: Request = field(default_factory=Request)
