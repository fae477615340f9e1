"""Finding the images and PDFs that files and folders stand for."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from moce.schema.errors import InputError

NOT_REGULAR = "is a pipe, a socket or a device, not a regular file"
_SUFFIXES = re.compile(
    r"\.(?:jpe?g|jpe|jfif|png|webp|avif|tiff?|gif|bmp|jp2|p[pgbn]m|hei[cf]|hif|pdf)", re.IGNORECASE
)


def find_files(paths: Iterable[Path]) -> tuple[list[Path], list[Path]]:
    """The images and PDFs that the paths stand for, and what else the folders hold.

    Each comes once, in the order given. A folder's are sorted, with 2 before 10.
    """
    files: dict[Path, Path] = {}
    others = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        if is_special(path):
            raise InputError(f"{path}: {NOT_REGULAR}")
        for found in _walk(path, frozenset()) if path.is_dir() else [path]:
            if found is path or _SUFFIXES.fullmatch(found.suffix):
                files.setdefault(Path(os.path.realpath(found)), found)
            else:
                others.append(found)
    if not files:
        raise InputError("found no image and no PDF there")
    return list(files.values()), others


def is_special(path: Path) -> bool:
    """Whether it is a pipe, a socket or a device, of which a read might never end."""
    return os.path.exists(path) and not (path.is_file() or path.is_dir())  # noqa: PTH110


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    """Hidden files are the system's, such as the `._` twins that macOS leaves."""
    if (real := folder.resolve()) in above:
        return
    try:
        entries = sorted(folder.iterdir(), key=_natural)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    for entry in entries:
        if not entry.name.startswith(".") and entry.name != "__MACOSX":
            yield from _walk(entry, above | {real}) if entry.is_dir() else [entry]


def _natural(path: Path) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name.casefold()), path.name
