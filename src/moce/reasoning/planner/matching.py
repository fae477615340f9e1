"""How well each of some texts prints a question's words. Rare words and close ones count most."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from rapidfuzz.distance import Prefix

from moce.reasoning.language.lexicon import CATEGORIES, DOCUMENT, QUANTITIES
from moce.reasoning.language.question import Question
from moce.reasoning.language.words import root
from moce.reasoning.planner.text_links import read_sought

_WINDOW = 200
"""Characters within which words are taken to belong together."""
_LOOSE = 0.3


class Match(NamedTuple):
    score: float
    share: float
    """Of the question's words, by weight, that the text has."""
    passage: str
    """Where most of them stand together."""


class Term(NamedTuple):
    pattern: re.Pattern[str]
    word: str
    needed: bool
    """False for a word such as "value" or "highest", which a text need not print."""


def terms_of(question: Question) -> list[Term]:
    sought = read_sought(question)
    hinting = {at for hint in question.hints for at in hint.words}
    terms: dict[str, tuple[str, bool]] = {}
    field = sought.field if sought.field and not sought.quoted else None
    for at in sorted({*question.content, *sought.words}):
        typed, stem = question.typed[at].text.lower(), question.stems[at]
        spellings = list(map(_pattern, (typed, stem)))
        if field and at in sought.field_words and stem not in QUANTITIES - {"total"}:
            # A document may have its own word for what is asked.
            spellings += [rf"{_spaced(key)}\b" for key in field.keys if len(key) > 4]
        loose = at in hinting or stem in DOCUMENT | QUANTITIES | CATEGORIES
        # A rare word, such as "dividend", may have been taken for a slip.
        loose &= question.typed[at] == question.words[at]
        terms["|".join(dict.fromkeys(spellings))] = typed, not loose
    return [Term(re.compile(text), *rest) for text, rest in terms.items()]


def found_in(terms: Sequence[Term], text: str) -> set[Term]:
    return {terms[number] for _, _, number in _hits(terms, text.lower())}


def _spaced(phrase: str) -> str:
    return r"\s*".join(map(re.escape, phrase.split()))


def _pattern(word: str) -> str:
    if word[-1].isdigit():
        return rf"{re.escape(word)}(?![.,]?\d)"
    start = word[: Prefix.similarity(word, root(word))]
    start = start if len(start) > 3 else word.removesuffix("s") or word
    return re.escape(start) + ("s?" if len(start) < 4 else "[a-z]{0,6}") + "(?![a-z])"


def match(terms: Sequence[Term], texts: Sequence[str]) -> tuple[list[Match], bool]:
    """Also whether some word that matters is in none of the texts."""
    lowered = [text.lower() for text in texts]
    hits = [_hits(terms, text) for text in lowered]
    spread = Counter(term for found in hits for term in {term for _, _, term in found})
    weights = [
        (1 if term.needed else _LOOSE) * math.log(1 + (len(texts) + 1) / spread[n])
        if spread[n]
        else 0.0
        for n, term in enumerate(terms)
    ]
    lacking = any(not spread[n] and term.needed for n, term in enumerate(terms))
    return [_match(found, weights, t) for found, t in zip(hits, texts, strict=True)], lacking


def _hits(terms: Sequence[Term], text: str) -> list[tuple[int, int, int]]:
    """A pattern that opens with its letters is sought far faster than one that opens with `\\b`."""
    return sorted(
        (*found.span(), number)
        for number, term in enumerate(terms)
        for found in term.pattern.finditer(text)
        if not _inside_word(text, found.start())
    )


def _inside_word(text: str, at: int) -> bool:
    before = text[max(at - 2, 0) : at]
    if text[at].isdigit():
        return bool(re.search(r"\d[.,]?$", before))
    return before[-1:].isalpha()


def _as_label(hits: list[tuple[int, int, int]], weights: Sequence[float], text: str) -> float:
    """The weight of the terms that are a heading, a key or a row's label, and not in passing."""
    shares: dict[int, float] = {}
    for start, group in groupby(hits, lambda hit: text.rfind("\n", 0, hit[0]) + 1):
        line, own = text[start : start + _WINDOW].partition("\n")[0], list(group)
        share = sum(end - at for at, end, _ in own) / max(sum(map(str.isalpha, line)), 1)
        shares |= {term: max(shares.get(term, 0), min(share, 1) ** 2) for _, _, term in own}
    return sum(weights[term] * share for term, share in shares.items())


def _match(hits: list[tuple[int, int, int]], weights: Sequence[float], text: str) -> Match:
    if not hits:
        return Match(0.0, 0.0, text[:_WINDOW])
    whole = sum(weights)
    counts = Counter(term for _, _, term in hits)
    inside, first, best, start = Counter[int](), 0, 0.0, 0
    for at, _, term in hits:
        inside[term] += 1
        while hits[first][0] < at - _WINDOW:
            inside[hits[first][2]] -= 1
            first += 1
        if (together := sum(weights[t] for t, n in inside.items() if n)) > best:
            best, start = together, hits[first][0]
    phrases = {(a[2], b[2]) for a, b in pairwise(hits) if a[2] < b[2] and b[0] - a[1] < 5}
    share = sum(weights[term] for term in counts) / whole
    often = sum(weights[term] * (1 - 1 / n) for term, n in counts.items()) / whole
    adjacent = sum(weights[term] for term in {term for pair in phrases for term in pair}) / whole
    score = 0.4 * share + 0.3 * best / whole + 0.15 * adjacent + 0.05 * often
    score += 0.2 * _as_label(hits, weights, text) / whole
    return Match(score, share, " ".join(text[max(start - 60, 0) : start + _WINDOW + 60].split()))
