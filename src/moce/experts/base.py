"""What the built-in experts share: loading a checkpoint, and scaling pictures and scores."""

from typing import Any, ClassVar, Generic, TypeVar

from PIL import Image

from moce.evidence.geometry import Box
from moce.evidence.records import Detection
from moce.models.checkpoint import Checkpoint
from moce.models.engine import choose_engine
from moce.models.loading import load
from moce.schema.errors import InputError
from moce.schema.runtime import Runtime

CheckpointT = TypeVar("CheckpointT", bound=Checkpoint)

_SURE_ODDS = 9
_MIN_SIDE = 32
_MAX_ASPECT = 16


def fitted(image: Image.Image, longest: int) -> Image.Image:
    """The image with no side above `longest`. A tiny or narrow one is stretched, not padded."""
    scale = min(1.0, longest / max(image.size))
    least = max(_MIN_SIDE, round(max(image.size) * scale) // _MAX_ASPECT)
    across, down = (max(round(side * scale), least) for side in image.size)
    return image.resize((across, down), Image.Resampling.BILINEAR)


def detection(label: str, box: Box, score: float, sure: float) -> Detection:
    """A detection whose score is rescaled, so that `sure` becomes DETR's 0.9."""
    favour, against = _SURE_ODDS * score * (1 - sure), (1 - score) * sure
    return Detection(label, box, round(favour / (favour + against), 3), round(score, 3))


class CheckpointExpert(Generic[CheckpointT]):
    model_class: ClassVar[str]
    processor_class: ClassVar[str]

    def __init__(self, options: CheckpointT, runtime: Runtime) -> None:
        self.options = options
        self.runtime = runtime
        self.model: Any = None
        self.processor: Any = None
        self.engine: str | None = None
        """What runs the model, once it is loaded."""

    @property
    def identity(self) -> str:
        return self.options.identity

    def load(self) -> None:
        if self.model is None:
            self.model, self.processor = self._load()
            self.engine = self.engine or "transformers"

    def _load(self) -> tuple[Any, Any]:
        return load(self.options, self.model_class, self.processor_class, self.runtime)


class Pix2StructExpert(CheckpointExpert[CheckpointT]):
    def _load(self) -> tuple[Any, Any]:
        from moce.models.lean.pix2struct import Pix2StructReader
        from moce.models.transformers_pix2struct import TransformersPix2Struct

        if self.options.settings("config").get("model_type") != "pix2struct":
            raise InputError(f"{self.options.model} is not a Pix2Struct model")
        self.engine = choose_engine(self.runtime, has_lean=True)
        reader = Pix2StructReader if self.engine == "lean" else TransformersPix2Struct
        return reader(self.options, self.runtime), None
