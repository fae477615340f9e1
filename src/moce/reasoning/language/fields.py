"""Things that people often ask of a document without using its own words for them."""

from collections.abc import Sequence
from typing import NamedTuple

from moce.reasoning import vocabulary
from moce.reasoning.language.lexicon import DOCUMENT
from moce.reasoning.language.words import stems


class Field(NamedTuple):
    name: str
    value: str | None
    """The pattern that its value has, or a block of the page: `heading` or `address`."""
    keys: tuple[str, ...]
    """What documents print before it."""
    questions: tuple[str, ...]
    needs: tuple[str, ...]
    """A question that has none of these words is about something else."""

    words: frozenset[str]
    """The stems of its keys and questions."""


# The values that each question word can ask for. `None` stands for free text.
ASKED_BY = {
    "when": ("date", "time"),
    "where": ("address", "heading"),
    "who": ("heading", None),
    "whom": ("heading", None),
    "whose": ("heading", None),
    "much": ("amount",),
}


def _field(
    name: str,
    keys: list[str],
    questions: list[str],
    value: str | None = None,
    needs: Sequence[str] = (),
) -> Field:
    words = frozenset(stems(" ".join(keys + questions)))
    return Field(name, value, tuple(keys), tuple(questions), stems(" ".join(needs)), words)


FIELDS = tuple(_field(**entry) for entry in vocabulary.load("fields.en")["field"])
FIELD_WORDS = DOCUMENT.union(*(field.words for field in FIELDS))
