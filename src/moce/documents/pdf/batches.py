"""One PDFium function called for many things, in a loop that does not return to Python.

A page has thousands of characters and objects, and a dozen facts are needed of each. Most of a
call's time goes on converting its arguments, so a batch converts them once for all its calls.
"""

from array import array
from collections import deque
from collections.abc import Callable, Sequence
from ctypes import PYFUNCTYPE, _Pointer, byref, c_void_p, cast, create_string_buffer, memset
from functools import cache
from typing import Any

import pypdfium2.raw as raw

_ROOM = create_string_buffer(2**15)
"""Where functions write their results. Only one thread calls PDFium."""
_PLACES = [byref(_ROOM, at) for at in range(0, len(_ROOM), 4)]


@cache
def function(name: str, converting: bool = True) -> Callable[..., Any]:
    """PDFium's function of that name, taking and returning addresses in place of pointers.

    One that is not `converting` is quicker, but takes only ctypes objects and 32-bit integers.
    """
    typed = getattr(raw, name)
    kinds = (typed.restype, *(typed.argtypes if converting else ()))
    plain = (c_void_p if kind and issubclass(kind, _Pointer) else kind for kind in kinds)
    return PYFUNCTYPE(*plain)(address(typed))


def address(pointer: Any) -> int:
    return cast(pointer, c_void_p).value or 0


class Batch:
    """The things with these handles, or with a `count` the numbered parts of the one thing."""

    def __init__(self, handles: Sequence[int], count: int | None = None) -> None:
        pointers = list(map(c_void_p.from_param, handles))
        self._arguments = [pointers] if count is None else [pointers * count, range(count)]

    def each(self, name: str) -> list[Any]:
        """What the function returns for each."""
        return list(map(function(name, False), *self._arguments))

    def outputs(self, name: str, kind: str, width: int) -> list[Sequence[Any]]:
        """A column for each of the `width` numbers, of `array` type `kind`, that a call writes.

        It may take a pointer for each of them, or one to a structure. They are zero where it fails.
        """
        numbers, count = array(kind), len(self._arguments[0])
        step, pointers = numbers.itemsize // 4, len(getattr(raw, name).argtypes)
        most = len(_PLACES) // (step * width)
        for start in range(0, count, most):
            end = min(count - start, most) * step * width
            given = [column[start : start + most] for column in self._arguments]
            places = (
                _PLACES[at * step : end : step * width] for at in range(pointers - len(given))
            )
            memset(_ROOM, 0, 4 * end)
            deque(map(function(name, False), *given, *places), maxlen=0)
            numbers.frombytes(memoryview(_ROOM).cast("B")[: 4 * end])
        return [numbers[at::width] for at in range(width)]
