"""Importing a package that only an install extra brings."""

from importlib import import_module
from typing import Any

from moce.schema.errors import MoceError


def import_extra(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MoceError(
            f"{error.name} is not installed; add the extra with: pip install 'moce[{extra}]'"
        ) from error
