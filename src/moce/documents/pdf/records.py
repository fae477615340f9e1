"""What the process that runs PDFium sends back."""

from typing import NamedTuple

from moce.evidence.page import Page


class Summary(NamedTuple):
    pages: int
    identity: str
    """Of PDFium."""


class Reading(NamedTuple):
    page: Page
    turn: int
    """Degrees anticlockwise from the page as it is shown to the page upright."""
    whole: bool
    """False if lines with unknown glyphs were left for OCR."""
    unread: bool
    """Whether OCR may find more text, in those lines, in images or drawn as shapes."""
    points: tuple[int, int]
    """The size of the page as it is shown."""


class Drawing(NamedTuple):
    pixels: bytes
    """In RGB."""
    size: tuple[int, int]
    points: tuple[int, int]
    """The size of the page."""


class AttachedInvoice(NamedTuple):
    """Texts of an e-invoice's XML, by role. Where there are several, the page may print any."""

    fields: dict[str, tuple[str, ...]]
    items: tuple[dict[str, tuple[str, ...]], ...]
    credit_note: bool
    texts: frozenset[str]
    """Of every element."""


class NotOpenError(Exception):
    """The request must be sent again, with the file."""
