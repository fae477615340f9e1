"""The settings of a pipeline, and its presets."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Literal, Self

from platformdirs import user_cache_path
from pydantic import (
    Field,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
    model_validator,
)

from moce.experts.registry import DEFAULT, expert_names, options_class
from moce.models.loading import Checkpoint
from moce.pipelines.backends import AnswererOptions, AnyAnswerer, AnyWriter
from moce.pipelines.settings import layered, merge, unknown, validate
from moce.schema.errors import InputError
from moce.schema.runtime import Options, Runtime


class EmbedderOptions(Checkpoint):
    model: str = "sentence-transformers/all-MiniLM-L6-v2"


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
    """Without them no plan is run, nothing is weighed, and the answerer's word is final."""
    pictures: bool = True
    """Whether the model that writes sees the pictures, or only the question and the evidence."""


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
    answerer: AnyAnswerer = AnswererOptions()
    writer: AnyWriter | None = None
    embedder: EmbedderOptions = EmbedderOptions()
    router: RouterOptions = RouterOptions()
    experts: dict[str, SerializeAsAny[Options]] = Field(default_factory=dict)
    """The options of each expert that the router may call, or that the settings mention."""
    bloom: BloomOptions = BloomOptions()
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
                raise ValueError(unknown("expert", name, expert_names()))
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
    own: Collection[str] = (),
) -> Config:
    """`overrides` has dotted keys, such as `experts.detr.threshold`.

    `own` names experts that the caller has built, and that need not be known here.
    """
    settings = layered(file, dict(overrides or {}) | ({"preset": preset} if preset else {}))
    name = settings.get("preset", "small")
    if not isinstance(name, str) or name not in PRESETS:
        raise InputError(unknown("preset", name, PRESETS))
    return validate(Config, merge(PRESETS[name], settings), context=own)
