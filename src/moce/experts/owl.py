"""Any objects that the question names, from OWL-ViT or OWLv2."""

from functools import cached_property
from typing import Any

from cachetools import LRUCache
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
_MOST = 20
_REMEMBERED_NOUNS = 4096


class OwlOptions(Checkpoint):
    model: str = "google/owlvit-base-patch32"
    threshold: float = Field(0.05, gt=0, lt=1)
    sure: float = Field(0.2, gt=0, lt=1)
    """The score from which a detection is as good as one of 0.9 from DETR."""


class Owl(CheckpointExpert[OwlOptions]):
    _encoded: tuple[Image.Image, Any] | None = None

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
        """Each noun is sought by itself, so what is found does not depend on the others."""
        if not request.nouns:
            return Detections((), (), prompted=True)
        self.load()
        from torchvision.ops import box_convert, nms

        small = fitted(image, _MAX_SIDE)
        if self._encoded is None or self._encoded[0] != small:
            self._encoded = small, self._encode(small)
        grid = self._encoded[1]
        patches = grid.flatten(1, 2)
        # OWLv2 pads the picture to a square, and OWL-ViT stretches it.
        padded = self.model.config.model_type == "owlv2"
        frame = (max(small.size),) * 2 if padded else small.size
        scale = [f * side / own for f, side, own in zip(frame, image.size, small.size, strict=True)]
        shares = box_convert(self.model.box_predictor(patches, grid)[0], "cxcywh", "xyxy").cpu()
        boxes = shares * shares.new_tensor(scale * 2)
        inside = (boxes[:, 0] < image.width) & (boxes[:, 1] < image.height)
        items, guesses = [], []
        for noun in request.nouns:
            logits = self.model.class_predictor(patches, self._query(noun)[None])[0]
            scores = logits.flatten().sigmoid().cpu() * inside
            found = [
                detection(
                    noun, clip(boxes[at].tolist(), image.size), float(scores[at]), self.options.sure
                )
                for at in nms(boxes, scores, _SAME_OBJECT)[:_MOST].tolist()
            ]
            kept = [one for one in found if (one.reported or 0) >= self.options.threshold]
            items += kept
            guesses += [] if kept else found[:1]
        items.sort(key=lambda one: -one.score)
        return Detections(tuple(items), request.nouns, tuple(guesses), prompted=True)

    def _encode(self, image: Image.Image) -> Any:
        """The grid of patch features. Only this slow part runs in the runtime's own precision."""
        import torch

        from moce.models.device import placement

        device, dtype = placement(self.runtime)
        pixels = self.processor.image_processor(image, return_tensors="pt")["pixel_values"]
        with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
            return self.model.image_embedder(pixels.to(device))[0].float()

    def _query(self, noun: str) -> Any:
        if noun not in self._queries:
            words = self.processor.tokenizer(
                [f"a photo of {with_article(noun)}"],
                truncation=True,
                max_length=self.model.config.text_config.max_position_embeddings,
                return_tensors="pt",
            )
            clip_model = getattr(self.model, self.model.config.model_type)
            pooled = clip_model.text_model(**words.to(self.model.device))[1]
            self._queries[noun] = clip_model.text_projection(pooled)
        return self._queries[noun]

    @cached_property
    def _queries(self) -> LRUCache[str, Any]:
        return LRUCache(_REMEMBERED_NOUNS)
