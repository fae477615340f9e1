"""Telling a page's amounts apart: the total from the subtotal, the tax and the cash."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from rapidfuzz import fuzz

from moce.documents.layout import transcript
from moce.evidence.records import TextLine
from moce.evidence.values import CURRENCY, PATTERNS, parse_number, read_amount, squash
from moce.reasoning import vocabulary
from moce.reasoning.language.fields import FIELDS, Field
from moce.reasoning.planner.candidate import Features
from moce.schema.backend import Embedder

_WORDINGS = {
    rf"\b(?:{'|'.join(short)})\b": word
    for word, short in vocabulary.load("fields.en")["abbreviations"].items()
}


def key_fit(embedder: Embedder, field: Field, key: str) -> float:
    """How much more a printed key is like this field's keys than like any other field's."""
    text = _plain(key) or key

    def likeness(keys: Sequence[str]) -> float:
        plain = [name for name in map(_plain, keys) if name]
        vectors = embedder.embed([text, *plain])
        spelt = max(fuzz.ratio(squash(text), squash(name)) for name in plain) / 100
        return float((vectors[1:] @ vectors[0]).max()) + spelt

    others = [name for other in FIELDS if other is not field for name in other.keys]
    return max(-1.0, min(1.0, 5 * (likeness(field.keys) - likeness(others))))


def spelt_out(key: str) -> str:
    """A key without its figures and currency, and with its abbreviations spelt out."""
    text = " ".join(re.findall(r"[^\W\d_]+", CURRENCY.sub(" ", key).lower()))
    for pattern, replacement in _WORDINGS.items():
        text = re.sub(pattern, replacement, text)
    return text


def _plain(key: str) -> str:
    return " ".join(re.sub(r"\b(?:\w\w?|sales?)\b", "", spelt_out(key)).split())


def larger_below(
    embedder: Embedder, number: float, line: TextLine, lines: Sequence[TextLine]
) -> bool:
    """Whether an amount under a total exceeds it, and is neither the cash nor the change."""
    (cash,) = (field for field in FIELDS if field.name == "cash tendered")
    change = None
    for row in transcript([other for other in lines if other.row > line.row]):
        for text in PATTERNS["amount"].findall(row):
            if (amount := abs(parse_number(text) or 0)) <= abs(number):
                continue
            if key_fit(embedder, cash, row) > 0:
                change = amount - abs(number)
            elif change is None or not math.isclose(amount, change):
                return True
    return False


def total_features(number: float, line: TextLine, lines: Sequence[TextLine]) -> Features:
    """What the page's own arithmetic says of an amount's claim to be the total."""
    number = abs(number)
    found = [
        (abs(amount.value()), other.row)
        for other in lines
        for match in PATTERNS["amount"].finditer(other.text)
        # Among small amounts, "3M" is a brand or a length.
        if (amount := read_amount(match[0]))
        and (not amount.scale or number >= 10**amount.scale / 10)
    ]
    amounts = Counter(amount for amount, _ in found)
    largest = max(amounts, default=0)
    return {
        "total repeated": math.log(max(amounts[number], 1)),
        "total size": number / (largest or 1),
        "total among columns": sum(row == line.row for _, row in found) > 1,
        # What was handed over is the largest amount, and the change makes up the rest.
        "total leaves change": 0 < number < largest
        and any(row > line.row and math.isclose(amount, largest - number) for amount, row in found)
        and any(row > line.row and amount == largest for amount, row in found),
    }
