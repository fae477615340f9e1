"""The pages of a document that a question may be about, from their text alone."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from moce.documents.grids import extent, find_tables
from moce.documents.layout import transcript, within
from moce.evidence.geometry import Box, centre, enclose, height, width
from moce.evidence.records import Table, TextLine
from moce.reasoning.language.lexicon import ORDINALS
from moce.reasoning.language.question import Question
from moce.reasoning.planner.matching import Match, match, terms_of
from moce.schema.errors import InputError
from moce.schema.query import Picture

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


_SIDES = {"left": (0, -1), "right": (0, 1), "top": (1, -1), "upper": (1, -1)}
_SIDES |= {"bottom": (1, 1), "lower": (1, 1)}
_SIDE = rf"(?:{'|'.join(_SIDES)}|middle|cent(?:re|er))(?:[- ]?most|[- ]hand)?"
_CHART = r"(?:(?:bar|line|pie) )?(?:chart|graph|plot|subplot|panel|diagram|figure)"
_PLACED = re.compile(
    rf"(?:\b(?:in|on|of|from|according to) +)?(?:\bthe +)?\b(?:"
    rf"(?:{_SIDE}(?:[- ]{_SIDE})?|{'|'.join(ORDINALS)}|last) {_CHART}"
    rf"|{_CHART} (?:on|at|in|to) (?:the )?{_SIDE}(?:[- ]{_SIDE})?(?: side| corner)?)\b,?",
    re.IGNORECASE,
)
_CLEARLY = 1.15
_MARGIN = 0.15
"""Of a page's height. What stands in it may be a running header or footer."""
_RUNNING = 1
"""So many rows outside the margin may be one too, or say that a table is continued."""


class PanelChoice(NamedTuple):
    panel: Box | None
    """`None` if the question is about the rest of the picture."""
    sure: bool
    question: Question


def choose_panel(
    question: Question, panels: Sequence[Box], lines: Sequence[TextLine]
) -> PanelChoice:
    if named := _PLACED.search(question.text):
        panels, question = _placed(named[0].lower(), panels), question.without(*named.span())
    parts = [within(lines, panel) for panel in panels]
    inside = {line for part in parts for line in part}
    rest = [] if named else [line for line in lines if line not in inside]
    texts = ["\n".join(transcript(part)) for part in (*parts, rest)]
    *matches, outside = match(terms_of(question), texts)[0]
    best, sure = _leader(matches)
    charted = named or re.search(rf"\b{_CHART}", question.text, re.IGNORECASE)
    unmatched = len(panels) == 1 and not matches[best].score
    if not charted and (outside.share > matches[best].share or unmatched):
        return PanelChoice(None, True, question)
    return PanelChoice(panels[best], sure, question)


def _placed(words: str, panels: Sequence[Box]) -> Sequence[Box]:
    """Those at the place that the words name. The panels are in reading order."""
    for word in re.findall(rf"{'|'.join([*_SIDES, *ORDINALS])}|last|middle|cent", words):
        if word in _SIDES:
            axis, sign = _SIDES[word]
            edge = max(sign * centre(panel)[axis] for panel in panels)
            size = (width, height)[axis]
            panels = [p for p in panels if edge - sign * centre(p)[axis] < size(p) / 2]
        elif word in ("middle", "cent"):
            x, y = centre(enclose(panels))
            panels = [p for p in panels if p[0] < x < p[2] and p[1] < y < p[3]] or panels
        else:
            number = ORDINALS.get(word, len(panels))
            panels = panels[number - 1 : number] or panels
    return panels


def choose_table(question: Question, picture: Picture) -> Table | None:
    """The printed table that has most of the question's words, if one has clearly most."""
    tables = list(find_tables(picture.lines))
    texts = ["\n".join([t.title, t.corner, *t.series, *t.labels]) for t in tables]
    if not tables:
        return None
    best, sure = _leader(match(terms_of(question), texts)[0])
    if not sure:
        return None
    table = tables[best]
    return replace(table, complete=False) if _runs_on(table, picture) else table


def _runs_on(table: Table, picture: Picture) -> bool:
    """Whether too little text parts it from the page before or after to show that it ends here."""
    _, top, _, bottom = extent(table)
    page, margin = picture.frame.page or 1, _MARGIN * picture.image.height
    above = {o.row for o in picture.lines if margin < o.box[3] <= top}
    below = {o.row for o in picture.lines if bottom <= o.box[1] < picture.image.height - margin}
    # One of the rows above is the table's header.
    begun = page > 1 and len(above) <= _RUNNING + 1
    return begun or (page < picture.frame.pages and len(below) <= _RUNNING)


def _leader(matches: Sequence[Match]) -> tuple[int, bool]:
    """The best, and whether it is clearly so."""
    best, *others = sorted(range(len(matches)), key=lambda at: -matches[at].score)
    return best, all(matches[best].score > _CLEARLY * matches[at].score for at in others)
