"""Refusing what a later release stored."""

from collections.abc import Mapping
from typing import Any

from moce.schema.errors import InputError


def refuse_newer(place: object, record: Mapping[str, Any], known: int) -> None:
    """Call this before any other check, since a later format may fail those too."""
    if isinstance(found := record.get("version"), int) and found > known:
        raise InputError(f"{place}: has format version {found}; upgrade moce")
