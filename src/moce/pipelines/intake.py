"""Images as people have them, turned into upright RGB pixels or refused in one line."""

import io
import os
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from moce.schema.errors import InputError
from moce.schema.query import Picture, Query


@dataclass(frozen=True)
class ImageFile:
    """A file that was read elsewhere. Its name is for messages only."""

    name: str
    data: bytes = field(default=b"", repr=False)
    error: str | None = None
    """Why it could not be read."""


ImageSource = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any] | Picture | ImageFile
Images = ImageSource | Sequence[ImageSource]

MAX_PIXELS = 150_000_000
MAX_SIDE = 65_535
MAX_BYTES = 500_000_000
MAX_IMAGES = 32
MAX_OPTIONS = 26
MAX_CHARACTERS = 8_000

# Pillow would hand some other formats to outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "GIF", "BMP", "JPEG2000", "PPM")
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, TypeError, LookupError, ImageCms.PyCMSError)


def make_query(
    images: Images,
    question: str,
    options: Sequence[str] = (),
    option_images: Sequence[ImageSource] = (),
) -> Query:
    """Check everything that a caller gives, before any model loads."""
    single = isinstance(images, str | bytes) or not isinstance(images, Sequence)
    sources: list[Any] = [images] if single else list(images)  # type: ignore[arg-type]
    check_question(sources, question, options, option_images)
    return Query(
        tuple(map(open_picture, sources)),
        _as_typed(question),
        tuple(map(_as_typed, options)),
        tuple(map(open_picture, option_images)),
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


def _as_typed(text: str) -> str:
    """Text that looks the same gets the same tokens, whichever program saved it."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\r\n", "\n").strip()


def open_picture(source: ImageSource) -> Picture:
    if isinstance(source, Picture):
        return source
    if isinstance(source, str | os.PathLike):
        return _decode(read_image_file(Path(source)), os.fspath(source))
    if isinstance(source, ImageFile):
        if source.error:
            raise InputError(source.error)
        return _decode(source.data, source.name)
    if isinstance(source, bytes):
        return _decode(source, "the image data")
    if isinstance(source, Image.Image):
        with _reading("the image"):
            return _picture(source, "the image")
    if isinstance(source, np.ndarray):
        return _picture(_from_array(source), "the array")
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


def count_pixels(file: ImageFile) -> int:
    """From the header, and with every check that needs no more than that."""
    with _opened(file.data, file.name) as image:
        _check_size(image, file.name)
        return image.width * image.height


@lru_cache(maxsize=2)
def _decode(data: bytes, name: str) -> Picture:
    with _opened(data, name) as image:
        return _picture(image, name)


@contextmanager
def _opened(data: bytes, name: str) -> Iterator[Image.Image]:
    if not data:
        raise InputError(f"{name}: the file is empty")
    with _reading(name), Image.open(io.BytesIO(data), formats=_FORMATS) as image:
        # A phone's JPEG may carry a preview or a depth map as further frames.
        if image.format != "MPO" and (frames := getattr(image, "n_frames", 1)) > 1:
            raise InputError(f"{name}: has {frames} pages or frames; save the one to ask about")
        yield image


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"{name}: has more than the limit of {MAX_PIXELS:,} pixels") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{name}: damaged, or not one of {', '.join(_FORMATS)}") from error
    except _DAMAGE as error:
        raise InputError(f"{name}: truncated or damaged ({error})") from error


def _check_size(image: Image.Image, name: str) -> None:
    if not 0 < image.width * image.height <= MAX_PIXELS or max(image.size) > MAX_SIDE:
        raise InputError(
            f"{name}: is {image.width} x {image.height}; the limit is 1 to {MAX_PIXELS:,} pixels, "
            f"and {MAX_SIDE:,} on a side"
        )


def _picture(image: Image.Image, name: str) -> Picture:
    _check_size(image, name)
    rgb = _to_rgb(ImageOps.exif_transpose(image))
    rgb.info.clear()
    digest = sha256(repr(rgb.size).encode())
    digest.update(rgb.tobytes())
    return Picture(rgb, digest.hexdigest())


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image)
        grey = _to_bytes(values)
        if "transparency" in image.info:
            grey[values == image.info["transparency"]] = 255
        return Image.fromarray(grey).convert("RGB")
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        srgb = ImageCms.createProfile("sRGB")
        managed = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB")
        assert managed is not None
        return managed
    if image.has_transparency_data:
        rgba = (image.convert("LA") if image.mode == "La" else image).convert("RGBA")
        page = Image.new("RGB", image.size, "white")
        page.paste(rgba, mask=rgba)
        return page
    return image if image.mode == "RGB" else image.convert("RGB")


def _to_bytes(values: NDArray[Any]) -> NDArray[np.uint8]:
    """Scale by the narrowest usual range that holds the values: 0-1, 8 bits or 16 bits."""
    if values.dtype == np.uint8:
        return values
    peak = values.max()
    if not (values.min() >= 0 and peak <= 65535):
        raise InputError("pixel values must lie between 0 and 1, 255 or 65535")
    full = 1 if values.dtype.kind in "bf" and peak <= 1 else 255 if peak <= 255 else 65535
    scaled: NDArray[np.uint8] = np.rint(values * np.float32(255 / full)).astype(np.uint8)
    return scaled


def _from_array(array: NDArray[Any]) -> Image.Image:
    shaped = array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)
    if not shaped or not array.size or array.dtype.kind not in "buif":
        raise InputError(
            "an image array holds numbers as height x width, or height x width x 1 to 4 channels, "
            f"not {array.dtype} {array.shape}"
        )
    return Image.fromarray(_to_bytes(array[..., 0] if array.shape[2:] == (1,) else array))
