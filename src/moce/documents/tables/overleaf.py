"""Tables that go on from one page to the next."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice
from operator import attrgetter

import numpy as np

from moce.documents.tables.borders import FAR, Floats
from moce.documents.tables.find import find_parts, stands_alone
from moce.evidence.geometry import Box, enclose, height, overlap_x
from moce.evidence.page import Grid, GridCell, Page

_MARGIN = 0.13
"""Running heads and feet lie within this share of a page's height from its edge."""
_FULL = 0.7
"""A page whose last table ends below this share of its height may have run out of room."""
_NEAR_TOP = 3
"""A table under fewer rows of text than this may be the rest of one on the page before."""


def document_grids(pages: Iterable[Page]) -> Iterator[Grid]:
    """The tables of a run of pages, each whole. Only the page before is kept."""
    parts: list[Grid] = []
    last = None
    for page in pages:
        grids = find_parts(page)
        if parts and last:
            # The first part has the header, and the latest has the place.
            before = join([parts[0], parts[-1]] if len(parts) > 1 else parts)
            goes_on = any(
                _columns_in(parts[0], grid) and continues(before, last, grid, page)
                for grid in grids[:1]
            )
            if goes_on:
                parts.append(grids.pop(0))
            elif _may_go_on(before, last, grids, page):
                parts[-1] = replace(parts[-1], complete=False)
                if grids and _rows_beyond(grids[0], page, -1) < _NEAR_TOP:
                    grids[0] = replace(grids[0], complete=False)
            if grids or not goes_on:
                yield from filter(stands_alone, [join(parts)])
                parts = []
        yield from filter(stands_alone, grids[:-1])
        parts, last = parts or grids[-1:], page
    if parts:
        yield from filter(stands_alone, [join(parts)])


def continues(before: Grid, before_page: Page, after: Grid, after_page: Page) -> bool:
    """Whether `after` is more of `before`: next in the text, in its columns, under its header."""
    if after_page.number != before_page.number + 1 or _columns_in(before, after) is None:
        return False
    under, over = _rows_beyond(before, before_page, 1), _rows_beyond(after, after_page, -1)
    full = _is_full(before, before_page, [after])
    if _repeated(before, after):
        # Notes and a title may be repeated with the header. Another title is another table's.
        first, second = (_letters(grid.title) for grid in (before, after))
        titled = bool(first) and second.startswith(first)
        return (titled and under < 12) or (under <= 1 and not over and full)
    headed = after.head and before.shape[0] > before.head and after.shape[0] > after.head
    bare = not after.head and after.shape[1] == before.shape[1]
    return (full or bare) and not (under or over or headed)


def join(grids: Sequence[Grid]) -> Grid:
    """One table from its parts on consecutive pages, with its header once."""
    whole = grids[0]
    cells, rows = list(whole.cells), whole.shape[0]
    for grid in grids[1:]:
        if (columns := _columns_in(whole, grid)) is None:
            raise ValueError(f"the table on page {grid.pages[0]} has other columns")
        skipped = _repeated(whole, grid)
        for cell in grid.cells:
            if cell.row >= skipped:
                first, last = columns[cell.column], columns[cell.column + cell.columns - 1]
                row = cell.row - skipped + rows
                cells.append(replace(cell, row=row, column=first, columns=last - first + 1))
        rows += grid.shape[0] - skipped
    return replace(
        whole,
        cells=tuple(cells),
        shape=(rows, whole.shape[1]),
        note=" ".join(dict.fromkeys(grid.note for grid in grids if grid.note)),
        sound=all(grid.sound for grid in grids),
        complete=all(grid.complete for grid in grids),
    )


def _may_go_on(before: Grid, before_page: Page, grids: Sequence[Grid], page: Page) -> bool:
    """Whether a table ends its page, and the next is missing or opens with what may be more."""
    if _rows_beyond(before, before_page, 1):
        return False
    full = _is_full(before, before_page, grids[:1])
    if page.number != before_page.number + 1:
        return full
    if not grids or (over := _rows_beyond(grids[0], page, -1)) >= _NEAR_TOP:
        return _opens_with_row(before, page)
    alike, headless = bool(_columns_in(before, grids[0])), not grids[0].head
    if full:
        return alike or headless
    return not over and alike and (headless or _repeated(before, grids[0]) > 0)


def _opens_with_row(before: Grid, page: Page) -> bool:
    """Whether one of the first two rows of text, found as a table or not, is in its columns."""
    extents = _extents(before)
    for _, row in islice(groupby(page.lines, attrgetter("row")), 2):
        boxes = np.array([line.box for line in row])
        shared = (boxes[:, :1] < extents[:, 1]) & (boxes[:, 2:3] > extents[:, 0])
        if (shared.sum(1) == 1).all() and shared.any(0).sum() >= max(2, len(extents) - 1):
            return True
    return False


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _repeated(before: Grid, after: Grid) -> int:
    """The number of rows at the top of `after` that repeat the header of `before`."""

    def top(grid: Grid, rows: int) -> list[str]:
        return [_letters(cell.text) for cell in grid.cells if cell.row < rows]

    counts = range(min(max(before.head, after.head) + 1, before.shape[0], after.shape[0]), 0, -1)
    return next((rows for rows in counts if top(before, rows) == top(after, rows)), 0)


def _extents(grid: Grid) -> Floats:
    extents = np.tile((FAR, -FAR), (grid.shape[1], 1))
    for cell in grid.cells:
        if cell.columns == 1:
            left, right = extents[cell.column]
            extents[cell.column] = min(left, cell.box[0]), max(right, cell.box[2])
    return extents


def _columns_in(before: Grid, after: Grid) -> list[int] | None:
    """For each column of `after`, the column of `before` that it goes on with."""
    if before.shape[1] == after.shape[1] and _repeated(before, after):
        return list(range(after.shape[1]))
    ours, theirs = _extents(before), _extents(after)[:, None]
    shifts = [0.0]
    if before.shape[1] == after.shape[1]:
        # Left and right pages may have different margins.
        shifts.append(float(np.median(ours - theirs[:, 0])))
    for shift in shifts:
        shared = np.minimum(ours[:, 1], theirs[..., 1] + shift) - np.maximum(
            ours[:, 0], theirs[..., 0] + shift
        )
        columns = shared.argmax(1)
        if (np.diff(columns) > 0).all() and ((shared > 0).sum(1) == 1).mean() >= 0.6:
            return list(columns.tolist())
    return None


def _on(grid: Grid, page: Page) -> list[GridCell]:
    return [cell for cell in grid.cells if cell.page == page.number] or list(grid.cells)


def _bounds(grid: Grid, page: Page) -> Box:
    return enclose(cell.box for cell in _on(grid, page))


def _is_full(grid: Grid, page: Page, following: Sequence[Grid]) -> bool:
    """Whether the page may have had no room for the tallest cell of what follows."""
    tallest = max((height(cell.box) for one in following for cell in one.cells), default=0)
    return _bounds(grid, page)[3] + tallest > _FULL * page.size[1]


def _rows_beyond(grid: Grid, page: Page, way: int) -> int:
    """The rows of text below a table, or with a `way` of -1 above it, but for the running ones."""
    bounds, rows = _bounds(grid, page), set()
    for line in page.lines:
        gap = line.box[1] - bounds[3] if way > 0 else bounds[1] - line.box[3]
        margin = (page.size[1] - line.box[1] if way > 0 else line.box[3]) / page.size[1]
        running = margin < _MARGIN and gap > 1.5 * height(line.box)
        if gap > -height(line.box) / 2 and not running and overlap_x(line.box, bounds) > 0:
            rows.add(round(line.box[1] / height(line.box)))
    return len(rows)
