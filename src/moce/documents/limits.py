"""How large a file may be, what reading it may take, and how much of it is kept."""

from moce.schema.errors import InputError

MAX_PIXELS = 150_000_000
MAX_SIDE = 65_535
MAX_BYTES = 500_000_000
MAX_PAGES = 5_000

MAX_PDF_SECONDS = 20.0
"""Of processor time, to open a PDF or to read or draw one page."""
MAX_PDF_MEMORY = 1_000_000_000
"""Bytes, for the same."""
MAX_PDF_OBJECTS = 300_000
"""Paths, images and runs of text on one page."""
MAX_XML_BYTES = 10_000_000
"""Of an e-invoice that a PDF carries."""

KEPT_BYTES = 300_000_000
"""For the latest files and their pictures, since the next question is often about the same."""
KEPT_PICTURE_BYTES = 64_000_000
"""Of that, for the pictures of one PDF."""


def check_size(size: tuple[int, int], name: str) -> None:
    if not 0 < size[0] * size[1] <= MAX_PIXELS or max(size) > MAX_SIDE:
        raise InputError(
            f"{name}: is {size[0]} x {size[1]}; the limit is 1 to {MAX_PIXELS:,} pixels, "
            f"and {MAX_SIDE:,} on a side"
        )


def check_pages(count: int, name: str) -> None:
    if count > MAX_PAGES:
        raise InputError(f"{name}: has more than the limit of {MAX_PAGES:,} pages; split it")
