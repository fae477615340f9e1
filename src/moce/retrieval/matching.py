"""How much of a question a text prints: at all, as phrases, and as labels."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moce.retrieval.terms import Terms

Shares = NDArray[np.float64]
"""For each term, a number from 0 to 1."""

_K1, _B = 1.2, 0.6
_GAIN = 4
"""What a share of the question that no chosen text holds is worth, against the score."""


class Match(NamedTuple):
    present: Shares
    phrased: Shares
    """Whether it stands by the word that it stands by in the question."""
    labelled: Shares
    """How far the question's words make up a whole row that has it, figures aside."""
    rows: list[str]
    """Those that have any term, the best first."""


def match(terms: Terms, rows: Iterable[str]) -> Match:
    present, phrased, labelled = np.zeros((3, len(terms.items)))
    scored = []
    for row in rows:
        words = terms.corpus.content(row)
        hits = [terms.by_form.get(word, ()) for word in words]
        if not any(hits):
            continue
        counted = [hit for word, hit in zip(words, hits, strict=True) if hit or word[0].isalpha()]
        share = sum(max(strength for _, strength in hit) for hit in counted if hit) / len(counted)
        own = {at: strength for hit in hits for at, strength in hit}
        for at, strength in own.items():
            present[at] = max(present[at], strength)
            labelled[at] = max(labelled[at], strength * share**2)
        # The words of an abbreviation are a phrase too.
        for first, second in (*pairwise(hits), *((hit, hit) for hit in hits if hit[1:])):
            for a, x in first:
                for b, y in second:
                    if a != b and ((a, b) in terms.pairs or (b, a) in terms.pairs):
                        phrased[[a, b]] = np.maximum(phrased[[a, b]], min(x, y))
        scored.append(((1 + share) * sum(terms.weights[at] * s for at, s in own.items()), row))
    scored.sort(key=lambda entry: -entry[0])
    return Match(present, phrased, labelled, [row for _, row in scored])


def bm25(terms: Terms) -> NDArray[np.float64]:
    """For each text of the corpus and each term, what its frequency there is worth, up to 1."""
    corpus = terms.corpus
    often = np.zeros((len(corpus.texts), len(terms.items)))
    for at, term in enumerate(terms.items):
        for form, strength in term.forms.items():
            having = corpus.holding[form]
            often[having, at] += [strength * corpus.counts[number][form] for number in having]
    lengths = np.array(corpus.lengths, float)
    relative = lengths / max(lengths.mean(), 1)
    return np.asarray(often / (often + _K1 * (1 - _B + _B * relative[:, None])))


def plain_score(terms: Terms, found: Match) -> float:
    """From 0 to 1, for a text of which nothing is known but its rows."""
    return float(terms.weights @ (0.5 * found.present + 0.25 * (found.phrased + found.labelled)))


def covering(
    terms: Terms, scores: Sequence[float], held: Sequence[Shares], count: int
) -> list[int]:
    """The best of some texts, then in turn those that add most to what the chosen ones hold.

    A ratio of two items needs the page of each, and not two pages about the rarer one.
    """
    if not scores:
        return []
    relative, holds = np.array(scores) / (max(scores) or 1), np.array(held)
    chosen = [int(relative.argmax())]
    while len(chosen) < min(count, len(scores)):
        worth = relative + _GAIN * np.maximum(holds - holds[chosen].max(0), 0) @ terms.weights
        worth[chosen] = -np.inf
        chosen.append(int(worth.argmax()))
    return chosen
