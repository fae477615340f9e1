"""Settings: a preset, then a TOML file, then single overrides, each on top of the last."""

import os
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

from platformdirs import user_cache_path
from pydantic import Field, ValidationError, field_validator

from moce.experts.registry import ExpertOptions
from moce.models.loading import Checkpoint
from moce.pipelines.rows import read_text
from moce.schema.errors import InputError
from moce.schema.runtime import Options, Runtime


class AnswererOptions(Checkpoint):
    model: str = "HuggingFaceTB/SmolVLM-500M-Instruct"
    edge: int = Field(512, ge=0, le=8192)
    """The longest side at which the model sees a picture. 0 is the model's own default."""
    closer_edge: int = Field(1024, ge=0, le=8192)
    """The same for a second look, when neither evidence nor model is sure. 0 turns that off."""
    max_tokens: int = Field(512, ge=1, le=8192)


class EmbedderOptions(Checkpoint):
    model: str = "sentence-transformers/all-MiniLM-L6-v2"


class RouterOptions(Options):
    experts: tuple[str, ...] = tuple(ExpertOptions.model_fields)
    rounds: int = Field(2, ge=1, le=2)
    budget: float = Field(6.0, ge=0)
    """What the second round may cost, in the units of the experts' cards."""

    @field_validator("experts", mode="before")
    @classmethod
    def _split(cls, names: Any) -> Any:
        return names.replace(",", " ").split() if isinstance(names, str) else names

    @field_validator("experts")
    @classmethod
    def _known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if name not in ExpertOptions.model_fields:
                raise ValueError(_unknown("expert", name, ExpertOptions.model_fields))
        return names


class BloomOptions(Options):
    verbalizer: Literal["composed", "generated"] = "composed"
    grammar: bool = True
    max_tokens: int = Field(400, ge=32, le=8192)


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
    answerer: AnswererOptions = AnswererOptions()
    embedder: EmbedderOptions = EmbedderOptions()
    router: RouterOptions = RouterOptions()
    experts: ExpertOptions = ExpertOptions()
    bloom: BloomOptions = BloomOptions()
    cache: CacheOptions = Field(default_factory=CacheOptions)


PRESETS: dict[str, dict[str, Any]] = {
    "small": {},
    "large": {
        "answerer": {"model": "Qwen/Qwen3-VL-8B-Instruct", "edge": 1536, "closer_edge": 0},
        "bloom": {"verbalizer": "generated"},
    },
}


def load_config(
    preset: str | None = None,
    file: str | os.PathLike[str] | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Config:
    """`overrides` has dotted keys, such as `experts.detr.threshold`."""
    settings = _read_toml(Path(file)) if file is not None else {}
    for key, value in (dict(overrides or {}) | ({"preset": preset} if preset else {})).items():
        for part in reversed(key.split(".")):
            value = {part: value}
        settings = _merge(settings, value)
    name = settings.get("preset", "small")
    if not isinstance(name, str) or name not in PRESETS:
        raise InputError(_unknown("preset", name, PRESETS))
    try:
        return Config.model_validate(_merge(PRESETS[name], settings))
    except ValidationError as error:
        raise InputError(_explain(error)) from None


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
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from error


def _merge(base: Any, top: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(top, dict)):
        return top
    return base | {key: _merge(base.get(key), value) for key, value in top.items()}


def _explain(error: ValidationError) -> str:
    problem = error.errors()[0]
    path = [str(part) for part in problem["loc"]]
    if problem["type"] == "extra_forbidden":
        section: Any = Config
        for part in path[:-1]:
            section = section.model_fields[part].annotation
        return _unknown("setting", ".".join(path), section.model_fields)
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    return f"{'.'.join(path)} is {problem['input']!r}: {problem['msg']}"


def _unknown(what: str, name: object, valid: Iterable[str]) -> str:
    return f"unknown {what} {name!r}; valid here: {', '.join(valid)}"
