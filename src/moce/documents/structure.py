"""What a page's lines form: headings, entries, sentences, addresses and groups of options.

All of it is read from punctuation, type and place. Nothing here knows a question or a language.
"""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import inf
from statistics import median

from moce.documents.addresses import Address, find_addresses
from moce.documents.forms.entries import Entry, entries_of
from moce.documents.forms.readings import Reading, readings_of
from moce.documents.layout import Neighbours, Passage, Place, aligned, passage, prose_lines
from moce.documents.options import MARK, OptionGroup, find_options
from moce.documents.pairs import Pair, is_label, keys_in, likely_pairs
from moce.documents.sentences import Sentence, find_sentences
from moce.evidence.geometry import centre, height
from moce.evidence.records import TextLine

_LARGER = 1.12
_LARGER_IN_OCR = 1.3
"""The least height of a large heading, against the body's. OCR's boxes vary with the letters."""
_SECTION_GAP = 3.5
"""In line heights: the widest gap within what a large heading covers."""
_NEARBY = 12


@dataclass
class Heading:
    line: int
    level: int
    """From 1, for a heading that stands under no other."""
    parent: "Heading | None"


@dataclass
class _Section:
    """A heading while its lines are being gathered."""

    heading: Heading
    outer: "_Section | None"
    size: float
    bold: bool
    bottom: float
    reach: float
    """The widest gap, in pixels, across which it goes on."""
    empty: bool = True


class Structure:
    """Each part is found when it is first asked for. Lines are given by their numbers."""

    def __init__(self, lines: tuple[TextLine, ...]) -> None:
        self.lines = lines
        self.neighbours = Neighbours(lines)
        self._keys = [keys_in(line.text) for line in lines]

    @cached_property
    def pairs(self) -> list[Pair]:
        # Without a colon, a line of an address is no key.
        taken = {place[0] for one in self.addresses for place in (*one.lead, *one.places)}
        return [pair for pair in self._likely if pair.closed or pair.key[0] not in taken]

    @cached_property
    def _likely(self) -> list[Pair]:
        return list(likely_pairs(self.lines, self._readings))

    @cached_property
    def addresses(self) -> list[Address]:
        return list(find_addresses(self.neighbours, self._likely))

    @cached_property
    def address_lines(self) -> set[int]:
        return {place[0] for address in self.addresses for place in address.places}

    @cached_property
    def option_groups(self) -> list[OptionGroup]:
        return find_options(self.neighbours)

    @cached_property
    def entries(self) -> list[Entry]:
        """In the order of their keys. A key has up to three, of which the likeliest is first."""
        # A key that has its own value beside it is not the first line of another.
        closed = {
            best.key[0] for best, *_ in self._readings if best.way == "beside" and best.is_key > 0.9
        }
        return [
            entry
            for readings in self._readings
            if closed.isdisjoint(readings[0].key[:-1]) or readings[0].is_key > 0.5
            for entry in entries_of(self.lines, readings, self._headings_of(readings[0].key[0][0]))
        ]

    @cached_property
    def _readings(self) -> list[list[Reading]]:
        return readings_of(self.lines)

    @cached_property
    def sentences(self) -> list[Sentence]:
        return list(find_sentences(self.lines, self.is_heading, self._headings_of))

    def _headings_of(self, number: int) -> tuple[Passage, ...]:
        whole = self.neighbours.whole
        return tuple(passage(self.lines, [whole(n)]) for n in self.headings_above(number))

    @property
    def headings(self) -> list[Heading]:
        return list(self._outline[0].values())

    def is_heading(self, number: int) -> bool:
        return number in self._outline[0]

    def headings_above(self, number: int) -> list[int]:
        """The lines of the headings that a line stands under, the nearest first."""
        found, heading = [], self._outline[1][number]
        while heading:
            found.append(heading.line)
            heading = heading.parent
        return found

    def pair_keyed(self, place: Place) -> Pair | None:
        """The pair whose key a part of a line ends in."""
        pairs = self._by_line[0].get(place[0], ())
        return next((p for p in pairs if p.key[1] < place[2] <= p.key[2] + 1), None)

    def pair_holding(self, place: Place) -> Pair | None:
        """The pair in whose value a part of a line starts."""
        held = self._by_line[1].get(place[0], ())
        return next((pair for part, pair in held if part[1] <= place[1] < part[2]), None)

    @cached_property
    def _by_line(self) -> tuple[dict[int, list[Pair]], dict[int, list[tuple[Place, Pair]]]]:
        """The pairs whose keys are in each line, and the parts of values that are."""
        keys: dict[int, list[Pair]] = {}
        values: dict[int, list[tuple[Place, Pair]]] = {}
        for pair in self.pairs:
            keys.setdefault(pair.key[0], []).append(pair)
            for part in pair.value:
                values.setdefault(part[0], []).append((part, pair))
        return keys, values

    @cached_property
    def _body(self) -> float:
        return max(median([height(line.box) for line in self.lines] or [1]), 1)

    def _size(self, number: int) -> float:
        """A line's height against the body's, which is 1 unless it is clearly larger."""
        line = self.lines[number]
        size = height(line.box) / self._body
        return size if size > (_LARGER if self.neighbours.exact else _LARGER_IN_OCR) else 1

    def _heading_lines(self) -> Iterator[int]:
        page, lines, keys = self.neighbours, self.lines, self._keys
        openers = {(a.key or (*a.lead, *a.places)[0])[0] for a in self.addresses if a.lead or a.key}
        prose = self._prose
        likely = (best for best, *_ in self._readings if best.is_key > 0.5)
        in_row = {n for one in likely if one.way in ("after", "beside") for n, _, _ in one.key}
        for number, line in enumerate(lines):
            below = page.below[number]
            if below is None or not is_label(line.text) or MARK.search(line.text):
                continue
            if number in self.address_lines or keys[number] not in ([], [(0, len(line.text))]):
                continue
            pair, held = (
                self.pair_keyed(page.whole(number)),
                self.pair_holding(page.whole(number)),
            )
            beside = number in in_row
            if self._heads_keys(number) or (
                number in openers and (not beside or not (pair and pair.closed))
            ):
                yield number
            elif (held and (held.closed or held.way == "beside")) or beside:
                continue
            elif self._size(number) > 1:
                yield number
            elif line.bold and not (
                lines[below].bold and page.left[below] is None and not keys[below]
            ):
                if not (keys[number] and keys[below]) or page.opens_block(number):
                    yield number
            elif (page.opens_block(number) or _indents(line, lines[below])) and number not in prose:
                # With no type of its own, a heading is known by the keys under it.
                first = self._by_line[0].get(below, ())
                if any(p.closed or p.way == "beside" for p in first) and not (pair and pair.value):
                    yield number

    def _heads_keys(self, number: int) -> bool:
        """Whether a line and one beside it each open a block of keys with colons."""
        page = self.neighbours

        def opens(n: int | None) -> bool:
            if n is None or (below := page.below[n]) is None or self._keys[n]:
                return False
            keyed = self._keys[below] and aligned(self.lines[n], self.lines[below])
            return bool(keyed) and page.opens_block(n) and is_label(self.lines[n].text)

        return opens(number) and (opens(page.left[number]) or opens(page.right(number)))

    @cached_property
    def _outline(self) -> tuple[dict[int, Heading], list[Heading | None]]:
        """The headings by their lines, and the nearest heading over each line."""
        lines, heads = self.lines, set(self._heading_lines())
        headings: dict[int, Heading] = {}
        owners: list[_Section | None] = []
        # The page is cut into strips from left to right, each under one section.
        edges: list[float] = [-inf]
        strips: list[_Section | None] = [None]
        for number, line in enumerate(lines):
            section = strips[bisect_right(edges, line.box[0] + self._body / 2) - 1]
            while section and not self._covers(section, number, number in heads, owners):
                section = section.outer
            owners.append(section)
            inner = section
            while inner:
                inner.bottom, inner.empty = max(inner.bottom, line.box[3]), False
                inner = inner.outer
            if number in heads:
                parent = section.heading if section else None
                heading = Heading(number, parent.level + 1 if parent else 1, parent)
                headings[number] = heading
                opened = _Section(
                    heading,
                    section,
                    self._size(number),
                    line.bold,
                    line.box[3],
                    self._reach(number),
                )
                left, right = self._sides(number)
                first, last = bisect_right(edges, left), bisect_right(edges, right)
                edges[first:last], strips[first:last] = [left, right], [opened, strips[last - 1]]
        return headings, [section.heading if section else None for section in owners]

    def _reach(self, number: int) -> float:
        page = self.neighbours
        if self._size(number) > 1:
            return inf if number == self._title else _SECTION_GAP * self._body
        own = min(page.gap(number, page.below[number]), 2)
        return (max(page.spacing, own) + 0.5) * self._body

    @cached_property
    def _title(self) -> int | None:
        """The line that opens the page, if it is the only one of its size."""
        rest = max((height(line.box) for line in self.lines[1:]), default=0)
        return 0 if height(self.lines[0].box) > 1.1 * rest else None

    def _sides(self, number: int) -> tuple[float, float]:
        """From where to where a heading covers: to the next text in its row, or the next column."""
        page, lines, line = self.neighbours, self.lines, self.lines[number]
        prose = self._prose
        nearby = range(max(number - _NEARBY, 0), min(number + _NEARBY, len(lines)))
        columns = [
            lines[n].box
            for n in nearby
            if lines[n].row == line.row or (n in prose and page.gap(number, n) < 3)
        ]
        right = min((box[0] for box in columns if box[0] >= line.box[2]), default=inf)
        left = max((box[2] for box in columns if box[2] <= line.box[0]), default=None)
        below = page.below[number]
        flush = below is not None and abs(lines[below].box[0] - line.box[0]) < self._body
        if left is None and (not flush or abs(centre(line.box)[0] - self._middle) < 2 * self._body):
            return -inf, right - self._body
        start = line.box[0] - self._body if flush or left is None else (left + line.box[0]) / 2
        return start, max(right - self._body, start)

    @cached_property
    def _prose(self) -> set[int]:
        return prose_lines(self.lines)

    @cached_property
    def _middle(self) -> float:
        boxes = [line.box for line in self.lines]
        return (min(box[0] for box in boxes) + max(box[2] for box in boxes)) / 2

    def _covers(
        self, section: _Section, number: int, heading: bool, owners: list[_Section | None]
    ) -> bool:
        line, top = self.lines[number], self.lines[section.heading.line]
        if line.row == top.row or line.box[1] - section.bottom > section.reach:
            return False
        if heading:
            size = self._size(number)
            smaller = size * 1.08 < section.size or (
                size <= section.size and section.bold > line.bold
            )
            return smaller or (size == section.size == 1 and _indents(top, line))
        if section.size > 1 or aligned(top, line) or line.box[0] < top.box[2]:
            return True
        # To the side of a small heading's own column, only the rest of a row of pairs is under it.
        page = self.neighbours
        if (left := page.left[number]) is None:
            above = page.above[number]
            return above is not None and owners[above] is section
        held = self.pair_holding(page.whole(left))
        paired = left in self._by_line[0] or (held is not None and held.way == "beside")
        return paired and owners[left] is section


def _indents(upper: TextLine, lower: TextLine) -> bool:
    return 0.7 * height(upper.box) < lower.box[0] - upper.box[0] < 4 * height(upper.box)


def structure(lines: tuple[TextLine, ...]) -> Structure:
    """That of a page's lines, which are in reading order."""
    return _structure(lines, tuple(line.bold for line in lines))


@lru_cache(maxsize=8)
def _structure(lines: tuple[TextLine, ...], bold: tuple[bool, ...]) -> Structure:
    """Lines that differ only in weight compare equal, so `bold` tells them apart."""
    return Structure(lines)
