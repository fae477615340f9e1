"""The tables of many files, saved as JSON Lines, as CSV or as a workbook."""

import io
import json
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from moce.evidence.notation import decimal_mark
from moce.evidence.records import Cell
from moce.io.atomic import check_writable, replace_file
from moce.io.folders import NOT_REGULAR, is_special
from moce.io.spreadsheets import (
    SHEET_NAME,
    as_csv,
    fit_columns,
    plain_amount,
    workbook_cell,
    writable,
)
from moce.pipelines.pipeline import Pipeline
from moce.schema.errors import InputError
from moce.schema.tables import PrintedTable

log = logging.getLogger(__name__)


class Export(NamedTuple):
    tables: list[PrintedTable]
    failed: list[Path]


def export_tables(
    pipeline: Pipeline,
    files: Sequence[Path],
    output: Path,
    page: int | None = None,
    watch: Callable[[int, int, int], None] = lambda file, done, pages: None,
) -> Export:
    """`watch` gets the file's index, and how many of how many of its pages are done."""
    if (writer := WRITERS.get(output.suffix.lower())) is None:
        raise InputError(f"{output}: tables are saved as {', '.join(WRITERS)}")
    if page is not None and page < 1:
        raise InputError(f"pages count from 1, so there is no page {page}")
    if output.exists():
        raise InputError(f"{output}: exists; choose another output, or delete it")
    if not output.resolve().parent.is_dir():
        raise InputError(f"{output}: its folder does not exist")
    check_writable(output)
    done = Export([], [])
    for index, file in enumerate(files):
        try:
            if is_special(file):
                raise InputError(f"{file}: {NOT_REGULAR}")
            done.tables.extend(pipeline.tables(file, page=page, watch=partial(watch, index)))
        except InputError as error:
            log.warning("%s", error)
            done.failed.append(file)
    if len(done.failed) < len(files):
        replace_file(output, [writer(done.tables)])
    return done


def place_of(table: PrintedTable) -> str:
    first, last = table.pages[0], table.pages[-1]
    return f"{table.file}, " + (f"page {first}" if first == last else f"pages {first} to {last}")


def _jsonl(tables: Sequence[PrintedTable]) -> bytes:
    return "".join(json.dumps(table.model_dump()) + "\n" for table in tables).encode()


def _csv(tables: Sequence[PrintedTable]) -> bytes:
    """One table is only its rows. Several each come under a caption, after an empty line."""

    def rows() -> Iterator[Sequence[str]]:
        for number, table in enumerate(tables):
            if len(tables) > 1:
                yield from [()] * bool(number)
                yield list(filter(None, (place_of(table), table.title, table.note)))
            yield from table.rows

    return as_csv(rows())


def _xlsx(tables: Sequence[PrintedTable]) -> bytes:
    """A table starts at A1. Its source, title and note are in a comment on that cell."""
    from openpyxl import Workbook
    from openpyxl.comments import Comment
    from openpyxl.styles import Font
    from openpyxl.worksheet.cell_range import CellRange

    book, bold = Workbook(write_only=True), Font(bold=True)
    for number, table in enumerate(tables, 1):
        sheet = book.create_sheet(_sheet_name(number, table))
        fit_columns(sheet, table.rows)
        body = enumerate(table.rows[table.head :])
        mark = decimal_mark(
            [Cell(r, c, "", "", t, None) for r, row in body for c, t in enumerate(row)]
        )
        for top, left, bottom, right in table.merged:
            sheet.merged_cells.add(CellRange(None, left + 1, top + 1, right + 1, bottom + 1))
        for r, row in enumerate(table.rows):
            amounts = [plain_amount(text, mark) if r >= table.head else None for text in row]
            cells = [workbook_cell(sheet, *pair, mark) for pair in zip(row, amounts, strict=True)]
            for cell in cells if r < table.head else ():
                cell.font = bold
            if r == 0:
                doubt = "" if table.complete else "Check this table against the page."
                about = filter(None, (place_of(table), table.title, table.note, doubt))
                cells[0].comment = Comment("\n".join(map(writable, about)), "moce", 160, 400)
            sheet.append(cells)
    if not tables:
        book.create_sheet("No tables")
    book.save(file := io.BytesIO())
    return file.getvalue()


def _sheet_name(number: int, table: PrintedTable) -> str:
    opening, ending = f"{number} ", f" p{table.pages[0]}"
    stem = re.sub(r"[^\w.-]+", " ", Path(table.file).stem).encode("utf-16-le")
    # Excel counts in UTF-16.
    room = 2 * (SHEET_NAME - len(opening + ending))
    return opening + stem[:room].decode("utf-16-le", "ignore") + ending


WRITERS: dict[str, Callable[[Sequence[PrintedTable]], bytes]] = {
    ".jsonl": _jsonl,
    ".xlsx": _xlsx,
    ".csv": _csv,
}
