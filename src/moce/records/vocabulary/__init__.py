"""Reads a key, such as "Total incl. VAT", as the set of concepts that its words stand for."""

import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from itertools import chain, product
from string import ascii_lowercase
from typing import NamedTuple

from rapidfuzz import fuzz, process

from moce.evidence.dates import unaccented
from moce.schema.backend import Embedder

Concepts = frozenset[str]
Words = Mapping[str, Mapping[str, Sequence[str]]]
"""A vocabulary file: by table and by concept, the words."""

_WORD = re.compile(r"[^\W\d_]+|[#@]")
_DIGITS_IN_WORD = re.compile(r"(?<=[^\W\d])[01]{1,2}(?=[^\W\d]{2})")
_LONGEST_PHRASE = 5
_DISTINCT = 5
"""From so many letters, a word means the same in whichever language's document it stands."""
_ALIKE = 82
_CLOSE_MEANING = 0.72
_NONE: Concepts = frozenset()


class Key(NamedTuple):
    concepts: Concepts = _NONE
    known: float = 0.0
    """The share of its letters that are in known words."""
    words: int = 0


class Term(NamedTuple):
    """A word or a phrase of a text. One that is not known has no concepts."""

    start: int
    end: int
    concepts: Concepts
    known: float


@cache
def vocabularies() -> dict[str, Words]:
    """By language code."""
    paths = sorted(files(__name__).iterdir(), key=lambda path: path.name)
    return {
        path.name.removesuffix(".toml"): tomllib.loads(path.read_text(encoding="utf-8"))
        for path in paths
        if path.name.endswith(".toml")
    }


def plain(text: str) -> str:
    """The letters of a word or a phrase, in lower case and without accents."""
    return "".join(_WORD.findall(unaccented(text).casefold()))


class Lexicon:
    """The words of one language and of English, and the longer words of all others."""

    def __init__(self, language: str | None, tables: Sequence[str] = ("printed",)) -> None:
        own, foreign = defaultdict(set), defaultdict(set)
        for code, words in vocabularies().items():
            for concept, word in _entries(words, tables):
                if code in (language, "en"):
                    own[word].add(concept)
                elif len(word) >= _DISTINCT:
                    foreign[word].add(concept)
        self._concepts = {word: frozenset(found) for word, found in (foreign | own).items()}
        for code, table in product(("en", language or "en"), tables[1:]):
            # In a question, "by" and "le" are not what they are in a key.
            for concept, word in _entries(vocabularies()[code], [table]):
                self._concepts[word] = frozenset({concept})
        self._long = [word for word in self._concepts if len(word) >= _DISTINCT]
        self.key = lru_cache(20_000)(self._key)
        self._guess = lru_cache(20_000)(self._nearest)

    def terms(self, text: str) -> Iterator[Term]:
        """From left to right, the longest known phrase at each word."""
        text = _DIGITS_IN_WORD.sub(lambda found: found[0].replace("0", "o").replace("1", "l"), text)
        found = list(_WORD.finditer(text))
        words, at = [plain(word[0]) for word in found], 0
        while at < len(words):
            ends = range(min(at + _LONGEST_PHRASE, len(words)), at, -1)
            end = next((end for end in ends if "".join(words[at:end]) in self._concepts), None)
            meaning = (
                (self._concepts["".join(words[at:end])], 1.0) if end else self._guess(words[at])
            )
            yield Term(found[at].start(), found[(end or at + 1) - 1].end(), *meaning)
            at = end or at + 1

    def _key(self, text: str) -> Key:
        terms = list(self.terms(text))
        letters = sum(term.end - term.start for term in terms)
        known = sum((term.end - term.start) * term.known for term in terms)
        concepts = _NONE.union(*(term.concepts for term in terms))
        return Key(concepts, known / (letters or 1), len(terms))

    def _nearest(self, word: str) -> tuple[Concepts, float]:
        """The concepts of a compound's parts, or of the word that this one misspells."""
        if len(word) < _DISTINCT - 1:
            return _NONE, 0.0
        parts = list(self._parts(word))
        share = sum(map(len, parts)) / len(word)
        if share < 0.85 and (
            alike := process.extractOne(word, self._long, scorer=fuzz.ratio, score_cutoff=_ALIKE)
        ):
            return self._concepts[alike[0]], alike[1] / 100 - 0.1
        if share < 0.35 or (share < 0.75 and max(map(len, parts)) < _DISTINCT):
            return _NONE, 0.0
        return _NONE.union(*(self._concepts[part] for part in parts)), share

    def _parts(self, word: str) -> Iterator[str]:
        at, joined = 0, True
        while at < len(word):
            for end in range(len(word), at + 1, -1):
                # A short word counts only where it ends a compound, as in "Kundennr".
                short = joined and at > 3 and end == len(word)
                if word[at:end] in self._concepts and (end - at > 3 or short):
                    yield word[at:end]
                    at, joined = end, True
                    break
            else:
                at, joined = at + 1, joined and word[at] == "s"


@cache
def lexicon(language: str | None, tables: tuple[str, ...] = ("printed",)) -> Lexicon:
    return Lexicon(language, tables)


def language_of(texts: Iterable[str], tables: tuple[str, ...] = ("printed",)) -> Counter[str]:
    """For each language, how many of its words the texts have. Shared words are divided up."""
    owners, votes = _owners(tables), Counter[str]()
    shortest = 1 if "asked" in tables else 3
    for word in {plain(word) for text in texts for word in _WORD.findall(text)}:
        if len(word) >= shortest and word in owners:
            votes.update(dict.fromkeys(owners[word], 1 / len(owners[word])))
    return votes


def foreign_words(texts: Iterable[str]) -> int:
    """How many different words have a letter that no vocabulary's language has."""
    extra = (words.get("alphabet", {}).get("extra", ()) for words in vocabularies().values())
    alphabet = set(ascii_lowercase + "#@").union(*chain.from_iterable(extra))
    words = {word for text in texts for word in _WORD.findall(text.lower())}
    return sum(not alphabet.issuperset(word) for word in words)


def by_meaning(texts: Sequence[str], embedder: Embedder) -> dict[str, Key]:
    """Keys in a language that has no vocabulary, each read as the nearest English one."""
    if not texts:
        return {}
    examples = vocabularies()["en"]["meanings"]["keys"]
    closeness = embedder.embed([text.lower() for text in texts]) @ embedder.embed(examples).T
    return {
        text: lexicon("en").key(examples[row.argmax()])._replace(known=float(row.max()))
        for text, row in zip(texts, closeness, strict=True)
        if row.max() >= _CLOSE_MEANING
    }


def _entries(words: Words, tables: Sequence[str]) -> Iterator[tuple[str, str]]:
    for table in tables:
        for concept, listed in words.get(table, {}).items():
            yield from ((concept, plain(word)) for word in listed)


@cache
def _owners(tables: tuple[str, ...]) -> dict[str, set[str]]:
    owners = defaultdict(set)
    for code, words in vocabularies().items():
        for _, word in _entries(words, tables):
            owners[word].add(code)
    return dict(owners)
