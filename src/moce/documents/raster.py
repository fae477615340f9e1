"""Image files, among them TIFF and HEIC with several pages."""

import io
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from hashlib import sha256
from itertools import count

from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from moce.documents.limits import MAX_PIXELS, check_pages, check_size
from moce.documents.pixels import to_rgb
from moce.evidence.frame import Frame
from moce.schema.errors import InputError
from moce.schema.query import Picture

# Pillow would hand some other formats to outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "GIF", "BMP", "JPEG2000", "PPM")
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, TypeError, LookupError, RuntimeError)
_ENOUGH = 2560
"""No model sees more than this along the shorter side, so a far larger photo is reduced."""
_THUMBNAIL = 1


class Raster:
    """Opening one reads its headers only."""

    def __init__(self, data: bytes, name: str) -> None:
        self.name = name
        self._lock = threading.Lock()
        self._latest: tuple[int, Picture] | None = None
        with _reading(name):
            self._data, self._formats = data, _formats(data)
            image = self._open()
            sizes = _page_sizes(image, name)
        self._frames = list(sizes)
        self.count = len(sizes)
        self.pixels = max(width * height for width, height in sizes.values())
        # Finding a page again would walk through all those before it.
        self._image = image if self.count > 1 else None

    @cached_property
    def digest(self) -> str:
        return sha256(self._data).hexdigest()

    def texts(self) -> Sequence[str | None]:
        return [None] * self.count

    def labels(self) -> Sequence[str | None]:
        return [None] * self.count

    def page(self, index: int) -> None:
        return None

    def layer(self, index: int) -> None:
        return None

    def picture(self, index: int) -> Picture:
        page = index + 1 if self.count > 1 else None
        with self._lock, _reading(f"{self.name}, page {page}" if page else self.name):
            if self._latest is None or self._latest[0] != index:
                image = self._image or self._open()
                image.seek(self._frames[index])
                self._latest = index, _picture(image, page, self.count, own=page is None)
            return self._latest[1]

    def _open(self) -> Image.Image:
        return Image.open(io.BytesIO(self._data), formats=self._formats)


def picture_of(image: Image.Image, name: str) -> Picture:
    """Of an image that the caller goes on using."""
    with _reading(name):
        check_size(image.size, name)
        return _picture(image, None, 1, own=False)


def _formats(data: bytes) -> tuple[str, ...]:
    if data[4:8] != b"ftyp" or b"avif" in data[8:32]:
        return _FORMATS
    from pillow_heif import register_heif_opener

    register_heif_opener()
    return ("HEIF", *_FORMATS)


def _page_sizes(image: Image.Image, name: str) -> dict[int, tuple[int, int]]:
    """By frame. A phone's JPEG or a scanner's TIFF may carry previews, which are no pages."""
    first, sizes = {image.tell(): image.size}, {}
    if image.format in ("TIFF", "HEIF"):
        for frame in count():
            try:
                image.seek(frame)
            except EOFError:
                break
            if not getattr(image, "tag_v2", {}).get(ExifTags.Base.NewSubfileType, 0) & _THUMBNAIL:
                sizes[frame] = image.size
            check_pages(frame // 2, name)
    elif image.format != "MPO" and getattr(image, "is_animated", False):
        raise InputError(f"{name}: is an animation; save the frame to ask about")
    check_pages(len(sizes), name)
    for size in (sizes or first).values():
        check_size(size, name)
    return sizes or first


def _picture(image: Image.Image, page: int | None, pages: int, *, own: bool) -> Picture:
    """An image that is our `own` may be changed, which saves a copy."""
    size, stretch = image.size, _stretch(image)
    if own and image.format in ("JPEG", "MPO"):
        image.draft(None, (_ENOUGH, _ENOUGH))
    stored = image.size
    image = image if own else image.copy()
    ImageOps.exif_transpose(image, in_place=True)
    size = size if image.size == stored else size[::-1]
    rgb = to_rgb(image)
    if (factor := min(rgb.size) // _ENOUGH) > 1:
        rgb = rgb.reduce(factor)
    if stretch > 1:
        rgb = rgb.resize((rgb.width, rgb.height * stretch))
    rgb.info.clear()
    return Picture.of(rgb, Frame.scaled(size, rgb.size, page, pages))


def _stretch(image: Image.Image) -> int:
    """A fax has half as many rows to the inch as columns."""
    with suppress(KeyError, ZeroDivisionError, ValueError):
        across, down = map(float, image.info["dpi"])
        return 2 if image.format == "TIFF" and round(across / down) == 2 else 1
    return 1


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
        known = ", ".join([*_FORMATS, "HEIC", "PDF"])
        raise InputError(f"{name}: damaged, or not one of {known}") from error
    except (*_DAMAGE, ImageCms.PyCMSError) as error:
        raise InputError(f"{name}: truncated or damaged ({str(error).strip()})") from error
