"""Choosing experts from the question and the picture, in up to two rounds, with reasons."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from moce.documents.structure import structure
from moce.evidence.records import Kind
from moce.evidence.scene import Scene
from moce.reasoning.language.question import Question
from moce.reasoning.language.words import phrase_list
from moce.reasoning.picture_kind import Glance, genre
from moce.reasoning.proposals.labels import ask_classifier, cued
from moce.reasoning.structured import ask_json, record
from moce.schema.backend import Backend, Prompt
from moce.schema.expert import Card, Request, Route

_READING = phrase_list("questions", "reading")
UNSURE = 0.4


def reason_to_read(question: Question, printed: bool) -> str | None:
    if printed:
        return "the picture looks like a chart or a document"
    return "the question asks for something to be read" if any(question.find(_READING)) else None


class Router:
    """Of several experts that provide the same, the first that suits the question is called."""

    def __init__(self, cards: Sequence[Card], budget: float) -> None:
        self._cards = cards
        self._budget = budget

    def first_round(self, question: Question, look: Glance, scene: Scene) -> Iterator[Route]:
        """Each route is to be run before the next is drawn: the text found settles the genre."""
        for card, reason in self._first_choices(question, look, scene):
            yield route(card, reason, question, scene)

    def second_round(self, question: Question, scene: Scene, *, sure: float | None) -> list[Route]:
        """More evidence, after the first. `sure` is the model's probability, if it was asked."""
        cards, reason = [], "the model is unsure, and the picture may hold text"
        if sure is None and question.has("color"):
            cards, reason = self.providers("masks"), "a colour is measured inside a mask"
        elif sure is not None and sure < UNSURE and scene.lines is None:
            cards = self.providers("text", "document") if question.want != "yesno" else []
        elif (
            scene.genre == "document"
            and question.want == "any"
            and structure(scene.lines or ()).sentences
        ):
            cards = [card for card in self.providers("passages") if "text" in card.needs]
            reason = "no plan is sure, and the page has running text"
        return [route(c, reason, question, scene) for c in cards[:1] if c.cost <= self._budget]

    def _first_choices(
        self, question: Question, look: Glance, scene: Scene
    ) -> Iterator[tuple[Card, str]]:
        if reason := reason_to_read(question, look.printed):
            readers = self.providers("text", "document")[:1] if scene.lines is None else []
            seeing = [card for card in self.providers("passages") if "text" not in card.needs]
            for card in (*readers, *seeing[:1]):
                yield card, reason
        kind = genre(look, scene, question)
        if kind == "chart":
            yield from (
                (card, "the picture looks like a chart") for card in self.providers("table")[:1]
            )
        elif kind == "document":
            yield from ((card, "the picture is a page") for card in self.providers("document")[:1])
        else:
            yield from self._detectors()
        asked = [card for card in self.providers("labels") if ask_classifier(question, card)]
        if kind != "chart":
            yield from ((card, "the question asks what something is") for card in asked[:1])
        for card in self._cards:
            if words := cued(question, card):
                yield card, f'the question says "{question.quote(words)}"'

    def _detectors(self) -> Iterator[tuple[Card, str]]:
        """One with fixed classes, one for the nouns that it lacks, and those that need boxes."""
        detectors = self.providers("objects")
        for card in [card for card in detectors if card.prompt is None][:1]:
            yield card, "the picture is a photo"
        for card in [card for card in detectors if card.prompt == "nouns"][:1]:
            yield card, "something is named that no fixed class settles"
        for card in self.providers("attributes", "relations"):
            yield card, f"the things that are named may have {card.provides}"

    def providers(self, *kinds: Kind) -> list[Card]:
        return [c for kind in kinds for c in self._cards if c.provides == kind and not c.cues]


def route(card: Card, reason: str, question: Question, scene: Scene) -> Route:
    """The call to an expert. `claims.grounding.aimed` adds any nouns and boxes that it needs."""
    lines = (scene.lines or ()) if card.provides == "table" or "text" in card.needs else ()
    asked = question.text if card.prompt == "question" else ""
    return Route(card, reason, Request(question=asked, lines=lines))


_ORDER: tuple[Kind, ...] = (
    "text",
    "document",
    "table",
    "objects",
    "masks",
    "labels",
    "passages",
    "attributes",
    "relations",
)
"""A table is checked against text, and masks and labels are for the boxes of objects."""
_TOKENS_EACH = 24


def choose(
    backend: Backend, view: Prompt, question: Question, cards: Sequence[Card], scene: Scene
) -> Iterator[Route]:
    """Raises `Malformed`. As with the rules, each route is to be run before the next is drawn."""
    text = "\n".join(
        [
            "These experts can look at the image:",
            *(f"{card.name}: {card.summary}" for card in cards),
            f"Question: {question.text}",
            "Which experts would help to answer it? Reply in JSON, with true or false for each.",
        ]
    )
    schema = record(**{card.name: {"type": "boolean"} for card in cards})
    wanted = ask_json(backend, replace(view, text=text), schema, _TOKENS_EACH * (len(cards) + 1))
    chosen = [card for card in cards if wanted[card.name]]
    reasons = dict.fromkeys(chosen, "the model chose it")
    for card in chosen:
        for kind in set(card.needs) - {other.provides for other in chosen}:
            for needed in [other for other in cards if other.provides == kind][:1]:
                reasons[needed] = f"{card.name} needs it"
    ordered = sorted(
        reasons, key=lambda card: (bool(card.needs), _ORDER.index(card.provides), bool(card.prompt))
    )
    return (route(card, reasons[card], question, scene) for card in ordered)
