"""Splitting text into words that compare equal across case, number and usual abbreviations."""

import re
import unicodedata
from typing import NamedTuple

from moce.evidence.dates import MONTHS, full_year
from moce.evidence.dates import is_year as is_year
from moce.evidence.values import parse_number

_WORD = re.compile(
    r"(?:[^\W\d_]\.){2,}|(?<![^\W_])'\d\d\b|\d+(?:st|nd|rd|th)\b|q[1-4]"
    r"|(?:(?<![\w%-])-)?\d+(?:[.,]\d+)*|[^\W\d_]+(?:'[^\W\d_]+)?|[#&]",
    re.IGNORECASE,
)
_SAME = {
    **{month: month[:3] for month in MONTHS},
    **{"sept": "sep", "people": "person", "men": "man", "women": "woman", "children": "child"},
    **{"mice": "mouse", "knives": "knife", "buses": "bus", "busses": "bus", "skis": "ski"},
    **{"colour": "color", "grey": "gray", "&": "and", "#": "number", "usa": "us", "tvs": "tv"},
    **{"ties": "tie", "series": "series", "does": "does", "whats": "what", "died": "death"},
}


class Word(NamedTuple):
    text: str
    stem: str
    start: int
    end: int
    number: float | None = None


def split_words(text: str) -> list[Word]:
    words = []
    for found in _WORD.finditer(text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")):
        raw = found[0]
        number = parse_number(raw) if raw[-1].isdigit() and raw[0] not in "qQ'" else None
        words.append(
            Word(raw, stem(raw) if number is None else f"{number:.12g}", *found.span(), number)
        )
    return words


def stems(text: str) -> tuple[str, ...]:
    return tuple(word.stem for word in split_words(text))


def stem(word: str) -> str:
    word = unicodedata.normalize("NFKD", word.casefold()).replace(".", "").removesuffix("'s")
    word = "".join(letter for letter in word if not unicodedata.combining(letter))
    if re.fullmatch(r"'\d\d", word):
        return str(full_year(int(word[1:])))
    if word not in _SAME and len(word) > 3 and not word.endswith(("ss", "us", "is")):
        word = re.sub(r"(?<=ss|ch|sh)es$|(?<=x)es$|s$", "", re.sub(r"(?<=..)ies$", "y", word))
    return _SAME.get(word, word)


def phrases(text: str) -> tuple[tuple[str, ...], ...]:
    """The stems of each phrase in a list with commas between."""
    return tuple(stems(phrase) for phrase in text.split(","))
