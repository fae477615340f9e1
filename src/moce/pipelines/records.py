"""Answers a question from the record of an invoice, a receipt or a statement."""

from dataclasses import replace

from cachetools import LRUCache

from moce.evidence.page import Page
from moce.pipelines.context import QuestionContext
from moce.pipelines.gather import Gatherer
from moce.pipelines.inputs import Inputs
from moce.reasoning.candidate import Candidate
from moce.records.questions import as_candidate, find, may_concern_record
from moce.records.questions.intents import exact_intent
from moce.records.read import Reading, read
from moce.records.text.printout import Printout
from moce.schema.query import Picture

_MOST_PAGES = 30
_MOST_SCANNED = 4
"""A longer file is not read whole for one question, and so is left to the planner."""
_WHY = "the question may be about an invoice, a receipt or a statement"


class RecordAnswerer:
    def __init__(self, gatherer: Gatherer) -> None:
        self._gatherer = gatherer
        self._readings: LRUCache[tuple[object, ...], Reading | None] = LRUCache(4)

    def plan(self, context: QuestionContext) -> Candidate | None:
        """The record's answer, whose lines are then in the store."""
        (picture, *others), question = context.query.pictures, context.question
        if others or context.names or context.query.letters or question.want == "prose":
            return None
        if not picture.text and may_concern_record(question.text):
            picture = self._gatherer.read(context, picture, _WHY, straighten=False)
        reading = self._reading(context, picture) if picture.lines else None
        if reading is None or not (found := find(reading, question.text, question.embedder)):
            return None
        page = found.entries[0].page or picture.frame.page or 1
        context.query = replace(context.query, pictures=(picture,))
        return as_candidate(found, page, self._gatherer.printed_scene(context, page - 1).index)

    def _reading(self, context: QuestionContext, picture: Picture) -> Reading | None:
        file, number = context.files[0], picture.frame.page or 1
        pages = [Page(number, picture.image.size, picture.lines)]
        if file.count > 1 and not (picture.is_part or context.page_named):
            if file.count > _MOST_PAGES or file.texts().count(None) > _MOST_SCANNED:
                return None
            document, reader = self._gatherer.document(file), self._gatherer.reader(context)
            pages = [
                pages[0] if index == number - 1 else document.page(index, reader)
                for index in range(file.count)
            ]
        key = tuple((page.number, page.lines) for page in pages)
        if key not in self._readings:
            printout = Printout(pages, context.question.embedder)
            self._readings[key] = read(printout) if printout.spans else None
        return self._readings[key]


def asks_record(inputs: Inputs) -> bool:
    """Whether a plain question is put to a short, typeset file. Its record needs no search."""
    file, *others = inputs.files
    if others or inputs.names or inputs.options or not 1 < file.count <= _MOST_PAGES:
        return False
    return bool(exact_intent(inputs.question, ["fields"])) and None not in file.texts()
