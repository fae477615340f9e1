"""A key's readings as text, with the reasons to doubt each."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from textwrap import shorten

from moce.documents.forms.readings import Reading
from moce.documents.layout import Passage, passage
from moce.evidence.page import EMPTY, MARKED
from moce.evidence.records import TextLine

_RIVAL = 0.15
"""From this probability on, another reading is named as a doubt."""
_OPTION = re.compile(rf"([{MARKED}{EMPTY}]?)\s*([^{MARKED}{EMPTY}]*?)\s*(?=[{MARKED}{EMPTY}]|$)")


@dataclass(frozen=True)
class Entry:
    key: Passage
    value: Passage
    """Empty if the field is left blank. Of a group of check boxes, the marked labels."""
    headings: tuple[Passage, ...]
    """The nearest first."""
    probability: float
    """That this is the key's whole and only value, if the key is asked for."""
    doubts: tuple[str, ...]


def entries_of(
    lines: Sequence[TextLine], readings: Sequence[Reading], headings: tuple[Passage, ...]
) -> Iterator[Entry]:
    """From the readings of one key."""
    merged: dict[Passage, Reading] = {}
    for reading in readings:
        first = merged.setdefault(value := _value(lines, reading), reading)
        if first is not reading:
            merged[value] = first._replace(probability=first.probability + reading.probability)
    key = passage(lines, readings[0].key)
    for value, reading in sorted(merged.items(), key=lambda item: -item[1].probability):
        rivals = [v for v, other in merged.items() if v != value and other.probability > _RIVAL]
        doubts = [_rivalry(value, rival) for rival in rivals]
        if reading.is_key < 0.2:
            doubts.append(f"{_quoted(key)} does not look like a key")
        if reading.listed and value == passage(lines, reading.value):
            doubts.append(f"several values stand under {_quoted(key)}")
        if "\N{REPLACEMENT CHARACTER}" in value.text:
            doubts.append("some of the value could not be read")
        doubts += dict.fromkeys(
            f"the value {lines[n].flaw}" for n, _, _ in value.places if lines[n].flaw
        )
        yield Entry(key, value, headings, reading.probability, tuple(doubts))


def _value(lines: Sequence[TextLine], reading: Reading) -> Passage:
    whole = passage(lines, reading.value)
    if len(whole.text) < 2 or whole.text[0] not in MARKED + EMPTY:
        return whole
    labels = (found.span(2) for found in _OPTION.finditer(whole.text) if found[1] == MARKED)
    places = [place for start, end in labels for place in whole.within(start, end)]
    # Marks without labels, as in a grid, say nothing on their own.
    return passage(lines, places, ", ") if places or MARKED not in whole.text else whole


def _rivalry(value: Passage, rival: Passage) -> str:
    if not rival.text:
        return "the field may be blank"
    if value.text and rival.text.startswith(value.text):
        return f'the value may go on: "{shorten(rival.text[len(value.text) :], 60)}"'
    if value.text.startswith(rival.text):
        return f"the value may be only {_quoted(rival)}"
    return f"the value may be {_quoted(rival)}"


def _quoted(text: Passage) -> str:
    return f'"{shorten(text.text, 60)}"'
