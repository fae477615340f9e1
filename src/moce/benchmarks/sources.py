"""Finding a benchmark's files and images."""

import re
from collections.abc import Collection, Sequence
from hashlib import sha256
from pathlib import Path

from moce.io.rows import Row
from moce.schema.errors import InputError, MoceError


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

    def embedded(self, row: Row, column: str = "image") -> tuple[Path, ...]:
        """The images of a row of a Hugging Face copy."""
        cells = row.get(column) if isinstance(row.get(column), list) else [row.get(column)]
        found = (cell.get("bytes") if isinstance(cell, dict) else cell for cell in cells or [None])
        absent = Path(f"the {column} of {row.place}")
        return tuple(self.put(data) if isinstance(data, bytes) else absent for data in found)

    def images(
        self, row: Row, table: Path, key: str, *folders: str, suffix: str = ""
    ) -> tuple[Path, ...]:
        """Those inside a parquet table, or else the file that `key` names, in one of `folders`."""
        if table.suffix == ".parquet":
            return self.embedded(row)
        name = row.key(key) + suffix
        places = [table.parent / folder / name for folder in (*folders, ".")]
        return (next((place for place in places if place.is_file()), places[0]),)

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
        # Excel keeps a file named ~$... beside a workbook that is open.
        if found := sorted(p for p in data.glob(pattern) if not p.name.startswith((".", "~$"))):
            return found
    raise InputError(f"{data}: holds none of {', '.join(patterns)}")


def find_table(data: Path, *patterns: str) -> list[Path]:
    """One file, or the shards of one parquet table. Anything more would mix splits."""
    files = find_files(data, *patterns)
    tables = {re.sub(r"-\d+-of-\d+.*", "", str(path)) for path in files}
    if len(tables) > 1:
        raise InputError(f"{data}: holds {', '.join(p.name for p in files[:4])}; name one of them")
    return files
