"""What an expert says of itself, what it is asked, and how it answers."""

from dataclasses import dataclass
from typing import Protocol

from PIL import Image
from pydantic import BaseModel, ConfigDict

from moce.evidence.geometry import Box
from moce.evidence.records import Kind, Observation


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


@dataclass(frozen=True)
class Request:
    boxes: tuple[Box, ...] = ()
    """The regions to look at, for an expert that needs some."""


class Expert(Protocol):
    @property
    def card(self) -> Card: ...

    @property
    def identity(self) -> str:
        """The model as `name@revision`, known without loading it."""

    def load(self) -> None:
        """Load the weights, if that has not happened yet."""

    def run(self, image: Image.Image, request: Request) -> Observation: ...
