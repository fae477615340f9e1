"""What a caller gives, opened and checked before any model loads, or refused in one line."""

import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, repeat
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from moce.pipelines.files.colour import from_array
from moce.pipelines.files.limits import MAX_BYTES
from moce.pipelines.files.raster import Raster, picture_of
from moce.reasoning.language.length import Length
from moce.schema.errors import InputError
from moce.schema.query import Pages, Picture


@dataclass(frozen=True)
class ImageFile:
    """A file that was read elsewhere. Its name is for messages only."""

    name: str
    data: bytes = field(default=b"", repr=False)
    error: str | None = None
    """Why it could not be read."""


ImageSource = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any] | Picture | ImageFile
Images = ImageSource | Sequence[ImageSource]

MAX_IMAGES = 32
MAX_OPTIONS = 26
MAX_CHARACTERS = 8_000
MAX_PIXELS_IN_ALL = 500_000_000


@dataclass(frozen=True)
class Intake:
    files: tuple[Pages, ...]
    question: str
    options: tuple[str, ...]
    option_pictures: tuple[Picture, ...]
    pictures: tuple[Picture | None, ...]
    """Of each file that has only one page."""


@dataclass(eq=False)
class _Given:
    """An image that is in memory already."""

    image: Picture | Image.Image
    name: str
    count: int = 1
    pixels: int = 0

    def texts(self) -> Sequence[str | None]:
        return [None]

    def picture(self, index: int) -> Picture:
        return self.image if isinstance(self.image, Picture) else picture_of(self.image, self.name)


def take_in(
    images: Images,
    question: str,
    options: Sequence[str] = (),
    option_images: Sequence[ImageSource] = (),
) -> Intake:
    single = isinstance(images, str | bytes) or not isinstance(images, Sequence)
    sources: list[Any] = [images] if single else list(images)  # type: ignore[arg-type]
    check_question(sources, question, options, option_images)
    opened, pixels = [], 0
    for source in (*sources, *option_images):
        opened.append(open_file(source))
        if (pixels := pixels + opened[-1].pixels) > MAX_PIXELS_IN_ALL:
            raise InputError(f"the images have more than {MAX_PIXELS_IN_ALL:,} pixels in all")
    files = tuple(opened[: len(sources)])
    return Intake(
        files,
        as_typed(question),
        tuple(map(as_typed, options)),
        tuple(map(_only_page, opened[len(sources) :])),
        tuple(file.picture(0) if file.count == 1 else None for file in files),
    )


def check_question(
    images: Sequence[ImageSource],
    question: str,
    options: Sequence[str],
    option_images: Sequence[ImageSource],
) -> None:
    """The checks that open no image."""
    if not 1 <= len(images) <= MAX_IMAGES:
        raise InputError(f"a question takes 1 to {MAX_IMAGES} images, not {len(images)}")
    if not isinstance(question, str) or not question.strip():
        raise InputError("the question is empty or is not text")
    if isinstance(options, str) or not all(isinstance(o, str) and o.strip() for o in options):
        raise InputError("options must be a list of texts, none of them empty")
    if options and option_images:
        raise InputError("give options as texts or as images, not both")
    if (count := len(options or option_images)) == 1 or count > MAX_OPTIONS:
        raise InputError(f"a question takes 2 to {MAX_OPTIONS} options, not {count}")
    text = question + "".join(options)
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"the question and options have {len(text):,} characters; "
            f"the limit is {MAX_CHARACTERS:,}"
        )
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise InputError("the question or an option is not valid Unicode")


def check_length(length: object) -> None:
    """`None` leaves the choice to the setting `answerer.length`."""
    if length not in (None, *get_args(Length)):
        raise InputError(f"length must be auto, short or long, not {length!r}")


def as_typed(text: str) -> str:
    """Text that looks the same gets the same tokens, whichever program saved it."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\r\n", "\n").strip()


def open_picture(source: ImageSource) -> Picture:
    """Where there is no question to choose a page by."""
    return _only_page(open_file(source))


def open_pages(sources: Sequence[ImageSource], pages: Sequence[int | None]) -> list[Picture]:
    """The pictures that a trace names, or first pages where it names none."""
    pairs = zip(map(open_file, sources), chain(pages, repeat(None)), strict=False)
    return [file.picture(min(page or 1, file.count) - 1) for file, page in pairs]


def _only_page(file: Pages) -> Picture:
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
        return _Given(source, "the image")
    if isinstance(source, np.ndarray):
        return _Given(from_array(source), "the array")
    raise InputError(
        f"an image is a path, bytes, a PIL image or an array, not {type(source).__name__}"
    )


def read_image_file(path: Path) -> bytes:
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise InputError(f"{path}: the file has {size:,} bytes; the limit is {MAX_BYTES:,}")
        with path.open("rb") as file:
            return file.read(size or MAX_BYTES)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


@lru_cache(maxsize=2)
def _open(data: bytes, name: str) -> Pages:
    if not data:
        raise InputError(f"{name}: the file is empty")
    # Mail programs and web servers leave a few bytes of text before some PDFs.
    before, mark, _ = data[:1024].partition(b"%PDF-")
    if mark and b"\0" not in before:
        from moce.pipelines.files.pdf import Pdf

        return Pdf(data, name)
    return Raster(data, name)
