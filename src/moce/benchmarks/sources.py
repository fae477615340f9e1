"""Reading benchmarks' tables a row at a time: JSON, JSON Lines, CSV, TSV and parquet."""

import csv
import json
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any

from moce.pipelines.rows import read_text
from moce.schema.errors import InputError, MoceError

_MAX_CELL = 2**30
_HEADER_SEARCH = 20


class Row(dict[str, Any]):
    """A record whose keys are in lower case, and which names its place when one is lacking."""

    def __init__(self, values: Any, place: str) -> None:
        if not isinstance(values, dict):
            raise InputError(f"{place}: is not an object with named fields")
        super().__init__({_column(key): value for key, value in values.items()})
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


def _column(name: object) -> str:
    return re.sub(r"[\s-]+", "_", str(name).strip().lower())


class ImageStore:
    """Gives each image that lies inside a table a path, and writes only the `wanted` ones."""

    def __init__(self, folder: Path, wanted: Collection[Path] = ()) -> None:
        self.folder = folder
        self._wanted = set(wanted)

    def put(self, data: bytes) -> Path:
        path = self.folder / sha256(data).hexdigest()[:32]
        if path in self._wanted:
            path.write_bytes(data)
            self._wanted.remove(path)
        return path

    def embedded(self, row: Row) -> tuple[Path, ...]:
        """The images of a row of a Hugging Face copy."""
        cells = row.get("image") if isinstance(row.get("image"), list) else [row.get("image")]
        found = (cell.get("bytes") if isinstance(cell, dict) else cell for cell in cells or [None])
        absent = Path(f"the image of {row.place}")
        return tuple(self.put(data) if isinstance(data, bytes) else absent for data in found)

    def has(self, path: Path) -> bool:
        return path.parent == self.folder or path.is_file()


def locate(data: str, hub_files: Sequence[str]) -> Path:
    """A file or folder, or a Hugging Face data set, which is downloaded."""
    if Path(data).exists():
        return Path(data)
    if not hub_files or not re.fullmatch(r"[\w-]+/[\w-]+", data) or Path(data).parent.exists():
        raise InputError(f"{data}: no such file or folder")
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(data, repo_type="dataset", allow_patterns=list(hub_files)))
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise MoceError(f"{data}: no such file here, and no download either: {reason}") from error


def find_files(data: Path, *patterns: str) -> list[Path]:
    """`data` itself if it is a file, or what the first pattern that matches finds in it."""
    if data.is_file():
        return [data]
    for pattern in patterns:
        if found := sorted(path for path in data.glob(pattern) if not path.name.startswith(".")):
            return found
    raise InputError(f"{data}: holds none of {', '.join(patterns)}")


def find_table(data: Path, *patterns: str) -> list[Path]:
    """One file, or the shards of one parquet table. Anything more would mix splits."""
    files = find_files(data, *patterns)
    tables = {re.sub(r"-\d+-of-\d+.*", "", str(path)) for path in files}
    if len(tables) > 1:
        raise InputError(f"{data}: holds {', '.join(p.name for p in files[:4])}; name one of them")
    return files


def find_image(name: str, root: Path, *folders: str) -> Path:
    """The image in the first of the folders that has it, or where it was first expected."""
    places = [root / folder / name for folder in (*folders, ".")]
    return next((place for place in places if place.is_file()), places[0])


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}: not valid JSON: {error}") from error


def read_rows(
    path: Path, columns: Collection[str] = (), within: str | None = None
) -> Iterator[Row]:
    """`columns` mark the header of a CSV. `within` is the key under which JSON keeps its rows."""
    if path.suffix.lower() == ".parquet":
        return _parquet_rows(path)
    if path.suffix.lower() in (".csv", ".tsv"):
        return _delimited_rows(path, columns)
    return _json_rows(path, within)


def _json_rows(path: Path, within: str | None) -> Iterator[Row]:
    text = read_text(path)
    decoder, space = json.JSONDecoder(), re.compile(r"\s*")
    at, line = 0, 1
    while (start := space.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(f"{path}: not valid JSON: {error}") from error
        line += text.count("\n", at, start)
        if isinstance(value, dict) and within in value:
            value = value[within]
        if isinstance(value, list):
            yield from (Row(row, f"{path}, entry {n}") for n, row in enumerate(value, 1))
        else:
            yield Row(value, f"{path}, line {line}")
        line += text.count("\n", start, end)
        at = end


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
        for cells in reader:
            place = f"{path}, line {skipped + reader.line_num}"
            if any(cell.strip() for cell in cells[len(header) :]):
                raise InputError(
                    f"{place}: has more cells than the header; quote cells that hold {delimiter!r}"
                )
            if any(cell.strip() for cell in cells) and list(map(_column, cells)) != header:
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
            header = list(map(_column, cells))
            if len(header) > 1 and set(columns) <= set(header):
                if twice := [name for name in header if name and header.count(name) > 1]:
                    raise InputError(f"{path}: has two columns named {twice[0]}")
                return header, delimiter, number
    raise InputError(f"{path}: has no header with the columns {', '.join(columns)}")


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
