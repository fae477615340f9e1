"""A pipeline's settings and presets, and reading settings from TOML and `key=value` texts."""

import os
import re
import tomllib
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from platformdirs import user_cache_path
from pydantic import (
    Field,
    SerializeAsAny,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from moce.experts.registry import DEFAULT, expert_names, options_class
from moce.io.rows import read_text
from moce.models.checkpoint import Checkpoint
from moce.models.embedder import MULTILINGUAL
from moce.pipelines.backends import BACKEND_OPTIONS, AnyAnswerer, AnyWriter, TransformersAnswerer
from moce.schema.errors import InputError
from moce.schema.runtime import Options, Runtime

OptionsT = TypeVar("OptionsT", bound=Options)


class EmbedderOptions(Checkpoint):
    model: str = MULTILINGUAL


class RouterOptions(Options):
    experts: tuple[str, ...] = DEFAULT
    by: Literal["rules", "model"] = "rules"
    rounds: int = Field(2, ge=1, le=2)
    budget: float = Field(6.0, ge=0)
    """What the second round may cost, in the units of the experts' cards."""

    @field_validator("experts", mode="before")
    @classmethod
    def _split(cls, names: Any) -> Any:
        return names.replace(",", " ").split() if isinstance(names, str) else names


class BloomOptions(Options):
    verbalizer: Literal["composed", "generated"] = "composed"
    grammar: bool = True
    max_tokens: int = Field(400, ge=32, le=8192)
    plans: bool = False
    """Whether `generated` also writes an operator plan."""
    operators: bool = True
    """If false, no plan is run or ranked, and the answerer's reply is the answer."""
    pictures: bool = True
    """Whether the model that writes sees the pictures, or only the question and the evidence."""


class ExtractOptions(Options):
    xml: bool = True
    """Whether the e-invoice that a PDF carries as XML is read, and compared with the page."""


class CacheOptions(Options):
    enabled: bool = True
    folder: Path = Field(
        default_factory=lambda: Path(os.environ.get("MOCE_CACHE") or user_cache_path("moce"))
    )
    megabytes: int = Field(512, ge=1)


class Config(Options):
    version: Literal[1] = 1
    preset: str = "small"
    mode: Literal["full", "experts", "bare"] = "full"
    runtime: Runtime = Runtime()
    answerer: AnyAnswerer = TransformersAnswerer()
    writer: AnyWriter | None = None
    embedder: EmbedderOptions = EmbedderOptions()
    router: RouterOptions = RouterOptions()
    experts: dict[str, SerializeAsAny[Options]] = Field(default_factory=dict)
    """The options of each expert that the router may call, or that the settings mention."""
    bloom: BloomOptions = BloomOptions()
    extract: ExtractOptions = ExtractOptions()
    cache: CacheOptions = Field(default_factory=CacheOptions)

    @model_validator(mode="before")
    @classmethod
    def _with_experts(cls, settings: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        router = validate(RouterOptions, settings.get("router", {}), "router")
        given = settings.get("experts", {})
        if not isinstance(given, dict):
            raise ValueError("experts holds each expert's settings; list them in router.experts")
        experts = {}
        for name in dict.fromkeys([*DEFAULT, *router.experts, *given]):
            own = given.get(name, {})
            model = options_class(name, own) or (Options if name in (info.context or ()) else None)
            if model is None:
                raise ValueError(unknown_name("expert", name, expert_names()))
            experts[name] = validate(model, own, "experts", name)
        return settings | {"experts": experts}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        generated = self.bloom.verbalizer == "generated"
        if not self.bloom.operators and not generated:
            raise ValueError('bloom.operators = false needs bloom.verbalizer = "generated"')
        if self.writer and not generated and self.router.by != "model":
            raise ValueError('a writer needs bloom.verbalizer = "generated" or router.by = "model"')
        return self

    @property
    def writes(self) -> bool:
        """Whether a model writes drafts or routes."""
        drafts = self.mode == "full" and self.bloom.verbalizer == "generated"
        return drafts or (self.mode != "bare" and self.router.by == "model")


PRESETS: dict[str, dict[str, Any]] = {
    "small": {},
    "large": {
        "answerer": {"model": "Qwen/Qwen3-VL-8B-Instruct", "edge": 1536, "closer_edge": 0},
        "bloom": {"verbalizer": "generated", "plans": True},
    },
    "cogsense": {"answerer": {"backend": "cogsense", "max_tokens": 1024}},
    "paper": {
        "answerer": {"model": "llava-hf/llava-1.5-7b-hf", "edge": 0, "closer_edge": 0},
        "router": {"experts": ["detr", "sam", "pix2struct", "deplot", "got-ocr"]},
        "bloom": {
            "verbalizer": "generated",
            "grammar": False,
            "operators": False,
            "pictures": False,
        },
    },
}


def load_config(
    preset: str | None = None,
    file: str | os.PathLike[str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    custom_experts: Collection[str] = (),
) -> Config:
    """The preset, then the file, then `overrides` with keys such as `experts.detr.threshold`.

    `custom_experts` names experts that the caller has built, which need not be registered.
    """
    settings = read_settings(file, dict(overrides or {}) | ({"preset": preset} if preset else {}))
    name = settings.get("preset", "small")
    if not isinstance(name, str) or name not in PRESETS:
        raise InputError(unknown_name("preset", name, PRESETS))
    return validate(Config, merge(PRESETS[name], settings), context=custom_experts)


def read_settings(
    file: str | os.PathLike[str] | None, overrides: Mapping[str, Any]
) -> dict[str, Any]:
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


def merge(base: Any, top: Any) -> Any:
    """`base` with the values of `top`, merged at every depth."""
    if not (isinstance(base, dict) and isinstance(top, dict)):
        return top
    return base | {key: merge(base.get(key), value) for key, value in top.items()}


def validate(model: type[OptionsT], settings: Any, *within: str, context: Any = None) -> OptionsT:
    try:
        return model.model_validate(settings, context=context)
    except ValidationError as error:
        raise InputError(_explain(error, model, within)) from None


def unknown_name(what: str, name: object, valid: Iterable[str]) -> str:
    return f"unknown {what} {name!r}; valid here: {', '.join(valid)}"


def _read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}{_lookalike(text, error)}") from error


def _lookalike(text: str, error: tomllib.TOMLDecodeError) -> str:
    """A hint if parsing stopped at a character that only looks right, such as a curly quote."""
    place = re.search(r"at line (\d+), column (\d+)", str(error))
    found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
    return (
        "" if found.isascii() else f"; retype the {unicodedata.name(found, 'sign').lower()} there"
    )


def _explain(error: ValidationError, section: Any, within: tuple[str, ...]) -> str:
    """One line for the first error. An unknown key goes first, as it may explain a missing one."""
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    path = [str(part) for part in problem["loc"]]
    if problem["type"] == "union_tag_invalid":
        return unknown_name("back end", problem["ctx"]["tag"], BACKEND_OPTIONS[path[0]])
    if not within and len(path) > 1 and path[0] in BACKEND_OPTIONS:
        section, within, path = BACKEND_OPTIONS[path[0]][path[1]], (path[0],), path[2:]
    key = ".".join([*within, *path])
    if problem["type"] == "extra_forbidden":
        for part in path[:-1]:
            section = section.model_fields[part].annotation
        return unknown_name("setting", key, section.model_fields)
    if problem["type"] == "missing":
        return f"{key} has to be set"
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    return f"{key} is {problem['input']!r}: {problem['msg']}"
