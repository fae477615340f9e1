"""Opening a path, bytes, a PIL image or an array as pages, or refusing it in one line."""

import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, repeat
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import NDArray
from PIL import Image

from moce.documents.limits import KEPT_BYTES, KEPT_PICTURE_BYTES, MAX_BYTES
from moce.documents.pixels import from_array
from moce.documents.raster import Raster, picture_of
from moce.evidence.page import Page
from moce.schema.errors import InputError
from moce.schema.query import Pages, Picture, TextLayer


@dataclass(frozen=True)
class ImageFile:
    """A file that was read elsewhere. Its name is for messages only."""

    name: str
    data: bytes = field(default=b"", repr=False)
    error: str | None = None
    """Why it could not be read."""


ImageSource = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any] | Picture | ImageFile
Images = ImageSource | Sequence[ImageSource]


@dataclass(eq=False)
class _InMemory:
    """An image that is in memory already."""

    image: Picture | Image.Image
    name: str
    count: int = 1
    pixels: int = 0

    @property
    def digest(self) -> str:
        return self.picture(0).digest

    def texts(self) -> Sequence[str | None]:
        return [None]

    def labels(self) -> Sequence[str | None]:
        return [None]

    def page(self, index: int) -> None:
        return None

    def layer(self, index: int) -> None:
        return None

    def picture(self, index: int) -> Picture:
        return self.image if isinstance(self.image, Picture) else picture_of(self.image, self.name)


class Reopened:
    """One of many files. It holds only its bytes, so that its pictures can leave memory."""

    def __init__(self, data: bytes, name: str) -> None:
        self._open = partial(_open, data, name)
        file = self._open()
        self.name, self.count, self.pixels, self.digest = name, file.count, file.pixels, file.digest

    def texts(self) -> Sequence[str | None]:
        return self._open().texts()

    def labels(self) -> Sequence[str | None]:
        return self._open().labels()

    def page(self, index: int) -> Page | None:
        return self._open().page(index)

    def layer(self, index: int) -> TextLayer | None:
        return self._open().layer(index)

    def picture(self, index: int) -> Picture:
        return self._open().picture(index)


def open_picture(source: ImageSource) -> Picture:
    """Where there is no question to choose a page by."""
    return only_page(open_file(source))


def open_pages(sources: Sequence[ImageSource], pages: Sequence[int | None]) -> list[Picture]:
    """The pictures that a trace names, or first pages where it names none."""
    pairs = zip(map(open_file, sources), chain(pages, repeat(None)), strict=False)
    return [file.picture(min(page or 1, file.count) - 1) for file, page in pairs]


def only_page(file: Pages) -> Picture:
    if file.count > 1:
        raise InputError(f"{file.name}: has {file.count} pages, and one picture is needed here")
    return file.picture(0)


def open_file(source: ImageSource) -> Pages:
    if isinstance(source, str | os.PathLike):
        return _open(read_image_file(Path(source)), os.fspath(source))
    if isinstance(source, ImageFile):
        if source.error:
            raise InputError(source.error)
        return _open(source.data, source.name)
    if isinstance(source, bytes):
        return _open(source, "the image data")
    if isinstance(source, Picture | Image.Image):
        return _InMemory(source, "the image")
    if isinstance(source, np.ndarray):
        return _InMemory(from_array(source), "the array")
    raise InputError(
        f"an image is a path, bytes, a PIL image or an array, not {type(source).__name__}"
    )


def read_image_file(path: Path) -> bytes:
    """A pipe, such as /dev/stdin, is read to its end if something is writing to it."""
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise InputError(f"{path}: the file has {size:,} bytes; the limit is {MAX_BYTES:,}")
        # Opened in the usual way, a named pipe would wait for a writer for ever.
        no_wait = getattr(os, "O_NONBLOCK", 0) if (pipe := path.is_fifo()) else 0
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | no_wait)) as file:
            if no_wait:
                os.set_blocking(file.fileno(), True)
            data = file.read(MAX_BYTES + 1 if pipe or not size else size)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if pipe and not data:
        raise InputError(f"{path}: is a pipe that nothing is writing to")
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: gives more than the limit of {MAX_BYTES:,} bytes")
    return data


def _open(data: bytes, name: str) -> Pages:
    return _kept(data, name)[0]


@cached(LRUCache(KEPT_BYTES, itemgetter(1)), lock=threading.Lock())
def _kept(data: bytes, name: str) -> tuple[Pages, int]:
    """Also the bytes that the file may come to hold. One that is over the budget is not kept."""
    file = _pages(data, name)
    return file, len(data) + max(4 * file.pixels, KEPT_PICTURE_BYTES)


def _pages(data: bytes, name: str) -> Pages:
    if not data:
        raise InputError(f"{name}: the file is empty")
    # Mail programs and web servers leave a few bytes of text before some PDFs.
    before, mark, _ = data[:1024].partition(b"%PDF-")
    if mark and b"\0" not in before:
        from moce.documents.pdf.file import Pdf

        return Pdf(data, name)
    return Raster(data, name)
