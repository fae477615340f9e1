"""What the network sees of a page: each piece, its neighbours, and measurements of both.

Of a text it sees only the form (digits, capitals, punctuation), so it knows no language.
"""

import re
import unicodedata
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from moce.documents.tables.borders import FAR, Border, Floats, Ints
from moce.documents.tables.pieces import Layout, previous

_YEAR = re.compile(r"(?<![\d.,])(?:19|20)\d\d(?![.,]?\d)")
_KINDS = {"Nd": "9", "Lu": "A", "Ll": "a", "Lo": "o", "Sc": "$", "Pd": "-", "Ps": "(", "Pe": ")"}
_FORMS = [
    re.compile(pattern)
    for pattern in (
        *("^a", "^A", "^9", r"^\(", "^-", r"^\* ", "^[^ ]*:", r"^\$$", r"\$", "%", "^[^9aAo]+$"),
        *(":$", "[,;/&]$", r"[aAo)]\.$", "[^ ]-$", r"\)$", "9$", "(?:^| )a{1,3}$", r"a\. A"),
        *("^[^aAo]*9[^aAo]*$", "9[.,]99(?!9)", "9[., ]999(?!9)", "9[-./]9+[-./]9", "^9{1,2}$"),
        *(r"^\(?(?:9{1,3}|[aA]|a{2,3})[.)]$", r"^\*$", r"\([^)]*$", r"^[^(]*\)", "^[^a]*AA[^a]*$"),
    )
]


class Graph(NamedTuple):
    """Arrays of numpy when finding tables, and of torch when fitting."""

    nodes: Any
    """The measurements of each piece."""
    neighbours: Any
    """The piece to the left, to the right, above and below; a piece itself where there is none."""
    bands: Any
    """The number of each piece's level of text, from the top."""
    stacks: Any
    """A number shared by pieces that stand one under another."""
    links: Any
    """Pairs of neighbours, the left or upper one first."""
    axes: Any
    """For each link, 0 if it runs across and 1 if it runs down."""
    edges: Any
    """The measurements of each link."""


def graph_of(layout: Layout) -> Graph:
    page = _Measures(layout)
    own = np.arange(len(layout.pieces))
    links, axes, edges, sides = [], [], [], []
    for axis in (0, 1):
        before, after = page.neighbours[2 * axis : 2 * axis + 2]
        pairs = np.vstack([np.column_stack([before, own]), np.column_stack([own, after])])
        real = pairs[:, 0] != pairs[:, 1]
        keys, inverse = np.unique(pairs[real] @ (len(own), 1), return_inverse=True)
        first, second = np.divmod(keys, len(own))
        links.append(np.column_stack([first, second]))
        axes.append(np.full(len(keys), axis))
        edges.append(page.of_links(first, second, axis))
        beside = np.zeros((len(pairs), edges[-1].shape[1]), np.float32)
        beside[real] = edges[-1][inverse]
        sides += np.split(beside, 2)
    nodes = np.hstack([page.of_pieces(), *sides])
    rest = np.vstack(links), np.concatenate(axes), np.vstack(edges)
    return Graph(nodes, np.column_stack(page.neighbours), page.bands, page.stacks, *rest)


class _Measures:
    def __init__(self, layout: Layout) -> None:
        self.layout, self.centres, self.tall = layout, layout.centres, layout.heights
        (x0, _, x1, _), (x, y), usual = layout.boxes.T, self.centres.T, layout.text_height
        own, reach = np.arange(len(x)), 0.3 * np.minimum(self.tall, 2 * usual)
        found = [previous(way * x, y - reach, y + reach, usual / 10) for way in (1, -1)]
        found += [previous(way * (y - x / FAR * way), x0, x1, usual / 4) for way in (1, -1)]
        self.neighbours = [np.where(one < 0, own, one) for one in found]
        above, below = self.neighbours[2:]

        order = np.argsort(y, kind="stable")
        self.bands = np.empty_like(own)
        self.bands[order] = np.cumsum(np.diff(y[order], prepend=y.min()) > 0.3 * usual)
        stacked = (above != own) & (below[above] == own) & (y - y[above] < 6 * usual)
        top = np.where(stacked, above, own)
        for _ in range(len(own).bit_length()):
            top = top[top]
        self.stacks = np.unique(top, return_inverse=True)[1]

        # The step from line to line within a cell is the least; that between rows is the usual.
        steps = np.where(above != own, y - y[above], FAR)
        self.least = _quantiles(steps, self.stacks, 0)
        self.usual = _quantiles(steps, self.stacks, 0.5)
        self.leading = np.quantile(steps, 0.05, method="lower")
        self.widest = _quantiles(x1 - x0, self.stacks, 1)
        self.rules = [layout.rules[a].around(*((y, x), (x, y))[a]) for a in (0, 1)]
        self.shades = [layout.shades[a].around(*((y, x), (x, y))[a]) for a in (0, 1)]

        texts = [piece.text for piece in layout.pieces]
        forms = [text.translate(_FORM_OF) for text in texts]
        self.forms = np.array([_of_form(form) for form in forms], np.float32)
        self.years = np.array([bool(_YEAR.search(text)) for text in texts])
        self.texts = np.unique(texts, return_inverse=True)[1]
        self.lines = np.cumsum([piece.start == 0 for piece in layout.pieces])
        self.bold = np.array([piece.line.bold for piece in layout.pieces])
        self.letter = (x1 - x0) / [len(text) for text in texts]
        self.first_word = self.letter * [len(text.partition(" ")[0]) + 1 for text in texts]

    def of_pieces(self) -> NDArray[np.float32]:
        layout, tall = self.layout, self.tall
        (x0, y0, x1, y1), (across, down) = layout.boxes.T, layout.page.size
        values = [
            *(self.years, self.bold, np.full(len(tall), layout.scanned)),
            *(_log((x1 - x0) / tall), _log((self.widest - x1 + x0) / tall), self.letter / tall),
            2 * np.log(tall / layout.text_height),
            *((x1 - x0) / across, y0 / down, _log((x0 - x0.min()) / tall)),
            *(_log((x1.max() - x1) / tall), _log((y0 - y0.min()) / tall)),
            _log((y1.max() - y1) / tall),
            *(_log(np.bincount(group)[group] - 1.0) for group in (self.bands, self.stacks)),
        ]
        for axis in (0, 1):
            for borders in (self.rules[axis], self.shades[axis]):
                for side, border in enumerate(borders):
                    values += self._of_border(border, axis, side)
        return np.hstack([self.forms, np.array(values, np.float32).T.clip(-4, 4)])

    def _of_border(self, border: Border, axis: int, side: int) -> list[Floats]:
        boxes, present = self.layout.boxes, np.abs(border.at) < FAR
        lengths = (
            (border.at - boxes[:, axis + 2 * side]) * (2 * side - 1),
            boxes[:, 1 - axis] - border.start,
            border.stop - boxes[:, 3 - axis],
        )
        return [present * 1.0, *(present * _log(length / self.tall) for length in lengths)]

    def of_links(self, a: Ints, b: Ints, axis: int) -> NDArray[np.float32]:
        boxes, tall = self.layout.boxes, (self.tall[a] + self.tall[b]) / 2
        shift, step = boxes[b] - boxes[a], self.centres[b] - self.centres[a]
        gap = boxes[b, axis] - boxes[a, axis + 2]
        values = [np.ones(len(a)), np.full(len(a), axis), _log(gap / tall), np.tanh(gap / tall)]
        for offset in (shift[:, 1 - axis], shift[:, 3 - axis], step[:, 1 - axis]):
            values += [_log(offset / tall), np.exp(-4 * np.abs(offset) / tall)]
        for borders in (self.rules[axis], self.shades[axis]):
            after, before = borders[1].at[a], borders[0].at[b]
            parted = after < self.centres[b, axis], before > self.centres[a, axis]
            values += [*parted, parted[0] & (before - after > 0.4 * tall)]
        values += [
            np.tanh(4 * np.log(self.tall[b] / self.tall[a])),
            self.bold[a] != self.bold[b],
            self.texts[a] == self.texts[b],
            np.tanh(np.abs(self.forms[a] - self.forms[b]).sum(1) / 4),
        ]
        if axis:
            steps = self.least[b], self.usual[b], self.leading
            values += [np.tanh(4 * (step[:, 1] - other) / tall) for other in steps]
            room = self.widest[a] - boxes[a, 2] + boxes[a, 0] - self.first_word[b]
            values += [np.tanh(room / tall), _log(self.bands[b] - self.bands[a] - 1.0)]
        else:
            letter = (self.letter[a] + self.letter[b]) / 2
            values += [self.lines[a] == self.lines[b], np.tanh(gap / letter - 1)]
            values += [np.zeros(len(a))] * 3
        return np.array(values, np.float32).T


class _FormOf(dict[int, str]):
    """For `str.translate`: one character stands for all of its kind."""

    def __missing__(self, code: int) -> str:
        letter = chr(code).replace("\N{MINUS SIGN}", "-")
        kind = _KINDS.get(unicodedata.category(letter), "*")
        return self.setdefault(code, letter if letter in " .,:;/&%" else kind)


_FORM_OF = _FormOf()


@lru_cache(maxsize=4096)
def _of_form(form: str) -> tuple[float, ...]:
    shares = (form.count(kind) / len(form) for kind in "9Aa")
    words = np.log([len(form), form.count(" ") + 1, form.count(" a") + 1]) / 2
    return (*shares, *words.tolist(), *(bool(pattern.search(form)) for pattern in _FORMS))


def _log(values: Floats) -> Floats:
    return np.asarray(np.sign(values) * np.log1p(np.abs(values)) / 2)


def _quantiles(values: Floats, groups: Ints, share: float) -> Floats:
    """For each value, that quantile of its group."""
    counts = np.bincount(groups)
    picks = np.cumsum(counts) - counts + (share * (counts - 1)).astype(int)
    return np.asarray(values[np.lexsort((values, groups))][picks][groups])
