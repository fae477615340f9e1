"""From a file to the picture that the question is about: one page, upright, and one chart."""

from dataclasses import replace

from moce.documents.charts.panels import find_panels
from moce.documents.transforms import cropped, turned, with_print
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
        reason = reason_to_read(question, picture.unread or texture(picture)[0])
        reason = reason or reason_to_read(question, self._perception.glance(notes, picture).printed)
        if not reason:
            return picture
        read = self._read(notes, picture, reason)
        if read.source:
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
                    upright = turned(picture, seen.tilt)
                return self._read(notes, upright, why, straighten=False)
            if isinstance(seen, TextLines | Document):
                return with_print(picture, Print(card.name, notes.experts[card.name], seen.items))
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
            return replace(picture, beside_charts=True), question
        if not sure:
            notes.doubts.append(f"the question does not say which of {len(panels)} charts it means")
        notes.trace.routing.append(f"the question is about the chart at {picture.frame.box(panel)}")
        return cropped(picture, panel), question
