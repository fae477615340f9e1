"""Telling a photo from a chart and from a page."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from moce.documents.layout import prose_lines
from moce.evidence.geometry import area, enclose
from moce.evidence.scene import Genre, Scene
from moce.reasoning.language.question import Question
from moce.reasoning.language.words import phrase_list
from moce.reasoning.prompts import SHORT
from moce.schema.backend import Backend, Prompt
from moce.schema.query import Picture

_GENRE_QUESTION = f"Is this a photo, a chart or a document?\n{SHORT}"
_CHARTING = phrase_list("questions", "chart")
_FLAT = 0.55
_COLOURED = 0.002
_CHART_NUMBERS = 6
_PAGE_LINES = 12
_CROWDED = 0.25
_PROSE_LINES = 16
"""More than a chart has as its title and notes."""


@dataclass(frozen=True)
class Glance:
    """A first impression of a picture, which holds for every question about it."""

    chart: float
    document: float
    flat: bool
    """Whether it is mostly even areas, as drawings and scans are and photographs are not."""
    coloured: bool

    @property
    def printed(self) -> bool:
        return self.flat or self.chart + self.document > 0.5


def glance(picture: Picture, backend: Backend, edge: int | None) -> Glance:
    """The answerer has to encode the picture anyway, so asking it costs one short pass."""
    scores = backend.score(Prompt((picture,), _GENRE_QUESTION, edge=edge), ["Chart", "Document"])
    return Glance(math.exp(scores[0]), math.exp(scores[1]), *texture(picture))


def texture(picture: Picture) -> tuple[bool, bool]:
    """Whether it is flat, and whether it is coloured."""
    sample = picture.image.resize((128, 128), Image.Resampling.NEAREST)
    grey = np.asarray(sample.convert("L"), int)
    coloured = (np.ptp(np.asarray(sample), axis=2) > 20).mean() > _COLOURED
    even = (np.abs(np.diff(grey, axis=0))[:, 1:] <= 1) & (np.abs(np.diff(grey, axis=1))[1:] <= 1)
    return bool(even.mean() > _FLAT), bool(coloured)


def genre(look: Glance, scene: Scene, question: Question) -> Genre:
    """The first impression, checked against the text that was found."""
    if scene.lines is None:
        return "chart" if look.flat and look.chart > 0.5 else "photo"
    if look.document == 1 and scene.lines:
        return "document"
    if look.printed and (len(prose_lines(scene.lines)) >= _PROSE_LINES or _crowded(look, scene)):
        return "document"
    numbers = sum(any(map(str.isdigit, line.text)) for line in scene.lines)
    tabled = sum(
        len(table.items) for table in scene.printed_tables if table.sound or len(table.series) > 1
    )
    if look.printed and tabled > 0.8 * numbers:
        return "document"
    drawn = look.flat and ((look.coloured and look.document < 0.5) or any(question.find(_CHARTING)))
    # The model takes some photos for charts, so a photographed chart has to show its numbers.
    if numbers >= (2 if look.flat else _CHART_NUMBERS) and (
        look.chart > max(look.document, 0.3) or drawn
    ):
        return "chart"
    enough = len(scene.lines) >= (2 if look.flat else _PAGE_LINES)
    keyed = look.flat and any(":" in line.text for line in scene.lines)
    return "document" if look.printed and (enough or keyed) else "photo"


def _crowded(look: Glance, scene: Scene) -> bool:
    """Whether the print leaves no room for bars. The model takes some price lists for charts."""
    boxes = [line.box for line in scene.lines or ()]
    if look.coloured or len(boxes) < _PAGE_LINES:
        return False
    return sum(map(area, boxes)) > _CROWDED * area(enclose(boxes))
