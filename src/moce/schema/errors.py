"""The errors that moce reports in one line, and the check of a stored file's version."""

from collections.abc import Mapping
from typing import Any


class MoceError(Exception):
    """Something failed that was not the caller's doing, such as a download."""


class ReplyError(MoceError):
    """A model that is otherwise working gave no reply to one prompt. A batch goes on."""


class InputError(MoceError, ValueError):
    """The call, a setting or a file is wrong. The message says which, and why."""


def refuse_newer(place: object, record: Mapping[str, Any], known: int) -> None:
    """Raise if a record's `version` is above `known`. Call it before checking other fields."""
    if isinstance(found := record.get("version"), int) and found > known:
        raise InputError(f"{place}: has format version {found}; upgrade moce")
