"""What the network is told of each span: its keys' concepts, its form, its place and its sums."""

import math
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moce.evidence.geometry import Box, enclose, height, overlap_x
from moce.evidence.values import squash
from moce.records.identifiers import iban_holds, vat_number_holds
from moce.records.scorer.sums import PARTS, amounts_among, parts_played
from moce.records.text.printout import PARTIES, Line, Printout
from moce.records.text.regions import countries_named
from moce.records.text.spans import SPAN_KINDS, Span
from moce.records.vocabulary import Key, vocabularies

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]

CONCEPTS = {name: at for at, name in enumerate(vocabularies()["en"]["printed"])}
_KEY_WIDTH = len(CONCEPTS) + 4
_POSTCODE = re.compile(r"(?<![\d.,])\d{4,6}(?![\d.,]\d)|\b[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z][A-Z\d]\b")
_HOUSE = re.compile(r"^\d{1,5}\w?,? \D|\D \d{1,4} ?\w?$")
_COLUMN_HEADS = {"description", "quantity", "price", "item"}
_TOTALS = {"total", "subtotal"}


class Graph(NamedTuple):
    nodes: Floats
    """A row for each span."""
    neighbours: Ints
    """The spans before, after, above and below each. One that has none names itself."""
    groups: Ints
    """The numbers of each span's row, its column, and the set of spans that print its value."""


def graph_of(printout: Printout) -> Graph:
    spans = printout.spans
    boxes = [span.box for span in spans]
    columns, same = _columns(printout, boxes), _numbered(map(_identity, spans))
    members: dict[int, list[Span]] = {}
    for span, column in zip(spans, columns, strict=True):
        if span.kind == "number":
            members.setdefault(column, []).append(span)
    played = parts_played(printout, list(members.values()))
    neighbours = _neighbours(printout, boxes)
    rows = _numbered(printout.row(span) for span in spans)
    groups = np.array([rows, columns, same]).T
    sizes = [np.log1p(np.bincount(group)[group] - 1) / 2 for group in groups.T]
    blocks = [
        _concepts(printout),
        [_form(span) for span in spans],
        [[part in played.get(span, ()) for part in PARTS] for span in spans],
        _ranks(printout),
        _places(printout, boxes, neighbours),
        _course(printout),
        np.array(sizes).T,
    ]
    nodes = np.hstack([np.asarray(block, np.float32) for block in blocks])
    return Graph(nodes, neighbours, groups)


def _numbered(names: Iterable[Hashable]) -> list[int]:
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(name, len(numbers)) for name in names]


def _identity(span: Span) -> Hashable:
    if span.number is not None:
        return span.kind, abs(span.number)
    return next(iter(span.dates.values()), None) or squash(span.text)


def _columns(printout: Printout, boxes: Sequence[Box]) -> list[int]:
    """Amounts line up by their right edges or their middles, and all else by its left edge."""
    names: list[Hashable] = []
    edges: dict[str, list[Box]] = {}
    reach = 0.9 * printout.line_height
    for span, box in zip(printout.spans, boxes, strict=True):
        known = edges.setdefault(span.kind, [])
        for at, other in enumerate(known):
            left, right = box[0] - other[0], box[2] - other[2]
            offsets = (right, left * 2, left + right) if span.kind == "number" else (left,)
            if min(map(abs, offsets)) < reach:
                known[at] = box
                break
        else:
            at = len(known)
            known.append(box)
        names.append((span.kind, at))
    return _numbered(names)


def _neighbours(printout: Printout, boxes: Sequence[Box]) -> Ints:
    spans = printout.spans
    index = {span: at for at, span in enumerate(spans)}
    found = np.repeat(np.arange(len(spans))[:, None], 4, 1)
    for a, b in pairwise(spans):
        if printout.row(a) == printout.row(b):
            found[index[b], 0], found[index[a], 1] = index[a], index[b]

    def nearest(line: Line, at: int) -> int:
        def fit(span: Span) -> tuple[bool, int]:
            return span.kind == spans[at].kind, overlap_x(boxes[index[span]], boxes[at])

        return index[max(line.spans, key=fit)]

    below: dict[Line, Line] = {}
    for line in printout.lines:
        for upper in line.above:
            below.setdefault(upper, line)
    for at, span in enumerate(spans):
        for side, other in (
            (2, printout.keys[span].above_line),
            (3, below.get(printout.line_of[span])),
        ):
            if other:
                found[at, side] = nearest(other, at)
    return found


def _concepts(printout: Printout) -> Floats:
    found = np.zeros((len(printout.spans), 5 * _KEY_WIDTH + len(PARTIES) + 1), np.float32)
    for row, span in zip(found, printout.spans, strict=True):
        keys = printout.keys[span]
        for at, text in enumerate((keys.own, keys.left, keys.lead, keys.above, keys.column)):
            if text:
                _write(printout.key(text), row[at * _KEY_WIDTH : (at + 1) * _KEY_WIDTH])
        if keys.section:
            concepts = printout.key(keys.section).concepts
            row[5 * _KEY_WIDTH :] = [*(p in concepts for p in PARTIES), 1 / keys.section_distance]
    return found


def _write(key: Key, row: Floats) -> None:
    for concept in key.concepts:
        row[CONCEPTS[concept]] = 0.5 + key.known / 2
    row[-4:] = 1, key.known, min(key.words, 12) / 6, len(key.concepts) == 1


def _form(span: Span) -> list[float]:
    text, line, number = span.text, span.line.text, span.number
    digits, letters = sum(map(str.isdigit, text)), sum(map(str.isalpha, text))
    words, is_text = text.split(), span.kind == "text"
    return [
        *(span.kind == kind for kind in SPAN_KINDS),
        *(number is not None and min(span.decimals, 3) == count for count in range(4)),
        number is not None and number < 0,
        number == 0,
        number == 1,
        number is not None and number % 1 == 0,
        bool(span.currency),
        min(digits, 16) / 8,
        min(letters, 60) / 20,
        min(len(words), 12) / 4,
        sum(map(str.isupper, text)) / (letters or 1),
        sum(word[0].isupper() for word in words) / (len(words) or 1),
        text[0].isdigit(),
        text.isdigit(),
        "," in text and is_text,
        "&" in text,
        "@" in text,
        bool(re.search(r"\w[-/]\w", text)),
        text[0] in "+(",
        span.start == 0,
        span.end == len(line),
        len(text) / len(line),
        line[span.end :].lstrip().startswith(":"),
        line[: span.start].rstrip().endswith(":"),
        is_text and bool(_POSTCODE.search(text)),
        is_text and bool(_HOUSE.search(text)),
        is_text and bool(countries_named(text)),
        span.kind == "code" and iban_holds(text) is not None,
        span.kind == "code" and bool(vat_number_holds(text)),
        any(not date.year for date in span.dates.values()),
        span.line.score < 0.85,
    ]


def _ranks(printout: Printout) -> list[list[float]]:
    """How each amount and date compares with the others, and whether a name is in a link."""
    spans = printout.spans
    money = amounts_among([span for span in spans if span.kind == "number"])
    sizes = sorted({span.size for span in money if span.decimals or span.currency})
    sizes = sizes or sorted({span.size for span in money})
    rank = {size: at for at, size in enumerate(reversed(sizes))}
    days = {span: min(span.dates.values()) for span in spans if span.dates}
    order = sorted(set(days.values()))
    links = " ".join(squash(s.text.rpartition("@")[2]) for s in spans if s.kind == "link")
    texts = {span: squash(span.text) for span in spans if span.kind == "text"}
    openings = Counter(text[:7] for text in texts.values())
    found, first_day = [], next(iter(days), None)
    for span in spans:
        size, text = span.size, texts.get(span, "")
        at = rank.get(size) if span.kind == "number" else None
        found.append(
            [
                0 if at is None else 1 / (1 + at),
                0 if at is None or not sizes[-1] else float(size / sizes[-1]),
                span in days and days[span] == order[0],
                span in days and days[span] == order[-1],
                span is first_day,
                len(text) > 3 and text[:6] in links,
                len(text) > 3 and openings[text[:7]] > 1,
            ]
        )
    return found


def _places(printout: Printout, boxes: Sequence[Box], neighbours: Ints) -> Floats:
    spans, unit = printout.spans, printout.line_height
    by_page: dict[int, list[Box]] = {}
    for line in printout.lines:
        by_page.setdefault(line.page, []).append(line.printed.box)
    extents = {page: enclose(found) for page, found in by_page.items()}
    left, top, right, bottom = np.array([extents[span.page] for span in spans], float).T
    x0, y0, x1, y1 = np.array(boxes, float).T
    wide, tall = (right - left).clip(1), (bottom - top).clip(1)
    pages = np.array([span.page for span in spans])
    before, after, above, below = neighbours.T
    keyed = (printout.keys[span].left_line for span in spans)
    key_edges = np.array([line.printed.box[2] if line else 0 for line in keyed])

    def squeezed(pixels: Floats) -> Floats:
        return np.asarray(np.log1p((pixels / unit).clip(0)) / 2)

    columns = [
        (x0 - left) / wide,
        (x1 - left) / wide,
        abs((x0 + x1) / 2 - (left + right) / 2) / wide * 2,
        (y0 - top) / tall,
        np.exp(-(y0 - top) / unit / 4),
        np.exp(-(bottom - y1) / unit / 4),
        squeezed(wide) - 1.5,
        np.log([max(height(box), 1) / unit for box in boxes]).clip(-1, 1),
        pages == pages[0],
        pages == pages[-1],
        *(side == np.arange(len(spans)) for side in neighbours.T),
        squeezed(x0 - x1[before]),
        squeezed(x0[after] - x1),
        squeezed(y0 - y1[above]),
        squeezed(y0[below] - y1),
        squeezed(x0 - key_edges) * (key_edges > 0),
        *(np.exp(-abs(edge - edge[side]) / unit) for edge in (x0, x1) for side in (above, below)),
    ]
    return np.array(columns, np.float32).T


def _course(printout: Printout) -> list[list[float]]:
    """What has come before each span's row: column heads, totals, payment, amounts."""
    rows: dict[int, list[Span]] = {}
    for span in printout.spans:
        rows.setdefault(printout.row(span), []).append(span)
    found = []
    heads = totals = paid = priced = 0
    for number, row in enumerate(rows.values()):
        keys = [printout.key(printout.keys[span].own) for span in row if span.kind == "text"]
        concepts = {concept for key in keys if key.known > 0.5 for concept in key.concepts}
        amounts = amounts_among([span for span in row if span.kind == "number"])
        is_head = not amounts and len(concepts) > 1 and bool(concepts & _COLUMN_HEADS)
        is_total = bool(amounts and concepts & _TOTALS)
        totals = 0 if is_head else totals
        shared = [is_head, heads > 0, is_total, min(totals, 3) / 2, paid > 0, priced > 0]
        shared += [math.exp(-number / 3), min(len(amounts), 6) / 3, any(s.dates for s in row)]
        for span in row:
            later = len(amounts) - amounts.index(span) if span in amounts else 0
            found.append([*shared, later == 1, later == 2, bool(amounts) and span is amounts[0]])
        heads, totals = heads + is_head, totals + is_total
        paid += bool(amounts and concepts & {"cash", "card", "tendered"})
        priced += any(span.decimals == 2 for span in amounts)
    return found
