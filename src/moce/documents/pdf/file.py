"""A PDF file: the text of all pages to search in, and one page at a time as lines or a picture."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from itertools import count
from operator import attrgetter
from typing import Any

from cachetools import LRUCache, cachedmethod
from PIL import Image

from moce.documents.limits import KEPT_PICTURE_BYTES, check_pages
from moce.documents.pdf import process
from moce.documents.pdf.labels import printed_labels
from moce.documents.pdf.records import AttachedInvoice, Drawing, Reading, Summary
from moce.documents.transforms import turned, turning_back
from moce.evidence.frame import Frame
from moce.evidence.page import Page
from moce.schema.errors import InputError
from moce.schema.expert import check_lines
from moce.schema.query import TEXT_LAYER, Picture, TextLayer, TextSource

_KEPT_READINGS = 16
_keys = count()


class Pdf:
    pixels = 0
    """Pages are drawn at a bounded size, whatever they hold."""

    def __init__(self, data: bytes, name: str) -> None:
        self.name, self._data, self._key = name, data, next(_keys)
        self._lock = threading.Lock()
        self._readings = LRUCache[Any, Reading | None](_KEPT_READINGS)
        self._pictures = LRUCache[Any, Picture](KEPT_PICTURE_BYTES, _bytes_of)
        self._texts: list[str | None] | None = None
        self._labels: list[str | None] | None = None
        self._stopped: dict[int | None, str] = {}
        """Why each page was given up on, so that no later question waits for it again."""
        summary: Summary = self._call("summary")
        self.count, self._identity = summary
        check_pages(self.count, name)

    @cached_property
    def digest(self) -> str:
        return sha256(self._data).hexdigest()

    def texts(self) -> Sequence[str | None]:
        if self._texts is None:
            self._texts = [self._call("text", index) for index in range(self.count)]
        return self._texts

    def labels(self) -> Sequence[str | None]:
        if self._labels is None:
            self._labels = self._read_labels()
        return self._labels

    def page(self, index: int) -> Page | None:
        reading = self._reading(index)
        return reading.page if reading and reading.whole else None

    def layer(self, index: int) -> TextLayer | None:
        if not (reading := self._reading(index)) or not reading.whole:
            return None
        size = reading.page.size
        shown = size[::-1] if reading.turn % 180 else size
        frame = Frame.scaled(reading.points, shown, index + 1, self.count)
        frame = frame.after(turning_back(shown, size, reading.turn))
        return TextLayer(reading.page, frame, self._identity, reading.unread)

    def invoice(self) -> AttachedInvoice | None:
        """The e-invoice among its attachments. An `InputError` says why that cannot be read."""
        found: AttachedInvoice | None = process.call(self._key, self._data, "invoice")
        return found

    @cachedmethod(attrgetter("_pictures"), lock=attrgetter("_lock"))
    def picture(self, index: int) -> Picture:
        reading = self._reading(index)
        drawing: Drawing = self._call("draw", index, reading is not None)
        image = Image.frombytes("RGB", drawing.size, drawing.pixels)
        picture = Picture.of(image, Frame.scaled(drawing.points, image.size, index + 1, self.count))
        if reading is None:
            return picture
        if reading.turn:
            picture = turned(picture, reading.turn)
        text = TextSource(TEXT_LAYER, self._identity, reading.page.lines)
        return replace(picture, text=(text,), unread=reading.unread)

    def _read_labels(self) -> list[str | None]:
        declared: list[str | None] = [label or None for label in self._call("labels")]
        # Many programs declare 1, 2, 3 whatever the pages print.
        if any(label not in (None, str(number)) for number, label in enumerate(declared, 1)):
            return declared
        printed = printed_labels([self._call("margins", index) for index in range(self.count)])
        return printed if any(printed) else declared

    @cachedmethod(attrgetter("_readings"), lock=attrgetter("_lock"))
    def _reading(self, index: int) -> Reading | None:
        reading: Reading | None = self._call("read", index)
        if reading:
            check_lines(len(reading.page.lines))
        return reading

    def _call(self, job: str, index: int | None = None, *rest: object) -> Any:
        place = self.name if index is None else f"{self.name}, page {index + 1}"
        if index is not None and not 0 <= index < self.count:
            raise IndexError(place)
        if index not in self._stopped:
            try:
                arguments = () if index is None else (index, *rest)
                return process.call(self._key, self._data, job, *arguments)
            except process.StoppedError as error:
                self._stopped[index] = str(error)
            except InputError as error:
                raise InputError(f"{place}: {error}") from None
        raise InputError(f"{place}: {self._stopped[index]}")


def _bytes_of(picture: Picture) -> int:
    """Pillow takes four for a pixel, and a turned picture keeps the one that it came from."""
    return picture.image.width * picture.image.height * (8 if picture.source else 4)
