"""One item of a set: a question in the batch row format, its answer, and maybe a rationale."""

from pathlib import Path
from string import ascii_uppercase
from typing import Any, Literal, Self

from PIL import Image
from pydantic import BaseModel, ConfigDict, Field, model_validator

from moce.evidence.store import Evidence
from moce.schema.backend import BLANK_LINE, tagged
from moce.schema.errors import InputError

VERSION = 1

FLUID = "Fluid Intelligence"
CRYSTALLIZED = "Crystallized Intelligence"
VISUOSPATIAL = "Visuospatial Cognition"
SIMULATION = "Mental Simulation"
ROUTINES = "Visual Routines"
CATEGORIES = (FLUID, CRYSTALLIZED, VISUOSPATIAL, SIMULATION, ROUTINES)

Panel = Path | Image.Image
"""One image of a puzzle: a file in a set, or an upright, opaque image in memory."""


class Facts(BaseModel):
    """What is known to be in one image, against which a chain's claims are checked."""

    model_config = ConfigDict(frozen=True)

    figures: tuple[str, ...] | None = None
    """The colour and shape of each figure, such as "red circle"."""
    grid: tuple[int, int] | None = None
    """Rows and columns."""


class Puzzle(BaseModel):
    model_config = ConfigDict(frozen=True, arbitrary_types_allowed=True)

    version: Literal[1] = 1
    id: str
    image: tuple[Panel, ...] = Field(min_length=1)
    question: str = Field(min_length=1)
    options: tuple[str, ...] = ()
    option_images: tuple[Panel, ...] = ()
    answers: tuple[str | None, ...] = Field(min_length=1)
    category: str = ""
    task: str = ""
    """The name of the source data set or of the generator."""
    level: int | None = None
    groups: tuple[str, ...] = ()
    """Items that share one of these stay on the same side of a split."""
    facts: tuple[Facts, ...] = ()
    """One entry for each of `panels`, or empty."""
    rationale: str = ""
    """One step on each line. An item that has one is a chain."""
    author: str = ""
    """Who wrote the rationale: `generator`, `bloom`, `source` or a model as `name@revision`."""
    evidence: tuple[Evidence, ...] = ()
    """What a Bloom trace may cite."""
    prompt: str = ""
    """The text to which a Bloom trace is the reply, evidence included."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.options and self.option_images:
            raise ValueError("has options both as texts and as images")
        if len(self.options or self.option_images) not in (0, *range(2, 27)):
            raise ValueError("needs 2 to 26 options")
        if self.letters and self.answer not in tuple(self.letters):
            raise ValueError(f"the answer {self.answer!r} is not a letter of its options")
        if self.facts and len(self.facts) != len(self.panels):
            raise ValueError("needs facts for every image, or for none")
        return self

    @property
    def letters(self) -> str:
        return ascii_uppercase[: len(self.options or self.option_images)]

    @property
    def answer(self) -> str | None:
        return self.answers[0]

    @property
    def target(self) -> int | None:
        """The index in `panels` of the right option's image. `None` without option images."""
        if not self.option_images:
            return None
        return len(self.image) + self.letters.index(self.answer or "")

    @property
    def panels(self) -> tuple[Panel, ...]:
        """The question's images and then the options', as a model is shown them."""
        return self.image + self.option_images

    def pictures(self) -> list[Image.Image]:
        """`panels` in RGB."""
        return list(map(pixels, self.panels))

    @property
    def text(self) -> str:
        """The prompt text that follows the images."""
        if self.prompt:
            return self.prompt
        first = len(self.image) + 1
        options = self.options or [f"Image {first + n}" for n in range(len(self.letters))]
        return "\n".join([self.question, *map("{}. {}".format, self.letters, options)])

    @property
    def reply(self) -> str:
        """The reply to train on: the rationale, a blank line, and the tagged answer."""
        if self.prompt:
            return self.rationale
        return (self.rationale + BLANK_LINE + tagged(self.answer or "")).lstrip()

    def replace(self, **changes: Any) -> "Puzzle":
        return self.model_copy(update=changes)


def pixels(panel: Panel) -> Image.Image:
    if not isinstance(panel, Path):
        return panel
    try:
        with Image.open(panel, formats=["PNG"]) as image:
            return image.convert("RGB")
    except OSError as error:
        raise InputError(f"{panel}: {error.strerror or 'is damaged'}") from error
