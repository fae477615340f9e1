"""A sentence as plain words and operations, and each word's possible parts of speech."""

import re
import tomllib
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from rapidfuzz import process
from rapidfuzz.distance import OSA

from moce.claims.english.classes import NAMES
from moce.evidence import colours

_GRAMMAR = tomllib.loads(Path(__file__).with_name("grammar.toml").read_text(encoding="utf-8"))


def _listed(*names: str) -> frozenset[str]:
    return frozenset(word for name in names for word in _GRAMMAR[name].split())


DEFINITE = _listed("definite")
DETERMINERS = _listed("definite", "indefinite")
PREPOSITIONS = _listed("prepositions")
COPULAS = _listed("copulas")
AUXILIARIES = _listed("auxiliaries")
FINITE = _listed("copulas", "auxiliaries", "having")
QUESTIONING = _listed("questioning")
PEOPLE = _listed("people")
NOT_THINGS = _listed("not_things")
COLOURS: dict[str, str] = {name: name for name in colours.NAMES} | _GRAMMAR["colours"]
_NUMBERS = {word: number for number, word in enumerate(_GRAMMAR["numbers"].split())}
_PLURAL_ONLY = _listed("plural_only")
_CLOSED = _listed("quantifiers", "conjunctions", "pronouns", "adverbs", "numbers").union(
    DETERMINERS, PREPOSITIONS, FINITE, QUESTIONING, PEOPLE
)
_NAME_WORDS = sorted({name.split()[-1] + ending for name in NAMES for ending in ("", "s")})
_TOKEN = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+(?:-[^\W\d_]+)*|'s\b|,")
_PARTS = {
    "PICTURE": _GRAMMAR["picture"],
    "NUMBER": rf"(?:\d+|{'|'.join(_NUMBERS)})\b",
    "DETERMINER": rf"(?:{'|'.join(sorted(DETERMINERS))})\b",
}
_REWRITES = [
    (
        re.compile(rf"(?<!\S)(?:{re.sub('[A-Z]{6,}', lambda m: _PARTS[m[0]], pattern)})(?!\S)"),
        replacement,
    )
    for pattern, replacement in _GRAMMAR["rewrites"]
]


def tokens(sentence: str) -> list[str]:
    """Lower-case words, with each set phrase dropped or turned into an operation like `<left>`."""
    text = unicodedata.normalize("NFKC", sentence).lower()
    text = text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    text = re.sub(r"n't\b", " not", re.sub(r"\bcan't|\bcannot", "can not", text))
    text = re.sub(r"\b(what|who|where|there|it|that|he|she)'s", r"\1 is", text)
    text = re.sub(r"\b(left|right)-hand|\b(close)-(?=up)", r"\1\2 ", text)
    text = " ".join(map(_mended, _TOKEN.findall(re.sub(r"[:;()]", ",", text))))
    for pattern, replacement in _REWRITES:
        text = " ".join(pattern.sub(replacement, text).split())
    return text.strip(", ").split()


def _mended(word: str) -> str:
    """A word that no dictionary has may be a slip for the name of a class."""
    if len(word) < 6 or not is_open(word) or _lemmas(word) or word in _NAME_WORDS:
        return word
    close = process.extractOne(word, _NAME_WORDS, scorer=OSA.distance, score_cutoff=1)
    return close[0] if close else word


@lru_cache(maxsize=8192)
def _lemmas(word: str) -> dict[str, tuple[str, ...]]:
    """By part of speech, the words of which this one may be a form."""
    from lemminflect import getAllLemmas

    return dict(getAllLemmas(word))


def number(word: str) -> int | None:
    return int(word) if word.isdecimal() and len(word) < 7 else _NUMBERS.get(word)


def is_open(word: str) -> bool:
    """Whether it is a noun, a verb, an adjective or the like, and no word of grammar."""
    return word[:1].isalpha() and _CLOSED.isdisjoint([word, *word.split("-")[-1:]])


def is_english(sentence: Sequence[str]) -> bool:
    """Whether a dictionary has at least half of its words. One word may be a name."""
    unknown = sum(is_open(w) and not _lemmas(w) and singular(w) not in NAMES for w in sentence)
    return unknown <= max(len(sentence) / 2 - 0.5, 1 if len(sentence) < 3 else 0)


def may_be_noun(word: str) -> bool:
    unknown = not _lemmas(word) and word.isascii() and not is_participle(word)
    return is_open(word) and ("NOUN" in _lemmas(word) or word in NAMES or unknown)


def may_be_adjective(word: str) -> bool:
    return word in COLOURS or ("ADJ" in _lemmas(word) and word not in NAMES)


def may_be_verb(word: str) -> bool:
    return "VERB" in _lemmas(word)


def is_finite(word: str) -> bool:
    """Whether it is a verb that needs no "is", such as "holds"."""
    return word in FINITE or (is_open(word) and may_be_verb(word) and not is_participle(word))


def is_adverb(word: str) -> bool:
    return set(_lemmas(word)) == {"ADV"}


def is_participle(word: str) -> bool:
    """Such as "riding", "parked" and "worn"."""
    if not _lemmas(word):
        return word.endswith(("ing", "ed"))
    inflected = word not in _lemmas(word).get("VERB", (word,)) and not word.endswith("s")
    return inflected and (word.endswith(("ing", "ed")) or "NOUN" not in _lemmas(word))


def singular(word: str) -> str:
    if word == "people":
        return "person"
    if word in _PLURAL_ONLY or word in NAMES:
        return word
    if forms := _lemmas(word).get("NOUN"):
        # Of "leave" and "leaf", the one that needs the irregular plural is the common noun.
        return min(forms, key=lambda form: (form not in NAMES, form != word, len(form)))
    return word.removesuffix("s") if not word.endswith(("ss", "us", "is")) else word


def plural(name: str) -> str:
    """Of a noun, with whatever words stand before it."""
    from lemminflect import getAllInflections

    before, space, noun = name.rpartition(" ")
    known = getAllInflections(noun, "NOUN").get("NNS", (f"{noun}s",))
    known = ("people",) if noun == "person" else known
    return f"{before}{space}{noun if noun in _PLURAL_ONLY else known[0]}"
