"""From the pieces of one table to its grid."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from operator import attrgetter

import numpy as np

from moce.documents.tables.borders import Floats, Ints
from moce.documents.tables.checks import looks_right
from moce.documents.tables.graph import Graph
from moce.documents.tables.groups import enclosing, grouped
from moce.documents.tables.network import Odds
from moce.documents.tables.pieces import Layout, Piece
from moce.documents.tables.spans import merge_blanks
from moce.documents.tables.tracks import cuts, lay
from moce.evidence.geometry import enclose
from moce.evidence.page import Grid, GridCell
from moce.evidence.values import SIGNS

SURE = 3.0
"""The log odds below which a decision is in doubt."""
_AGAINST_MERGING = 4.0
_SIGN = re.compile(f"[A-Z]{{0,2}}[{SIGNS}]")
_AMOUNT = re.compile(r"[-\u2212\u2013\u2014(]* ?[\d.,' ]*\)?")


@dataclass(frozen=True)
class Region:
    """The pieces of one table, in reading order, and the links among them."""

    layout: Layout
    pieces: list[Piece]
    boxes: Floats
    bands: Ints
    in_header: Floats
    links: Ints
    axes: Ints
    same_cell: Floats


def region_of(layout: Layout, graph: Graph, odds: Odds, members: Ints) -> Region:
    members = members[np.lexsort((layout.boxes[members, 0], graph.bands[members]))]
    numbers = np.full(len(layout.pieces), -1)
    numbers[members] = np.arange(len(members))
    inner = (numbers[graph.links] >= 0).all(1)
    pieces = [layout.pieces[member] for member in members]
    own = pieces, layout.boxes[members], graph.bands[members], odds.in_header[members]
    return Region(
        layout, *own, numbers[graph.links[inner]], graph.axes[inner], odds.same_cell[inner]
    )


def grid_of(region: Region) -> Grid:
    tall = float(np.median(region.boxes[:, 3] - region.boxes[:, 1]))
    middles = (region.boxes[:, :2] + region.boxes[:, 2:]) / 2
    # The lines of OCR, and of closely set text, overlap. Their cores do not.
    cores = region.boxes.copy()
    cores[:, 1], cores[:, 3] = middles[:, 1] - tall / 4, middles[:, 1] + tall / 4
    odds = _with_signs_joined(region)
    cells = grouped(len(cores), region.links, odds)
    places = _places(region, enclosing(cores, cells), cells, odds)
    # Few cells of the body are merged, so a doubtful link does not hold across a cut.
    tracks = np.column_stack([np.searchsorted(places[a], middles[:, a]) for a in (0, 1)])
    a, b = region.links.T
    cut = (tracks[a] != tracks[b]).any(1) & (region.in_header[b] < 0) & (odds > 0)
    if cut.any():
        cells = grouped(len(cores), region.links, odds - _AGAINST_MERGING * cut)
    slots, hosts = lay(enclosing(region.boxes, cells), enclosing(cores, cells), places)
    cells = hosts[cells]
    columns, rows = slots.owners.shape
    votes = np.bincount(slots.spans[cells, 1, 0], region.in_header.clip(-5, 5), rows)
    head = int(np.cumsum([0, *votes]).argmax())

    members: dict[int, list[Piece]] = {}
    for cell, piece in zip(cells.tolist(), region.pieces, strict=True):
        members.setdefault(cell, []).append(piece)
    texts = {cell: _text(pieces) for cell, pieces in members.items()}
    spanned = merge_blanks(slots, texts, head, region.layout)
    page, spans = region.layout.page.number, slots.spans.tolist()
    found = [_cell(texts[cell], own, page, *spans[cell]) for cell, own in members.items()]
    grid = Grid(tuple(sorted(found, key=attrgetter("row", "column"))), (rows, columns), head)

    sure = np.where(cells[a] == cells[b], odds, -odds).min(initial=SURE) >= SURE
    no_shared_slot = len(members) == len(hosts)
    sound = sure and spanned and no_shared_slot and looks_right(grid, region.layout.scanned)
    return _indented(replace(grid, sound=bool(sound)))


def _with_signs_joined(region: Region) -> Floats:
    """The odds of sharing a cell, made certain between an amount and a lone currency sign."""
    odds, texts = region.same_cell.copy(), [piece.text for piece in region.pieces]
    signs = np.array([bool(_SIGN.fullmatch(text)) for text in texts]) & (region.in_header < 0)
    if not signs.any():
        return odds
    amounts = np.array([bool(_AMOUNT.fullmatch(text)) for text in texts])
    a, b = region.links.T
    level = (region.axes == 0) & (region.bands[a] == region.bands[b])
    leading, trailing = level & signs[a] & amounts[b], level & amounts[a] & signs[b]
    odds[leading | trailing] = -20
    odds[leading if leading.sum() >= trailing.sum() else trailing] = 20
    return odds


def _places(region: Region, cores: Floats, cells: Ints, odds: Floats) -> list[Floats]:
    """The cuts between columns, and those between rows."""
    places, (a, b), middles = [], cells[region.links.T], (cores[:, :2] + cores[:, 2:]) / 2
    # A heading between two columns of figures belongs to the next.
    tolls = 0.25 * (np.bincount(cells, region.in_header) > 0)
    for axis in (0, 1):
        apart = (region.axes == axis) & (cores[a, axis + 2] < cores[b, axis])
        gaps = np.column_stack([cores[a[apart], axis + 2], cores[b[apart], axis]])
        # Cells on different levels are in different rows, but a heading may stand off its column.
        enough = 0.55 * np.quantile(np.diff(gaps), 0.3) if axis and len(gaps) else np.inf
        borders = region.layout.rules[axis].around(middles[:, 1 - axis], middles[:, axis])
        rules = np.concatenate([border.at for border in borders])
        weights = (-odds[apart]).clip(0.5, 6)
        places.append(
            cuts(cores[:, axis::2], tolls * (1 - axis), gaps, weights, rules, float(enough))
        )
    return places


def _text(pieces: Sequence[Piece]) -> str:
    text = pieces[0].text
    for before, piece in pairwise(pieces):
        broken = before.line is not piece.line and re.search(r"\w-$", before.text)
        text += piece.text if broken else f" {piece.text}"
    return text


def _cell(
    text: str, pieces: Sequence[Piece], page: int, columns: list[int], rows: list[int]
) -> GridCell:
    lines = tuple(dict.fromkeys(piece.line for piece in pieces))
    box, bold = enclose(piece.box for piece in pieces), all(line.bold for line in lines)
    sizes = rows[1] - rows[0], columns[1] - columns[0]
    return GridCell(text, rows[0], columns[0], page, box, lines, *sizes, bold=bold)


def _indented(grid: Grid) -> Grid:
    """The grid with levels of indentation in its first column, if that is aligned to the left."""
    labels = [cell for cell in grid.cells if cell.column == 0 and cell.row >= grid.head]
    if len(labels) < 2:
        return grid
    x0, _, x1, _ = np.array([cell.box for cell in labels]).T
    tall = min(cell.box[3] - cell.box[1] for cell in labels)

    def levels(places: Floats) -> Ints:
        ordered = np.sort(places)
        return np.searchsorted(ordered[1:][np.diff(ordered) > tall / 4], places, "right")

    depths = levels(x0)
    if min(np.ptp(x1), np.ptp(x0 + x1) / 2) < tall / 3 or depths.max() > 5:
        return grid
    by_row = {cell.row: depth for cell, depth in zip(labels, depths.tolist(), strict=True) if depth}
    cells = (
        replace(c, indent=by_row[c.row]) if not c.column and c.row in by_row else c
        for c in grid.cells
    )
    return replace(grid, cells=tuple(cells))
