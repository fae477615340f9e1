"""Answers questions about images and shows its evidence."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from moce.pipelines.pipeline import Pipeline
    from moce.schema.answer import Answer
    from moce.schema.errors import InputError, MoceError

__all__ = ["Answer", "InputError", "MoceError", "Pipeline"]

# Imported on first use, so that the command line starts at once.
_HOMES = {
    "Answer": "moce.schema.answer",
    "InputError": "moce.schema.errors",
    "MoceError": "moce.schema.errors",
    "Pipeline": "moce.pipelines.pipeline",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'moce' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
