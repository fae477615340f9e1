"""How large a file may be. Each of these is checked before anything is decoded."""

from moce.schema.errors import InputError

MAX_PIXELS = 150_000_000
MAX_SIDE = 65_535
MAX_BYTES = 500_000_000
MAX_PAGES = 5_000


def check_size(size: tuple[int, int], name: str) -> None:
    if not 0 < size[0] * size[1] <= MAX_PIXELS or max(size) > MAX_SIDE:
        raise InputError(
            f"{name}: is {size[0]} x {size[1]}; the limit is 1 to {MAX_PIXELS:,} pixels, "
            f"and {MAX_SIDE:,} on a side"
        )


def check_pages(count: int, name: str) -> None:
    if count > MAX_PAGES:
        raise InputError(f"{name}: has more than the limit of {MAX_PAGES:,} pages; split it")
