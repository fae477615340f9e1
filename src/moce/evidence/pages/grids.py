"""Tables that a page prints: rows of cells in columns, under a header."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from moce.evidence.charts.parse import parse_table
from moce.evidence.geometry import Box, enclose, height, overlap_x, overlap_y
from moce.evidence.records import Table, TextLine
from moce.evidence.values import parse_number

_REACH = 2.2
"""The widest gap between two rows, in line heights."""
_CURRENCIES = frozenset("$€£¥₹")

Row = list[TextLine]
Cells = list[list[TextLine]]


def find_tables(lines: Sequence[TextLine]) -> Iterator[Table]:
    rows = [
        [line for line in row if line.text not in _CURRENCIES] or [*row]
        for row in (list(group) for _, group in groupby(lines, lambda line: line.row))
    ]
    at = 0
    while at < len(rows):
        body, whole = _body(rows, at) if _is_header(rows[at]) else ([], False)
        table = _table(rows[at], body, _title(rows, at), whole) if len(body) > 1 else None
        if table:
            yield table
        at += len(body) + 1 if table else 1


def extent(table: Table) -> Box:
    return enclose(filter(None, (*table.label_boxes, *(cell.box for cell in table.items))))


def _is_header(row: Row) -> bool:
    def heading(text: str) -> bool:
        number = parse_number(text)
        return not text.endswith(":") and (number is None or _is_year(text[:4]))

    return len(row) > 1 and all(heading(line.text) for line in row)


def _is_year(text: str) -> bool:
    return text.isdecimal() and 1900 <= int(text) <= 2100


def _near(above: Row, below: Row) -> bool:
    a, b = above[0].box, below[0].box
    return -overlap_y(a, b) < _REACH * max(height(a), height(b))


def _body(rows: Sequence[Row], at: int) -> tuple[list[Cells], bool]:
    """The rows under a header, each as its label and a cell for each further heading.

    Also whether the table ends there, and not at a row that fits its columns badly.
    """
    header, body = rows[at], list[Cells]()
    skipped: Row | None = None
    for number in range(at + 1, len(rows)):
        row = rows[number]
        if not _near(rows[number - 1], row):
            break
        if not body and len(row) > 1 and row[0].box[2] < header[0].box[0] < row[1].box[2]:
            # The labels have no heading.
            header = [replace(row[0], text=""), *header]
        if len(row) == 1:
            if skipped or row[0].box[2] > header[1].box[0]:
                break
            # A subheading, or a label that takes two lines.
            skipped = row
            continue
        if (cells := _in_columns(header, row)) is None:
            numeric = any(parse_number(line.text) is not None for line in row[1:])
            return body, not (numeric and row[0].box[0] < header[0].box[2])
        if skipped and row[0].text[:1].islower():
            cells[0].insert(0, skipped[0])
        body.append(cells)
        skipped = None
    return body, True


def _in_columns(header: Row, row: Row) -> Cells | None:
    cells: Cells = [[] for _ in header]
    for line in row:
        shared = [overlap_x(line.box, heading.box) for heading in header]
        if sum(pixels > 0 for pixels in shared) > 1:
            return None
        cells[shared.index(max(shared))].append(line)
    return cells if cells[0] and all(len(cell) < 2 for cell in cells) else None


def _title(rows: Sequence[Row], at: int) -> str:
    above = rows[at - 1] if at else []
    return above[0].text if len(above) == 1 and _near(above, rows[at]) else ""


def _table(header: Row, body: list[Cells], title: str, whole: bool) -> Table | None:
    def written(cells: Sequence[Sequence[TextLine]]) -> str:
        texts = (" ".join(line.text for line in cell).replace("|", "/") for cell in cells)
        return " | ".join(texts)

    headings: Cells = [[] for _ in body[0][len(header) :]] + [[line] for line in header]
    table = parse_table("\n".join(map(written, [headings, *body])))
    numbers = sum(cell.number is not None for cell in table.items)
    if len(table.labels) != len(body) or numbers < len(body):
        return None
    return replace(
        table,
        items=tuple(
            replace(cell, box=body[cell.row][cell.column + 1][0].box, check="confirmed")
            for cell in table.items
        ),
        title=title,
        label_boxes=tuple(enclose(line.box for line in cells[0]) for cells in body),
        complete=table.complete and whole,
    )
