"""A question, as the stages see it: pixels and words, with no file name, id or label."""

from dataclasses import dataclass
from string import ascii_uppercase

from PIL import Image


@dataclass(frozen=True, eq=False)
class Picture:
    image: Image.Image
    """Upright, in RGB."""
    digest: str
    """A hash of the size and pixels."""


@dataclass(frozen=True)
class Query:
    pictures: tuple[Picture, ...]
    question: str
    options: tuple[str, ...] = ()
    option_pictures: tuple[Picture, ...] = ()

    @property
    def letters(self) -> str:
        return ascii_uppercase[: len(self.options or self.option_pictures)]
