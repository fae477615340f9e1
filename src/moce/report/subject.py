"""What a view shows beside the answer: the question, small copies of its pictures, and tables."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from weakref import WeakKeyDictionary

from PIL import Image

from moce.schema.answer import ParsedTable, Trace
from moce.schema.query import Picture, Query

_EDGE = 1280


@dataclass(frozen=True)
class Preview:
    url: str
    size: tuple[int, int]
    """Of the original, in whose pixels boxes are given."""


@dataclass(frozen=True)
class Subject:
    question: str
    options: Sequence[str] = ()
    pictures: Sequence[Preview] = ()
    option_pictures: Sequence[Preview] = ()
    tables: Sequence[ParsedTable] = ()


_previews: WeakKeyDictionary[Picture, Preview] = WeakKeyDictionary()


def subject_of(query: Query, trace: Trace) -> Subject:
    return Subject(
        query.question,
        query.options,
        [_preview(picture) for picture in query.pictures],
        [_preview(picture) for picture in query.option_pictures],
        trace.tables,
    )


def _preview(picture: Picture) -> Preview:
    if picture not in _previews:
        _previews[picture] = Preview(data_url(small_jpeg(picture), "jpeg"), picture.image.size)
    return _previews[picture]


def small_jpeg(picture: Picture) -> bytes:
    small = picture.image.resize(fitted(picture.image.size, _EDGE), reducing_gap=1.5)
    return encoded(small, "JPEG", quality=85, subsampling=0)


def fitted(size: tuple[int, int], edge: int) -> tuple[int, int]:
    """The size, made smaller if it has a side above `edge`."""
    scale = min(edge / max(size), 1)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def encoded(image: Image.Image, kind: str, **options: int) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def data_url(data: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def captions(pictures: int, options: int) -> list[str]:
    """For the pictures and then the options. A picture on its own needs none."""
    names = [f"Image {n + 1}" for n in range(pictures)]
    names += [f"Option {letter}" for letter in ascii_uppercase[:options]]
    return names if len(names) > 1 else [""] * len(names)
