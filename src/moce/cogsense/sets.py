"""Reading and writing a set: `questions.jsonl`, and one PNG for each distinct image."""

import json
import re
import shutil
import sqlite3
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from PIL import Image
from pydantic import BaseModel, Field, ValidationError

from moce.cogsense.puzzle import VERSION, Panel, Puzzle
from moce.io.atomic import replacing
from moce.io.journal import digest
from moce.io.rows import Row, read_rows
from moce.schema.errors import InputError, refuse_newer

QUESTIONS = "questions.jsonl"
DROPPED = "dropped.jsonl"
FAILED = "failed"
"""The reason given when reading or asking fails, as opposed to a check rejecting the item."""

_IMAGES = ("image", "option_images")
_STORED = re.compile(r"images/[0-9a-f]{2}/[0-9a-f]{32}\.png")

Progress = Callable[[int], None]
"""Called with the number of items processed so far."""


def questions_file(source: Path) -> Path:
    if source.is_dir() and not (source / QUESTIONS).is_file():
        inner = [str(path.parent) for path in sorted(source.glob(f"*/{QUESTIONS}"))]
        hint = f"; name one of {', '.join(inner)}" if inner else ""
        raise InputError(f"{source}: is not a set: it has no {QUESTIONS}{hint}")
    return source / QUESTIONS if source.is_dir() else source


def read_set(source: str | Path) -> Iterator[Puzzle]:
    """The items of a set's folder or file, one at a time. No image is opened."""
    path, row = questions_file(Path(source)), None
    for row in read_rows(path):
        yield _stored_puzzle(row, path.parent)
    if row is None:
        raise InputError(f"{path}: holds no questions")


def read_chains(source: str | Path) -> Iterator[Puzzle]:
    """Like `read_set`, but raises if an item has no rationale."""
    for puzzle in read_set(source):
        if not puzzle.rationale:
            raise InputError(
                f"{source}: the item {puzzle.id!r} has no rationale; see moce cogsense chains"
            )
        yield puzzle


def _stored_puzzle(row: Row, folder: Path) -> Puzzle:
    refuse_newer(row.place, row, VERSION)
    names = {key: [name.replace("\\", "/") for name in row.texts(key)] for key in _IMAGES}
    if "version" not in row or not all(_STORED.fullmatch(n) for v in names.values() for n in v):
        raise InputError(
            f"{row.place}: is not a row of a set; make one with moce cogsense build rows"
        )
    paths = {key: [folder / name for name in values] for key, values in names.items()}
    return validated_puzzle(row.place, **{k: v for k, v in row.items() if v is not None} | paths)


def validated_puzzle(place: str, /, **fields: Any) -> Puzzle:
    try:
        return Puzzle.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        key = f"{problem['loc'][0]}: " if problem["loc"] else ""
        why = problem["msg"].removeprefix("Value error, ")
        raise InputError(f"{place}: {key}{why}") from None


def image_key(panel: Panel) -> str:
    if isinstance(panel, Path):
        return panel.stem
    return sha256(repr(panel.size).encode() + panel.tobytes()).hexdigest()[:32]


class SetWriter:
    """Writes items without repeats. It tracks them in a temporary database, to save memory."""

    def __init__(self, folder: Path, rows: TextIO, seen: sqlite3.Connection) -> None:
        self._folder, self._rows, self._seen = folder, rows, seen
        seen.execute("create table seen (key primary key) without rowid")
        self.count = 0

    def add(self, puzzle: Puzzle) -> str | None:
        """Write an item, or return why it is left out. An id that is taken gets a suffix."""
        keys = list(map(image_key, puzzle.panels))
        asked, offered = keys[: len(puzzle.image)], keys[len(puzzle.image) :]
        if puzzle.target is not None and offered.count(keys[puzzle.target]) > 1:
            return "a wrong option is identical to the right one"
        content = ascii((puzzle.text, asked, sorted(offered), puzzle.rationale))
        if not self._is_new(sha256(content.encode()).digest()[:16]):
            return "repeats an earlier item"
        name, copy = puzzle.id, 1
        while not self._is_new(name):
            name = f"{puzzle.id}~{(copy := copy + 1)}"
        names = list(map(self._store, puzzle.panels, keys))
        row = {"version": puzzle.version, "id": name, "image": names[: len(asked)]}
        row |= {"option_images": names[len(asked) :]} if offered else {}
        row |= puzzle.model_dump(mode="json", exclude={"id", *_IMAGES}, exclude_defaults=True)
        self._rows.write(json.dumps(row) + "\n")
        self.count += 1
        return None

    def _is_new(self, key: str | bytes) -> bool:
        return self._seen.execute("insert or ignore into seen values (?)", [key]).rowcount == 1

    def _store(self, panel: Panel, key: str) -> str:
        path = self._folder / (name := f"images/{key[:2]}/{key}.png")
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            if not isinstance(panel, Path):
                _grey_if_possible(panel).save(
                    path, "PNG", compress_level=1, compress_type=zlib.Z_RLE
                )
            elif not panel.is_file():
                raise InputError(f"{panel}: no such file")
            else:
                _link_or_copy(panel, path)
        return name


def _grey_if_possible(image: Image.Image) -> Image.Image:
    """One channel if the image is grey, which takes a third of the time and space to save."""
    values = np.asarray(image)
    grey = all(np.array_equal(values[..., 0], values[..., band]) for band in (1, 2))
    return image.getchannel(0) if grey else image


def _link_or_copy(source: Path, path: Path) -> None:
    try:
        path.hardlink_to(source.resolve() if source.is_symlink() else source)
    except OSError:
        # Links cannot cross file systems.
        with replacing(path) as draft:
            shutil.copyfile(source, draft)


@contextmanager
def writing(folder: Path) -> Iterator[SetWriter]:
    """Write a set into a folder that the caller owns. Its questions appear whole or not at all."""
    folder.mkdir(exist_ok=True)
    with (
        replacing(folder / QUESTIONS) as draft,
        draft.open("w", encoding="utf-8") as rows,
        closing(sqlite3.connect("")) as seen,
    ):
        yield SetWriter(folder, rows, seen)


class Outcome(BaseModel):
    kept: int = 0
    dropped: Counter[str] = Field(default_factory=Counter)
    examples: dict[str, str] = Field(default_factory=dict)
    """The first item that was dropped for each reason."""


class SetBuilder:
    def __init__(self, writer: SetWriter, log_dropped: Callable[[str], object]) -> None:
        self._writer, self._log_dropped = writer, log_dropped
        self.outcome = Outcome()

    def keep(self, puzzle: Puzzle) -> None:
        if reason := self._writer.add(puzzle):
            self.drop(puzzle.id, reason)
        self.outcome.kept = self._writer.count

    def drop(self, name: str, reason: str, detail: str = "") -> None:
        self.outcome.dropped[reason] += 1
        self.outcome.examples.setdefault(reason, f"{name}: {detail}" if detail else name)
        self._log_dropped(json.dumps({"id": name, "reason": reason, "detail": detail}) + "\n")


@contextmanager
def building(folder: Path) -> Iterator[SetBuilder]:
    """Write a set, and list the dropped items in `dropped.jsonl` beside it."""
    with writing(folder) as writer, (folder / DROPPED).open("w", encoding="utf-8") as dropped:
        yield SetBuilder(writer, dropped.write)


def sorted_on_disk(texts: Iterable[str]) -> Iterator[str]:
    with closing(sqlite3.connect("")) as database:
        database.execute("create table texts (text)")
        database.executemany(
            "insert into texts values (?)", ([t.encode(errors="surrogateescape")] for t in texts)
        )
        for (text,) in database.execute("select text from texts order by text"):
            yield text.decode(errors="surrogateescape")


def shuffle_key(seed: int, name: str) -> str:
    """A sort key that gives a seeded random order, whatever other names are being sorted."""
    return digest((seed, name))[:16]
