"""Choosing experts from the question and the picture, in up to two rounds, with reasons."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from moce.evidence.geometry import Box
from moce.evidence.records import Kind
from moce.evidence.scene import Genre, Scene
from moce.reasoning.language.question import Question
from moce.reasoning.language.things import things
from moce.reasoning.language.words import phrase_list
from moce.reasoning.picture_kind import Glance, genre
from moce.reasoning.planner.label_plans import ask_classifier, cued
from moce.reasoning.planner.object_plans import link_nouns, read_question
from moce.reasoning.structured import ask_json, record
from moce.schema.backend import Backend, Prompt
from moce.schema.expert import Card, Request, Route

_READING = phrase_list("questions", "reading")
_COUNTING = phrase_list("questions", "counting")
UNSURE = 0.4
_MASK_MAY_DECIDE = 0.5
"""A model that is surer than this of a colour outweighs a mask that disagrees."""
_MOST_REGIONS = 3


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


_ORDER: tuple[Kind, ...] = ("text", "document", "table", "objects", "masks", "labels", "passages")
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
    ordered = sorted(reasons, key=lambda card: (bool(card.needs), _ORDER.index(card.provides)))
    return (one for card in ordered for one in route(card, reasons[card], question, scene))
