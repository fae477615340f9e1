"""Keeping the warnings, progress bars and long errors of model libraries from the user."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from moce.schema.errors import MoceError


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


@contextmanager
def quiet() -> Iterator[None]:
    """Hide libraries' warnings. Problems that matter, such as missing weights, are checked for."""
    loggers = [logging.getLogger(name) for name in ("transformers", "huggingface_hub", "timm")]
    levels = [logger.level for logger in loggers]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for logger in loggers:
            logger.setLevel(logging.ERROR)
        try:
            yield
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)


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


def import_extra(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MoceError(
            f"{error.name} is not installed; add the extra with: pip install 'moce[{extra}]'"
        ) from error
