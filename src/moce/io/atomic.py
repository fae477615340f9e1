"""Writing files and folders so that neither a kill nor a full disk leaves half of one."""

import errno
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout

from moce.schema.errors import InputError, MoceError


@contextmanager
def replacing(path: Path, draft: Path | None = None) -> Iterator[Path]:
    """A file to write, which is renamed to `path` if the block ends well, and else deleted."""
    draft = draft or path.with_name(path.name + ".partial")
    draft.unlink(missing_ok=True)
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def replace_file(path: Path, pieces: Iterable[bytes]) -> None:
    """Write through to the disk. A link is followed, and permissions are kept."""
    check_writable(path)
    with (
        explaining_write_errors(path),
        replacing(path.resolve()) as draft,
        draft.open("xb") as file,
    ):
        if path.exists():
            shutil.copymode(path, draft)
        file.writelines(pieces)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def new_folder(folder: Path, last: str = "questions.jsonl") -> Iterator[Path]:
    """A scratch folder whose files go to `folder` if the block ends well. None is overwritten."""
    refuse_occupied(folder)
    folder = folder.resolve()
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        scratch = TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent)
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror}") from error
    with scratch:
        yield Path(scratch.name)
        refuse_occupied(folder)
        move_files(Path(scratch.name), folder, last)


def move_files(source: Path, folder: Path, last: str) -> None:
    """The file named `last` is moved last, so a folder that has it is whole."""
    folder.mkdir(exist_ok=True)
    for path in sorted(source.iterdir(), key=lambda path: path.name == last):
        shutil.move(path, folder / path.name)


def check_writable(path: Path) -> None:
    """Refuse a pipe or a device, on which a write could wait for ever, and a read-only file."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: is not a regular file; choose another output")
    # A rename replaces a read-only file, and the system lets root write to one.
    if path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise InputError(f"{path}: is read-only; make it writable, or choose another output")
    if (folder := path.resolve().parent).is_dir() and not os.access(folder, os.W_OK):
        raise InputError(f"{path}: its folder is read-only; choose another output")


def refuse_occupied(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: exists and is not empty; choose another output, or delete it")


@contextmanager
def explaining_write_errors(path: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MoceError(
            f"{path}: cannot be written: {error.strerror}; "
            "finished rows are kept, so run again to resume"
        ) from error


@contextmanager
def locked(output: Path, lock_file: Path, doing: str) -> Iterator[None]:
    """`doing` says what another process that holds the lock is up to, such as "writing to"."""
    lock = FileLock(lock_file, timeout=0)
    try:
        lock_file.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise InputError(f"{output}: another process is {doing} it") from error
    except OSError as error:
        failure = MoceError if error.errno in (errno.ENOSPC, errno.EDQUOT) else InputError
        raise failure(f"{output}: cannot be written: {error.strerror}") from error
    try:
        yield
    finally:
        with suppress(OSError):
            lock_file.unlink()
        lock.release()
