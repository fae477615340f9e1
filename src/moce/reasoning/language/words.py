"""Splitting text into words that compare equal across case, number and usual abbreviations."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

import snowballstemmer

from moce.evidence.dates import MONTHS, full_year
from moce.evidence.values import parse_number
from moce.reasoning import vocabulary

_WORD = re.compile(
    r"(?:[^\W\d_]\.){2,}|(?<![^\W_])'\d\d\b|\d+(?:st|nd|rd|th)\b|q[1-4]"
    r"|(?:(?<![\w%-])-)?\d+(?:[.,]\d+)*|[^\W\d_]+(?:'[^\W\d_]+)?|[#&]",
    re.IGNORECASE,
)
_SAME: dict[str, str] = {month: month[:3] for month in MONTHS}
_SAME |= vocabulary.load("questions.en")["same"]

LANGUAGES = {
    "en": "english",
    "de": "german",
    "fr": "french",
    "es": "spanish",
    "it": "italian",
    "nl": "dutch",
}
_GRAMMAR = vocabulary.load("grammar")
FUNCTION_WORDS = {name: set(text.split()) for name, text in _GRAMMAR["function_words"].items()}
"""By the name of the language's stemmer."""
NEGATIONS, THAN = frozenset(_GRAMMAR["negations"]), frozenset(_GRAMMAR["than"])

Phrases = tuple[tuple[str, ...], ...]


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


def word_set(subject: str, name: str) -> frozenset[str]:
    """The stems of a list of words in the English vocabulary."""
    return frozenset(stems(" ".join(vocabulary.load(f"{subject}.en")[name])))


def phrase_list(subject: str, name: str) -> Phrases:
    return tuple(map(stems, vocabulary.load(f"{subject}.en")[name]))


def phrase_table(subject: str, name: str) -> dict[str, Phrases]:
    table = vocabulary.load(f"{subject}.en")[name]
    return {key: tuple(map(stems, wordings)) for key, wordings in table.items()}


@lru_cache(maxsize=50_000)
def root(word: str, language: str = "english") -> str:
    """What a word shares with others of its family, by Snowball. It need not be a word."""
    # A stemmer keeps its word while it works, so threads cannot share one.
    return str(snowballstemmer.stemmer(language).stemWord(word))
