"""The resume journal: an output of JSON Lines that survives a kill, and the loop that fills it.

Beside the output lies its ledger, which holds the settings and a digest of each row's question.
"""

import json
import logging
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Any

from moce.io.atomic import check_writable, explaining_write_errors, locked, replace_file
from moce.io.settings import FIRST_DEFAULTS, difference
from moce.schema.errors import InputError, refuse_newer

log = logging.getLogger(__name__)

VERSION = 1

RowId = str | int

_ADVICE = "choose another output, or delete it"


@dataclass
class Tally:
    total: int
    resumed: int = 0
    answered: int = 0
    failed: dict[RowId, str] = field(default_factory=dict)


def digest(content: object) -> str:
    """A hash of plain values, the same on every machine."""
    return sha256(ascii(content).encode()).hexdigest()[:32]


def release_of(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that come with the installed moce, and that no user chooses."""
    return {key: settings[key] for key in ("release", "weights") if key in settings}


def ledger_path(output: Path) -> Path:
    return output.with_name(output.name + ".resume")


def recorded_digests(output: Path) -> dict[str, str]:
    """By id, the digest of what each row of an output was asked."""
    try:
        return {e["id"]: e["digest"] for e in islice(_records(ledger_path(output)), 1, None)}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{ledger_path(output)}: is missing or damaged") from error


def recorded_settings(output: Path) -> dict[str, Any]:
    """Those under which an output was last written to."""
    try:
        return dict(next(_records(ledger_path(output)), {"settings": {}})["settings"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{ledger_path(output)}: is missing or damaged") from error


@dataclass
class Journal:
    output: Path
    settings: dict[str, Any]
    digests: Mapping[str, str]
    """By id, for every row that the output may hold."""
    defaults: dict[str, Any] = field(default_factory=dict)
    """Of the settings, in this release."""
    done: dict[str, int] = field(init=False, default_factory=dict)
    """By id, the line of each row that an earlier run answered."""
    _earlier: set[str] = field(init=False, default_factory=set)

    def read(self) -> None:
        """Find the rows that are done, and refuse an output of other questions or settings."""
        output, ledger = self.output, ledger_path(self.output)
        if not output.exists() or not output.stat().st_size:
            return
        if not ledger.exists():
            raise InputError(
                f"{output}: exists, with no {ledger.name} to say what it holds; {_ADVICE}"
            )
        try:
            header, *entries = _records(ledger)
            refuse_newer(ledger, header, VERSION)
            recorded = {entry["id"]: entry["digest"] for entry in entries}
            rows = enumerate(_records(output))
            self.done = {str(row["id"]): line for line, row in rows if "error" not in row}
            before, now = header["settings"], json.loads(json.dumps(self.settings))
            former = header.get("defaults", FIRST_DEFAULTS)
            changed = difference(before | release_of(now), now, former, self.defaults)
        except InputError:
            raise
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{output}: it or {ledger.name} was edited or damaged; {_ADVICE}"
            ) from error
        if self.done and changed:
            raise InputError(
                f"{output}: holds answers made with other settings ({changed}); {_ADVICE}"
            )
        for key in self.done:
            if key not in self.digests or recorded.get(key) != self.digests[key]:
                raise InputError(
                    f"{output}: its row {key!r} answers another question or image; {_ADVICE}"
                )
        upgraded = release_of(before) != release_of(now)
        self._earlier = {e["id"] for e in entries if upgraded or e.get("earlier")} & set(self.done)

    @contextmanager
    def open(self) -> Iterator[None]:
        """Lock the output, and rid it of failed rows and a torn last line, to be done again."""
        output, ledger = self.output, ledger_path(self.output)
        check_writable(output)
        check_writable(ledger)
        with locked(output, output.with_name(output.name + ".lock"), "writing to"):
            self.read()
            header = {"version": VERSION, "settings": self.settings, "defaults": self.defaults}
            # The output first: the ledger must never vouch for rows that it has not checked.
            _rewrite(output, lambda: _lines(output, set(self.done.values())))
            _rewrite(ledger, lambda: map(_line, [header, *map(self._entry, self.done)]))
            try:
                yield
            except KeyboardInterrupt:
                log.warning("%s: interrupted; run again to resume", output)
                raise

    def fill(
        self,
        tasks: Mapping[Any, Collection[str]],
        rows: Iterable[dict[str, Any]],
        progress: Callable[[Tally], None],
        to_redo: str = _ADVICE,
    ) -> Tally:
        """Add the rows that are not done, while open. The tally counts `tasks`.

        These map a name to the ids of its rows. A task ends with its last row, and has failed if
        one of them has an `error`.
        """
        if kept := sum(not self._earlier.isdisjoint(ids) for ids in tasks.values()):
            message = "%s: kept %d %s that an earlier release of moce answered; to redo them, %s"
            log.warning(message, self.output, kept, "rows" if kept > 1 else "row", to_redo)
        left, waiting = dict.fromkeys(tasks, 0), defaultdict(list)
        for name, ids in tasks.items():
            for key in set(ids).difference(self.done):
                left[name] += 1
                waiting[key].append(name)
        progress(tally := Tally(len(tasks), resumed=sum(not count for count in left.values())))
        errors = {}
        for row in self._appending(rows):
            if "error" in row:
                errors[str(row["id"])] = row["error"]
            for name in waiting.pop(str(row["id"])):
                left[name] -= 1
                if left[name]:
                    continue
                if faults := dict.fromkeys(errors[key] for key in tasks[name] if key in errors):
                    tally.failed[name] = "; ".join(faults)
                    log.warning("Row %s failed: %s", name, tally.failed[name])
                else:
                    tally.answered += 1
                progress(tally)
        return tally

    def _appending(self, rows: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        """Each row, once it is on the disk."""
        models = {k: v for row in _records(self.output) for k, v in row.get("models", {}).items()}
        for row in rows:
            if changed := difference(models, row.get("models", {})):
                raise InputError(
                    f"{self.output}: holds answers from another model ({changed}); {_ADVICE}"
                )
            _append(ledger_path(self.output), self._entry(str(row["id"])))
            _append(self.output, row)
            yield row

    def _entry(self, key: str) -> dict[str, Any]:
        earlier = {"earlier": True} if key in self._earlier else {}
        return {"id": key, "digest": self.digests[key], **earlier}


def _records(path: Path) -> Iterator[dict[str, Any]]:
    with path.open("rb") as file:
        yield from (json.loads(line) for line in file if line.endswith(b"\n"))


def _lines(path: Path, numbers: set[int]) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from (line for number, line in enumerate(file) if number in numbers)


def _rewrite(path: Path, lines: Callable[[], Iterable[bytes]]) -> None:
    """Atomically. A file that only has to lose its end needs no room for a copy."""
    with explaining_write_errors(path), path.open("a+b") as file:
        file.seek(0)
        if all(file.readline() == line for line in lines()):
            file.truncate(file.tell())
            return
    replace_file(path, lines())


def _line(record: dict[str, Any]) -> bytes:
    return json.dumps(record).encode() + b"\n"


def _append(path: Path, record: dict[str, Any]) -> None:
    """The whole line or none of it, so that what a full disk leaves can still be read."""
    rest = _line(record)
    # Unbuffered, or closing would try again to write what a full disk refused.
    with explaining_write_errors(path), path.open("ab", buffering=0) as file:
        end = file.seek(0, os.SEEK_END)
        try:
            while rest:
                rest = rest[file.write(rest) :]
            os.fsync(file.fileno())
        except OSError:
            with suppress(OSError):
                file.truncate(end)
            raise
