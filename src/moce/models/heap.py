"""Keeping a long run's memory flat."""

import ctypes
import platform

import psutil

_SLACK = 100_000_000


class Heap:
    """glibc keeps freed activations that lie between lasting blocks: in time, a gigabyte."""

    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
        self._trimmed = 0

    def tidy(self) -> None:
        """Hand free pages back, if the process has grown. Using them again takes time."""
        if self._libc and _resident() > self._trimmed + _SLACK:
            self._libc.malloc_trim(0)
            self._trimmed = _resident()


def _resident() -> int:
    return int(psutil.Process().memory_info().rss)
