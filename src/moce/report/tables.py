"""The part of a large table that an answer cites."""

from collections.abc import Container

from moce.schema.answer import ParsedTable

_WIDEST = 40
"""In characters: about what a phone's screen holds."""
_PADDING = 3
_LONGEST = 12


def excerpt(table: ParsedTable, cited: Container[str]) -> ParsedTable | None:
    """The rows and columns with cited cells, the longer way down. `None` if all can be seen."""
    places = [
        (row, column)
        for row, (_, cells) in enumerate(table.rows)
        for column, cell in enumerate(cells)
        if cell and cell.id in cited
    ]
    if not places or (_width(table) <= _WIDEST and len(table.rows) <= _LONGEST):
        return None
    rows, columns = (sorted(set(some)) for some in zip(*places, strict=True))
    corner = table.header[0]
    names = [table.header[column + 1] for column in columns]
    labels = [table.rows[row][0] for row in rows]
    cells = [[table.rows[row][1][column] for column in columns] for row in rows]
    if len(columns) > max(len(rows), 2):
        corner, names, labels, cells = "", labels, names, list(map(list, zip(*cells, strict=True)))
    shown = list(zip(labels, cells, strict=True))
    return table.model_copy(update={"header": [corner, *names], "rows": shown})


def _width(table: ParsedTable) -> int:
    texts = ([label, *(cell.text if cell else "" for cell in cells)] for label, cells in table.rows)
    return sum(
        max(map(len, column)) + _PADDING for column in zip(table.header, *texts, strict=True)
    )
