"""Reading users' files a row at a time: JSON, JSON Lines, CSV, TSV, xlsx and parquet."""

import csv
import json
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import count, islice, starmap
from pathlib import Path
from typing import Any, TextIO

from moce.io.workbooks import read_sheets
from moce.schema.errors import InputError

TABLES = (".csv", ".tsv", ".xlsx", ".parquet")
"""The endings of files with columns. Any other file is read as JSON."""

_MAX_CELL = 2**30
_HEADER_SEARCH = 20
_WINDOW = 2**16
_LOOK_AHEAD = 256
_SPACE = re.compile(r"\s*")


class WrittenNumber(float):
    """A JSON number that a float would spell otherwise. `str` gives it as written: 37.80."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text


def _number(text: str) -> float:
    return value if repr(value := float(text)) == text else WrittenNumber(text)


_DECODER = json.JSONDecoder(parse_float=_number)
parse_json = _DECODER.decode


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
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        if path.suffix.lower() in (".xls", ".xlsm", ".xlsb", ".ods", ".numbers"):
            raise InputError(f"{path}: save this workbook as .xlsx or .csv") from error
        raise InputError(
            f"{path}: not UTF-8 text (byte {error.start}); save it as UTF-8"
        ) from error


def read_json(path: Path) -> Any:
    try:
        return parse_json(read_text(path))
    except json.JSONDecodeError as error:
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


def json_values(path: Path, within: str | None = None) -> Iterator[tuple[Any, str]]:
    """Each value of JSON Lines or of a JSON list, and its place, without holding the file."""
    with _naming(path), path.open(encoding="utf-8-sig") as file:
        text = _JsonText(file, path)
        if within and text.take(rf'\{{\s*"{within}"\s*:\s*\['):
            yield from text.entries()
            return
        while not text.take(r"\Z"):
            if text.take(r"\["):
                yield from text.entries()
                continue
            place, value = f"{path}, line {text.line}", text.value()
            value = value.get(within, value) if isinstance(value, dict) else value
            if isinstance(value, list):
                yield from ((one, f"{path}, entry {n}") for n, one in enumerate(value, 1))
            else:
                yield value, place


class _JsonText:
    """A window on a file that moves on as values are taken, and widens for one that is long."""

    def __init__(self, file: TextIO, path: Path) -> None:
        self._file, self._path = file, path
        self._text, self._at = "", 0
        self.line = 1

    def take(self, pattern: str) -> bool:
        """Pass over space, and then over `pattern` if it comes next."""
        while True:
            self._advance(_SPACE.match(self._text, self._at).end())  # type: ignore[union-attr]
            if len(self._text) - self._at > _LOOK_AHEAD or not self._widen():
                break
        if found := re.compile(pattern).match(self._text, self._at):
            self._advance(found.end())
        return bool(found)

    def value(self) -> Any:
        self.take("")
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                # No token spans lines, so more text cannot mend a fault in a whole line.
                if "\n" in self._text[error.pos :] or not self._widen():
                    self._advance(error.pos)
                    raise self._invalid(error.msg.removesuffix(" at")) from error
            else:
                self._advance(end)
                return value

    def entries(self) -> Iterator[tuple[Any, str]]:
        """The rest of a list whose opening bracket has been taken."""
        for number in count(1):
            if self.take("]"):
                return
            if number > 1 and not self.take(","):
                raise self._invalid("Expecting ',' or ']'")
            yield self.value(), f"{self._path}, entry {number}"

    def _advance(self, end: int) -> None:
        self.line += self._text.count("\n", self._at, end)
        self._at = end

    def _widen(self) -> bool:
        if more := self._file.read(max(_WINDOW, len(self._text) - self._at)):
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _invalid(self, why: str) -> InputError:
        return InputError(f"{self._path}: not valid JSON: {why}: line {self.line}")


def _parquet_rows(path: Path) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path, buffer_size=2**20) as file:
            rows = (row for batch in file.iter_batches(32) for row in batch.to_pylist())
            yield from (Row(row, f"{path.name}, row {n}") for n, row in enumerate(rows, 1))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: not a readable parquet file: {error}") from error


def _delimited_rows(path: Path, columns: Collection[str]) -> Iterator[Row]:
    csv.field_size_limit(_MAX_CELL)
    with _naming(path), path.open(encoding="utf-8-sig", newline="") as file:
        header, delimiter, skipped = _header(file, columns, path)
        reader = csv.reader(
            file, delimiter=delimiter, skipinitialspace=delimiter != "\t", strict=True
        )
        lines = ((cells, f"{path}, line {skipped + reader.line_num}") for cells in reader)
        yield from _under(header, lines, f"quote cells that hold {delimiter!r}")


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
    if len(tables) > 1:
        raise InputError(f"{path}: has rows on the sheets {', '.join(tables)}; keep one of them")
    return iter(*tables.values())


def _under(header: list[str], lines: Iterable[tuple[list[str], str]], advice: str) -> Iterator[Row]:
    for cells, place in lines:
        if any(cell.strip() for cell in cells[len(header) :]):
            raise InputError(f"{place}: has more cells than the header; {advice}")
        # The fence that closes a table pasted from Markdown is no row.
        filled = "".join(cells).strip() not in ("", "```")
        if filled and list(map(_column, cells)) != header:
            yield Row(dict(zip(header, cells, strict=False)), place)


def _header(
    file: Iterator[str], columns: Collection[str], path: Path
) -> tuple[list[str], str, int]:
    """The first line that names the columns, which a title may precede, and its delimiter."""
    for number, line in zip(range(1, _HEADER_SEARCH), file, strict=False):
        for delimiter in "\t,;|":
            cells = next(
                csv.reader([line], delimiter=delimiter, skipinitialspace=delimiter != "\t"), []
            )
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
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except csv.Error as error:
        raise InputError(f"{path}: not a valid table: {error}") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
