"""Choosing a document's page by its text, before the model or a costly expert sees any."""

import logging
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from moce.documents.layout import transcript
from moce.evidence.scene import Scene
from moce.pipelines.inquiry import Notes
from moce.reasoning.finding.pages import Shortlist, named_page, shortlist
from moce.reasoning.finding.parts import choose_table
from moce.reasoning.language.question import Question
from moce.reasoning.planner.planner import search, sound
from moce.reasoning.planner.ranker import dot
from moce.reasoning.support import Search
from moce.reasoning.weights import shipped
from moce.schema.query import Pages, Picture

log = logging.getLogger(__name__)

_AS_GOOD = 0.85
_RIVAL = 2.0
"""In the ranker's log-odds."""
_ANSWERED = 0.25
"""What it adds to a page's score that a sound plan finds an answer on it."""
_ALIKE = 0.04
_REPORT_EVERY = 10

Read = Callable[[Notes, Picture], Picture]
"""Gives the picture with its text, if anything can read that."""


class _Lead(NamedTuple):
    merit: float
    answer: str | None


class Paging:
    def __init__(self, read: Read) -> None:
        self._read = read
        self._scans: WeakKeyDictionary[Pages, dict[int, str]] = WeakKeyDictionary()

    def choose(self, notes: Notes, file: Pages, question: Question) -> tuple[Picture, Question]:
        """Also the question, without any words that only named the page."""
        index, question = named_page(question, file.count)
        if index is None:
            index = self._find(notes, file, question)
        with notes.timed("pages"):
            return file.picture(index), question

    def _find(self, notes: Notes, file: Pages, question: Question) -> int:
        with notes.timed("pages"):
            layers = file.texts()
            found = shortlist(question, [text or "" for text in layers])
        unread = [index for index, text in enumerate(layers) if text is None]
        # A report's cover or a photo in it is not worth OCR once its own text has all the words.
        settled = not found.lacking and next(iter(found.pages.values())).share >= _AS_GOOD
        if unread and (not settled or 2 * len(unread) > file.count):
            scans = self._scan(notes, file, unread)
            unread = [index for index in unread if index not in scans]
            with notes.timed("pages"):
                found = shortlist(question, [t or scans.get(n, "") for n, t in enumerate(layers)])
        if unread:
            notes.warnings.append(
                f"{len(unread)} of {file.count} pages have no text layer, and were not searched"
            )
        index, rivals = self._best(notes, file, question, found)
        notes.trace.routing.append(f"page {index + 1}: of {file.count}, it fits the question best")
        notes.searches.append(Search(index + 1, file.count, rivals))
        return index

    def _scan(self, notes: Notes, file: Pages, indices: Sequence[int]) -> dict[int, str]:
        texts = self._scans.setdefault(file, {})
        for index in indices:
            if index not in texts:
                if index and index % _REPORT_EVERY == 0:
                    log.info("Reading page %d of %d", index + 1, file.count)
                picture = self._page(notes, file, index)
                if picture.print:
                    texts[index] = "\n".join(transcript(picture.lines))
        return texts

    def _page(self, notes: Notes, file: Pages, index: int) -> Picture:
        with notes.timed("pages"):
            picture = file.picture(index)
        return picture if picture.print else self._read(notes, picture)

    def _best(
        self, notes: Notes, file: Pages, question: Question, found: Shortlist
    ) -> tuple[int, dict[int, str]]:
        """Among pages that have the words, one where they lead to a value. And its rivals."""
        first, top = next(iter(found.pages.items()))
        close = [n for n, match in found.pages.items() if match.share >= _AS_GOOD * top.share]
        if len(close) < 2 or question.want in ("prose", "yesno"):
            return first, {}
        leads = {}
        for index in close:
            picture = self._page(notes, file, index)
            with notes.timed("pages"):
                leads[index] = _lead(question, picture)
        strongest = max(lead.merit for lead in leads.values())
        answers = {
            index: lead.answer
            for index, lead in leads.items()
            if lead.answer and lead.merit > strongest - _RIVAL
        }
        scores = {n: found.pages[n].score + _ANSWERED * (n in answers) for n in leads}
        best = max(scores, key=lambda n: scores[n])
        # Of pages that answer alike the first is taken, so that a file's fields come from one.
        best = min((n for n in answers if scores[n] > scores[best] - _ALIKE), default=best)
        return best, {index + 1: answer for index, answer in answers.items() if index != best}


def _lead(question: Question, picture: Picture) -> _Lead:
    """The best sound plan that a page's text allows, with no model asked."""
    scene = Scene(0, picture.image.size, "document", lines=picture.lines)
    scene.table = choose_table(question, picture)
    weights = shipped().ranker

    def merit(domain: str, features: dict[str, float]) -> float:
        return dot(weights, {f"{domain}: {name}": value for name, value in features.items()})

    leads = [
        _Lead(merit(c.domain, c.features) - merit(c.domain, {"no plan": 1}), c.result.answer)
        for c in sound(search(question, scene, ""))
    ]
    return max(leads, key=lambda lead: lead.merit, default=_Lead(-math.inf, None))
