"""What a view shows beside the answer: the question, small copies of its pictures, and tables."""

import base64
import io
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from PIL import Image

from moce.schema.answer import ParsedTable, Trace
from moce.schema.query import Picture, Query

_EDGE = 1280
_KEPT = 8


@dataclass(frozen=True)
class Preview:
    url: str
    size: tuple[int, int]
    """Of the original, in whose pixels boxes are given."""
    page: int | None = None


@dataclass(frozen=True)
class Subject:
    question: str
    options: Sequence[str] = ()
    pictures: Sequence[Preview] = ()
    option_pictures: Sequence[Preview] = ()
    tables: Sequence[ParsedTable] = ()


_previews: OrderedDict[str, str] = OrderedDict()


def subject_of(query: Query, trace: Trace) -> Subject:
    return Subject(
        query.question,
        query.options,
        [_preview(picture) for picture in query.pictures],
        [_preview(picture) for picture in query.option_pictures],
        trace.tables,
    )


def _preview(picture: Picture) -> Preview:
    picture = picture.shown
    url = _previews.pop(picture.digest, None) or data_url(small_jpeg(picture), "jpeg")
    _previews[picture.digest] = url
    if len(_previews) > _KEPT:
        _previews.popitem(last=False)
    return Preview(url, picture.frame.size, picture.frame.page)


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


def captions(pages: Sequence[int | None], options: int) -> list[str]:
    """For the pictures and then the options. A picture on its own needs only its page."""
    several = len(pages) + options > 1
    names = [
        ", ".join([f"image {number}"] * several + [f"page {page}"] * bool(page)).capitalize()
        for number, page in enumerate(pages, 1)
    ]
    return names + [f"Option {letter}" for letter in ascii_uppercase[:options]]
