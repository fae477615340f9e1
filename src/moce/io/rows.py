"""Reading users' files a row at a time: JSON, JSON Lines, CSV, TSV, xlsx and parquet."""

import csv
import json
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from functools import lru_cache, partial
from io import StringIO
from itertools import chain, islice, starmap, zip_longest
from pathlib import Path
from typing import Any, TextIO

import ijson

from moce.io.workbooks import read_sheets
from moce.schema.errors import InputError

TABLES = (".csv", ".tsv", ".xlsx", ".parquet")
"""The endings of files with columns. Any other file is read as JSON."""

_MAX_CELL = 2**30
_HEADER_SEARCH = 20
_CHUNK = 2**16
_OTHER_WORKBOOKS = (".xls", ".xlsm", ".xlsb", ".ods", ".numbers")
# A list of records, or a value that goes on after its first line.
_NOT_JSON_LINES = re.compile(r"\s*(?:\[\s*[][{]|(?:\{.*)?[\[{,]\s*\n)")


class WrittenNumber(float):
    """A JSON number that a float would spell otherwise. `str` gives it as written: 37.80."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text


def _number(text: str) -> float:
    return value if repr(value := float(text)) == text else WrittenNumber(text)


def _from_decimal(value: Decimal) -> float:
    # `str` would give 0.0000001 an exponent.
    return _number(f"{value:f}" if -30 < value.adjusted() < 0 else str(value))


parse_json = json.JSONDecoder(parse_float=_number).decode


class Row(dict[str, Any]):
    """A record whose keys are in lower case, and which names its place when one is lacking."""

    def __init__(self, values: Any, place: str) -> None:
        if not isinstance(values, dict):
            raise InputError(f"{place}: is not an object with named fields")
        super().__init__({_column(key): value for key, value in values.items()})
        # Of "ID" and "id", the one that is spelt as it is read counts.
        self.update({key: values[key] for key in self if key in values})
        self.place = place

    def need(self, *names: str) -> Any:
        """The first of these fields that has a value."""
        if (value := self._first(names, None)) is None:
            raise InputError(f"{self.place}: has no {' or '.join(names)}")
        return value

    def text(self, *names: str) -> str:
        """The same as text, or empty if none has a value."""
        return unicodedata.normalize("NFC", str(self._first(names, ""))).strip()

    def texts(self, *names: str) -> tuple[str, ...]:
        values = self._first(names, [])
        return tuple(map(str, values if isinstance(values, list) else [values]))

    def _first(self, names: Sequence[str], default: Any) -> Any:
        return next((self[name] for name in names if self.get(name) not in (None, "")), default)

    def key(self, *names: str) -> str:
        """An id. A spreadsheet or a data frame may have turned 7 into 7.0."""
        return re.sub(r"^(\d+)\.0$", r"\1", self.text(*names) or self.need(*names))


@lru_cache(maxsize=256)
def _column(name: object) -> str:
    return re.sub(r"[\s-]+", "_", str(name).strip().lower())


def read_text(path: Path) -> str:
    with _open_text(path) as file:
        return file.read()


def read_json(path: Path) -> Any:
    return _parsed(read_text(path), path)


def _parsed(text: str, path: Path) -> Any:
    try:
        return parse_json(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from error


def read_rows(
    path: Path, columns: Collection[str] = (), within: str | None = None
) -> Iterator[Row]:
    """`columns` mark the header of a table. `within` is the key under which JSON keeps its rows."""
    if path.suffix.lower() == ".parquet":
        return _parquet_rows(path)
    if path.suffix.lower() in (".csv", ".tsv"):
        return _delimited_rows(path, columns)
    if path.suffix.lower() == ".xlsx":
        return _workbook_rows(path, columns)
    return starmap(Row, json_values(path, within))


def json_values(
    path: Path, within: str | None = None, *, strict: bool = True
) -> Iterator[tuple[Any, str]]:
    """Each value of JSON Lines or of a JSON list, and its place, without holding the file.

    Unless `strict`, a broken line of JSON Lines gives its error as its value, and a list is read
    whole, so that it may hold the NaN that pandas writes for an empty cell.
    """
    with _open_text(path) as file:
        head = file.read(_CHUNK)
        if not strict and re.match(r"\s*\[\s*\{", head):
            entries = enumerate(_parsed(head + file.read(), path), 1)
            values: Iterator[tuple[Any, str]] = ((one, f"{path}, entry {n}") for n, one in entries)
        elif _NOT_JSON_LINES.match(head):
            pieces = chain(StringIO(head), iter(partial(file.readline, _CHUNK), ""))
            values = _json_entries(pieces, path, listed=head.lstrip().startswith("["))
        else:
            values = _json_lines(chain(StringIO(head + file.readline()), file), path, strict)
        for value, place in values:
            if isinstance(value, dict) and isinstance(inner := value.get(within), list):
                yield from ((one, f"{path}, entry {n}") for n, one in enumerate(inner, 1))
            else:
                yield value, place


def _json_lines(lines: Iterable[str], path: Path, strict: bool) -> Iterator[tuple[Any, str]]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                value = parse_json(line)
            except (ValueError, RecursionError) as error:
                value = InputError(f"not valid JSON: {getattr(error, 'msg', error)}")
                if strict:
                    raise InputError(f"{path}, line {number}: {value}") from error
            yield value, f"{path}, line {number}"


def _json_entries(pieces: Iterable[str], path: Path, listed: bool) -> Iterator[tuple[Any, str]]:
    """The entries of one list, or else values that follow each other. No piece spans lines."""
    # The C back end turns half of a surrogate pair into "?", and crashes on a very long integer.
    parser, line = ijson.get_backend("python"), 0

    def encoded() -> Iterator[bytes]:
        nonlocal line
        ended = True
        for piece in pieces:
            line, ended = line + ended, piece.endswith("\n")
            # The parser lets go of its text only when a piece ends outside a string.
            yield from filter(None, re.split(rb"(?<=[]}])", piece.encode()))

    events = (
        (prefix, event, _from_decimal(value) if isinstance(value, Decimal) else value)
        for prefix, event, value in parser.parse(
            ijson.from_iter(encoded()), multiple_values=not listed
        )
    )
    try:
        for number, value in enumerate(parser.items(events, "item" if listed else ""), 1):
            yield value, f"{path}, entry {number}"
    except (ijson.JSONError, json.JSONDecodeError) as error:
        why = getattr(error, "msg", str(error)[:200])
        raise InputError(f"{path}, line {line}: not valid JSON: {why}") from error


def _parquet_rows(path: Path) -> Iterator[Row]:
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ModuleNotFoundError as error:
        raise InputError(f"{path}: to read parquet, run: pip install 'moce[parquet]'") from error

    try:
        with pq.ParquetFile(path, buffer_size=2**20) as file:
            rows = (row for batch in file.iter_batches(32) for row in batch.to_pylist())
            yield from (Row(row, f"{path.name}, row {n}") for n, row in enumerate(rows, 1))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: not a readable parquet file: {error}") from error


def _delimited_rows(path: Path, columns: Collection[str]) -> Iterator[Row]:
    csv.field_size_limit(_MAX_CELL)
    with _open_text(path, newline="") as file:
        header, delimiter, skipped = _header(file, columns, path)
        reader = _csv_reader(file, delimiter, strict=True)
        lines = ((cells, f"{path}, line {skipped + reader.line_num}") for cells in reader)
        try:
            yield from _under(header, lines, f"quote cells that hold {delimiter!r}")
        except csv.Error as error:
            raise InputError(
                f"{path}, line {skipped + reader.line_num}: a quoted cell does not end here as it "
                'should; put a cell that has a " in quotes, and double the " inside it'
            ) from error


def _csv_reader(lines: Iterable[str], delimiter: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != "\t", strict=strict)


def _workbook_rows(path: Path, columns: Collection[str]) -> Iterator[Row]:
    """Those of the one sheet that has the columns."""
    tables = {}
    for name, rows in read_sheets(path).items():
        lines = ((cells, f"{path}, row {number}") for number, cells in enumerate(rows, 1))
        headers = (_as_header(cells, columns, path) for cells, _ in islice(lines, _HEADER_SEARCH))
        if header := next(filter(None, headers), None):
            tables[name] = list(_under(header, lines, "give their column a name"))
    if not tables:
        raise _no_header(path, columns)
    if len(filled := [name for name in tables if tables[name]]) > 1:
        raise InputError(f"{path}: has rows on the sheets {', '.join(filled)}; keep one of them")
    return chain(*tables.values())


def _under(header: list[str], lines: Iterable[tuple[list[str], str]], advice: str) -> Iterator[Row]:
    for cells, place in lines:
        if any(cell.strip() for cell in cells[len(header) :]):
            raise InputError(f"{place}: has more cells than the header; {advice}")
        # The fence that closes a table pasted from Markdown is no row.
        filled = "".join(cells).strip() not in ("", "```")
        if filled and any(_column(a) != b for a, b in zip_longest(cells, header, fillvalue="")):
            yield Row(dict(zip(header, cells, strict=False)), place)


def _header(
    file: Iterator[str], columns: Collection[str], path: Path
) -> tuple[list[str], str, int]:
    """The first line that names the columns, which a title may precede, and its delimiter."""
    for number, line in enumerate(islice(file, _HEADER_SEARCH), 1):
        for delimiter in "\t,;|":
            cells: list[str] = next(_csv_reader([line], delimiter), [])
            if header := _as_header(cells, columns, path):
                return header, delimiter, number
    raise _no_header(path, columns)


def _as_header(cells: list[str], columns: Collection[str], path: Path) -> list[str] | None:
    header = list(map(_column, cells))
    # A spreadsheet pads a title with empty cells, as wide as the table.
    if sum(map(bool, header)) < 2 or not set(columns) <= set(header):
        return None
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"{path}: has two columns named {twice[0]}")
    return header


def _no_header(path: Path, columns: Collection[str]) -> InputError:
    wanted = f"the columns {', '.join(columns)}" if columns else "two or more named columns"
    return InputError(f"{path}: has no header with {wanted}")


@contextmanager
def _open_text(path: Path, newline: str | None = None) -> Iterator[TextIO]:
    if path.suffix.lower() in _OTHER_WORKBOOKS:
        raise InputError(f"{path}: save this workbook as .xlsx or .csv")
    try:
        with path.open(encoding="utf-8-sig", newline=newline) as file:
            yield file
    except UnicodeDecodeError as error:
        form = '"CSV UTF-8" or as .xlsx' if path.suffix.lower() in TABLES else "UTF-8"
        raise InputError(f"{path}: not UTF-8 text; save it as {form}") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
