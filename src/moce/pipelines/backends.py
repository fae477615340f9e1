"""The settings of an answerer or a draft writer, and the back end that they choose."""

from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag

from moce.cogsense.answerer import CogSenseBackend, CogSenseOptions
from moce.models.backends.openai import OpenAIBackend, OpenAIOptions
from moce.models.backends.transformers import TransformersBackend
from moce.models.backends.vllm import VllmBackend, VllmOptions
from moce.models.checkpoint import LoraCheckpoint
from moce.reasoning.length import Length
from moce.schema.backend import Backend
from moce.schema.runtime import Options, Runtime

_SMALL = "HuggingFaceTB/SmolVLM-500M-Instruct"


class TransformersOptions(LoraCheckpoint):
    backend: Literal["transformers"] = "transformers"


class Answering(Options):
    edge: int = Field(512, ge=0, le=8192)
    """The longest side at which the model sees a picture. 0 is the model's own default."""
    closer_edge: int = Field(1024, ge=0, le=8192)
    """The same for a second look, when neither evidence nor model is sure. 0 turns that off."""
    bare_edge: int = Field(0, ge=0, le=8192)
    """The same in `bare` mode."""
    max_tokens: int = Field(512, ge=1, le=8192)
    length: Length = "auto"
    """A word or phrase, prose, or whichever the question asks for. A question may set its own."""


class OneLook(Answering):
    """An engine tiles pictures in its own way, so a small first look would save little."""

    edge: int = Field(1024, ge=0, le=8192)
    closer_edge: int = Field(0, ge=0, le=8192)


class AnswererOptions(Answering, TransformersOptions):
    model: str = _SMALL


class VllmAnswerer(OneLook, VllmOptions):
    model: str = _SMALL


class OpenAIAnswerer(OneLook, OpenAIOptions):
    pass


class CogSenseAnswerer(OneLook, CogSenseOptions):
    pass


def _backend(settings: Any) -> Any:
    if isinstance(settings, dict):
        return str(settings.get("backend", "transformers"))
    return getattr(settings, "backend", "transformers")


AnyAnswerer = Annotated[
    Annotated[AnswererOptions, Tag("transformers")]
    | Annotated[VllmAnswerer, Tag("vllm")]
    | Annotated[OpenAIAnswerer, Tag("openai")]
    | Annotated[CogSenseAnswerer, Tag("cogsense")],
    Discriminator(_backend),
]
AnyWriter = Annotated[
    Annotated[TransformersOptions, Tag("transformers")]
    | Annotated[VllmOptions, Tag("vllm")]
    | Annotated[OpenAIOptions, Tag("openai")],
    Discriminator(_backend),
]
SECTIONS: dict[str, dict[str, type[Options]]] = {
    "answerer": {
        "transformers": AnswererOptions,
        "vllm": VllmAnswerer,
        "openai": OpenAIAnswerer,
        "cogsense": CogSenseAnswerer,
    },
    "writer": {"transformers": TransformersOptions, "vllm": VllmOptions, "openai": OpenAIOptions},
}
DELIVERY = {"key_variable", "timeout", "retries", "concurrency", "memory"}
"""Settings that change no answer. They are not recorded, so a batch resumes under other ones."""


def build_backend(
    options: TransformersOptions | VllmOptions | OpenAIOptions | CogSenseOptions, runtime: Runtime
) -> Backend:
    """Nothing is imported, downloaded or contacted until the first question."""
    if isinstance(options, OpenAIOptions):
        return OpenAIBackend(options)
    if isinstance(options, CogSenseOptions):
        return CogSenseBackend(options, runtime)
    if isinstance(options, VllmOptions):
        return VllmBackend(options, runtime)
    return TransformersBackend(options, runtime)
