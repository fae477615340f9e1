"""The keys that colons close, and the one likeliest value of each key."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from moce.documents.forms.readings import Reading, Way
from moce.documents.layout import Place
from moce.evidence.records import TextLine

_COLON = re.compile(r"(?:(?<!\d)|(?!.\d))[:\N{FULLWIDTH COLON}](?!//)")
_LETTER = re.compile(r"[^\W\d_]")
_LAST_WORDS = re.compile(r"(?<!\S)(?:[A-ZÀ-ÞА-Я][^\W\d]*(?: [a-zß-ÿа-я]+){1,2}|\S+) ?\W*$")
_KEY_WORDS = 8


class Pair(NamedTuple):
    key: Place
    """Of a key that wraps, its last line."""
    value: tuple[Place, ...]
    """Empty if nothing stands by the key."""
    way: Way
    closed: bool
    """Whether a colon says that the key is one. Without it, only its type or its place does."""


def is_label(text: str) -> bool:
    """Whether a text is a few words, with more letters than digits."""
    letters = len(_LETTER.findall(text))
    return letters > max(sum(map(str.isdigit, text)), 1) and len(text.split()) <= _KEY_WORDS


def keys_in(text: str) -> list[tuple[int, int]]:
    """The start and end of each key that a colon closes."""
    keys: list[tuple[int, int]] = []
    done = 0
    for colon in _COLON.finditer(text):
        start = max(done, colon.start() - 100)
        before = text[start : colon.start()]
        if (done or not is_label(before)) and (last := _LAST_WORDS.search(before)):
            start += last.start()
        in_sentence = not done and len(before.split()) > _KEY_WORDS
        if _LETTER.search(text, start, colon.start()) and not in_sentence:
            keys.append((start, colon.end()))
        done = colon.end()
    return keys


def likely_pairs(lines: Sequence[TextLine], readings: Sequence[list[Reading]]) -> Iterator[Pair]:
    """The likeliest reading of each text that is more likely a key than not."""
    for best, *_ in readings:
        if best.is_key > 0.5:
            worded = [(n, a, b) for n, a, b in best.key if _LETTER.search(lines[n].text, a, b)]
            key, (number, _, end) = (worded or best.key)[-1], best.key[-1]
            closed = bool(_COLON.match(lines[number].text, end - 1))
            if best.value and best.probability > 0.3:
                yield Pair(key, best.value, best.way, closed)
            else:
                yield Pair(key, (), "blank" if best.probability > 0.5 else "below", closed)
