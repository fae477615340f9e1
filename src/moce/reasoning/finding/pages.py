"""The pages of a document that a question may be about, from their text alone."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from moce.reasoning.language.lexicon import ORDINALS
from moce.reasoning.language.question import Question
from moce.reasoning.planner.matching import Match, match, terms_of
from moce.schema.errors import InputError

_NAMED = re.compile(
    r'"[^"]*"|(?:\b(?:on|in|of|from|at) +)?(?:\b(?:page|slide|p\.) ?(?P<number>\d{1,6})\b'
    rf"|\b(?:the )?(?P<word>{'|'.join(ORDINALS)}|last|final|front|cover) (?:page|slide)\b),?",
    re.IGNORECASE,
)
_SHORTLIST = 8
_CLOSE = 0.7
_MEANING = 0.5
_ENTRIES = 5


class Shortlist(NamedTuple):
    pages: dict[int, Match]
    """By index, best first."""
    lacking: bool
    """Whether some word of the question is on no page."""


def named_page(question: Question, count: int) -> tuple[int | None, Question]:
    """The index meant by "on page 3" or "the last page", and the question without those words."""
    found = [m for m in _NAMED.finditer(question.text) if m["number"] or m["word"]]
    if len(found) != 1:
        return None, question
    word = (found[0]["word"] or "").lower()
    number = int(
        found[0]["number"] or (count if word in ("last", "final") else ORDINALS.get(word, 1))
    )
    if not 1 <= number <= count:
        raise InputError(f"the question names page {number}, and the document has {count}")
    return number - 1, question.without(*found[0].span())


def shortlist(question: Question, texts: Sequence[str]) -> Shortlist:
    matches, lacking = match(terms_of(question), texts)
    order = sorted(range(len(texts)), key=lambda index: -matches[index].score)
    # A table of contents has every topic, each beside a number that is no answer.
    listing = {index: _lists_pages(texts[index], len(texts)) for index in order[: 4 * _SHORTLIST]}
    order = sorted(listing, key=lambda index: listing[index])
    least = _CLOSE * matches[order[0]].score
    close = [
        index
        for index in order[:_SHORTLIST]
        if index == order[0] or (matches[index].score > least and not listing[index])
    ]
    pages = {index: matches[index] for index in close}
    if len(close) > 1:
        vectors = question.embedder.embed([question.mended, *(m.passage for m in pages.values())])
        for index, cosine in zip(close, (vectors[1:] @ vectors[0]).tolist(), strict=True):
            pages[index] = pages[index]._replace(score=pages[index].score + _MEANING * cosine)
    return Shortlist(dict(sorted(pages.items(), key=lambda page: -page[1].score)), lacking)


def _lists_pages(text: str, count: int) -> bool:
    """Whether it is a table of contents or an index."""
    joined = re.sub(r"\r?\n(?=\d{1,4}\r?$)", " ", text, flags=re.MULTILINE)
    rows = [row.strip() for row in joined.splitlines() if row.strip()]
    ends = [(row, found) for row in rows if (found := re.search(r"[\s.](\d{1,4})$", row[-6:]))]
    numbers = [int(found[1]) for _, found in ends if int(found[1]) <= count]
    dotted = sum(bool(re.search(r"(?: ?\.){4}", row[-16:])) for row, _ in ends)
    rising = all(a <= b for a, b in pairwise(numbers[1:-1])) and len(set(numbers)) > 3
    return len(numbers) >= max(_ENTRIES, len(rows) / 2) and (rising or dotted > len(numbers) / 2)
