"""Using model libraries: importing optional ones, and hiding their noise while they load."""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any

from moce.schema.errors import MoceError

_LOGGERS = ("transformers", "huggingface_hub", "timm")

_quiet_lock = threading.Lock()
_quiet_blocks = 0
_quiet_undo = ExitStack()


def import_extra(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MoceError(
            f"{error.name} is not installed; add the extra with: pip install 'moce[{extra}]'"
        ) from error


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


@contextmanager
def quiet() -> Iterator[None]:
    """Hide warnings while a model loads. Callers check for real faults, such as missing weights.

    Filters and log levels belong to the process. So where threads overlap, the first to enter
    sets them and the last to leave restores them.
    """
    global _quiet_blocks
    with _quiet_lock:
        if not _quiet_blocks:
            _quiet_undo.enter_context(warnings.catch_warnings(action="ignore"))
            for logger in map(logging.getLogger, _LOGGERS):
                _quiet_undo.callback(logger.setLevel, logger.level)
                logger.setLevel(logging.ERROR)
        _quiet_blocks += 1
    try:
        yield
    finally:
        with _quiet_lock:
            _quiet_blocks -= 1
            if not _quiet_blocks:
                _quiet_undo.close()


@contextmanager
def no_bars() -> Iterator[None]:
    """Hide transformers' progress bars for reading and writing weights."""
    from transformers import logging as library

    shown = library.is_progress_bar_enabled()
    library.disable_progress_bar()
    try:
        yield
    finally:
        if shown:
            library.enable_progress_bar()
