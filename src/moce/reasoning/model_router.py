"""Letting a model choose the first round's experts from their cards."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from moce.evidence.records import Kind
from moce.evidence.scene import Scene
from moce.reasoning.language.question import Question
from moce.reasoning.router import Route, route
from moce.reasoning.structured import ask_json, record
from moce.schema.backend import Backend, Prompt
from moce.schema.expert import Card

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
