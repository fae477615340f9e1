"""What a question seeks in some texts: its words, with the words there that stand for each."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import OSA

from moce.retrieval.words import (
    VOCABULARY,
    Corpus,
    function_words,
    initials,
    languages_of,
    words_in,
)
from moce.schema.backend import Embedder

Vectors = NDArray[np.float32]

_CLAUSE_END = re.compile(r"(?<=[?!])\s+|(?<=[^\W\d_]{3}\.|..\d\.)\s+(?=[^\W\d_a-z])")
_INSTRUCTION = 0.3, 0.55
"""Between these cosines with an instruction, a sentence's weight falls from 1 to the least."""
_LEAST_WEIGHT = 0.05
_COMPOUND, _MISSPELT = 0.5, 0.7
"""How far such a word stands for the question's own."""
_FOREIGN = 0.3
"""If the texts lack this share of a question's words, words of like meaning are sought."""
_MOST_EMBEDDED = 2_000
_NEAREST = 6
_CROWD = 20
_MARGINS = -0.1, 0.2
"""From no likeness to full: a word's cosine with the question's, less that with its own crowd."""
_LONGEST_ABBREVIATION = 6


@dataclass(eq=False)
class Term:
    word: str
    weight: float
    """Less for a common word, and for one that only says how to reply."""
    forms: dict[str, float] = field(default_factory=dict)
    """The texts' words that stand for it, each with how surely, up to 1."""


class Terms:
    """A question's terms in a corpus. `vectors` embeds its words, if meaning is to count."""

    def __init__(
        self,
        question: str,
        corpus: Corpus,
        embedder: Embedder | None = None,
        vectors: Callable[[Sequence[str]], Vectors] | None = None,
    ) -> None:
        self.corpus = corpus
        sentences = _weighed_sentences(question, embedder)
        self.topic = " ".join(text for text, weight in sentences if weight > 0.5)
        """The question without its instructions."""
        idle = function_words(languages_of(Counter(words_in(question))))
        capitals = {word.lower() for word in re.findall(r"\b[A-Z][A-Z&]+\b", question)}
        capitals = set() if question.isupper() else capitals
        terms: dict[str, Term] = {}
        runs = []
        for text, weight in sentences:
            words = [word for word in words_in(text) if word not in idle or word in capitals]
            runs.append(run := [])
            for word, short in self._spelt_out(words, capitals):
                term = terms.setdefault(word, Term(word, weight, self._forms(word)))
                term.weight = max(term.weight, weight)
                term.forms |= dict.fromkeys(short & corpus.holding.keys(), 1.0)
                run.append(term)
            self._add_abbreviations(run)
        asked = [t for t in terms.values() if t.weight > 0.5 and not t.word[0].isdigit()]
        if embedder and vectors and _lacking(asked) > _FOREIGN:
            self._add_like_words(asked, question, embedder, vectors)
        self.lacking = _lacking(asked)
        """The share of the words for which nothing stands in any of the texts."""
        self.items = [term for term in terms.values() if term.forms]
        for term in self.items:
            term.weight *= self._rarity(term) * max(term.forms.values())
        self.weights = np.array([term.weight for term in self.items])
        self.weights /= self.weights.sum() or 1
        number = {term: at for at, term in enumerate(self.items)}
        pairs = (pair for run in runs for pair in pairwise(run))
        self.pairs = {(number[a], number[b]) for a, b in pairs if a.forms and b.forms}
        """The terms that follow each other in the question."""
        self.by_form: dict[str, list[tuple[int, float]]] = {}
        for at, term in enumerate(self.items):
            for form, strength in term.forms.items():
                self.by_form.setdefault(form, []).append((at, strength))

    def _spelt_out(
        self, words: Sequence[str], capitals: set[str]
    ) -> Iterator[tuple[str, set[str]]]:
        """Each word, but for an abbreviation the words that it stands for, each with that."""
        for word in words:
            long = self.corpus.abbreviations.get(word) if word in capitals or word[2:] else None
            if not long and (word in capitals or "&" in word):
                long = self._by_initials(word)
            yield from ((part, {word}) for part in long) if long else [(word, set())]

    def _by_initials(self, short: str) -> list[str]:
        """The commonest opening of a label that has these initials, unless it is a name here."""
        letters = short.replace("&", "")
        if "&" not in short and (len(letters) < 3 or short in self.corpus.holding):
            return []
        found = Counter[tuple[str, ...]]()
        for label, having in self.corpus.labels.items():
            words = self.corpus.content(label) if label[0] == letters[0] else []
            if initials(opening := tuple(words[: len(letters)])) == letters:
                found[opening] += len(having) * (1 + (len(words) <= len(letters) + 1))
        return list(found.most_common(1)[0][0]) if found else []

    def _add_abbreviations(self, run: Sequence[Term]) -> None:
        """Where the question spells out what the texts abbreviate."""
        corpus, words = self.corpus, [term.word for term in run]
        openings = {tuple(w[:5] for w in long): s for s, long in corpus.abbreviations.items()}
        for start in range(len(run)):
            for end in range(start + 1, min(start + _LONGEST_ABBREVIATION, len(run)) + 1):
                letters = initials(words[start:end])
                joined = {
                    f"{letters[:-1]}&{letters[-1]}",
                    openings.get(tuple(w[:5] for w in words[start:end]), ""),
                }
                if end - start > 2 and letters in corpus.holding and letters in corpus.capitals:
                    joined.add(letters)
                for term in run[start:end]:
                    term.forms |= dict.fromkeys(joined & corpus.holding.keys(), 1.0)

    def _forms(self, word: str) -> dict[str, float]:
        corpus = self.corpus
        if word[0].isdigit() or len(word) < 3:
            return {word: 1.0} if word in corpus.holding else {}
        forms = dict.fromkeys(corpus.family(word), 1.0)
        near: dict[str, float] = {}
        for other in corpus.opening_like(word) if len(word) > 4 else ():
            if len(other) > 4 and (other.startswith(word) or word.startswith(other)):
                near[other] = _COMPOUND
            elif not forms and OSA.distance(word, other, score_cutoff=1) <= 1:
                near[other] = _MISSPELT
        return near | forms

    def _add_like_words(
        self,
        terms: Sequence[Term],
        question: str,
        embedder: Embedder,
        vectors: Callable[[Sequence[str]], Vectors],
    ) -> None:
        """Synonyms and translations, from among the words of labels and then the commonest."""
        corpus = self.corpus
        labelling = {word for label in corpus.labels for word in corpus.content(label)}
        known = [
            w for w in corpus.holding if w[2:] and w.isalpha() and w not in corpus.function_words
        ]
        known.sort(key=lambda word: (word not in labelling, -len(corpus.holding[word]), word))
        if len(words := known[:_MOST_EMBEDDED]) <= _NEAREST:
            return
        # The embedder knows a word best with its accents and its capital.
        typed = {"".join(words_in(word)): word for word in re.findall(r"\w+", question)}
        own = vectors(words)
        asked = embedder.embed([typed.get(term.word, term.word) for term in terms])
        for term, cosines in zip(terms, asked @ own.T, strict=True):
            if max(term.forms.values(), default=0) == 1:
                continue
            nearest = np.argsort(-cosines)[: 5 * _NEAREST]
            # Names and rare words all have much the same vector, which is near to any word.
            crowding = np.sort(own[nearest] @ own.T)[:, -_CROWD - 1 : -1].mean(1)
            margins = cosines[nearest] - crowding
            for at in np.argsort(-margins)[:_NEAREST]:
                if strength := float(np.interp(margins[at], _MARGINS, (0, 1))):
                    for form in corpus.family(words[nearest[at]]):
                        term.forms[form] = max(term.forms.get(form, 0), strength)

    def _rarity(self, term: Term) -> float:
        """BM25's inverse document frequency, counting each text as surely as it has the term."""
        having: dict[int, float] = {}
        for form, strength in sorted(term.forms.items(), key=lambda entry: entry[1]):
            having |= dict.fromkeys(self.corpus.holding[form], strength)
        count = max(sum(having.values()) / max(term.forms.values()), 1)
        return math.log(1 + (len(self.corpus.texts) - count + 1) / count)


def _lacking(terms: Sequence[Term]) -> float:
    return sum(not term.forms for term in terms) / max(len(terms), 1)


def _weighed_sentences(question: str, embedder: Embedder | None) -> list[tuple[str, float]]:
    """A question's sentences. Those that say how to reply weigh little."""
    sentences = _CLAUSE_END.split(question)
    if len(sentences) < 2 or embedder is None:
        return [(text, 1.0) for text in sentences]
    cosines = (embedder.embed(sentences) @ embedder.embed(VOCABULARY["instructions"]).T).max(1)
    weights = np.interp(cosines, _INSTRUCTION, (1, _LEAST_WEIGHT))
    weights[[text.endswith("?") for text in sentences]] = 1
    return list(zip(sentences, (weights / weights.max()).tolist(), strict=True))
