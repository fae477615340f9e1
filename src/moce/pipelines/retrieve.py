"""Retrieval: from a file to the picture that a question is about: one page, upright, one chart."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

from moce.documents.charts.panels import find_panels
from moce.documents.layout import transcript
from moce.documents.sheets import sheets
from moce.documents.transforms import cropped
from moce.evidence.records import Table
from moce.evidence.scene import Scene
from moce.pipelines.config import Config
from moce.pipelines.gather import Gatherer
from moce.pipelines.inputs import Inputs
from moce.reasoning.language.question import Question
from moce.reasoning.picture_kind import genre, texture
from moce.reasoning.planner.matching import match, terms_of
from moce.reasoning.planner.planner import search, sound
from moce.reasoning.planner.ranker import log_odds
from moce.reasoning.replies import same_answer
from moce.reasoning.retrieval import (
    Shortlist,
    choose_panel,
    choose_sheet,
    choose_table,
    named_pages,
    shortlist,
)
from moce.reasoning.router import reason_to_read
from moce.reasoning.weights import shipped
from moce.schema.progress import PageSearch, Progress
from moce.schema.query import Pages, Picture

log = logging.getLogger(__name__)
_AS_GOOD = 0.85
_RIVAL = 2.0
"""In the ranker's log-odds."""
_ANSWERED = 0.25
"""What it adds to a page's score that a sound plan finds an answer on it."""
_ALIKE = 0.04
_REPORT_EVERY = 10
_SEARCHING = "the pages are searched by their text"


class Retriever:
    def __init__(self, config: Config, gatherer: Gatherer) -> None:
        self._gatherer = gatherer
        self._pages = _PageChooser(gatherer)
        self._routed = config.mode != "bare" and config.router.by == "rules"
        self._crops = self._routed and config.bloom.operators

    def pictures(
        self, progress: Progress, inputs: Inputs, question: Question
    ) -> tuple[tuple[Picture, ...], Question]:
        """Also the question, without any words that only said where to look."""
        pictures, asked = [], question
        for file, picture in zip(inputs.files, inputs.pictures, strict=True):
            if picture is None:
                picture, question = self._pages.choose(progress, file, asked)
            if self._routed:
                picture = self._upright(progress, picture, question)
            if self._crops and len(inputs.files) == 1 and question.want != "prose":
                picture, question = self._one_sheet(progress, picture, question)
                picture, question = self._one_chart(progress, picture, question)
            pictures.append(picture)
        return tuple(pictures), question

    def _upright(self, progress: Progress, picture: Picture, question: Question) -> Picture:
        """The picture with its text, if it seems to have any that matters."""
        if (picture.text and not picture.unread) or not self._gatherer.providers("text"):
            return picture
        # A glance at a picture that is then turned or cropped would be wasted.
        reason = reason_to_read(question, picture.unread or texture(picture)[0])
        reason = reason or reason_to_read(
            question, self._gatherer.glance(progress, picture).printed
        )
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
        self, progress: Progress, picture: Picture, question: Question
    ) -> tuple[Picture, Question]:
        if not picture.text or not self._gatherer.providers("table"):
            return picture, question
        with progress.timed("panels"):
            key = (picture.digest, "panels")
            panels = self._gatherer.runner.once(
                key, lambda: find_panels(picture.image, picture.lines)
            )
            if not panels:
                return picture, question
            panel, sure, question = choose_panel(question, panels, picture.lines)
        if panel is None:
            return replace(picture, beside_charts=True), question
        if not sure:
            progress.doubts.append(
                f"the question does not say which of {len(panels)} charts it means"
            )
        progress.trace.routing.append(
            f"the question is about the chart at {picture.frame.box(panel)}"
        )
        return replace(cropped(picture, panel), is_part=True), question


class _PageAnswer(NamedTuple):
    log_odds: float
    answer: str | None


class _PageChooser:
    def __init__(self, gatherer: Gatherer) -> None:
        self._gatherer = gatherer
        self._scans: WeakKeyDictionary[Pages, dict[int, str]] = WeakKeyDictionary()

    def choose(
        self, progress: Progress, file: Pages, question: Question
    ) -> tuple[Picture, Question]:
        """Also the question, without any words that only named the page."""
        named, question = named_pages(question, file.count, file.labels)
        progress.page_named |= bool(named)
        index = (
            self._named(progress, file, question, named)
            if named
            else self._find(progress, file, question)
        )
        with progress.timed("pages"):
            return file.picture(index), question

    def _named(self, progress: Progress, file: Pages, question: Question, named: list[int]) -> int:
        """Where labels and count disagree, the page that has more of the question's words."""
        if len(named) == 1:
            return named[0]
        texts = ["\n".join(transcript(self._page(progress, file, n).lines)) for n in named]
        shares = dict(
            zip(named, (m.share for m in match(terms_of(question), texts)[0]), strict=True)
        )
        answers = {n: self._answer_on(progress, file, n, question).answer for n in named}
        best = max(named, key=lambda n: (answers[n] is not None, shares[n]))
        others = [n for n in named if n != best]
        numbers = " or ".join(str(n + 1) for n in others)
        said = f"page {best + 1} of the file was read; the number may also mean its page {numbers}"
        rival = any(answers[n] and not same_answer(answers[n], answers[best]) for n in others)
        (progress.doubts if rival else progress.warnings).append(said)
        return best

    def _answer_on(
        self, progress: Progress, file: Pages, index: int, question: Question
    ) -> _PageAnswer:
        picture = self._page(progress, file, index)
        tables = self._gatherer.tables(progress, file, picture).tables
        with progress.timed("pages"):
            return _page_answer(question, picture, tables)

    def _find(self, progress: Progress, file: Pages, question: Question) -> int:
        with progress.timed("pages"):
            layers = file.texts()
            found = shortlist(question, [text or "" for text in layers])
        unread = [index for index, text in enumerate(layers) if text is None]
        # A report's cover or a photo in it is not worth OCR once its own text has all the words.
        settled = not found.lacking and next(iter(found.pages.values())).share >= _AS_GOOD
        if unread and (not settled or 2 * len(unread) > file.count):
            scans = self._scan(progress, file, unread)
            unread = [index for index in unread if index not in scans]
            with progress.timed("pages"):
                found = shortlist(question, [t or scans.get(n, "") for n, t in enumerate(layers)])
        if unread:
            progress.warnings.append(
                f"{len(unread)} of {file.count} pages have no text layer, and were not searched"
            )
        index, rivals = self._best(progress, file, question, found)
        progress.trace.routing.append(
            f"page {index + 1}: of {file.count}, it fits the question best"
        )
        progress.searches.append(PageSearch(index + 1, file.count, rivals))
        return index

    def _scan(self, progress: Progress, file: Pages, indices: Sequence[int]) -> dict[int, str]:
        texts = self._scans.setdefault(file, {})
        for index in indices:
            if index not in texts:
                if index and index % _REPORT_EVERY == 0:
                    log.info("Reading page %d of %d", index + 1, file.count)
                picture = self._page(progress, file, index)
                if picture.text:
                    texts[index] = "\n".join(transcript(picture.lines))
        return texts

    def _page(self, progress: Progress, file: Pages, index: int) -> Picture:
        with progress.timed("pages"):
            picture = file.picture(index)
        return picture if picture.text else self._gatherer.read(progress, picture, _SEARCHING)

    def _best(
        self, progress: Progress, file: Pages, question: Question, found: Shortlist
    ) -> tuple[int, dict[int, str]]:
        """Among pages that have the words, one where they lead to a value. And its rivals."""
        first, top = next(iter(found.pages.items()))
        close = [n for n, match in found.pages.items() if match.share >= _AS_GOOD * top.share]
        if len(close) < 2 or question.want in ("prose", "yesno"):
            return first, {}
        found_on = {index: self._answer_on(progress, file, index, question) for index in close}
        strongest = max(one.log_odds for one in found_on.values())
        answers = {
            index: one.answer
            for index, one in found_on.items()
            if one.answer and one.log_odds > strongest - _RIVAL
        }
        scores = {n: found.pages[n].score + _ANSWERED * (n in answers) for n in found_on}
        best = max(scores, key=lambda n: scores[n])
        # Of pages that answer alike the first is taken, so that a file's fields come from one.
        best = min((n for n in answers if scores[n] > scores[best] - _ALIKE), default=best)
        return best, {index + 1: answer for index, answer in answers.items() if index != best}


def _page_answer(question: Question, picture: Picture, tables: Sequence[Table]) -> _PageAnswer:
    """The best sound plan that a page's text allows, with no model asked."""
    scene = Scene(0, picture.image.size, "document", lines=picture.lines)
    scene.table = choose_table(question, tables)
    answers = (
        _PageAnswer(log_odds(plan, shipped().ranker), plan.result.answer)
        for plan in sound(search(question, scene, ""))
    )
    return max(answers, key=lambda one: one.log_odds, default=_PageAnswer(-math.inf, None))
