"""Reading the cells of an xlsx workbook as text."""

import re
import warnings
from contextlib import closing
from datetime import datetime, time
from decimal import ROUND_HALF_UP, localcontext
from pathlib import Path
from typing import Any

from moce.schema.errors import InputError

# Quoted text, escaped and padding characters, and colours or currencies in brackets.
_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*\]')
_DIGITS = re.compile(r"[^0#?]*?([#,]*0[0,]*)(?<!,)(?:\.(0*)(#*))?([^0#?,.]*)")


def read_sheets(path: Path) -> dict[str, list[list[str]]]:
    """The rows of each visible sheet, by its name."""
    try:
        values, formulas = _cells(path, results=True), _cells(path, results=False)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except Exception as error:
        # A damaged file raises whatever its zip or XML reader does.
        raise InputError(f"{path}: not a readable xlsx workbook: {error}") from error

    def text(name: str, cell: Any, source: Any) -> str:
        if source.data_type == "f" and cell.value is None and cell.data_type == "n":
            raise InputError(
                f"{path}: the formula in {name}!{source.coordinate} has no saved result; "
                "open the file in a spreadsheet, and save it"
            )
        return cell_text(cell.value, cell.number_format or "")

    return {
        name: [
            [text(name, *pair) for pair in zip(*rows, strict=True)]
            for rows in zip(values[name], formulas[name], strict=True)
        ]
        for name in values
    }


def _cells(path: Path, *, results: bool) -> dict[str, list[Any]]:
    from openpyxl import load_workbook

    # It warns of styles and drop-down lists that it would lose on saving.
    with (
        warnings.catch_warnings(action="ignore"),
        closing(load_workbook(path, read_only=True, data_only=results)) as book,
    ):
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        for sheet in sheets:
            # Some programs record a size that is too small, and the rest would be lost.
            sheet.reset_dimensions()
        return {sheet.title: list(sheet.rows) for sheet in sheets}


def cell_text(value: Any, number_format: str) -> str:
    """A date as ISO 8601, and a number with the digits that its format shows, without currency."""
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, datetime | time):
        return str(value).removesuffix(":00")
    if isinstance(value, bool):
        return str(value).upper()
    if not isinstance(value, int | float):
        # Excel saves a carriage return as _x000D_.
        return "" if value is None else str(value).replace("_x000D_", "\r")
    shown = _DIGITS.fullmatch(_LITERALS.sub("", number_format).partition(";")[0])
    if not shown:
        return str(value) if isinstance(value, int) else f"{value:.15g}"
    whole, fixed, optional, after = shown.groups("")
    percent = "%" * ("%" in after)
    with localcontext(rounding=ROUND_HALF_UP) as context:
        number = context.create_decimal(str(value)) * (100 if percent else 1)
        digits = f"{abs(number):{',' * (',' in whole)}.{len(fixed + optional)}f}"
    units, _, decimals = digits.partition(".")
    text = f"{units.zfill(whole.count('0'))}.{decimals.rstrip('0').ljust(len(fixed), '0')}"
    return "-" * (value < 0) + text.removesuffix(".") + percent
