"""From the pieces of one table to its grid."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from moce.documents.tables.borders import Floats, Ints
from moce.documents.tables.graph import Graph
from moce.documents.tables.groups import enclosing, grouped
from moce.documents.tables.network import Odds
from moce.documents.tables.pieces import Layout, Piece
from moce.documents.tables.tracks import Slots, cuts, lay, span_by_centre, span_by_rules
from moce.evidence.geometry import enclose
from moce.evidence.grid import Grid, GridCell
from moce.evidence.values import SIGNS

SURE = 2.0
"""The log odds below which a decision is in doubt."""
_LEGIBLE = 0.8
_SIGN = re.compile(f"[A-Z]{{0,2}}[{SIGNS}]")
_AMOUNT = re.compile(r"[-−–—(]* ?[\d.,' ]*\)?")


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
    odds = _with_signs_joined(region)
    cells = grouped(len(region.pieces), region.links, odds)
    tall = float(np.median(region.boxes[:, 3] - region.boxes[:, 1]))
    slots, hosts = _slots(region, cells, odds, tall)
    cells = hosts[cells]
    rows = slots.spans[cells, 1, 0]
    votes = np.bincount(rows, region.in_header.clip(-5, 5), slots.owners.shape[1])
    head = int(np.cumsum([0, *votes]).argmax())
    _merge_blanks(slots, region.layout, head, tall)

    members: dict[int, list[Piece]] = {}
    for cell, piece in zip(cells.tolist(), region.pieces, strict=True):
        members.setdefault(cell, []).append(piece)
    page, spans = region.layout.page.number, slots.spans.tolist()
    found = [_cell(pieces, page, *spans[cell]) for cell, pieces in members.items()]
    found.sort(key=lambda cell: (cell.row, cell.column))

    together = np.equal(*cells[region.links.T])
    sure = np.where(together, odds, -odds).min(initial=SURE) >= SURE
    legible = all(not p.line.flaw and p.line.score >= _LEGIBLE for p in region.pieces)
    shape = slots.owners.shape[1], slots.owners.shape[0]
    grid = Grid(tuple(found), shape, head)
    return indented(replace(grid, sound=bool(sure and legible and _regular(grid))))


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


def _slots(region: Region, cells: Ints, odds: Floats, tall: float) -> tuple[Slots, Ints]:
    middles = region.boxes[:, 1::2].mean(1)
    cores = region.boxes.copy()
    cores[:, 1], cores[:, 3] = middles - tall / 4, middles + tall / 4
    boxes, cores = enclosing(region.boxes, cells), enclosing(cores, cells)
    places, (a, b) = [], cells[region.links.T]
    for axis in (0, 1):
        apart = (region.axes == axis) & (cores[a, axis + 2] < cores[b, axis])
        gaps = np.column_stack([cores[a[apart], axis + 2], cores[b[apart], axis]])
        # Cells on different levels are in different rows, but a heading may stand off its column.
        enough = 0.55 * np.quantile(np.diff(gaps), 0.3) if axis and len(gaps) else np.inf
        places.append(cuts(cores[:, axis::2], gaps, (-odds[apart]).clip(0.5, 6), float(enough)))
    return lay(boxes, cores, places)


def _merge_blanks(slots: Slots, layout: Layout, head: int, tall: float) -> None:
    """Gives merged cells the blank slots that belong to them."""
    x, y = (slots.boxes[:, :2] + slots.boxes[:, 2:]).T / 2
    left, right = layout.rules[0].around(y, x)
    above, below = layout.rules[1].around(x, y)
    settled = span_by_rules(slots, 0, left.at, right.at)
    for cell in slots.beside_blanks(0):
        (first, stop), (top, bottom) = slots.spans[cell].tolist()
        alone = slots.room(cell, 0) == (0, len(slots.tracks[0]))
        heading = bottom < head or (top < head and alone) or stop - first > 1
        if cell in settled or not heading or slots.boxes[cell, 0] < slots.tracks[0][0, 0] + tall:
            continue
        underlined = slots.between(0, below.start[cell], below.stop[cell])
        close = below.at[cell] < slots.boxes[cell, 3] + tall and underlined[0] > 0
        if not (close and slots.widen(cell, 0, underlined)) and not _flush(slots, cell, 0, tall):
            span_by_centre(slots, cell, 0, 1, tall / 2)
    settled = span_by_rules(slots, 1, above.at, below.at)
    for cell in set(slots.beside_blanks(1)) - settled:
        if _between_rows(slots, cell, tall):
            span_by_centre(slots, cell, 1, 0 if slots.spans[cell, 1, 0] < head else head, tall / 5)


def _flush(slots: Slots, cell: int, axis: int, tall: float) -> bool:
    """Whether a cell starts or stops where another of its track does, and has another length."""
    first, stop = slots.spans[cell, axis]
    others = np.setdiff1d(slots.owners.take(range(first, stop), axis), (-1, cell))
    offsets = np.abs(slots.boxes[others, axis::2] - slots.boxes[cell, axis::2])
    return bool(((offsets.min(1) < tall / 8) & (offsets.max(1) > tall / 3)).any())


def _between_rows(slots: Slots, cell: int, tall: float) -> bool:
    top, bottom = slots.spans[cell, 1].tolist()
    others = slots.boxes[[other for other in slots.owners[:, top] if other not in (-1, cell)]]
    offsets = others[:, 1::2] - slots.boxes[cell, 1::2]
    level = np.abs([*offsets.T, offsets.mean(1)]) < tall / 3
    return bottom - top > 1 or (len(others) > 0 and not level.any())


def _cell(pieces: Sequence[Piece], page: int, columns: list[int], rows: list[int]) -> GridCell:
    text = pieces[0].text
    for before, piece in pairwise(pieces):
        broken = before.line is not piece.line and re.search(r"\w-$", before.text)
        text += piece.text if broken else f" {piece.text}"
    lines = tuple(dict.fromkeys(piece.line for piece in pieces))
    box, bold = enclose(piece.box for piece in pieces), all(line.bold for line in lines)
    sizes = rows[1] - rows[0], columns[1] - columns[0]
    return GridCell(text, rows[0], columns[0], page, box, lines, *sizes, bold=bold)


def _regular(grid: Grid) -> bool:
    """Whether every column has a cell of its own, and no figure in the body lies across two."""
    body = [cell for cell in grid.cells if cell.row >= grid.head]
    own = {cell.column for cell in grid.cells if cell.columns == 1}
    return len(own) == grid.shape[1] and not any(
        cell.columns * cell.rows > 1 and cell.column and _AMOUNT.fullmatch(cell.text)
        for cell in body
    )


def indented(grid: Grid) -> Grid:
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
