"""Expert output and indexes on disk: a file an entry, written atomically, least used out first."""

import logging
import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from stat import S_ISREG
from uuid import uuid4

from pydantic import TypeAdapter

from moce.evidence.records import Observation
from moce.io.atomic import replacing

log = logging.getLogger(__name__)

VERSION = 4
"""Part of every key. Raise it when an expert's output changes for the same options."""

_OBSERVATION: TypeAdapter[Observation] = TypeAdapter(Observation)
_SUFFIX = ".observation"


class ExpertCache:
    def __init__(self, folder: Path, megabytes: float) -> None:
        self.folder = folder.expanduser() / "experts"
        self._limit = megabytes * 1e6
        self._size: int | None = None
        self._warned = False

    def get(self, key: str) -> Observation | None:
        try:
            return _OBSERVATION.validate_json(self.read(key) or b"")
        except ValueError:
            return None

    def put(self, key: str, observation: Observation) -> None:
        self.write(key, _OBSERVATION.dump_json(observation))

    def read(self, key: str) -> bytes | None:
        """A damaged entry counts as absent, and is written again."""
        path = self._path(key)
        try:
            checksum, _, body = path.read_bytes().partition(b"\n")
            if checksum != _checksum(key, body):
                return None
            with suppress(OSError):
                os.utime(path)
            return body
        except OSError:
            return None

    def write(self, key: str, body: bytes) -> None:
        # Two processes may write one entry. A draft that a kill leaves is evicted like an entry.
        draft = self.folder / f"partial-{uuid4().hex}{_SUFFIX}"
        try:
            # Entries hold the text of people's documents.
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with replacing(self._path(key), draft):
                written = draft.write_bytes(_checksum(key, body) + b"\n" + body)
        except OSError as error:
            if not self._warned:
                log.warning("Could not write to the cache in %s: %s", self.folder, error.strerror)
            self._warned = True
            return
        self._size = self.usage()[1] if self._size is None else self._size + written
        if self._size > self._limit:
            # Another user's entries may not be ours to delete, and that is no row's fault.
            with suppress(OSError):
                self._shrink(0.8 * self._limit)

    def usage(self) -> tuple[int, int]:
        """The number of entries, and their bytes."""
        entries = self._entries()
        return len(entries), sum(size for _, size, _ in entries)

    def clear(self) -> None:
        self._shrink(-1)

    def _shrink(self, limit: float) -> None:
        entries = sorted(self._entries())
        self._size = sum(size for _, size, _ in entries)
        for _, size, path in entries:
            if self._size <= limit:
                break
            path.unlink(missing_ok=True)
            self._size -= size

    def _entries(self) -> list[tuple[int, int, Path]]:
        entries = []
        for path in self.folder.glob(f"*{_SUFFIX}"):
            with suppress(FileNotFoundError):
                status = path.stat()
                if S_ISREG(status.st_mode):
                    entries.append((status.st_mtime_ns, status.st_size, path))
        return entries

    def _path(self, key: str) -> Path:
        return self.folder / (sha256(f"{VERSION} {key}".encode()).hexdigest() + _SUFFIX)


def _checksum(key: str, body: bytes) -> bytes:
    """With the key, so that a sound entry under another's name counts as damaged."""
    return sha256(key.encode() + body).hexdigest().encode()
