"""Merged cells: which blank slots belong to a neighbour."""

from itertools import groupby, pairwise, product

import numpy as np

from moce.documents.tables.borders import FAR, Border, Floats
from moce.documents.tables.pieces import Layout
from moce.documents.tables.tracks import Slots

Span = tuple[int, int]
_REACH = 16
"""A heading takes at most so many blank columns on either side."""


def merge_blanks(slots: Slots, texts: dict[int, str], head: int, layout: Layout) -> bool:
    """Widens cells by the rules around them, or by where they stand. False if that was a guess."""
    x, y = (slots.boxes[:, :2] + slots.boxes[:, 2:]).T / 2
    (left, right), (above, below) = layout.rules[0].around(y, x), layout.rules[1].around(x, y)
    tall, settled = layout.text_height, _by_rules(slots, 0, left.at, right.at)
    loose = sorted(set(slots.beside_blanks(1)) - _by_rules(slots, 1, above.at, below.at))
    # If the first row has no label, then labels stand in the middle of their rows.
    centred = slots.owners[0, head : head + 1].max(initial=-1) < 0
    for cell in loose:
        if not _is_level(slots, cell, tall) or (centred and slots.spans[cell, 0, 0] == 0):
            _by_level(slots, cell, head, tall)
    headings = [
        cell
        for cell in set(slots.beside_blanks(0)) - settled
        if _is_heading(slots, cell, texts[cell], head, tall)
        and not _by_underline(slots, cell, below, tall)
    ]
    headings.sort(key=lambda cell: (slots.spans[cell, 1, 0], slots.spans[cell, 0, 0]))
    sure = True
    for _, group in groupby(headings, lambda cell: slots.spans[cell, 1, 0]):
        row = list(group)
        if not (spans := _by_repeats(slots, row, texts)):
            spans = _by_middles(slots, row, tall)
            # One heading over one column misleads nobody, even if it means them all.
            sure &= all(
                _offset(slots, cell, 0, span) < tall if span[1] - span[0] > 1 else len(row) == 1
                for cell, span in zip(row, spans, strict=True)
            )
        for cell, span in zip(row, spans, strict=True):
            slots.widen(cell, 0, span)
    if any(slots.spans[cell, 1, 1] < head and np.ptp(slots.spans[cell, 0]) > 1 for cell in texts):
        # Beside nested headings, a plain one has the header's whole height.
        for cell in loose:
            if (bottom := slots.spans[cell, 1, 1]) <= head:
                slots.widen(cell, 1, (slots.room(cell, 1)[0], bottom))
    return sure


def _by_rules(slots: Slots, axis: int, before: Floats, after: Floats) -> set[int]:
    """Widens cells across rules that stop short of them. Returns the cells that rules enclose."""
    ruled = set(np.searchsorted(slots.tracks[axis].mean(1), [*before, *after]).tolist())
    enclosed = set()
    for cell in slots.beside_blanks(axis):
        first, stop = slots.between(axis, before[cell], after[cell])
        closed = min(abs(before[cell]), abs(after[cell])) < FAR and ruled >= {
            *range(first, stop + 1)
        }
        if closed and slots.widen(cell, axis, (first, stop)):
            enclosed.add(cell)
    return enclosed


def _is_level(slots: Slots, cell: int, tall: float) -> bool:
    """Whether a cell's top, middle or bottom is that of another in its row."""
    top, bottom = slots.spans[cell, 1].tolist()
    others = [other for other in slots.owners[:, top].tolist() if other not in (-1, cell)]
    offsets = slots.boxes[others, 1::2] - slots.boxes[cell, 1::2]
    level = not others or np.abs([*offsets.T, offsets.mean(1)]).min() < tall / 3
    return bool(bottom - top == 1 and level)


def _by_level(slots: Slots, cell: int, head: int, tall: float) -> None:
    """Widens a cell to the rows whose middle it is in."""
    limits = (0, head) if slots.spans[cell, 1, 0] < head else (head, len(slots.tracks[1]))
    near = [
        span for span in _spans(slots, cell, 1, limits) if _offset(slots, cell, 1, span) < tall / 3
    ]
    if near:
        slots.widen(cell, 1, max(near, key=lambda span: span[1] - span[0]))


def _is_heading(slots: Slots, cell: int, text: str, head: int, tall: float) -> bool:
    (first, stop), (top, bottom) = slots.spans[cell].tolist()
    others = np.setdiff1d(slots.owners[1:, top], (-1, cell))
    sparse = 2 * len(others) < len(slots.tracks[0]) - 1 if top < head else not len(others)
    worded = sum(map(str.isdigit, text)) < sum(map(str.isalpha, text)) or text == "%"
    at_edge = slots.boxes[cell, 0] < slots.tracks[0][0, 0] + tall
    return stop > 1 and not at_edge and (bottom < head or stop - first > 1 or (sparse and worded))


def _by_underline(slots: Slots, cell: int, below: Border, tall: float) -> bool:
    span = slots.between(0, below.start[cell], below.stop[cell])
    close = below.at[cell] < slots.boxes[cell, 3] + tall
    return bool(close and span[0] > 0 and slots.widen(cell, 0, span))


def _by_repeats(slots: Slots, row: list[int], texts: dict[int, str]) -> list[Span]:
    """Equal spans, if the texts under the headings come round again once for each."""
    under = slots.spans[row, 1, 1].max()
    if len(row) < 2 or under == len(slots.tracks[1]):
        return []
    low, high = max(slots.room(row[0], 0)[0], 1), slots.room(row[-1], 0)[1]
    labels = [texts.get(cell, "") for cell in slots.owners[:, under].tolist()]
    for wide in range((high - low) // len(row), 1, -1):
        for start in range(low, high - wide * len(row) + 1):
            spans = list(pairwise(range(start, start + wide * len(row) + 1, wide)))
            held = all(
                a <= slots.spans[cell, 0, 0] < b for cell, (a, b) in zip(row, spans, strict=True)
            )
            repeated = {tuple(labels[a:b]) for a, b in spans} == {
                tuple(labels[start : start + wide])
            }
            if held and repeated and all(labels[start : start + wide]):
                return spans
    return []


def _by_middles(slots: Slots, row: list[int], tall: float) -> list[Span]:
    """The spans that cover the most columns with each heading in the middle of its own."""
    starts, stops = slots.tracks[0].T
    # A column may begin anywhere after the text of the one before it.
    margin = max(np.max(starts[1:] - stops[:-1]), tall)
    lefts, rights = (
        np.append(starts[0] - tall, stops[:-1]),
        np.append(starts[1:], stops[-1] + margin),
    )
    best: dict[int, tuple[float, list[Span]]] = {0: (0, [])}
    for cell in row:
        first, stop = slots.spans[cell, 0].tolist()
        middle, scores = slots.boxes[cell, ::2].mean(), {(first, stop): stop - first - 0.5}
        for a, b in (
            () if _is_flush(slots, cell, tall) else _spans(slots, cell, 0, (0, len(starts)))
        ):
            if (
                lefts[a] + stops[b - 1] - tall / 2
                < 2 * middle
                < starts[a] + rights[b - 1] + tall / 2
            ):
                offset = _offset(slots, cell, 0, (a, b)) / tall
                scores[a, b] = b - max(a, 1) - offset / (1 + offset) - (a == 0 < first) / 4
        ways = [
            (total + score, [*spans, span])
            for span, score in scores.items()
            for end, (total, spans) in best.items()
            if end <= span[0]
        ]
        best = {way[1][-1][1]: way for way in sorted(ways)}
    return max(best.values())[1]


def _is_flush(slots: Slots, cell: int, tall: float) -> bool:
    """Whether a cell is aligned to the left or the right with most of its column."""
    first, stop = slots.spans[cell, 0]
    others = np.setdiff1d(slots.owners[first:stop], (-1, cell))
    offsets = np.abs(slots.boxes[others, ::2] - slots.boxes[cell, ::2])
    flush = (offsets < tall / 10) & (offsets[:, ::-1] > tall / 4)
    return bool(stop - first == 1 and flush.sum(0).max() > 0.6 * len(others))


def _spans(slots: Slots, cell: int, axis: int, limits: Span) -> list[Span]:
    (first, stop), (low, high) = slots.spans[cell, axis].tolist(), slots.room(cell, axis)
    firsts = range(max(low, limits[0], first - _REACH), first + 1)
    return list(product(firsts, range(stop, min(high, limits[1], stop + _REACH) + 1)))


def _offset(slots: Slots, cell: int, axis: int, span: Span) -> float:
    """How far a cell is from the middle of the text in a span of tracks."""
    tracks = slots.tracks[axis]
    return float(
        abs(tracks[span[0], 0] + tracks[span[1] - 1, 1] - slots.boxes[cell, axis::2].sum()) / 2
    )
