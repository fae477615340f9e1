"""CSV and workbooks in which no text can run as a formula, and no code loses its zeros."""

import csv
import datetime
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

from moce.evidence.values import Amount, Mark, read_amount
from moce.schema.errors import InputError

_SIGNS = "[-=+@\uff0d\uff1d\uff0b\uff20]"
# Where Excel splits at semicolons, what follows one begins a cell of its own.
_FORMULA = re.compile(rf"(?:^|(?<=;))(?=[\s\"]*{_SIGNS})")
_NEGATIVE = re.compile(r"-\d[\d.,]*%?")
_UNWRITABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")
_WIDEST = 50
_LONGEST = 32_767
_EXACT_DIGITS = 15
_FIRST_DAY = datetime.date(1900, 3, 1)
SHEET_NAME = 31
"""The most characters that Excel allows."""


def as_csv(rows: Iterable[Sequence[str]]) -> bytes:
    file = io.StringIO()
    csv.writer(file).writerows(
        [
            text if _NEGATIVE.fullmatch(text) else _FORMULA.sub("'", text)
            for text in map(writable, row)
        ]
        for row in rows
    )
    # Without the mark, Excel takes the file for another encoding.
    return file.getvalue().encode("utf-8-sig")


def writable(text: str) -> str:
    return _UNWRITABLE.sub(" ", text)


def plain_amount(text: str, mark: Mark | None) -> Amount | None:
    """An amount that a number can stand for with nothing lost or guessed, unlike "3M" or "007".

    `mark` is the decimal mark of the numbers around it, if they show one.
    """
    amount = read_amount(text)
    if amount is None or amount.scale or amount.unit not in ("", "%"):
        return None
    code = re.match(r"0\d|\+\d+ \d", text) or sum(map(str.isdigit, text)) > _EXACT_DIGITS
    unsettled = amount.open and mark is None and "." in text
    return None if code or unsettled or text.endswith(("*", "†")) else amount


def workbook_cell(sheet: Any, text: str, amount: Amount | None, mark: Mark | None = None) -> Any:
    """A number that shows its printed decimals and currency, or else text."""
    from openpyxl.cell import WriteOnlyCell

    if len(text) > _LONGEST:
        raise InputError(f"a cell is too long for a workbook ({text[:40]}...); use .jsonl")
    if amount is None:
        cell = WriteOnlyCell(sheet, writable(text) or None)
        cell.data_type, cell.number_format = "s", "@"
        return cell
    size = amount.readings.get(mark or ".", next(iter(amount.readings.values())))
    shown = f"0.{'0' * -int(size.as_tuple().exponent)}".rstrip(".")
    percent = amount.unit == "%"
    cell = WriteOnlyCell(sheet, float(size.scaleb(-2 * percent)) * (-1 if amount.negative else 1))
    cell.number_format = shown + (
        "%" if percent else f' "{amount.currency}"' * bool(amount.currency)
    )
    return cell


def typed_cell(sheet: Any, value: datetime.date | float, cents: bool = False) -> Any:
    """A real date, number or truth value. One that a spreadsheet would alter is text."""
    from openpyxl.cell import WriteOnlyCell

    is_date = isinstance(value, datetime.date)
    if value < _FIRST_DAY if isinstance(value, datetime.date) else abs(value) >= 10**_EXACT_DIGITS:
        return workbook_cell(sheet, str(value), None)
    cell = WriteOnlyCell(sheet, value)
    if is_date or (cents and isinstance(value, float)):
        cell.number_format = "yyyy-mm-dd" if is_date else "0.00####"
    return cell


def sheet_names(titles: Iterable[str]) -> list[str]:
    """Names that differ, and that are fit for a sheet and for a part of a file's name."""
    names: list[str] = []
    for number, title in enumerate(titles, 1):
        name = re.sub(r"[^\w-]|[^\0-\uffff]", "_", title)[:SHEET_NAME]
        while name.casefold() in map(str.casefold, names):
            name = f"{number}_{name}"[:SHEET_NAME]
        names.append(name)
    return names


def fit_columns(sheet: Any, rows: Sequence[Sequence[str]]) -> None:
    from openpyxl.utils import get_column_letter

    for number, column in enumerate(zip(*rows, strict=True), 1):
        width = min(max(map(len, column)) + 2, _WIDEST)
        sheet.column_dimensions[get_column_letter(number)].width = width
