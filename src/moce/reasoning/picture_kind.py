"""Telling a photo from a chart and from a page."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from moce.documents.layout import prose_lines
from moce.evidence.geometry import area, enclose
from moce.evidence.records import TextLine
from moce.evidence.scene import Genre, Scene
from moce.reasoning.language.question import Question
from moce.reasoning.language.words import phrase_list
from moce.reasoning.prompts import SHORT
from moce.schema.backend import Backend, Prompt
from moce.schema.query import Picture

_GENRE_QUESTION = f"Is this a photo, a chart or a document?\n{SHORT}"
_CHARTING = phrase_list("questions", "chart")
_FLAT = 0.55
_PAPER = 0.62
_PLOTTED = 0.2
_COLOURED = 0.002
_CHART_NUMBERS = 6
_PAGE_LINES = 12
_CROWDED = 0.25
_PROSE_LINES = 16
"""More than a chart has as its title and notes."""


class Texture(NamedTuple):
    """What the pixels alone say of a picture."""

    flat: bool
    """Whether it is mostly even areas, as drawings and clean scans are and photographs are not."""
    coloured: bool
    paper: bool
    """Whether it is mostly pale and colourless, as even a grainy scan is."""

    @property
    def printed(self) -> bool:
        return self.flat or self.paper


class Opinion(NamedTuple):
    """The model's probabilities for what a picture is."""

    chart: float
    document: float


@dataclass(frozen=True)
class Glance:
    """A first impression of a picture, which holds for every question about it."""

    texture: Texture
    opinion: Callable[[], Opinion] | None
    """It is asked for only where pixels and print leave a doubt. A page of text has none."""
    plotted: Callable[[tuple[TextLine, ...]], float] = lambda lines: 0
    """Given its text, the share of it that bars, discs and curves span."""

    @property
    def printed(self) -> bool:
        return self.texture.printed or not self.opinion or sum(self.opinion()) > 0.5


PAGE = Glance(Texture(flat=True, coloured=False, paper=True), None)


def opinion_of(picture: Picture, backend: Backend, edge: int | None) -> Opinion:
    """If the answerer is to see the picture anyway, asking it costs one short pass."""
    scores = backend.score(Prompt((picture,), _GENRE_QUESTION, edge=edge), ["Chart", "Document"])
    return Opinion(*map(math.exp, scores))


def texture(picture: Picture) -> Texture:
    sample = picture.image.resize((128, 128), Image.Resampling.NEAREST)
    grey, colour = np.asarray(sample.convert("L"), int), np.ptp(np.asarray(sample), axis=2)
    even = (np.abs(np.diff(grey, axis=0))[:, 1:] <= 1) & (np.abs(np.diff(grey, axis=1))[1:] <= 1)
    pale = (grey > 0.85 * max(np.percentile(grey, 90), 128)) & (colour < 40)
    return Texture(
        bool(even.mean() > _FLAT),
        bool((colour > 20).mean() > _COLOURED),
        bool(pale.mean() > _PAPER),
    )


def genre(look: Glance, scene: Scene, question: Question) -> Genre:
    """The first impression, checked against the text that was found."""
    flat, coloured, _ = look.texture
    if not look.opinion:
        return "document" if scene.lines else "photo"
    if scene.lines is None:
        return "chart" if flat and look.opinion().chart > 0.5 else "photo"
    if look.printed and (len(prose_lines(scene.lines)) >= _PROSE_LINES or _crowded(look, scene)):
        return "document"
    numbers = sum(any(map(str.isdigit, line.text)) for line in scene.lines)
    tabled = sum(
        len(table.items) for table in scene.printed_tables if table.sound or len(table.series) > 1
    )
    plotted = look.plotted(scene.lines) if look.texture.printed and numbers > 1 else None
    if plotted and plotted > _PLOTTED:
        return "chart"
    if look.printed and tabled > 0.8 * numbers:
        return "document"
    # The model takes some photos for charts, so a photographed chart has to show its numbers.
    if numbers >= (2 if flat else _CHART_NUMBERS):
        if flat and any(question.find(_CHARTING)):
            return "chart"
        if plotted == 0 and len(scene.lines) >= _PAGE_LINES and not (flat and coloured):
            return "document"
        chart, document = look.opinion()
        if chart > max(document, 0.3) or (flat and coloured and document < 0.5):
            return "chart"
    enough = len(scene.lines) >= (2 if flat else _PAGE_LINES)
    keyed = flat and any(":" in line.text for line in scene.lines)
    return "document" if (enough or keyed) and look.printed else "photo"


def _crowded(look: Glance, scene: Scene) -> bool:
    """Whether the print leaves no room for bars. The model takes some price lists for charts."""
    boxes = [line.box for line in scene.lines or ()]
    if look.texture.coloured or len(boxes) < _PAGE_LINES:
        return False
    return sum(map(area, boxes)) > _CROWDED * area(enclose(boxes))
