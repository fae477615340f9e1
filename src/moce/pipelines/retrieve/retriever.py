"""Retrieval: from files to the pages that a question is about, and the pictures that are shown."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace

from moce.documents.charts.figures import find_charts
from moce.documents.charts.panels import find_panels
from moce.documents.layout import prose_lines, within
from moce.documents.sheets import sheets
from moce.documents.transforms import cropped
from moce.evidence.geometry import Box, area
from moce.evidence.records import TextLine
from moce.evidence.scene import Scene
from moce.pipelines.config import Config
from moce.pipelines.context import ChosenPage
from moce.pipelines.gather import Gatherer
from moce.pipelines.inputs import Inputs
from moce.pipelines.retrieve.pages import PageChooser
from moce.reasoning.language.question import Question
from moce.reasoning.picture_kind import genre
from moce.reasoning.router import reason_to_read
from moce.retrieval.index import Indexes
from moce.retrieval.places import choose_panel, choose_sheet
from moce.retrieval.search import Hit
from moce.schema.progress import Progress
from moce.schema.query import Pages, Picture

_PROSE_LINES = 4
"""With fewer outside its charts, a page is a dashboard or a slide."""
_ORNAMENT = 0.08
"""The share of a page that images and drawings may cover, and yet be no figure."""


class Retriever:
    def __init__(self, config: Config, gatherer: Gatherer, indexes: Indexes) -> None:
        self._gatherer, self._indexes = gatherer, indexes
        self._pages = PageChooser(gatherer, indexes)
        self._routed = config.mode != "bare" and config.router.by == "rules"
        self._crops = self._routed and config.bloom.operators

    def pages(
        self, progress: Progress, inputs: Inputs, question: Question, search: bool
    ) -> tuple[list[ChosenPage], Question]:
        """The best page of each file, or of the folder, with its picture. Then further pages.

        Also the question, without any words that only said where to look.
        """
        found, asked = [], question
        if inputs.names:
            hits = self._pages.in_folder(progress, inputs, question)
            found.append([self._chosen(progress, inputs.files, hit) for hit in hits])
        for n, file in enumerate(() if inputs.names else inputs.files):
            if inputs.pictures[n] or not search:
                found.append([ChosenPage(n, 0, inputs.pictures[n])])
                continue
            hits, question = self._pages.in_file(progress, file, asked)
            found.append([self._chosen(progress, inputs.files, h._replace(file=n)) for h in hits])
        shown, further = [], list[ChosenPage]()
        for best, *rest in found:
            further += rest
            with progress.timed("pages") if best.picture is None else nullcontext():
                picture = best.picture or inputs.files[best.file].picture(best.index)
            if self._routed:
                picture = self._upright(progress, picture, question)
            if self._crops and len(found) == 1 and question.want != "prose":
                picture, question = self._one_sheet(progress, picture, question)
                picture, question = self._one_chart(
                    progress, inputs.files[best.file], picture, question
                )
            if picture.is_part and picture.typeset:
                # The text around a chart often states its values.
                further.insert(0, replace(best, picture=None))
            shown.append(replace(best, picture=picture))
        return [*shown, *further], question

    def _chosen(self, progress: Progress, files: Sequence[Pages], hit: Hit) -> ChosenPage:
        with progress.timed("pages"):
            headings = self._indexes.of(files[hit.file]).headings(files[hit.file], hit.page)
        return ChosenPage(hit.file, hit.page, None, hit.relevance, headings, hit.with_ocr)

    def _upright(self, progress: Progress, picture: Picture, question: Question) -> Picture:
        """The picture with its text, if it seems to have any that matters."""
        if (picture.text and not picture.unread) or not self._gatherer.providers("text"):
            return picture
        look = self._gatherer.glance(progress, picture)
        # The model's glance at a picture that is then turned or cropped would be wasted.
        reason = reason_to_read(question, picture.unread or look.texture.printed)
        reason = reason or reason_to_read(question, look.printed)
        if not reason:
            return picture
        read = self._gatherer.read(progress, picture, reason)
        if read.source:
            scene = Scene(0, read.image.size, lines=read.lines)
            # Upright books on a shelf have sideways titles, and their left stays their left.
            if genre(self._gatherer.glance(progress, read), scene, question) == "photo":
                return self._gatherer.read(progress, picture, reason, straighten=False)
        return read

    def _one_sheet(
        self, progress: Progress, picture: Picture, question: Question
    ) -> tuple[Picture, Question]:
        """Of several receipts in a scan or a photo, the one that the question names."""
        if not picture.text or picture.typeset:
            return picture, question
        with progress.timed("panels"):
            key = (picture.digest, "sheets")
            boxes = self._gatherer.runner.once(key, lambda: sheets(picture.image, picture.lines))
        if not boxes:
            return picture, question
        box, sure, question = choose_sheet(question, boxes, picture.lines)
        if not sure:
            progress.doubts.append(
                f"the question does not say which of {len(boxes)} documents it means"
            )
            progress.warnings.append(f"the picture holds {len(boxes)} documents, and one was read")
        assert box is not None
        progress.trace.routing.append(
            f"the question is about the document at {picture.frame.box(box)}"
        )
        return replace(cropped(picture, box), is_part=True), question

    def _one_chart(
        self, progress: Progress, file: Pages, picture: Picture, question: Question
    ) -> tuple[Picture, Question]:
        once, panels = self._gatherer.runner.once, list[Box]()
        with progress.timed("panels"):
            if picture.text and self._gatherer.providers("table"):
                panels = once((picture.digest, "panels"), lambda: _charts_in(file, picture))
            if not panels:
                key = (picture.digest, "only text", len(picture.text))
                is_text = once(key, lambda: _only_text(file, picture))
                return replace(picture, is_text=is_text), question
            panel, sure, question = choose_panel(question, panels, picture.lines)
        if panel is None:
            return replace(picture, is_text=True), question
        if not sure:
            progress.doubts.append(
                f"the question does not say which of {len(panels)} charts it means"
            )
        progress.trace.routing.append(
            f"the question is about the chart at {picture.frame.box(panel)}"
        )
        return replace(cropped(picture, panel), is_part=True), question


def _only_text(file: Pages, picture: Picture) -> bool:
    """Then no model has to be asked what kind of picture it is."""
    page = file.page((picture.frame.page or 1) - 1) if picture.typeset else None
    if page is None:
        return False
    # A logo or a stamp makes no chart or photo of a page.
    drawn = sum(map(area, page.drawings)) > _ORNAMENT * page.size[0] * page.size[1]
    return not (drawn or find_charts(page, _read_by_ocr(picture)))


def _read_by_ocr(picture: Picture) -> list[TextLine]:
    return [line for part in picture.text[1:] for line in part.lines]


def _charts_in(file: Pages, picture: Picture) -> list[Box]:
    """Among a report's prose, a text layer's shapes show them better than the pixels do."""
    if picture.typeset and (page := file.page((picture.frame.page or 1) - 1)):
        charts = find_charts(page, _read_by_ocr(picture))
        prose = {picture.lines[number] for number in prose_lines(picture.lines)}
        outside = prose.difference(*(within(picture.lines, box) for box in charts))
        if charts and len(outside) >= _PROSE_LINES:
            return charts
    return find_panels(picture.image, picture.lines)
