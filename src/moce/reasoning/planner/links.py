"""How each word of a question matches each name on the page, by spelling and by meaning."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA, JaroWinkler

from moce.models.threads import waiting
from moce.reasoning.language.quantities import number_word
from moce.reasoning.language.words import Word, root, split_words
from moce.schema.backend import Embedder

Array = NDArray[np.float32]

MATCHES = ("same", "short", "spelling", "opening", "meaning", "phrase")
"""The ways in which two words match. "Short" is an abbreviation, or a number in other words."""
MOST_WORDS = 150
"""Of a question, and of a name."""
_MOST_EMBEDDED = 800
_AMPERSAND = re.compile(r"\b([^\W\d_]{1,2}) ?& ?([^\W\d_]{1,2})\b")


def normalised(text: str) -> str:
    """With "R&D" as one word, and the percent sign as a word."""
    return _AMPERSAND.sub(r"\1\2", text).replace("%", " percent ")


@lru_cache(maxsize=32768)
def words_of(text: str) -> tuple[Word, ...]:
    return tuple(split_words(normalised(text)))


def spelling(word: Word) -> str:
    """What is embedded for a word. All numbers of a kind mean alike."""
    if word.number is None:
        return word.text.lower()
    return "2020" if re.fullmatch(r"(1[7-9]|20)\d\d", word.text) else "12"


def _weight(word: Word) -> float:
    """Short words are mostly grammar, in any of the languages."""
    return 1 if word.number is not None or word.text.isupper() else min(len(word.text) / 5, 1) ** 2


@lru_cache(maxsize=8192)
def _short_forms(words: tuple[Word, ...]) -> list[tuple[str, range]]:
    return list(_initials(words))


def _initials(words: Sequence[Word]) -> Iterator[tuple[str, range]]:
    """What each run of words may be shortened or run together to."""
    for start in range(len(words)):
        for end in range(start + 2, min(start + 6, len(words)) + 1):
            run, places = [word.text.lower() for word in words[start:end]], range(start, end)
            if not run[-1].isalpha() or not run[0].isalpha():
                break
            if end - start < 4:
                yield "".join(run), places
            if len(run[0]) > 3 and len(run[-1]) > 2:
                yield "".join(word[0] for word in run).upper(), places
                yield "".join(word[0] for word in run if len(word) > 3).upper(), places


class Links:
    """`names` come in the order of their importance, since only so many words are embedded."""

    def __init__(self, question: Sequence[Word], names: Sequence[str], embedder: Embedder) -> None:
        self.question = question
        self.words = [words_of(name)[:MOST_WORDS] or (Word("-", "-", 0, 1),) for name in names]
        self.places = {name: at for at, name in enumerate(names)}
        flat = list(chain.from_iterable(self.words))
        distinct = list({word.text: word for word in flat}.values())
        number = {word.text: at for at, word in enumerate(distinct)}
        self.starts = np.cumsum([0, *map(len, self.words)])
        by_word = self._matches(distinct, embedder)[[number[word.text] for word in flat]]
        self._abbreviations(by_word[..., 1])
        self._phrases(by_word)
        same, short, spelt, opening, meaning, _ = np.moveaxis(by_word, -1, 0)
        soft = np.maximum(0.75 * spelt * (spelt > 0.74), 0.6 * opening * (opening > 0.88))
        strength: Array = np.maximum.reduce([same, 0.85 * short, soft, 1.8 * (meaning - 0.55)])
        self.word_matched: Array = strength.max(1)
        """For each word of each name, how well the question has it."""
        own = np.array([_weight(word) for word in flat], np.float32)
        starts = self.starts[:-1]
        shares = np.add.reduceat(own * self.word_matched, starts) / np.add.reduceat(own, starts)
        self.matched: Array = shares.astype(np.float32)
        """The share of each name that the question has."""
        self.matches: Array = np.maximum.reduceat(by_word, starts)
        """By name, word of the question, and way of matching."""
        self.strength: Array = np.maximum.reduceat(strength, starts)
        weights = np.array([_weight(word) for word in question], np.float32)
        self.cover: Array = np.multiply(self.strength * weights, 0.4 + 0.6 * self.matched[:, None])
        """A rough measure of what each name explains, which guides the search."""

    def _matches(self, words: Sequence[Word], embedder: Embedder) -> Array:
        found = np.zeros((len(words), len(self.question), len(MATCHES)), np.float32)
        keys: dict[object, list[tuple[int, int]]] = {}
        for at, word in enumerate(self.question):
            for key, way in _keys(word):
                keys.setdefault(key, []).append((at, way))
        for row, word in enumerate(words):
            for key, way in _keys(word):
                for at, other in keys.get(key, ()):
                    found[row, at, min(way + other, 1)] = way + other < 2 or isinstance(key, float)
        ours = [at for at, word in enumerate(self.question) if word.text.isalpha()]
        theirs = [at for at, word in enumerate(words) if word.text.isalpha()]
        if ours and theirs:
            asked, printed = [self.question[at] for at in ours], [words[at] for at in theirs]
            stems = [word.stem for word in printed], [word.stem for word in asked]
            tall, wide = ([len(stem) > 3 for stem in some] for some in stems)
            long = np.outer(tall, wide)
            block = np.ix_(theirs, ours)
            found[..., 2][block] = long * process.cdist(*stems, scorer=OSA.normalized_similarity)
            found[..., 3][block] = process.cdist(*stems, scorer=JaroWinkler.similarity)
            spelt = [spelling(word) for word in (*asked, *printed[:_MOST_EMBEDDED])]
            with waiting():
                vectors = embedder.embed(spelt)
            cosines = vectors[len(ours) :] @ vectors[: len(ours)].T
            found[..., 4][np.ix_(theirs[:_MOST_EMBEDDED], ours)] = cosines
        return found

    def _abbreviations(self, short: Array) -> None:
        """Marks initials and words that are run together, whichever side has them."""
        runs: dict[str, set[int]] = {}
        for text, places in _initials(self.question):
            runs.setdefault(text, set()).update(places)
        asked = {
            text: at
            for at, word in enumerate(self.question)
            for text in (word.text.lower(), word.text.upper() if len(word.text) < 7 else "")
            if len(text) > 2 or (len(text) == 2 and word.text.isupper())
        }
        for start, words in zip(self.starts[:_MOST_EMBEDDED], self.words, strict=False):
            for place, word in enumerate(words):
                text = word.text.replace(".", "")
                if len(text) > 1 and (some := runs.get(text) or runs.get(text.lower())):
                    short[start + place, list(some)] = 1
            for text, places in _short_forms(words) if len(words) < 12 else ():
                if text in asked:
                    short[start + places.start : start + places.stop, asked[text]] = 1

    def _phrases(self, by_word: Array) -> None:
        """Marks words that match together with their neighbours."""
        same, phrase = np.maximum(by_word[..., 0], by_word[..., 1]), by_word[..., 5]
        pairs = same[1:, 1:] * same[:-1, :-1]
        pairs[self.starts[1:-1] - 1] = 0
        phrase[1:, 1:] = pairs
        phrase[:-1, :-1] = np.maximum(phrase[:-1, :-1], pairs)


@lru_cache(maxsize=32768)
def _keys(word: Word) -> list[tuple[object, int]]:
    """What a word shares with the same word (0), and with a short form of itself (1)."""
    if word.number is not None:
        year = [(word.number % 100, 1)] * (spelling(word) == "2020")
        return [(word.number, 0), *((int(key), way) for key, way in year)]
    keys: list[tuple[object, int]] = [(word.stem, 0), (root(word.stem), 0)]
    number = number_word(word.text)
    return keys if number is None else [*keys, (float(number), 1)]
