"""Parsing a table that a model wrote as lines of cells between bars."""

import re
from collections.abc import Sequence

from moce.evidence.dates import is_year
from moce.evidence.notation import settled
from moce.evidence.records import Cell, Table
from moce.evidence.values import read_amount

_MISSING = {"", "-", "nan", "none", "n/a", "n.a.", "nan%", "\N{EN DASH}", "\N{EM DASH}"}


def parse_table(text: str, *, finished: bool = True) -> Table:
    """`finished` is false if the text was cut off, in which case its last line is dropped."""
    rows = [[cell.strip() for cell in line.split("|")] for line in text.split("\n") if line.strip()]
    title = ""
    if rows and rows[0][0] == "TITLE":
        title = " ".join(rows.pop(0)[1:])
    if not finished:
        rows = rows[:-1]
    if not rows:
        return Table((), title, "", (), (), finished)
    header = rows.pop(0) if _is_header(rows[0]) else [""] * len(rows[0])
    distinct = list(dict.fromkeys(map(tuple, rows)))
    return table_from(header, distinct, title, finished and len(distinct) == len(rows))


def table_from(
    header: Sequence[str], rows: Sequence[Sequence[str]], title: str, complete: bool
) -> Table:
    """The first text of each row is its label. Ragged rows make the table incomplete."""
    series = tuple(_without_markup(name) for name in header[1:])
    labels = tuple(_without_markup(row[0]) for row in rows)
    cells = tuple(
        Cell(r, c, labels[r], series[c], value, None)
        for r, row in enumerate(rows)
        for c, value in enumerate(row[1 : len(header)])
        if value.lower() not in _MISSING
    )
    regular = all(len(row) == len(header) for row in rows)
    return Table(settled(cells), title, header[0], labels, series, complete and regular)


def _is_header(row: list[str]) -> bool:
    """Headers may be years; any other numbers in the first row are already data."""
    years = all(is_year(re.sub(r"[-/]\d+$", "", cell)) for cell in row[1:])
    return years or not all(_is_value(cell, labelled=bool(row[0])) for cell in row[1:])


def _is_value(cell: str, *, labelled: bool) -> bool:
    """A heading may be "10 minutes", "(1)", "2019 €" or "$000", but hardly "$1,200" or "3.2M"."""
    if (amount := read_amount(cell)) is None:
        return False
    digits = re.sub(r"^\D+|\D+$", "", cell)
    heading = is_year(digits) or digits == "000"
    money = amount.currency and not amount.currency.isalpha() and not heading
    plain = re.fullmatch(r"[-\d.,%\s]+", cell)
    return bool(plain or (labelled and not amount.unit and (money or re.search(r"\d\W\d", cell))))


def _without_markup(name: str) -> str:
    return " ".join(name.replace("<br>", " ").split())
