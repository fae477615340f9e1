"""A question, as the stages see it: pixels and words, with no file name, id or label."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from string import ascii_uppercase
from typing import NamedTuple, Protocol, Self

from PIL import Image

from moce.evidence.frame import Frame
from moce.evidence.page import Page
from moce.evidence.records import TextLine
from moce.evidence.store import Evidence

TEXT_LAYER = "pdf"
"""The name under which a text layer stands among the experts."""
_BAND = 256


class TextSource(NamedTuple):
    """Lines of text, and what read them."""

    reader: str
    identity: str
    lines: tuple[TextLine, ...]


@dataclass(frozen=True, eq=False)
class Picture:
    image: Image.Image
    """Upright, in RGB."""
    digest: str
    """A hash of the size and pixels."""
    frame: Frame
    text: tuple[TextSource, ...] = ()
    """The text that is known before any expert is routed to."""
    unread: bool = False
    """Whether there may be more text than that, in images on the page."""
    is_text: bool = False
    """Whether only its text matters: it has no drawing, or the question is about none."""
    is_part: bool = False
    """Whether it is one chart or one sheet that was cut out of a page."""
    source: "Picture | None" = None
    """The picture as the user sees it, if this one was turned or cut out of that."""

    @classmethod
    def of(cls, image: Image.Image, frame: Frame, source: "Picture | None" = None) -> Self:
        digest = sha256(repr(image.size).encode())
        for top in range(0, image.height, _BAND):
            digest.update(
                image.crop((0, top, image.width, min(top + _BAND, image.height))).tobytes()
            )
        return cls(image, digest.hexdigest(), frame, source=source and source.shown)

    @property
    def shown(self) -> "Picture":
        return self.source or self

    @property
    def typeset(self) -> bool:
        """Whether its text comes from a text layer."""
        return any(part.reader == TEXT_LAYER for part in self.text)

    @cached_property
    def lines(self) -> tuple[TextLine, ...]:
        lines = (line for part in self.text for line in part.lines)
        return tuple(sorted(lines, key=lambda line: (line.row, line.box[0])))


class TextLayer(NamedTuple):
    """A page that is read without being drawn."""

    page: Page
    frame: Frame
    identity: str
    """Of what read it."""
    unread: bool
    """Whether images on the page may hold more text."""


class Pages(Protocol):
    """A file whose pages are decoded when they are wanted. Most have one."""

    name: str
    """For messages only."""
    count: int
    pixels: int
    """What decoding its largest page takes."""

    @property
    def digest(self) -> str:
        """A hash of its content."""

    def texts(self) -> Sequence[str | None]:
        """Each page's text layer, or `None` where only OCR can tell."""

    def labels(self) -> Sequence[str | None]:
        """The number that each page goes by, such as "iv" or "59", where that is known."""

    def page(self, index: int) -> Page | None:
        """What the text layer prints, placed as in `picture`, or `None` where only OCR can tell."""

    def layer(self, index: int) -> TextLayer | None:
        """`page`, with the way from its boxes to the file's."""

    def picture(self, index: int) -> Picture: ...


class Figure(NamedTuple):
    """A picture or a page that a report shows."""

    file: int
    name: str
    """Only of a file in a folder."""
    source: Picture | Callable[[], Picture]
    cited: Sequence[Evidence] = ()
    """All that the answer cites, here or elsewhere, the most decisive first."""

    def draw(self) -> Picture:
        return self.source() if callable(self.source) else self.source


@dataclass(frozen=True)
class Query:
    pictures: tuple[Picture, ...]
    """One for each file, or one for a folder: the page that fits the question best."""
    question: str
    options: tuple[str, ...] = ()
    option_pictures: tuple[Picture, ...] = ()
    figures: tuple[Figure, ...] = ()
    """Once it is answered: those pictures, and the other pages that the answer cites."""

    @property
    def letters(self) -> str:
        return ascii_uppercase[: len(self.options or self.option_pictures)]
