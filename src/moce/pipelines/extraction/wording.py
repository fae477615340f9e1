"""What a user's field means, by its name and description: its question, and its table column."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moce.reasoning.language.words import stems
from moce.records.schema import Field, RowList
from moce.schema.backend import Embedder

_LEAST_LIKENESS = 0.5
_SENTENCE_END = re.compile(r"(?<=[^\W\d]{3}|..[\d)])[.!]\s+(?=[A-Z])|(?<=\?)\s")


class Pairing(NamedTuple):
    at: int
    likeness: float
    literal: bool
    """Whether the header has the very words of the field's name or description."""


def name_words(field: Field | RowList) -> str:
    """ "invoice number", for `invoiceNumber` or `invoice_number`."""
    spaced = re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", field.name)
    return " ".join(re.split(r"[\W_]+", spaced)).strip().lower() or field.name


def described(field: Field | RowList) -> str:
    """The description's first sentence. Those after it tend to be advice on the format."""
    return _SENTENCE_END.split(" ".join(field.description.split()))[0].rstrip(".")


def question_for(field: Field) -> str:
    text = described(field) or name_words(field)
    if text.endswith("?"):
        return text
    first, _, rest = text.partition(" ")
    if first.lower() in ("whether", "if"):
        return f"Is it true that {rest}?"
    if re.fullmatch(r"(?i)wh(?:o|om|ose|at|en|ere|ich|y)|how|is|are|has|does", first):
        return f"{text[0].upper()}{text[1:]}?"
    if field.type == "boolean":
        return f"Is this true: {text}?"
    noun = rest if first.lower() in ("the", "a", "an") else text
    return f"What is the {noun[0].lower() + noun[1:] if noun[1:2].islower() else noun}?"


def pair_up(
    fields: Sequence[Field], headers: Sequence[str], possible: NDArray[np.bool_], embedder: Embedder
) -> dict[str, Pairing]:
    """By name, a header of its own for each field that has one. The embedder is a last resort."""
    from scipy.optimize import linear_sum_assignment

    wordings = [[name_words(field), described(field) or name_words(field)] for field in fields]
    literal = possible & np.array(
        [[_content(header) in map(_content, own) for header in headers] for own in wordings]
    )
    likeness = literal.astype(float)
    if not literal.any(1).all():
        ours = embedder.embed([text for own in wordings for text in own])
        near = (ours @ embedder.embed([header.lower() for header in headers]).T).reshape(
            len(fields), 2, -1
        )
        likeness = np.where(
            literal, 1.0, 0.9 * near.max(1) * (near.max(1) >= _LEAST_LIKENESS) * possible
        )
    pairs = zip(*linear_sum_assignment(likeness, maximize=True), strict=True)
    return {
        fields[f].name: Pairing(int(h), likeness[f, h], literal[f, h] and literal[f].sum() == 1)
        for f, h in pairs
        if likeness[f, h]
    }


def _content(text: str) -> frozenset[str]:
    return frozenset(stems(text)) - {"the", "a", "an", "of", "in"} or frozenset({text})
