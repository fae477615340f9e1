"""The jobs, their files and their results, in one SQLite file of a bounded size."""

import json
import secrets
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal, NamedTuple

from starlette.exceptions import HTTPException

from moce.documents.open import ImageFile
from moce.pipelines.inputs import MAX_FILES
from moce.schema.errors import InputError, refuse_newer
from moce.server.requests import unused_name

VERSION = 1

Kind = Literal["answer", "check", "extract", "tables"]

_FOR_UPLOADS = 0.9
"""The rest of the space is for the results and corrections of the files that were taken."""
_SWEEP_SECONDS = 600
_TABLES = f"""
CREATE TABLE IF NOT EXISTS jobs (
    id TEXT PRIMARY KEY, owner TEXT, kind TEXT, request TEXT,
    created REAL, kept_until REAL, expired INTEGER DEFAULT 0
);
CREATE TABLE IF NOT EXISTS contents (digest TEXT PRIMARY KEY, data BLOB);
CREATE TABLE IF NOT EXISTS files (
    job TEXT REFERENCES jobs ON DELETE CASCADE, position INTEGER,
    name TEXT, digest TEXT, pages INTEGER, error TEXT, corrections TEXT DEFAULT '[]',
    PRIMARY KEY (job, position)
);
CREATE TABLE IF NOT EXISTS results (
    job TEXT REFERENCES jobs ON DELETE CASCADE, position INTEGER, error TEXT, body TEXT,
    PRIMARY KEY (job, position)
);
PRAGMA user_version = {VERSION};
"""


@dataclass(frozen=True)
class Job:
    id: str
    owner: str
    kind: Kind
    request: Mapping[str, Any]
    created: float
    kept_until: float
    expired: bool = False
    """Then only this notice of it is left."""


class Upload(NamedTuple):
    file: ImageFile
    """With an `error`, only its name and that are kept."""
    pages: int


class StoredFile(NamedTuple):
    name: str
    digest: str
    pages: int
    error: str | None
    corrections: str
    """As JSON."""


class Result(NamedTuple):
    error: str | None
    body: str | None
    """As JSON."""


class JobStore:
    """Nothing is removed to make room. A job goes when it is deleted, or on its stated day."""

    def __init__(self, folder: Path | None, size: int, days: float) -> None:
        """With no `folder`, the jobs last only as long as this process."""
        self.size, self.days, self.lasting = size, days, folder is not None
        self._lock, self._closed = threading.RLock(), threading.Event()
        if path := folder and folder / "jobs.sqlite":
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)
        # For no name, SQLite makes a private file, which not even a kill leaves behind.
        self._db = sqlite3.connect(path or "", timeout=0, check_same_thread=False)
        try:
            self._open(path)
        except sqlite3.Error as error:
            self._db.close()
            why = "another server is using it" if "locked" in str(error) else error
            raise InputError(f"{path}: {why}; give another --store") from error
        self.sweep()
        self._sweeper = threading.Thread(target=self._keep_sweeping, daemon=True)
        self._sweeper.start()

    def close(self) -> None:
        self._closed.set()
        self._sweeper.join()
        with self._lock:
            self._db.close()

    @property
    def used(self) -> int:
        return self._pragma("page_count") * self._pragma("page_size")

    @property
    def room(self) -> int:
        """No file is taken that would bring `used` above this."""
        return int(self.size * _FOR_UPLOADS)

    def create(
        self, owner: str, kind: Kind, request: Mapping[str, Any], uploads: Sequence[Upload]
    ) -> Job:
        job = Job(secrets.token_hex(16), owner, kind, request, time.time(), self._last_day())
        with self._writing():
            row = job.id, owner, kind, json.dumps(request), job.created, job.kept_until
            self._db.execute("INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, 0)", row)
            self._add(job, uploads)
        return job

    def add(self, job: Job, uploads: Sequence[Upload]) -> None:
        """A file that the job has already, by name and content, is not added again."""
        with self._writing(job):
            self._add(job, uploads)

    def jobs(self, owner: str) -> list[Job]:
        """The latest first."""
        return self._jobs("owner = ? ORDER BY created DESC", owner)

    def job(self, owner: str, id_: str) -> Job | None:
        return next(iter(self._jobs("owner = ? AND id = ?", owner, id_)), None)

    def files(self, job: Job) -> list[StoredFile]:
        query = "SELECT name, digest, pages, error, corrections FROM files WHERE job = ?"
        return [StoredFile(*row) for row in self._read(f"{query} ORDER BY position", job.id)]

    def content(self, file: StoredFile) -> ImageFile:
        rows = self._read("SELECT data FROM contents WHERE digest = ?", file.digest)
        return ImageFile(file.name, rows[0][0] if rows else b"", file.error)

    def errors(self, job: Job) -> dict[int, str | None]:
        """For each position that has a result."""
        return dict(self._read("SELECT position, error FROM results WHERE job = ?", job.id))

    def results(self, job: Job) -> dict[int, Result]:
        rows = self._read("SELECT position, error, body FROM results WHERE job = ?", job.id)
        return {position: Result(*rest) for position, *rest in rows}

    def keep(self, job: Job, position: int, result: Result) -> None:
        with self._writing(job):
            self._db.execute(
                "REPLACE INTO results VALUES (?, ?, ?, ?)", (job.id, position, *result)
            )

    def forget_failures(self, job: Job) -> None:
        with self._writing(job):
            self._db.execute("DELETE FROM results WHERE job = ? AND error NOT NULL", (job.id,))

    def keep_corrections(self, job: Job, position: int, corrections: str) -> None:
        with self._writing(job):
            query = "UPDATE files SET corrections = ? WHERE job = ? AND position = ?"
            self._db.execute(query, (corrections, job.id, position))

    def delete(self, job: Job) -> None:
        with self._writing():
            self._db.execute("DELETE FROM jobs WHERE id = ?", (job.id,))
            self._drop_unused()

    def sweep(self) -> None:
        """Empty each job whose day has come. The notice of that is kept for as long again."""
        with self._writing():
            now, due = (time.time(),), "SELECT id FROM jobs WHERE kept_until <= ?"
            for table in ("files", "results"):
                self._db.execute(f"DELETE FROM {table} WHERE job IN ({due})", now)
            self._db.execute(
                f"UPDATE jobs SET expired = 1, request = '{{}}' WHERE id IN ({due})", now
            )
            self._db.execute(f"DELETE FROM jobs WHERE id IN ({due})", (now[0] - self.days * 86400,))
            self._drop_unused()

    def _open(self, path: Path | None) -> None:
        refuse_newer(path, {"version": self._pragma("user_version")}, VERSION)
        self._db.executescript(
            "PRAGMA auto_vacuum = FULL; PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON;"
            # The journal would otherwise keep the pages of what was last deleted.
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = TRUNCATE;" + _TABLES
        )
        self._pragma(f"max_page_count = {self.size // self._pragma('page_size')}")

    def _keep_sweeping(self) -> None:
        while not self._closed.wait(_SWEEP_SECONDS):
            self.sweep()

    def _add(self, job: Job, uploads: Sequence[Upload]) -> None:
        there = {file.name: file.digest for file in self.files(job)}
        earlier = set(there.items())
        for file, pages in uploads:
            # One person's uploads must not show, by the space they take, what another has sent.
            digest = sha256((job.owner or job.id).encode() + sha256(file.data).digest()).hexdigest()
            if (file.name, digest) in earlier:
                continue
            if len(there) == MAX_FILES:
                raise InputError(f"{file.name}: a job takes {MAX_FILES} files; begin another")
            if not file.error:
                self._db.execute(
                    "INSERT OR IGNORE INTO contents VALUES (?, ?)", (digest, file.data)
                )
            name = unused_name(file.name, there)
            row = job.id, len(there), name, digest, pages, file.error
            self._db.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, '[]')", row)
            there[name] = digest
        if self.used > self.room:
            raise self._full()

    def _drop_unused(self) -> None:
        self._db.execute("DELETE FROM contents WHERE digest NOT IN (SELECT digest FROM files)")

    def _jobs(self, condition: str, *values: str) -> list[Job]:
        rows = self._read(f"SELECT * FROM jobs WHERE {condition}", *values)
        return [Job(i, o, k, json.loads(r), c, u, bool(e)) for i, o, k, r, c, u, e in rows]

    def _last_day(self) -> float:
        return time.time() + self.days * 86400

    def _pragma(self, name: str) -> int:
        return int(self._read(f"PRAGMA {name}")[0][0])

    def _read(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._db.execute(query, values).fetchall()

    @contextmanager
    def _writing(self, changed: Job | None = None) -> Iterator[None]:
        """All or nothing. A job that is `changed` is kept for the full time from now."""
        try:
            with self._lock, self._db:
                query = "UPDATE jobs SET kept_until = ? WHERE id = ? AND NOT expired"
                if changed and not self._db.execute(query, (self._last_day(), changed.id)).rowcount:
                    raise HTTPException(404, "the job has been deleted")
                yield
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
                raise self._full() from None
            raise

    def _full(self) -> HTTPException:
        return HTTPException(
            507,
            f"the server's store of {self.size / 1e6:,g} MB, or its disk, is full; "
            "delete jobs that are done with, or start it with a larger --max-store",
        )
