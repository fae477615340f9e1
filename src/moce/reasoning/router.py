"""Choosing experts from the question and the picture, in up to two rounds, with reasons."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from moce.documents.grids import find_tables
from moce.documents.layout import prose_lines
from moce.evidence.geometry import Box, area, enclose
from moce.evidence.records import Kind
from moce.evidence.scene import Genre, Scene
from moce.reasoning.language.question import Question
from moce.reasoning.language.things import things
from moce.reasoning.language.words import phrases
from moce.reasoning.planner.object_plans import link_nouns, read_question
from moce.reasoning.planner.report_plans import ask_classifier, cued
from moce.reasoning.prompts import SHORT
from moce.schema.backend import Backend, Prompt
from moce.schema.expert import Card, Request
from moce.schema.query import Picture

_GENRE_QUESTION = f"Is this a photo, a chart or a document?\n{SHORT}"
_READING = phrases(
    """written, write, say, read, text, word, letter, sign, label, brand, name, named, title, logo,
    printed, spelled, price, cost, total, date, license, licence, plate number, what number,
    company, author, website, phone number, address, advertised, street, caption, slogan,
    receipt, invoice"""
)
_CHARTING = phrases("chart, graph, plot")
_COUNTING = phrases("number of")
UNSURE = 0.4
_MASK_MAY_DECIDE = 0.6
"""A model that is surer than this of a colour outweighs a mask that disagrees."""
_FLAT = 0.55
_COLOURED = 0.002
_CHART_NUMBERS = 6
_PAGE_LINES = 12
_CROWDED = 0.25
_PROSE_LINES = 16
"""More than a chart has as its title and notes."""
_MOST_REGIONS = 3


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


@dataclass(frozen=True)
class Route:
    card: Card
    reason: str
    request: Request = field(default_factory=Request)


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


def reason_to_read(question: Question, printed: bool) -> str | None:
    if printed:
        return "the picture looks like a chart or a document"
    return "the question asks for something to be read" if any(question.find(_READING)) else None


def genre(look: Glance, scene: Scene, question: Question) -> Genre:
    """The first impression, checked against the text that was found."""
    if scene.lines is None:
        return "chart" if look.flat and look.chart > 0.5 else "photo"
    if look.printed and (len(prose_lines(scene.lines)) >= _PROSE_LINES or _crowded(look, scene)):
        return "document"
    numbers = sum(any(map(str.isdigit, line.text)) for line in scene.lines)
    tabled = sum(len(table.items) for table in find_tables(scene.lines) if table.sound)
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


class Router:
    """Of several experts that provide the same, the first that suits the question is called."""

    def __init__(self, cards: Sequence[Card], budget: float) -> None:
        self._cards = cards
        self._budget = budget

    def first_round(self, question: Question, look: Glance, scene: Scene) -> Iterator[Route]:
        """Each route is to be run before the next is drawn: the text found settles the genre."""
        for card, reason in self._first_choices(question, look, scene):
            yield from route(card, reason, question, scene)

    def second_round(self, question: Question, scene: Scene, *, sure: float | None) -> list[Route]:
        """More evidence, after the first. `sure` is the model's probability, if it was asked."""
        routes: list[Route] = []
        reading = read_question(question, scene.classes)
        undecided = sure is None or sure < _MASK_MAY_DECIDE
        if reading and reading.task == "colour" and not reading.left and undecided:
            boxes = _named_boxes(question, scene)[:1]
            known = any(mask.prompt in boxes for mask in scene.masks)
            if boxes and reading.nouns[0].value.fit == "same" and not known:
                reason = "a colour is measured inside a mask"
                routes += [
                    Route(card, reason, Request(boxes)) for card in self.providers("masks")[:1]
                ]
        unsure = sure is not None and sure < UNSURE
        if unsure and scene.lines is None and not reading and question.want != "yesno":
            for card in self.providers("text", "document")[:1]:
                reason = "the model is unsure, and the picture may hold text"
                routes += route(card, reason, question, scene)
        affordable, left = [], self._budget
        for one in routes:
            if one.card.cost <= left:
                affordable.append(one)
                left -= one.card.cost
        return affordable

    def _first_choices(
        self, question: Question, look: Glance, scene: Scene
    ) -> Iterator[tuple[Card, str]]:
        if reason := reason_to_read(question, look.printed):
            readers = self.providers("text", "document")[:1] if scene.lines is None else []
            for card in (*readers, *self.providers("passages")[:1]):
                yield card, reason
        kind = genre(look, scene, question)
        if kind == "chart":
            yield from (
                (card, "the picture looks like a chart") for card in self.providers("table")[:1]
            )
        else:
            if kind == "document":
                yield from (
                    (card, "the picture is a page") for card in self.providers("document")[:1]
                )
            yield from self._detectors(question, kind)[:1]
        asked = [card for card in self.providers("labels") if ask_classifier(question, card)]
        if kind != "chart":
            yield from ((card, "the question asks what something is") for card in asked[:1])
        for card in self._cards:
            if words := cued(question, card):
                yield card, f'the question says "{question.quote(words)}"'

    def _detectors(self, question: Question, kind: Genre) -> list[tuple[Card, str]]:
        """Those that suit the question. One whose classes cover all its words comes first."""
        suited: list[tuple[bool, Card, str]] = []
        if kind == "document" and question.has("number") and not any(question.find(_COUNTING)):
            # A page's phone number or table number is no count of phones or tables.
            return []
        for card in self.providers("objects"):
            listed = card.classes is not None
            reading = read_question(question, card.classes or things(question))
            if question.want == "prose" and kind == "photo" and card.prompt is None:
                suited.append((False, card, "the question is open, so any object may matter"))
            elif reading and (kind == "photo" or (reading.task != "other" and not reading.left)):
                named = question.quote(reading.nouns[0].words)
                why = "which the detector knows" if listed else "which the detector can look for"
                suited.append((bool(reading.left), card, f'the question names "{named}", {why}'))
        return [(card, reason) for _, card, reason in sorted(suited, key=lambda entry: entry[0])]

    def providers(self, *kinds: Kind) -> list[Card]:
        return [c for kind in kinds for c in self._cards if c.provides == kind and not c.cues]


def route(card: Card, reason: str, question: Question, scene: Scene) -> Iterator[Route]:
    """The call to an expert, with what its card asks for. There is none if that is lacking."""
    regional = "objects" in card.needs
    most = _MOST_REGIONS if regional else int(card.provides == "labels")
    request = Request(
        _named_boxes(question, scene)[:most] if most else (),
        things(question) if card.prompt == "nouns" else (),
        question.text if card.prompt == "question" else "",
        (scene.lines or ()) if card.provides == "table" else (),
    )
    if (request.boxes or not regional) and (request.nouns or card.prompt != "nouns"):
        yield Route(card, reason, request)


def _named_boxes(question: Question, scene: Scene) -> tuple[Box, ...]:
    """Where the first object that the question names was found, best first."""
    named = link_nouns(question, scene.classes)[:1]
    labels = [label for noun in named for label in noun.value.labels]
    return tuple(found.box for found in scene.objects or () if found.label in labels)
