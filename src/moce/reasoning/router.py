"""Choosing experts from the question and the picture, in up to two rounds, with reasons."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from PIL import Image

from moce.evidence.records import Kind
from moce.evidence.scene import Scene
from moce.reasoning.language.question import Question
from moce.reasoning.language.words import phrases
from moce.reasoning.planner.object_plans import read_question
from moce.reasoning.prompts import SHORT
from moce.schema.backend import Backend, Prompt
from moce.schema.expert import Card, Request
from moce.schema.query import Picture

Genre = Literal["photo", "chart", "document"]

_GENRE_QUESTION = f"Is this a photo, a chart or a document?\n{SHORT}"
_READING = phrases(
    """written, write, say, read, text, word, letter, sign, label, brand, name, named, title, logo,
    printed, spelled, price, cost, total, date, license, licence, plate number, what number,
    company, author, website, phone number, address, advertised, street, caption, slogan"""
)
_CHARTING = phrases("chart, graph, plot")
_FLAT = 0.55
_COLOURED = 0.002
_CHART_NUMBERS = 6
_PAGE_LINES = 12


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
    sample = picture.image.resize((128, 128), Image.Resampling.NEAREST)
    grey = np.asarray(sample.convert("L"), int)
    coloured = (np.ptp(np.asarray(sample), axis=2) > 20).mean() > _COLOURED
    even = (np.abs(np.diff(grey, axis=0))[:, 1:] <= 1) & (np.abs(np.diff(grey, axis=1))[1:] <= 1)
    return Glance(
        math.exp(scores[0]), math.exp(scores[1]), bool(even.mean() > _FLAT), bool(coloured)
    )


def genre(look: Glance, scene: Scene, question: Question) -> Genre:
    """The first impression, checked against the text that was found."""
    if scene.lines is None:
        return "chart" if look.flat and look.chart > 0.5 else "photo"
    numbers = sum(any(map(str.isdigit, line.text)) for line in scene.lines)
    drawn = look.flat and ((look.coloured and look.document < 0.5) or any(question.find(_CHARTING)))
    # The model takes some photos for charts, so a photographed chart has to show its numbers.
    if numbers >= (2 if look.flat else _CHART_NUMBERS) and (
        look.chart > max(look.document, 0.3) or drawn
    ):
        return "chart"
    enough = len(scene.lines) >= (2 if look.flat else _PAGE_LINES)
    keyed = look.flat and any(":" in line.text for line in scene.lines)
    return "document" if look.printed and (enough or keyed) else "photo"


class Router:
    def __init__(self, cards: Sequence[Card], budget: float) -> None:
        self._cards = {card.provides: card for card in reversed(cards)}
        self._budget = budget

    def first_round(self, question: Question, look: Glance, scene: Scene) -> Iterator[Route]:
        """Each route is to be run before the next is drawn: the text found settles the genre."""
        if look.printed:
            yield from self._route("text", "the picture looks like a chart or a document")
        elif any(question.find(_READING)):
            yield from self._route("text", "the question asks for something to be read")
        kind = genre(look, scene, question)
        if kind == "chart":
            yield from self._route("table", "the picture looks like a chart")
        elif detector := self._cards.get("objects"):
            reading = read_question(question, detector.classes or ())
            if question.want == "prose" and kind == "photo":
                yield Route(detector, "the question is open, so any object may matter")
            elif reading and (kind == "photo" or (reading.task != "other" and not reading.left)):
                named = question.quote(reading.nouns[0].words)
                yield Route(detector, f'the question names "{named}", which the detector knows')

    def second_round(self, question: Question, scene: Scene, *, unsure: bool) -> list[Route]:
        """More evidence, now that the first is in. `unsure` is true if the model has doubts."""
        routes: list[Route] = []
        reading = read_question(question, scene.classes)
        if reading and reading.task == "colour" and not reading.left:
            noun = reading.nouns[0].value
            boxes = tuple(found.box for found in scene.objects or () if found.label in noun.labels)
            if boxes and noun.fit == "same":
                routes += self._route(
                    "masks", "a colour is measured inside a mask", Request(boxes[:1])
                )
        if unsure and scene.lines is None and not reading and question.want != "yesno":
            routes += self._route("text", "the model is unsure, and the picture may hold text")
        affordable, left = [], self._budget
        for route in routes:
            if route.card.cost <= left:
                affordable.append(route)
                left -= route.card.cost
        return affordable

    def _route(self, kind: Kind, reason: str, request: Request | None = None) -> Iterator[Route]:
        if card := self._cards.get(kind):
            yield Route(card, reason, request or Request())
