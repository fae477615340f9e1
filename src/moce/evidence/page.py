"""What a page prints, without its pixels."""

from dataclasses import dataclass

from moce.evidence.geometry import Box
from moce.evidence.records import TextLine

MARKED, EMPTY = "☒", "☐"
"""How a line shows a check box or a radio button."""


@dataclass(frozen=True)
class Page:
    """Boxes are in the pixels of the page's upright picture."""

    number: int
    """Counted from 1."""
    size: tuple[int, int]
    lines: tuple[TextLine, ...]
    """In reading order."""
    rules: tuple[Box, ...] = ()
    """Level and upright strokes, each as a thin box."""
    fills: tuple[Box, ...] = ()
    """Shaded rectangles, such as a table's stripes."""
    watermarks: tuple[TextLine, ...] = ()
    """Text behind or across the lines that is no part of them, such as "DRAFT"."""
