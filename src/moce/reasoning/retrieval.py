"""Choosing the page, the chart or the table that a question is about, by their text alone."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from moce.documents.layout import transcript, within
from moce.evidence.geometry import Box, centre, enclose, height, width
from moce.evidence.records import Table, TextLine
from moce.reasoning.language.lexicon import KINDS_OF_DOCUMENT, ORDINALS
from moce.reasoning.language.question import Question
from moce.reasoning.planner.matching import Match, found_in, match, terms_of
from moce.schema.errors import InputError

_NAMED = re.compile(
    r'"[^"]*"|(?:\b(?:on|in|of|from|at) +)?(?:\b(?:page|slide|p\.) ?'
    r"(?P<number>\d{1,6}|(?<= )[ivxl]{1,7})\b"
    rf"|\b(?:the )?(?P<word>{'|'.join(ORDINALS)}|last|final|front|cover) (?:page|slide)\b),?",
    re.IGNORECASE,
)
_SHORTLIST = 8
_CLOSE = 0.7
_MEANING = 0.5
_ENTRIES = 5
_SIDES = {"left": (0, -1), "right": (0, 1), "top": (1, -1), "upper": (1, -1)}
_SIDES |= {"bottom": (1, 1), "lower": (1, 1)}
_SIDE = rf"(?:{'|'.join(_SIDES)}|middle|cent(?:re|er))(?:[- ]?most|[- ]hand)?"
_CHART = r"(?:(?:bar|line|pie) )?(?:chart|graph|plot|subplot|panel|diagram|figure)"
_PLACED_CHART, _PLACED_SHEET = (
    re.compile(
        rf"(?:\b(?:in|on|of|from|according to) +)?(?:\bthe +)?\b(?:"
        rf"(?:{_SIDE}(?:[- ]{_SIDE})?|{'|'.join(ORDINALS)}|last) {noun}"
        rf"|{noun} (?:on|at|in|to) (?:the )?{_SIDE}(?:[- ]{_SIDE})?(?: side| corner)?)\b,?",
        re.IGNORECASE,
    )
    for noun in (_CHART, f"(?:{'|'.join(sorted(KINDS_OF_DOCUMENT))}|one)")
)
_CLEARLY = 1.15


class Shortlist(NamedTuple):
    pages: dict[int, Match]
    """By index, best first."""
    lacking: bool
    """Whether some word of the question is on no page."""


def named_pages(
    question: Question, count: int, labels: Callable[[], Sequence[str | None]]
) -> tuple[list[int], Question]:
    """What "on page 3" or "the last page" may mean, and the question without those words.

    The indices are of the page that is labelled so, and then of the page that is so by count.
    """
    found = [m for m in _NAMED.finditer(question.text) if m["number"] or m["word"]]
    if len(found) != 1:
        return [], question
    name, word = (found[0]["number"] or "").lower(), (found[0]["word"] or "").lower()
    if word:
        name = str(count if word in ("last", "final") else ORDINALS.get(word, 1))
    labelled = [] if word else [n for n, own in enumerate(labels()) if (own or "").lower() == name]
    counted = [int(name) - 1] if name.isdecimal() and 1 <= int(name) <= count else []
    if not labelled + counted:
        if not name.isdecimal():
            return [], question
        raise InputError(f"the question names page {name}, and the document has {count}")
    return list(dict.fromkeys(labelled + counted)), question.without(*found[0].span())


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


class PanelChoice(NamedTuple):
    panel: Box | None
    """`None` if the question is about the rest of the picture."""
    sure: bool
    question: Question


def choose_panel(
    question: Question, panels: Sequence[Box], lines: Sequence[TextLine]
) -> PanelChoice:
    if named := _PLACED_CHART.search(question.text):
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


def choose_sheet(
    question: Question, boxes: Sequence[Box], lines: Sequence[TextLine]
) -> PanelChoice:
    """The one at the place that the question names, or the only one that prints a name in it."""
    if named := _PLACED_SHEET.search(question.text):
        boxes, question = _placed(named[0].lower(), boxes), question.without(*named.span())
    texts = ["\n".join(transcript(within(lines, box))) for box in boxes]
    terms = terms_of(question)
    best, _ = _leader(match(terms, texts)[0])
    # That only one receipt prints "total" in so many words does not make it the one that is meant.
    names = [w for w in question.typed[1:] if w.text[0].isupper() or w.number is not None]
    having = [{term.word for term in found_in(terms, text)} for text in texts]
    telling = [w for w in names if [w.text.lower() in words for words in having].count(True) == 1]
    if telling := [w for w in telling if w.text.lower() in having[best]]:
        heading = " ".join(texts[best].lower().splitlines()[:2])
        if all(word.text.lower() in heading for word in telling):
            # A shop's name has done its work, and is no part of the field that is asked for.
            question = question.without(telling[0].start, telling[-1].end)
    return PanelChoice(boxes[best], len(boxes) == 1 or bool(telling), question)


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


def choose_table(question: Question, tables: Sequence[Table]) -> Table | None:
    """The table that has most of the question's words, if one has clearly most.

    Keys with their values, which have no header, are left to the planner for text.
    """
    tables = [table for table in tables if table.items and any(table.series)]
    if not tables:
        return None
    texts = ["\n".join([t.title, t.corner, *t.series, *t.sections, *t.labels]) for t in tables]
    best, sure = _leader(match(terms_of(question), texts)[0])
    return tables[best] if sure else None


def _leader(matches: Sequence[Match]) -> tuple[int, bool]:
    """The best, and whether it is clearly so."""
    best, *others = sorted(range(len(matches)), key=lambda at: -matches[at].score)
    return best, all(matches[best].score > _CLEARLY * matches[at].score for at in others)
