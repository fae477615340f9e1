"""Which of a record's values a question asks for, if it asks for exactly one."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import Any, Literal, NamedTuple, get_args

from moce.evidence.values import SIGNS
from moce.records.vocabulary import Concepts, language_of, lexicon
from moce.schema.backend import Embedder

Scope = Literal["fields", "lists", "items"]

_TABLES = ("printed", "asked")
_SAME = {
    "how_much": "amount",
    "when": "date",
    "who": "name",
    "bill_to": "customer",
    "sell": "seller",
    "business": "seller",
}
_NEUTRAL = {"invoice", "receipt", "document", "statement", "credit_note", "filler", "greeting"}
_ASKING = {"what", "how", "how_much", "how_many", "when", "who", "where", "from"}
_ROWS = {"item", "description", "transaction"}
_VERBS = {"spend", "paid", "payment", "issue", "sent", "tendered", "back"}
_CONDITION = re.compile(rf"[\d%{SIGNS}]")
_CLOSE_QUESTION = 0.75
_CLOSE_WORD = 0.55


class Intent(NamedTuple):
    name: str
    scope: Scope
    roles: tuple[str, ...]
    concepts: Concepts = frozenset()
    """The question's own."""
    guessed: tuple[str, ...] = ()
    """The words that were understood only by their embedding."""


class _Wording(NamedTuple):
    concepts: Concepts
    unknown: tuple[str, ...]


class _Example(NamedTuple):
    intent: Intent
    text: str
    wording: _Wording
    optional: Concepts


def exact_intent(text: str, scopes: Sequence[Scope]) -> Intent | None:
    """Every word must be known, and every concept must be one that the intent has."""
    for wording in _wordings(text):
        fitting = [e for e in _examples() if e.intent.scope in scopes and _fits(wording, e)]
        if fitting and not wording.unknown:
            best = min(fitting, key=lambda e: len(e.wording.concepts ^ wording.concepts))
            return best.intent._replace(concepts=wording.concepts)
    return None


def likely_intent(text: str, scopes: Sequence[Scope], embedder: Embedder) -> Intent | None:
    """For a question with unknown words: the nearest example in meaning, which may be "none".

    Each unknown word has to be near one of that intent's own, or it is a qualifier.
    """
    wording = min(_wordings(text), key=lambda one: len(one.unknown), default=None)
    if wording is None or not 0 < len(wording.unknown) < 4:
        return None
    examples = [
        example
        for example in _examples()
        if example.intent.scope in scopes
        and wording.concepts <= example.wording.concepts | example.optional
    ]
    if not examples:
        return None
    texts = [example.text for example in examples] + _data()["none"]
    closeness = embedder.embed(texts) @ embedder.embed([text.rstrip("? ")])[0]
    if closeness.argmax() >= len(examples) or closeness.max() < _CLOSE_QUESTION:
        return None
    intent = examples[closeness.argmax()].intent
    own = {word for e in _examples() if e.intent == intent for word in e.text.lower().split()}
    words = sorted(word for word in own if len(word) > 2)
    nearest = (embedder.embed(wording.unknown) @ embedder.embed(words).T).max(1)
    found = intent._replace(concepts=wording.concepts, guessed=wording.unknown)
    return found if nearest.min() >= _CLOSE_WORD else None


def concepts_asked(text: str) -> Concepts:
    return next((wording.concepts for wording in _wordings(text)), frozenset())


def unknown_words(text: str) -> tuple[str, ...]:
    return min((wording.unknown for wording in _wordings(text)), key=len, default=())


def is_filler(word: str, question: str) -> bool:
    return any(
        lexicon(code, _TABLES).key(word).concepts & {"filler", "what"}
        for code in _languages(question)
    )


def _fits(wording: _Wording, example: _Example) -> bool:
    own, optional = example.wording.concepts, example.optional
    # It is the "who" that makes "Who bought this?" a question about the buyer.
    optional -= {"name", "amount"} if own - optional <= _VERBS else set()
    return wording.concepts == own or wording.concepts - optional == own - optional != set()


def _languages(text: str) -> list[str]:
    votes = language_of([text], _TABLES)
    ranked = sorted(dict.fromkeys(("en", *votes)), key=lambda code: -votes[code])
    return [code for code in ranked[:2] if 2 * votes[code] >= votes[ranked[0]]]


def _wordings(text: str) -> Iterator[_Wording]:
    """In each language that it may be in. A figure or a sign is a condition that no field meets."""
    if not _CONDITION.search(text):
        yield from (_wording(text, code) for code in _languages(text) if _asks_value(text, code))


def _asks_value(text: str, language: str) -> bool:
    """Unlike "Is there a discount?", which has words around its subject but none that asks."""
    concepts = lexicon(language, _TABLES).key(text).concepts
    return bool(concepts & _ASKING) or "filler" not in concepts or "?" not in text


def _wording(text: str, language: str) -> _Wording:
    terms = list(lexicon(language, _TABLES).terms(text))
    known = {concept for term in terms if term.known > 0.85 for concept in term.concepts}
    # "Which item has the highest price?" asks for a name, and not for that price.
    if any("what" in a.concepts and b.concepts & _ROWS for a, b in pairwise(terms)):
        known.add("which_row")
    return _Wording(
        frozenset(_SAME.get(concept, concept) for concept in known - _NEUTRAL - {"what"}),
        tuple(text[term.start : term.end].lower() for term in terms if term.known <= 0.85),
    )


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "intents.toml").read_text(encoding="utf-8"))


@cache
def _examples() -> list[_Example]:
    return [
        _Example(
            Intent(name, scope, tuple(entry.get("roles", [name]))),
            text,
            _wording(text, "en"),
            frozenset(entry.get("optional", ())),
        )
        for scope in get_args(Scope)
        for name, entry in _data()[scope].items()
        for text in entry["questions"]
    ]
