"""From a file to the picture that the question is about: one page, upright, and one chart."""

import math
from dataclasses import replace
from functools import lru_cache

from PIL import Image

from moce.evidence.charts.panels import find_panels
from moce.evidence.geometry import Box, area, clip, shared_area
from moce.evidence.layout import reading_order, within
from moce.evidence.records import Document, TextLines
from moce.evidence.scene import Scene
from moce.pipelines.config import Config
from moce.pipelines.inquiry import Notes
from moce.pipelines.intake import Intake
from moce.pipelines.paging import Paging
from moce.pipelines.perception import Perception
from moce.reasoning.finding.parts import choose_panel
from moce.reasoning.language.question import Question
from moce.reasoning.router import Route, genre, reason_to_read, texture
from moce.schema.expert import Request
from moce.schema.query import Picture, Print

_SEARCHING = "the pages are searched by their text"


class Focus:
    def __init__(self, config: Config, perception: Perception) -> None:
        self._perception = perception
        self._paging = Paging(lambda notes, picture: self._read(notes, picture, _SEARCHING))
        self._routed = config.mode != "bare" and config.router.by == "rules"
        self._crops = self._routed and config.bloom.operators

    def pictures(
        self, notes: Notes, intake: Intake, question: Question
    ) -> tuple[tuple[Picture, ...], Question]:
        """Also the question, without any words that only said where to look."""
        pictures, asked = [], question
        for file, picture in zip(intake.files, intake.pictures, strict=True):
            if picture is None:
                picture, question = self._paging.choose(notes, file, asked)
            if self._routed:
                picture = self._upright(notes, picture, question)
            if self._crops and len(intake.files) == 1 and question.want != "prose":
                picture, question = self._one_chart(notes, picture, question)
            pictures.append(picture)
        return tuple(pictures), question

    def _upright(self, notes: Notes, picture: Picture, question: Question) -> Picture:
        """The picture with its text, if it seems to have any that matters."""
        if (picture.print and not picture.unread) or not self._perception.readers("text"):
            return picture
        # A glance at a picture that is then turned or cropped would be wasted.
        printed = texture(picture)[0] or self._perception.glance(notes, picture).printed
        if not (reason := reason_to_read(question, printed or picture.unread)):
            return picture
        read = self._read(notes, picture, reason)
        if read.source and not printed:
            scene = Scene(0, read.image.size, lines=read.lines)
            # Upright books on a shelf have sideways titles, and their left stays their left.
            if genre(self._perception.glance(notes, read), scene, question) == "photo":
                return self._read(notes, picture, reason, straighten=False)
        return read

    def _read(self, notes: Notes, picture: Picture, why: str, straighten: bool = True) -> Picture:
        for card in self._perception.readers("text", "document")[:1]:
            request = Request(straighten=straighten and not picture.print)
            seen = self._perception.observe(notes, picture, Route(card, why, request))
            if isinstance(seen, TextLines) and seen.tilt:
                notes.trace.routing.append(f"the picture is turned by {seen.tilt:g} degrees")
                with notes.timed("straightening"):
                    turned = _turned(picture, seen.tilt)
                return self._read(notes, turned, why, straighten=False)
            if isinstance(seen, TextLines | Document):
                return _with_print(picture, Print(card.name, notes.experts[card.name], seen.items))
        return picture

    def _one_chart(
        self, notes: Notes, picture: Picture, question: Question
    ) -> tuple[Picture, Question]:
        if not picture.print or not self._perception.readers("table"):
            return picture, question
        with notes.timed("panels"):
            key = (picture.digest, "panels")
            panels = self._perception.once(key, lambda: find_panels(picture.image, picture.lines))
            if not panels:
                return picture, question
            panel, sure, question = choose_panel(question, panels, picture.lines)
        if panel is None:
            return picture, question
        if not sure:
            notes.doubts.append(f"the question does not say which of {len(panels)} charts it means")
        notes.trace.routing.append(f"the question is about the chart at {picture.frame.box(panel)}")
        return _cropped(picture, panel), question


def _with_print(picture: Picture, read: Print) -> Picture:
    """Where a text layer has the same text, it is exact and so it stays."""
    if not picture.print:
        return replace(picture, print=(read,))
    (layer,) = picture.print
    new = [
        line
        for line in read.lines
        if sum(shared_area(line.box, known.box) for known in layer.lines) < 0.3 * area(line.box)
    ]
    boxes = {line.box for line in new}
    lines = reading_order([*layer.lines, *new])
    parts = (
        part._replace(lines=tuple(line for line in lines if (line.box in boxes) == (part is read)))
        for part in (layer, read)
    )
    return replace(picture, print=tuple(parts), unread=False)


@lru_cache(maxsize=1)
def _turned(picture: Picture, degrees: float) -> Picture:
    """Anticlockwise. Quarter turns change no pixel."""
    image = picture.image.rotate(degrees, Image.Resampling.BILINEAR, True, fillcolor="white")
    cos, sin = (round(f(math.radians(degrees)), 12) for f in (math.cos, math.sin))
    x, y = (side / 2 for side in image.size)
    across, down = (side / 2 for side in picture.image.size)
    step = (cos, -sin, across - cos * x + sin * y, sin, cos, down - sin * x - cos * y)
    return Picture.of(image, picture.frame.after(step), picture)


def _cropped(picture: Picture, box: Box) -> Picture:
    x, y = box[:2]
    crop = Picture.of(picture.image.crop(box), picture.frame.after((1, 0, x, 0, 1, y)), picture)

    def moved(part: Print) -> Print:
        lines = (
            replace(
                line,
                box=clip(
                    [a - b for a, b in zip(line.box, (x, y) * 2, strict=True)], crop.image.size
                ),
            )
            for line in within(part.lines, box)
        )
        return part._replace(lines=tuple(lines))

    return replace(crop, print=tuple(map(moved, picture.print)))
