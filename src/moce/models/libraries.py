"""Using model libraries: importing optional ones, and hiding their noise while they load."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any

from moce.models.threads import ProcessWide
from moce.schema.errors import MoceError

_LOGGERS = ("transformers", "huggingface_hub", "timm")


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
def _silenced() -> Iterator[None]:
    with warnings.catch_warnings(action="ignore"), ExitStack() as undo:
        for logger in map(logging.getLogger, _LOGGERS):
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)
        yield


_QUIET = ProcessWide(_silenced)


def quiet() -> ProcessWide:
    """Hide warnings while a model loads. Callers check for real faults, such as missing weights."""
    return _QUIET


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
