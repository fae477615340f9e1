"""Writing outputs so that neither a kill nor a full disk leaves half of one."""

import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from moce.schema.errors import InputError, MoceError


def check_writable(path: Path) -> None:
    """Refuse a pipe or a device, on which a write could wait for ever, and a read-only file."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: is not a regular file; choose another output")
    # A rename replaces a read-only file, and the system lets root write to one.
    if path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise InputError(f"{path}: is read-only; make it writable, or choose another output")
    if (folder := path.resolve().parent).is_dir() and not os.access(folder, os.W_OK):
        raise InputError(f"{path}: its folder is read-only; choose another output")


def replace_file(path: Path, pieces: Iterable[bytes]) -> None:
    """A link is followed, and permissions are kept."""
    check_writable(path)
    target = path.resolve()
    draft = target.with_name(target.name + ".partial")
    with writing(path):
        try:
            draft.unlink(missing_ok=True)
            with draft.open("xb") as file:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                file.writelines(pieces)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def writing(path: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MoceError(
            f"{path}: cannot be written: {error.strerror}; "
            "finished rows are kept, so run again to resume"
        ) from error


@contextmanager
def owning(output: Path, lock_file: Path, doing: str) -> Iterator[None]:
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
