"""Keeping two processes from writing one output."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from moce.schema.errors import InputError, MoceError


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
