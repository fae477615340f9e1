"""Any objects that the question names, from OWL-ViT or OWLv2."""

from typing import Any

from PIL import Image
from pydantic import Field

from moce.evidence.geometry import clip
from moce.evidence.records import Detections
from moce.evidence.verbalize import with_article
from moce.experts.base import CheckpointExpert, detection, fitted
from moce.models.checkpoint import Checkpoint
from moce.models.loading import load
from moce.schema.errors import InputError
from moce.schema.expert import Card, Request

_MAX_SIDE = 2048
_SAME_OBJECT = 0.3


class OwlOptions(Checkpoint):
    model: str = "google/owlvit-base-patch32"
    threshold: float = Field(0.15, gt=0, lt=1)
    sure: float = Field(0.2, gt=0, lt=1)
    """The score from which a detection is as good as one of 0.9 from DETR."""


class Owl(CheckpointExpert[OwlOptions]):
    @property
    def card(self) -> Card:
        return Card(
            name="owl",
            summary="Finds whatever objects the question names and gives their boxes",
            model=self.options.model,
            provides="objects",
            cost=0.8,
            prompt="nouns",
        )

    def _load(self) -> tuple[Any, Any]:
        if self.options.settings("config").get("model_type") not in ("owlvit", "owlv2"):
            raise InputError(f"{self.options.model} is neither an OWL-ViT nor an OWLv2 checkpoint")
        # bfloat16 would place an edge only to one part in 256 of the frame.
        exact = self.runtime.model_copy(update={"precision": "float32"})
        return load(self.options, "AutoModelForZeroShotObjectDetection", "AutoProcessor", exact)

    def run(self, image: Image.Image, request: Request) -> Detections:
        if not request.nouns:
            return Detections((), (), prompted=True)
        self.load()
        from torchvision.ops import batched_nms

        small = fitted(image, _MAX_SIDE)
        words = self.processor.tokenizer(
            [f"a photo of {with_article(noun)}" for noun in request.nouns],
            padding="max_length",
            truncation=True,
            max_length=self.model.config.text_config.max_position_embeddings,
            return_tensors="pt",
        )
        pixels = self.processor.image_processor(small, return_tensors="pt")
        output = self.model(**words.to(self.model.device), **pixels.to(self.model.device))
        # OWLv2 pads the picture to a square, which its own processor knows to undo.
        (found,) = self.processor.post_process_grounded_object_detection(
            output, threshold=self.options.threshold, target_sizes=[small.size[::-1]]
        )
        kept = batched_nms(found["boxes"], found["scores"], found["labels"], _SAME_OBJECT)
        across, down = image.width / small.width, image.height / small.height
        rows = zip(
            *(found[key][kept].tolist() for key in ("labels", "boxes", "scores")), strict=True
        )
        items = tuple(
            detection(
                request.nouns[label],
                clip((x0 * across, y0 * down, x1 * across, y1 * down), image.size),
                score,
                self.options.sure,
            )
            for label, (x0, y0, x1, y1), score in rows
            if x0 < small.width and y0 < small.height
        )
        return Detections(items, request.nouns, prompted=True)
