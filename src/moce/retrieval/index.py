"""What is known of each file's pages, kept for the next question in memory and on disk."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import sha256
from importlib.metadata import version
from typing import NamedTuple, TypeVar

import numpy as np
from cachetools import LRUCache
from pydantic import TypeAdapter

from moce.experts.cache import ExpertCache
from moce.retrieval.terms import Vectors
from moce.retrieval.units import PageUnits, units_of
from moce.retrieval.words import Corpus
from moce.schema.backend import Embedder
from moce.schema.errors import InputError
from moce.schema.query import Pages

T = TypeVar("T")

VERSION = f"1 {version('moce')}"
"""Part of every key. Raise it when a page's text or units change within a release."""

_TEXTS = TypeAdapter(list[str | None])
_UNITS = TypeAdapter(PageUnits | None)
_FLAG = TypeAdapter(bool)
_KEPT_FILES = 1_000
_KEPT_CHARACTERS = 30_000_000
_KEPT_CORPORA = 4
_LOOK_BACK = 2
"""Over so many pages a section's headings are sought."""


class ReadPage(NamedTuple):
    """A page with the text that OCR found on it."""

    text: str
    units: PageUnits


class FileIndex:
    """The text of all of a file's pages. A page's units are found when it is first a candidate."""

    def __init__(self, file: Pages, disk: ExpertCache | None) -> None:
        self._digest, self._disk = file.digest, disk
        self.texts = self._stored("texts", _TEXTS, lambda: list(file.texts()))
        """`None` for a page that only OCR can read."""
        self.read: dict[int, ReadPage] = {}
        """These are not stored on disk: the cache has them as the expert's output."""
        self._images: dict[int, bool] = {}
        self._units: dict[int, PageUnits | None] = {}

    def has_images(self, file: Pages, index: int) -> bool:
        """Whether a page with a text layer has images that may hold more text."""

        def find() -> bool:
            with suppress(InputError):
                return bool((layer := file.layer(index)) and layer.unread)
            return False

        if index not in self._images:
            self._images[index] = self._stored(f"images {index}", _FLAG, find)
        return self._images[index]

    def units(self, file: Pages, index: int) -> PageUnits | None:
        """`None` if it takes OCR to place the page's text."""

        def find() -> PageUnits | None:
            # A page that is over a limit is refused if it is chosen, not for being a candidate.
            with suppress(InputError):
                return units_of(page) if (page := file.page(index)) else None
            return None

        if index not in self._units:
            self._units[index] = self._stored(f"units {index}", _UNITS, find)
        return self._units[index]

    def headings(self, file: Pages, index: int) -> tuple[str, ...]:
        """Those that a page opens with, or else those of the section that runs on into it."""
        if (own := self.units(file, index)) is None or own.headings:
            return own.headings if own else ()
        earlier = (
            self.units(file, n) for n in range(index - 1, max(index - _LOOK_BACK, 0) - 1, -1)
        )
        return next((page.last_headings for page in earlier if page and page.last_headings), ())

    def _stored(self, name: str, form: TypeAdapter[T], compute: Callable[[], T]) -> T:
        key = f"index {VERSION} {self._digest} {name}"
        if self._disk and (body := self._disk.read(key)) is not None:
            return form.validate_json(body)
        value = compute()
        if self._disk:
            self._disk.write(key, form.dump_json(value))
        return value


class Indexes:
    """The indexes of the latest files, by their content."""

    def __init__(self, embedder: Embedder, disk: ExpertCache | None) -> None:
        self.embedder, self._disk = embedder, disk
        self._files = LRUCache[str, FileIndex](_KEPT_CHARACTERS, _size)
        self._corpora = LRUCache[tuple[str, ...], Corpus](_KEPT_CORPORA)
        self._vectors = LRUCache[str, Vectors](_KEPT_CORPORA)

    def of(self, file: Pages) -> FileIndex:
        if file.digest not in self._files:
            self._files[file.digest] = FileIndex(file, self._disk)
        return self._files[file.digest]

    def corpus(self, texts: tuple[str, ...]) -> Corpus:
        if texts not in self._corpora:
            self._corpora[texts] = Corpus(texts)
        return self._corpora[texts]

    def vectors(self, words: Sequence[str]) -> Vectors:
        # An embedder has no name, so it is known by what it makes of one word.
        probe = self.embedder.embed(["index"])[0]
        content = sha256(probe.round(3).tobytes() + " ".join(words).encode()).hexdigest()
        if (key := f"index {VERSION} vectors {content}") not in self._vectors:
            if not (self._disk and (body := self._disk.read(key))):
                body = self.embedder.embed(words).astype(np.float16).tobytes()
                if self._disk:
                    self._disk.write(key, body)
            stored = np.frombuffer(body, np.float16).reshape(len(words), -1)
            self._vectors[key] = stored.astype(np.float32)
        return self._vectors[key]


def _size(index: FileIndex) -> int:
    characters = sum(len(text or "") for text in index.texts)
    return min(max(characters, _KEPT_CHARACTERS // _KEPT_FILES), _KEPT_CHARACTERS)
