"""One PDFium function called for many things, in a loop that does not return to Python.

A page has thousands of characters and objects, and a dozen facts are needed of each. Handles are
plain addresses here, which makes a call several times as cheap as through pypdfium2's bindings.
"""

from array import array
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from ctypes import PYFUNCTYPE, _Pointer, c_void_p, cast
from functools import cache
from typing import Any

import pypdfium2.raw as raw


@cache
def function(name: str) -> Callable[..., Any]:
    """PDFium's function of that name, taking and returning addresses in place of pointers."""
    typed = getattr(raw, name)
    kinds = (typed.restype, *typed.argtypes)
    plain = (c_void_p if kind and issubclass(kind, _Pointer) else kind for kind in kinds)
    return PYFUNCTYPE(*plain)(address(typed))


def address(pointer: Any) -> int:
    return cast(pointer, c_void_p).value or 0


def each(name: str, *arguments: Iterable[int]) -> list[Any]:
    """What the function returns for each row of arguments."""
    return list(map(function(name), *arguments))


def outputs(
    name: str, arguments: Sequence[Iterable[int]], rows: int, kind: str, width: int
) -> list[Sequence[Any]]:
    """A column for each of the `width` numbers that the function writes, of `array` type `kind`.

    It may take a pointer for each of them, or one to a structure. They are zero where it fails.
    """
    numbers = array(kind, [0]) * (rows * width)
    start, size = numbers.buffer_info()[0], numbers.itemsize
    places = (
        range(start + size * at, start + size * width * rows, size * width)
        for at in range(len(getattr(raw, name).argtypes) - len(arguments))
    )
    deque(map(function(name), *arguments, *places), maxlen=0)
    return [numbers[at::width] for at in range(width)]
