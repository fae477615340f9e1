"""Reading settings from TOML and from `key=value`, and naming the one that is wrong."""

import os
import re
import tomllib
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from moce.io.rows import read_text
from moce.pipelines.backends import SECTIONS
from moce.schema.errors import InputError
from moce.schema.runtime import Options

OptionsT = TypeVar("OptionsT", bound=Options)


def layered(file: str | os.PathLike[str] | None, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """A file's settings, with those of dotted keys on top."""
    settings = _read_toml(Path(file)) if file is not None else {}
    for key, value in overrides.items():
        for part in reversed(key.split(".")):
            value = {part: value}
        settings = merge(settings, value)
    return settings


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Read `key=value` texts. Each value is converted to its setting's type later."""
    overrides: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals or not key:
            raise InputError(f"--set takes key=value, not {assignment!r}")
        overrides[key] = (
            [item.strip(" \"'") for item in value.strip("[]").split(",") if item.strip()]
            if value.startswith("[")
            else value.strip("\"'")
        )
    return overrides


def _read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}{_lookalike(text, error)}") from error


def _lookalike(text: str, error: tomllib.TOMLDecodeError) -> str:
    """Text pasted from a web page may stop at a no-break space or a curly quote, and look right."""
    place = re.search(r"at line (\d+), column (\d+)", str(error))
    found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
    return (
        "" if found.isascii() else f"; retype the {unicodedata.name(found, 'sign').lower()} there"
    )


def merge(base: Any, top: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(top, dict)):
        return top
    return base | {key: merge(base.get(key), value) for key, value in top.items()}


def validate(model: type[OptionsT], settings: Any, *within: str, context: Any = None) -> OptionsT:
    try:
        return model.model_validate(settings, context=context)
    except ValidationError as error:
        raise InputError(_explain(error, model, within)) from None


def _explain(error: ValidationError, section: Any, within: tuple[str, ...]) -> str:
    """A misspelt key comes first, since it is often the reason that another is missing."""
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    path = [str(part) for part in problem["loc"]]
    if problem["type"] == "union_tag_invalid":
        return unknown("back end", problem["ctx"]["tag"], SECTIONS[path[0]])
    if not within and len(path) > 1 and path[0] in SECTIONS:
        section, within, path = SECTIONS[path[0]][path[1]], (path[0],), path[2:]
    key = ".".join([*within, *path])
    if problem["type"] == "extra_forbidden":
        for part in path[:-1]:
            section = section.model_fields[part].annotation
        return unknown("setting", key, section.model_fields)
    if problem["type"] == "missing":
        return f"{key} has to be set"
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    return f"{key} is {problem['input']!r}: {problem['msg']}"


def unknown(what: str, name: object, valid: Iterable[str]) -> str:
    return f"unknown {what} {name!r}; valid here: {', '.join(valid)}"
