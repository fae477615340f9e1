"""Returning freed memory to the operating system, so that a long run does not keep growing."""

import ctypes
import platform

import psutil

_SLACK = 100_000_000


class MemoryTrimmer:
    """Trims glibc's heap, which otherwise keeps up to a gigabyte of freed blocks."""

    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
        self._trimmed = 0

    def trim(self) -> None:
        """Release free pages, but only if the process has grown, since refilling them is slow."""
        if self._libc and resident() > self._trimmed + _SLACK:
            self._libc.malloc_trim(0)
            self._trimmed = resident()


def resident() -> int:
    return int(psutil.Process().memory_info().rss)
