"""The page, the chart or the sheet that a question names or is about, by their text alone."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from moce.documents.layout import paragraphs, transcript, within
from moce.evidence.geometry import Box, centre, enclose, height, width
from moce.evidence.records import Table, TextLine
from moce.reasoning.language.question import Question
from moce.retrieval.matching import match, plain_score
from moce.retrieval.terms import Terms
from moce.retrieval.words import VOCABULARY, Corpus, words_in
from moce.schema.errors import InputError

_WORDS = VOCABULARY["places"]
_ORDINALS: dict[str, int] = {
    word: rank for row in _WORDS["ordinals"] for rank, word in enumerate(row.split(), 1)
}
_NAMED = re.compile(
    rf'"[^"]*"|(?:\b(?:{"|".join(_WORDS["before_page"])}) +)?(?:\b(?:{"|".join(_WORDS["page"])}) ?'
    r"(?P<number>\d{1,6}|(?<= )[ivxl]{1,7})\b"
    rf"|\b(?:the )?(?P<word>{'|'.join(_ORDINALS)}|last|final|front|cover) (?:page|slide)\b),?",
    re.IGNORECASE,
)
_SIDES = {"left": (0, -1), "right": (0, 1), "top": (1, -1), "upper": (1, -1)}
_SIDES |= {"bottom": (1, 1), "lower": (1, 1)}
_SIDE = rf"(?:{'|'.join(_SIDES)}|middle|cent(?:re|er))(?:[- ]?most|[- ]hand)?"
_CHART = r"(?:(?:bar|line|pie) )?(?:chart|graph|plot|subplot|panel|diagram|figure)"
_PLACED_CHART, _PLACED_SHEET = (
    re.compile(
        rf"(?:\b(?:in|on|of|from|according to) +)?(?:\bthe +)?\b(?:"
        rf"(?:{_SIDE}(?:[- ]{_SIDE})?|{'|'.join(_ORDINALS)}|last) {noun}"
        rf"|{noun} (?:on|at|in|to) (?:the )?{_SIDE}(?:[- ]{_SIDE})?(?: side| corner)?)\b,?",
        re.IGNORECASE,
    )
    for noun in (_CHART, f"(?:{'|'.join(_WORDS['documents'])}|one)")
)
_CLEARLY = 1.15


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
        name = str(count if word in ("last", "final") else _ORDINALS.get(word, 1))
    labelled = [] if word else [n for n, own in enumerate(labels()) if (own or "").lower() == name]
    counted = [int(name) - 1] if name.isdecimal() and 1 <= int(name) <= count else []
    if not labelled + counted:
        if not name.isdecimal():
            return [], question
        raise InputError(f"the question names page {name}, and the document has {count}")
    return list(dict.fromkeys(labelled + counted)), question.without(*found[0].span())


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
    # All of a page's prose together has more of any question's words than a chart has.
    blocks = [[rest[n] for n in numbers] for numbers in paragraphs(tuple(rest))]
    prose = {line for block in blocks for line in block}
    others = [*blocks, [line for line in rest if line not in prose]]
    scores = _scores(question, [[line.text for line in part] for part in (*parts, *others)])
    best, sure = _leader(scores[: len(panels)])
    charted = named or re.search(rf"\b{_CHART}", question.text, re.IGNORECASE)
    unmatched = len(panels) == 1 and not scores[best]
    if not charted and (max(scores[len(panels) :]) > scores[best] or unmatched):
        return PanelChoice(None, True, question)
    return PanelChoice(panels[best], sure, question)


def choose_sheet(
    question: Question, boxes: Sequence[Box], lines: Sequence[TextLine]
) -> PanelChoice:
    """The one at the place that the question names, or the only one that prints a name in it."""
    if named := _PLACED_SHEET.search(question.text):
        boxes, question = _placed(named[0].lower(), boxes), question.without(*named.span())
    texts = [transcript(within(lines, box)) for box in boxes]
    best, _ = _leader(_scores(question, texts))
    # That only one receipt prints "total" in so many words does not make it the one that is meant.
    typed = list(re.finditer(r"\w+(?:[.,]\d+)*", question.text))
    names = [word for word in typed[1:] if word[0][0].isupper() or word[0][0].isdigit()]
    having = [set(words_in(" ".join(rows))) for rows in texts]
    telling = [
        word
        for word in names
        if [n for n, own in enumerate(having) if own.issuperset(words_in(word[0]))] == [best]
    ]
    heading = " ".join(texts[best][:2]).lower()
    if telling and all(word[0].lower() in heading for word in telling):
        # A shop's name has done its work, and is no part of the field that is asked for.
        question = question.without(telling[0].start(), telling[-1].end())
    return PanelChoice(boxes[best], len(boxes) == 1 or bool(telling), question)


def _placed(words: str, panels: Sequence[Box]) -> Sequence[Box]:
    """Those at the place that the words name. The panels are in reading order."""
    for word in re.findall(rf"{'|'.join([*_SIDES, *_ORDINALS])}|last|middle|cent", words):
        if word in _SIDES:
            axis, sign = _SIDES[word]
            edge = max(sign * centre(panel)[axis] for panel in panels)
            size = (width, height)[axis]
            panels = [p for p in panels if edge - sign * centre(p)[axis] < size(p) / 2]
        elif word in ("middle", "cent"):
            x, y = centre(enclose(panels))
            panels = [p for p in panels if p[0] < x < p[2] and p[1] < y < p[3]] or panels
        else:
            number = _ORDINALS.get(word, len(panels))
            panels = panels[number - 1 : number] or panels
    return panels


def choose_table(question: Question, tables: Sequence[Table]) -> Table | None:
    """The table that has most of the question's words, if one has clearly most.

    Keys with their values, which have no header, are left to the planner for text.
    """
    tables = [table for table in tables if table.items and any(table.series)]
    if not tables:
        return None
    texts = [[t.title, t.corner, *t.series, *t.sections, *t.labels] for t in tables]
    best, sure = _leader(_scores(question, texts))
    return tables[best] if sure else None


def _scores(question: Question, texts: Sequence[Sequence[str]]) -> list[float]:
    """For some texts, each given as its rows."""
    terms = Terms(question.text, Corpus(["\n".join(rows) for rows in texts]), question.embedder)
    return [plain_score(terms, match(terms, rows)) for rows in texts]


def _leader(scores: Sequence[float]) -> tuple[int, bool]:
    """The best, and whether it is clearly so."""
    best, *others = sorted(range(len(scores)), key=lambda at: -scores[at])
    return best, all(scores[best] > _CLEARLY * scores[at] for at in others)
