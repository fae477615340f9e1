"""Calls to PDFium, made in a process of its own so that no file can hang or crash this one.

A plain subprocess needs no `__main__` guard in the caller's script, and the limits are kept by
watching it, since macOS and Windows have no working `setrlimit`.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from moce.documents import limits
from moce.documents.pdf.records import NotOpenError
from moce.schema.errors import InputError, MoceError

_START = "from moce.documents.pdf.worker import serve; serve()"
_WATCH_EVERY = 0.02
_RESTART_ABOVE = 400_000_000
"""Bytes beyond the file's own. PDFium keeps much of what it has read."""
_GONE = (EOFError, OSError, pickle.UnpicklingError)


class StoppedError(InputError):
    """A call went over a limit, or crashed PDFium."""


class _Worker:
    def __init__(self) -> None:
        paths = [*filter(None, sys.path), Path(__file__).parents[3]]
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", _START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        assert self._child.stdin and self._child.stdout
        self._requests, self._replies = self._child.stdin, self._child.stdout
        self._excess = ""
        self.newest = -1
        """The highest key that it was asked about. It cannot have a file with a higher one."""
        try:
            # On Windows, the child of a virtual environment only launches the real one.
            self.process = psutil.Process(pickle.load(self._replies))
        except _GONE as error:
            self.close()
            raise MoceError(f"the PDF reader did not start under {sys.executable}") from error

    def ask(self, key: int, data: bytes | None, request: tuple[Any, ...]) -> Any:
        done, self.newest = threading.Event(), max(key, self.newest)
        watch = threading.Thread(target=self._watch, args=(done, len(data or b"")), daemon=True)
        try:
            self._before = self._usage()
            watch.start()
            pickle.dump((key, data, request), self._requests, pickle.HIGHEST_PROTOCOL)
            self._requests.flush()
            return pickle.load(self._replies)
        except (*_GONE, psutil.Error) as error:
            raise StoppedError(self._excess or "the PDF crashed its reader") from error
        finally:
            done.set()
            if watch.ident:
                watch.join()

    def usable(self, allowance: int) -> bool:
        if self._excess or self._child.poll() is not None:
            return False
        with suppress(psutil.Error):
            return bool(self.process.memory_info().rss < _RESTART_ABOVE + allowance)
        return False

    def close(self) -> None:
        self._child.kill()
        for pipe in (self._requests, self._replies):
            with suppress(OSError):
                pipe.close()
        self._child.wait()

    def _usage(self) -> tuple[float, int]:
        """Processor time, so that a busy or sleeping machine fails no file; and memory."""
        times = self.process.cpu_times()
        return times.user + times.system, self.process.memory_info().rss

    def _watch(self, done: threading.Event, sent: int) -> None:
        with suppress(psutil.Error):
            while not self._excess and not done.wait(_WATCH_EVERY):
                seconds, memory = self._usage()
                if seconds - self._before[0] > limits.MAX_PDF_SECONDS:
                    self._excess = (
                        f"takes more than the limit of {limits.MAX_PDF_SECONDS:g} s to read"
                    )
                elif memory - self._before[1] - sent > limits.MAX_PDF_MEMORY:
                    megabytes = limits.MAX_PDF_MEMORY // 10**6
                    self._excess = (
                        f"takes more than the limit of {megabytes:,} MB of memory to read"
                    )
            if self._excess:
                self.process.kill()


class _Caller:
    def __init__(self) -> None:
        self.worker: _Worker | None = None
        self._lock = threading.Lock()

    def call(self, key: int, data: bytes, request: tuple[Any, ...]) -> Any:
        with self._lock:
            if self.worker and not self.worker.usable(2 * len(data)):
                self.close()
            self.worker = self.worker or _Worker()
            try:
                reply = self.worker.ask(key, data if key > self.worker.newest else None, request)
                if isinstance(reply, NotOpenError):
                    reply = self.worker.ask(key, data, request)
            except BaseException:
                # After an interruption too, the next reply would be to the wrong request.
                self.close()
                raise
        if isinstance(reply, Exception):
            raise reply
        return reply

    def close(self) -> None:
        if worker := self.worker:
            self.worker = None
            worker.close()


_callers: dict[int, _Caller] = {}
"""By process, so that a forked one does not talk to its parent's worker."""


def call(key: int, data: bytes, *request: object) -> Any:
    """The worker's reply about a file. `key` stands for `data`, which is sent only when needed."""
    return _callers.setdefault(os.getpid(), _Caller()).call(key, data, request)


@atexit.register
def stop() -> None:
    """Ends the worker. The next call starts another."""
    if caller := _callers.get(os.getpid()):
        caller.close()
