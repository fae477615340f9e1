"""Expert output and model replies kept on disk, so that a rerun pays only for what is new."""

import json
from collections.abc import Callable, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

from PIL import Image
from pydantic import TypeAdapter

from moce.evidence.frame import Frame
from moce.evidence.records import Observation
from moce.pipelines.backends import UNRECORDED, TransformersAnswerer
from moce.pipelines.pipeline import Pipeline
from moce.schema.backend import Backend, Prompt, Reply
from moce.schema.errors import InputError, refuse_newer
from moce.schema.expert import Card, Expert, Request
from moce.schema.query import Picture
from moce.schema.runtime import Options

T = TypeVar("T")
VERSION = 1

_OBSERVATION: TypeAdapter[Observation] = TypeAdapter(Observation)
_REPLY = TypeAdapter(Reply)
_SCORES = TypeAdapter(list[float], config={"ser_json_inf_nan": "strings"})


class Recording:
    """A JSON line for each call. Lines are only ever added, so processes may share the file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.misses = 0
        """How many calls had to go to a model."""
        self._results: dict[str, Any] = {}
        if path.is_dir():
            raise InputError(f"{path}: is a folder, and a recording is a file")
        data = path.read_bytes() if path.exists() else b""
        for line in data.splitlines():
            try:
                entry = json.loads(line)
            except ValueError:
                # A process was killed while it wrote this line. The call is made again.
                continue
            if isinstance(entry, dict) and "call" in entry:
                refuse_newer(path, entry, VERSION)
                self._results[entry["call"]] = entry["result"]
        if data and not self._results:
            raise InputError(f"{path}: exists, and is not a recording")
        if data and not data.endswith(b"\n"):
            self._append(b"\n")

    def _append(self, data: bytes) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # It holds the text of people's documents.
        self.path.touch(mode=0o600)
        with self.path.open("ab", buffering=0) as file:
            file.write(data)

    def result(self, call: tuple[Any, ...], kind: TypeAdapter[T], compute: Callable[[], T]) -> T:
        key = sha256(json.dumps(call).encode()).hexdigest()[:24]
        if key not in self._results:
            self.misses += 1
            self._results[key] = result = json.loads(kind.dump_json(compute()))
            entry = {"version": VERSION, "call": key, "result": result}
            self._append(json.dumps(entry, separators=(",", ":")).encode() + b"\n")
        return kind.validate_python(self._results[key])


class RecordedBackend:
    """Its model is loaded only for a prompt that the recording lacks."""

    def __init__(self, backend: Backend, recording: Recording, settings: str) -> None:
        self.abilities = backend.abilities
        self._backend, self._recording, self._settings = backend, recording, settings

    @property
    def identity(self) -> str:
        return self._backend.identity

    @property
    def generated_tokens(self) -> int:
        return self._backend.generated_tokens

    def load(self) -> None:
        pass

    def forget(self) -> None:
        self._backend.forget()

    def generate(
        self, prompt: Prompt, *, max_tokens: int, grammar: str | None = None, guess: str = ""
    ) -> Reply:
        def compute() -> Reply:
            self._backend.load()
            return self._backend.generate(
                prompt, max_tokens=max_tokens, grammar=grammar, guess=guess
            )

        return self._recording.result((*self._call(prompt), max_tokens, grammar), _REPLY, compute)

    def score(self, prompt: Prompt, choices: Sequence[str]) -> list[float]:
        def compute() -> list[float]:
            self._backend.load()
            return self._backend.score(prompt, choices)

        return self._recording.result((*self._call(prompt), list(choices)), _SCORES, compute)

    def _call(self, prompt: Prompt) -> tuple[Any, ...]:
        pictures = [picture.digest for picture in prompt.pictures]
        said = (prompt.context, prompt.text, prompt.edge, prompt.letters)
        return (self.identity, self._settings, pictures, *said)


class RecordedExpert:
    """Its model is loaded only for a picture that the recording lacks."""

    def __init__(self, expert: Expert, recording: Recording, settings: str) -> None:
        self._expert, self._recording, self._settings = expert, recording, settings

    @property
    def card(self) -> Card:
        return self._expert.card

    @property
    def identity(self) -> str:
        return self._expert.identity

    def load(self) -> None:
        pass

    def run(self, image: Image.Image, request: Request) -> Observation:
        def compute() -> Observation:
            self._expert.load()
            return self._expert.run(image, request)

        digest = Picture.of(image, Frame(image.size)).digest
        call = (self.identity, self._settings, digest, str(request))
        return self._recording.result(call, _OBSERVATION, compute)


def recorded(pipeline: Pipeline, recording: Recording) -> Pipeline:
    """A pipeline with the same settings, whose models are asked only what is not recorded."""
    config = pipeline.config
    precision = config.runtime.precision

    def wrapped(backend: Backend, options: Options | None) -> RecordedBackend:
        # The settings that all back ends have are already in the prompt or the model's identity.
        skipped = UNRECORDED | TransformersAnswerer.model_fields.keys()
        own = "".join(f" {key}={value}" for key, value in options or () if key not in skipped)
        return RecordedBackend(backend, recording, precision + own)

    copy = Pipeline(
        overrides=config.model_dump() | {"cache.enabled": False},
        backend=wrapped(pipeline.backend, config.answerer),
        writer=pipeline.writer and wrapped(pipeline.writer, config.writer),
        experts={
            name: RecordedExpert(
                expert, recording, precision + config.experts[name].model_dump_json()
            )
            for name, expert in pipeline.experts.items()
        },
    )
    copy.calibrated, copy.other_experts = pipeline.calibrated, pipeline.other_experts
    copy.reasoner.small_model = pipeline.reasoner.small_model
    return copy
