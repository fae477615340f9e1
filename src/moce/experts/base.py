"""What the experts that run a transformers checkpoint have in common."""

from typing import Any, ClassVar, Generic, TypeVar

from moce.models.checkpoint import Checkpoint
from moce.models.loading import load
from moce.schema.runtime import Runtime

OptionsT = TypeVar("OptionsT", bound=Checkpoint)


class CheckpointExpert(Generic[OptionsT]):
    model_class: ClassVar[str]
    processor_class: ClassVar[str]

    def __init__(self, options: OptionsT, runtime: Runtime) -> None:
        self.options = options
        self.runtime = runtime
        self.model: Any = None
        self.processor: Any = None

    @property
    def identity(self) -> str:
        return self.options.identity

    def load(self) -> None:
        if self.model is None:
            self.model, self.processor = self._load()

    def _load(self) -> tuple[Any, Any]:
        return load(self.options, self.model_class, self.processor_class, self.runtime)


class Pix2StructExpert(CheckpointExpert[OptionsT]):
    def _load(self) -> tuple[Any, Any]:
        from moce.models.lean.pix2struct import Pix2StructReader

        return Pix2StructReader(self.options, self.runtime), None
