"""The pages that fit a question best, in one file or in many.

All pages are ranked by BM25. The best of those are ranked again by their rows, and the best of
these by their units and by meaning, since each step costs more for a page than the one before.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from moce.retrieval.index import Indexes, ReadPage
from moce.retrieval.matching import Match, Shares, bm25, covering, match, plain_score
from moce.retrieval.terms import Terms
from moce.retrieval.units import PageUnits
from moce.schema.query import Pages

MOST_PAGES = 4
_BY_ROWS = 32
_BY_UNITS = 10
_LEAST_RELEVANCE = 0.3
_LISTING = 0.5
"""What is left of the score of a table of contents, which has every topic and no answer."""
_LISTED = 5
_SUMMARY = 200
"""Characters of a unit that are embedded."""


Place = tuple[int, int]
"""The index of a file, and of a page in it."""


class Features(NamedTuple):
    """Of a page and its best unit. All but `meaning` are shares of the question's weight."""

    frequency: float = 0.0
    on_page: float = 0.0
    in_unit: float = 0.0
    phrased: float = 0.0
    labelled: float = 0.0
    in_headings: float = 0.0
    meaning: float = 0.0


_WEIGHTS = np.array(Features(1.6, 0.9, 0.5, 3.4, 4.1, 1.2, 2.8))
"""Of a softmax over the candidates, fitted to the evidence pages of questions on reports."""


class Hit(NamedTuple):
    file: int
    index: int
    """Of the page in its file."""
    relevance: float = 1.0
    """Its score as a share of the best page's."""
    features: Features = Features()
    with_ocr: bool = False


class Found(NamedTuple):
    hits: list[Hit]
    """Every page that was weighed in full. The first few together cover the question best."""
    lacking: float
    """The share of the question's words that are on no page."""

    @property
    def best(self) -> list[Hit]:
        """The pages that are worth reading. Of fewer than `MOST_PAGES`, all are."""
        few = len(self.hits) < MOST_PAGES
        return [hit for hit in self.hits[:MOST_PAGES] if few or hit.relevance >= _LEAST_RELEVANCE]


class _Fit(NamedTuple):
    """How a unit matches a question."""

    match: Match
    in_headings: float
    summary: str
    """Its rows and its heading that say most about the question."""


def search(
    question: str,
    files: Sequence[Pages],
    pages: Sequence[Place],
    indexes: Indexes,
    read: Mapping[Place, ReadPage],
) -> Found:
    """Among `pages`, of which the first wins a tie. `read` takes the place of their text layers."""
    texts = tuple(
        read[n, index].text if (n, index) in read else indexes.of(files[n]).texts[index] or ""
        for n, index in pages
    )
    terms = Terms(question, indexes.corpus(texts), indexes.embedder, indexes.vectors)
    often = bm25(terms)
    frequency = often @ terms.weights
    close = covering(terms, frequency.tolist(), list(often), _BY_ROWS)

    rows = {at: match(terms, texts[at].splitlines()) for at in close}
    kept = {at: _LISTING ** _lists_pages(texts[at], files[pages[at][0]].count) for at in close}
    scores = [kept[at] * (frequency[at] + plain_score(terms, rows[at])) for at in close]
    held = [_held(rows[at]) for at in close]
    close = [close[n] for n in covering(terms, scores, held, _BY_UNITS)]

    def fit(at: int) -> _Fit:
        n, index = place = pages[at]
        if not rows[at].rows:
            return _Fit(rows[at], 0, "")
        units = read[place].units if place in read else indexes.of(files[n]).units(files[n], index)
        return (units and _best_unit(terms, units)) or _Fit(rows[at], 0, " ".join(rows[at].rows))

    fits = list(map(fit, close))
    vectors = indexes.embedder.embed([terms.topic, *(own.summary[:_SUMMARY] for own in fits)])
    features = [
        Features(
            float(frequency[at]),
            float(terms.weights @ rows[at].present),
            float(terms.weights @ own.match.present),
            float(terms.weights @ own.match.phrased),
            float(terms.weights @ own.match.labelled),
            own.in_headings,
            max(float(cosine), 0) * bool(own.summary),
        )
        for at, own, cosine in zip(close, fits, vectors[1:] @ vectors[0], strict=True)
    ]
    scores = [kept[at] * float(_WEIGHTS @ own) for at, own in zip(close, features, strict=True)]
    order = covering(terms, scores, [_held(own.match) for own in fits], len(close))
    top = max(scores)
    hits = [
        Hit(*pages[close[n]], scores[n] / top if top else 1.0, features[n], pages[close[n]] in read)
        for n in order
    ]
    return Found(hits, terms.lacking)


def _best_unit(terms: Terms, page: PageUnits) -> _Fit | None:
    fits = []
    for unit in page.units:
        headings = dict.fromkeys((*page.headings, *unit.headings))
        if (found := match(terms, (*headings, *unit.rows))).rows:
            headed = float(terms.weights @ match(terms, headings).present)
            telling = [*found.rows[: 1 if unit.kind == "passage" else 3], *unit.headings[-1:]]
            fits.append(_Fit(found, headed, " ".join(dict.fromkeys(telling))))
    return max(fits, key=lambda fit: plain_score(terms, fit.match), default=None)


def _held(found: Match) -> Shares:
    """How well a text would serve for each term. A mention in passing is no operand."""
    return (found.present + found.phrased + 2 * found.labelled) / 4


def _lists_pages(text: str, count: int) -> bool:
    """Whether it is a table of contents or an index."""
    joined = re.sub(r"\r?\n(?=\d{1,4}\r?$)", " ", text, flags=re.MULTILINE)
    rows = [row.strip() for row in joined.splitlines() if row.strip()]
    ends = [(row, found) for row in rows if (found := re.search(r"[\s.](\d{1,4})$", row[-6:]))]
    numbers = [int(found[1]) for _, found in ends if int(found[1]) <= count]
    dotted = sum(bool(re.search(r"(?: ?\.){4}", row[-16:])) for row, _ in ends)
    rising = all(a <= b for a, b in pairwise(numbers[1:-1])) and len(set(numbers)) > 3
    return len(numbers) >= max(_LISTED, len(rows) / 2) and (rising or dotted > len(numbers) / 2)
