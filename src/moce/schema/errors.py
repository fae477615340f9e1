"""The failures that moce reports in one line."""

from collections.abc import Mapping
from typing import Any


class MoceError(Exception):
    """Something failed that was not the caller's doing, such as a download."""


class ReplyError(MoceError):
    """A model that is otherwise working gave no reply to one prompt. A batch goes on."""


class InputError(MoceError, ValueError):
    """The call, a setting or a file is wrong. The message says which, and why."""


def refuse_newer(place: object, record: Mapping[str, Any], known: int) -> None:
    """Call this before any other check, since a later format may fail those too."""
    if isinstance(found := record.get("version"), int) and found > known:
        raise InputError(f"{place}: has format version {found}; upgrade moce")
