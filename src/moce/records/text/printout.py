"""A document's spans, with the keys that stand beside and above each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median

import numpy as np

from moce.evidence.geometry import Box, centre, height, overlap_x
from moce.evidence.page import Page
from moce.evidence.records import TextLine
from moce.evidence.values import CURRENCY
from moce.records.text.spans import Span, blanked, part_box, settle_numbers, spans_in
from moce.records.vocabulary import Key, by_meaning, foreign_words, language_of, lexicon
from moce.schema.backend import Embedder

PARTIES = ("bill_to", "ship_to", "seller", "customer", "bank", "staff", "delivery", "payment")
"""The concepts of a heading that says whose details follow."""
_NO_PARTY = {"number", "date", "terms", "period"}
_FEWEST_WORDS = 2.5
_KNOWN_SHARE = 0.22
"""In a known language, at least this share of the short keys have a known word."""
_MOST_EMBEDDED = 150
_SECTION_LINES = 8
_LETTER = re.compile(r"[^\W\d_]|[#@]")


@dataclass(eq=False)
class Line:
    """A printed line and the nearest lines around it."""

    printed: TextLine
    page: int
    row: int
    """Counted through the whole document."""
    spans: list[Span]
    left: "Line | None" = None
    above: "list[Line]" = field(default_factory=list)
    """The nearest row of lines that share some of its width."""

    @cached_property
    def values(self) -> list[Span]:
        return [span for span in self.spans if span.kind != "text"]

    @cached_property
    def label(self) -> str:
        """Its text, with line feeds in the place of values and spaces in that of percentages."""
        text = blanked(self.printed.text, [s for s in self.values if s.kind == "percent"])
        text = blanked(text.replace("\n", " "), [s for s in self.values if s.kind != "percent"])
        return CURRENCY.sub(lambda found: " " * len(found[0]), text)

    def over(self, box: Box) -> "Line | None":
        """The line above that is most nearly over a part of this one."""
        return max(self.above, key=lambda line: overlap_x(line.printed.box, box), default=None)


@dataclass(frozen=True)
class Keys:
    """The words around a span that may say what it is."""

    own: str = ""
    """A text's own words, or those that follow a value in its line."""
    left: str = ""
    lead: str = ""
    """The nearest words to the left, if other values come between."""
    above: str = ""
    column: str = ""
    """The nearest heading above it that is made of known words."""
    section: str = ""
    """The nearest heading above it that names a party, as "Bill to" does."""
    section_distance: int = 0
    left_line: Line | None = None
    above_line: Line | None = None


class Printout:
    def __init__(self, pages: Sequence[Page], embedder: Embedder | None = None) -> None:
        self.pages = pages
        texts = [line.text for page in pages for line in page.lines]
        votes = language_of(texts)
        # English words stand in documents of every language.
        language = max(("en", *votes), key=lambda code: votes[code] / (2 if code == "en" else 1))
        self._words = lexicon(language)
        self.lines: list[Line] = []
        for page in pages:
            self._add(page)
        self.spans = [span for line in self.lines for span in line.spans]
        self.line_of = {span: line for line in self.lines for span in line.spans}
        self.mark = settle_numbers(self.spans)
        self._meanings: dict[str, Key] = {}
        short = self._short_keys()
        known = sum(self.key(text).known > 0.85 for text in short)
        foreign = foreign_words(texts) > max(votes[language] / 2, 3)
        fits = votes[language] >= _FEWEST_WORDS and known >= _KNOWN_SHARE * (1 + foreign) * len(
            short
        )
        self.language = language if fits else None
        """`None` if no vocabulary fits the document."""
        priced = any(span.decimals or span.currency for span in self.spans)
        if embedder and priced and (foreign or not fits):
            headings = (_trimmed(line.label) for line in self.lines if len(line.label.split()) < 4)
            unknown = [
                t for t in dict.fromkeys([*short, *headings]) if t and self.key(t).known <= 0.85
            ]
            self._meanings = by_meaning(unknown[:_MOST_EMBEDDED], embedder)
        self._columns: dict[Line, Line | None] = {}
        self.keys = {span: self._keys(span) for span in self.spans}

    @cached_property
    def line_height(self) -> float:
        return median(height(line.printed.box) for line in self.lines) or 1

    @cached_property
    def line_gap(self) -> float:
        """The usual space between a line and the one above it."""
        gaps = [x.printed.box[1] - x.above[0].printed.box[3] for x in self.lines if x.above]
        return max(sorted(gaps)[len(gaps) // 3], 0) if gaps else 0

    @cached_property
    def text(self) -> str:
        return "\n".join(line.printed.text for line in self.lines)

    @cached_property
    def concepts(self) -> frozenset[str]:
        """All that its words stand for."""
        return frozenset().union(*(self.key(keys.own).concepts for keys in self.keys.values()))

    def key(self, text: str) -> Key:
        return self._meanings.get(text) or self._words.key(text)

    def row(self, span: Span) -> int:
        return self.line_of[span].row

    def key_line(self, span: Span) -> Line | None:
        """The line that prints a span's key: before it, or else above it."""
        keys = self.keys.get(span, Keys())
        if self.key(keys.left).concepts:
            return keys.left_line
        return keys.above_line if self.key(keys.above).known > 0.5 else None

    def _add(self, page: Page) -> None:
        first = self.lines[-1].row + 1 if self.lines else 0
        printed = sorted(page.lines, key=lambda line: (line.row, line.box[0]))
        lines = [
            Line(line, page.number, first + line.row, spans)
            for line in printed
            if (spans := spans_in(line, page.number, self._words))
        ]
        if not lines:
            return
        x0, y0, x1, y1 = np.array([line.printed.box for line in lines], float).T
        rows, tall = np.array([line.row for line in lines]), y1 - y0
        for at, line in enumerate(lines):
            level = np.minimum(y1, y1[at]) - np.maximum(y0, y0[at])
            level = np.where(rows == rows[at], 1, level / np.minimum(tall, tall[at]).clip(1))
            beside = (level > 0.3) & (x0 < x0[at]) & (x1 < x0[at] + 1.5 * tall[at])
            if beside.any():
                line.left = lines[np.where(beside, x1 + 1e5 * (level > 0.55), -1e9).argmax()]
            over = (rows < rows[at]) & (np.minimum(x1, x1[at]) > np.maximum(x0, x0[at]))
            if over.any():
                line.above = [lines[n] for n in np.flatnonzero(over & (rows == rows[over].max()))]
        self.lines += lines

    def _short_keys(self) -> list[str]:
        """The short texts that stand directly before or over a value."""
        found = []
        for line in self.lines:
            for span in line.values:
                above = line.over(span.box)
                found.append(self._left(span, line)[0] if span is line.values[-1] else "")
                found.append(_trimmed(above.label) if above and not above.values else "")
        found += [_trimmed(line.label) for line in self.lines if line.label.rstrip().endswith(":")]
        return [text for text in dict.fromkeys(found) if 1 < len(text) < 40]

    def _keys(self, span: Span) -> Keys:
        line, box = self.line_of[span], span.box
        if span.kind == "text":
            own = line.label[span.start : span.end]
        else:
            own = line.label[span.end :].partition("\n")[0]
        left, lead, left_line = self._left(span, line)
        above = line.over(box)
        column = above if not above or self._is_heading(above) else self._column(above)
        # Where a key such as "Name" stands before it, the heading is over that key.
        keyed = left_line and self.key(left).concepts & {"name", "address", "number", "tax_id"}
        section, distance = self._section(left_line if left_line and keyed else line)
        return Keys(
            _trimmed(own),
            left,
            lead,
            self._words_over(above, span),
            self._words_over(column, span),
            section,
            distance,
            left_line,
            above,
        )

    def _left(self, span: Span, line: Line) -> tuple[str, str, Line | None]:
        """The words directly before a span, or else those before the values that precede it."""
        at: Line | None = line
        text, passed = line.label[: span.start], False
        while at:
            for count, part in enumerate(reversed(text.split("\n"))):
                if _LETTER.search(part):
                    # In "Name: Jo Lee | Date:", the key is what follows the last divider.
                    words = _trimmed(re.split(r"[:|·•](?=.*[^\W\d_]{2})", part)[-1])
                    if (passed or count) and len(words) < 3 and at.left:
                        continue
                    return ("", words, at) if passed or count else (words, "", at)
            passed = passed or "\n" in text
            at = at.left
            text = at.label if at else ""
        return "", "", None

    def _is_heading(self, line: Line) -> bool:
        return "\n" not in line.label and self.key(_trimmed(line.label)).known > 0.5

    def _column(self, line: Line) -> Line | None:
        passed = []
        at: Line | None = line
        while at and at not in self._columns and not self._is_heading(at):
            passed.append(at)
            at = at.over(at.printed.box)
        found = self._columns.get(at, at) if at else None
        self._columns |= dict.fromkeys(passed, found)
        return found

    def _section(self, line: Line) -> tuple[str, int]:
        for distance in range(1, _SECTION_LINES):
            if not line.above:
                break
            line = line.above[0]
            text = _trimmed(line.label.partition(":")[0])
            key = self.key(text)
            if (
                key.words < 5
                and key.concepts.intersection(PARTIES)
                and not key.concepts & _NO_PARTY
            ):
                return text, distance
        return "", 0

    def _words_over(self, heading: Line | None, span: Span) -> str:
        """One line may hold the headings of several columns. These are the words of this one."""
        if heading is None:
            return ""
        box, line = heading.printed.box, self.line_of[span]
        others = [s for s in self._rows[line.row] if overlap_x(s.box, box) > 0]
        if span not in others or len(others) < 2 or heading.values:
            return _trimmed(heading.label)

        def owner(word: re.Match[str]) -> Span:
            x = centre(part_box(heading.printed, *word.span()))[0]
            return min(others, key=lambda other: abs(centre(other.box)[0] - x))

        return " ".join(w[0] for w in re.finditer(r"\S+", heading.label) if owner(w) is span)

    @cached_property
    def _rows(self) -> dict[int, list[Span]]:
        rows: dict[int, list[Span]] = {}
        for line in self.lines:
            rows.setdefault(line.row, []).extend(line.values)
        return rows


def _trimmed(text: str) -> str:
    return " ".join(text.split()).strip(" :\uff1a.-")
