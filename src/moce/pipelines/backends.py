"""The settings of each back end, as answerer or as draft writer, and building one from them."""

from pkgutil import resolve_name
from typing import Annotated, Any, Literal, get_args

from pydantic import Discriminator, Field, Tag

from moce.models.backends.openai import OpenAIBackend, OpenAIOptions
from moce.models.backends.transformers import TransformersBackend
from moce.models.backends.vllm import VllmBackend, VllmOptions
from moce.models.checkpoint import Checkpoint, LoraCheckpoint
from moce.reasoning.length import Length
from moce.schema.backend import Backend
from moce.schema.runtime import Options, Runtime

_SMALL = "HuggingFaceTB/SmolVLM-500M-Instruct"
_COGSENSE_BACKEND = "moce.cogsense.answerer:CogSenseBackend"

Equations = Literal["repaired", "paper"]
"""CogSense's equations: corrected, or as its paper prints them."""


class TransformersOptions(LoraCheckpoint):
    backend: Literal["transformers"] = "transformers"


class CogSenseOptions(Checkpoint):
    backend: Literal["cogsense"] = "cogsense"
    model: str = "PediaMedAI/CogSense-8B"
    samples: int = Field(5, ge=1, le=64)
    """Rationales for each question. A single one is decoded greedily."""
    temperature: float = Field(0.7, gt=0, le=2)
    equations: Equations = "repaired"
    seed: int = Field(0, ge=0)


class AnswererOptions(Options):
    edge: int = Field(512, ge=0, le=8192)
    """The longest side at which the model sees a picture. 0 is the model's own default."""
    closer_edge: int = Field(1024, ge=0, le=8192)
    """The same for a second look, when neither evidence nor model is sure. 0 turns that off."""
    bare_edge: int = Field(0, ge=0, le=8192)
    """The same in `bare` mode."""
    max_tokens: int = Field(512, ge=1, le=8192)
    ask: Literal["needed", "always"] = "needed"
    """Whether the model is also asked about a page where its word would not change the answer."""
    length: Length = "auto"
    """A word or phrase, prose, or whichever the question asks for. A question may set its own."""


class SinglePassOptions(AnswererOptions):
    """Defaults for back ends that tile pictures themselves, and gain little from a small one."""

    edge: int = Field(1024, ge=0, le=8192)
    closer_edge: int = Field(0, ge=0, le=8192)


class TransformersAnswerer(AnswererOptions, TransformersOptions):
    model: str = _SMALL


class VllmAnswerer(SinglePassOptions, VllmOptions):
    model: str = _SMALL


class OpenAIAnswerer(SinglePassOptions, OpenAIOptions):
    pass


class CogSenseAnswerer(SinglePassOptions, CogSenseOptions):
    pass


def _backend_name(settings: Any) -> Any:
    if isinstance(settings, dict):
        return str(settings.get("backend", "transformers"))
    return getattr(settings, "backend", "transformers")


AnyAnswerer = Annotated[
    Annotated[TransformersAnswerer, Tag("transformers")]
    | Annotated[VllmAnswerer, Tag("vllm")]
    | Annotated[OpenAIAnswerer, Tag("openai")]
    | Annotated[CogSenseAnswerer, Tag("cogsense")],
    Discriminator(_backend_name),
]
AnyWriter = Annotated[
    Annotated[TransformersOptions, Tag("transformers")]
    | Annotated[VllmOptions, Tag("vllm")]
    | Annotated[OpenAIOptions, Tag("openai")],
    Discriminator(_backend_name),
]
BACKEND_OPTIONS: dict[str, dict[str, type[Options]]] = {
    role: {tag.tag: options for options, tag in map(get_args, get_args(get_args(union)[0]))}
    for role, union in (("answerer", AnyAnswerer), ("writer", AnyWriter))
}
"""The classes in those unions, by role and then by the back end's name."""
UNRECORDED = {"key_variable", "timeout", "retries", "concurrency", "memory"}
"""Settings that change no answer. They are not recorded, so a batch resumes under other ones."""


def build_backend(
    options: TransformersOptions | VllmOptions | OpenAIOptions | CogSenseOptions, runtime: Runtime
) -> Backend:
    """The back end for these settings. It downloads or contacts nothing until it is used."""
    if isinstance(options, OpenAIOptions):
        return OpenAIBackend(options)
    if isinstance(options, CogSenseOptions):
        backend: Backend = resolve_name(_COGSENSE_BACKEND)(options, runtime)
        return backend
    if isinstance(options, VllmOptions):
        return VllmBackend(options, runtime)
    return TransformersBackend(options, runtime)
