"""Masks for chosen boxes, from Segment Anything."""

from typing import Any

from PIL import Image

from moce.evidence.records import Masks
from moce.experts.base import CheckpointExpert
from moce.experts.masks import describe_mask
from moce.models.checkpoint import Checkpoint
from moce.models.engine import choose_engine
from moce.schema.expert import Card, Request

_SIDE = 1024
_SIZES = ("original_sizes", "reshaped_input_sizes")


class SamOptions(Checkpoint):
    model: str = "facebook/sam-vit-base"


class Sam(CheckpointExpert[SamOptions]):
    model_class = "AutoModelForMaskGeneration"
    processor_class = "AutoProcessor"
    _encoded: tuple[Image.Image, Any] | None = None

    @property
    def card(self) -> Card:
        return Card(
            name="sam",
            summary="Outlines the object in a box and measures its colours",
            model=self.options.model,
            provides="masks",
            needs=("objects",),
            cost=4.0,
        )

    def _load(self) -> tuple[Any, Any]:
        model, processor = super()._load()
        from moce.models.lean.sam import speed_up_attention

        has_lean = model.config.model_type == "sam" and model.device.type == "cpu"
        self.engine = choose_engine(self.runtime, has_lean=has_lean)
        if self.engine == "lean":
            speed_up_attention(model)
        return model, processor

    def _encode(self, pixels: Any) -> dict[str, Any]:
        encoded = self.model.get_image_embeddings(pixels)
        if self.model.config.model_type == "sam_hq":
            return {"image_embeddings": encoded[0], "intermediate_embeddings": encoded[1]}
        return {"image_embeddings": encoded}

    def run(self, image: Image.Image, request: Request) -> Masks:
        if not request.boxes:
            return Masks(())
        self.load()
        scale = _SIDE / max(image.size)
        small = image.resize(
            (max(round(image.width * scale), 1), max(round(image.height * scale), 1)),
            Image.Resampling.BILINEAR,
        )
        inputs = self.processor(
            small,
            input_boxes=[[[side * scale for side in box] for box in request.boxes]],
            return_tensors="pt",
        )
        pixels, boxes = (
            inputs[key].to(self.model.dtype).to(self.model.device)
            for key in ("pixel_values", "input_boxes")
        )
        if self._encoded is None or self._encoded[0] != small:
            self._encoded = small, self._encode(pixels)
        output = self.model(**self._encoded[1], input_boxes=boxes, multimask_output=False)
        # SAM pads the image to a square, and SAM 2 stretches it.
        sizes = [inputs[key] for key in _SIZES if key in inputs]
        (masks,) = self.processor.post_process_masks(output.pred_masks.float().cpu(), *sizes)
        found = (
            describe_mask(box, mask[0].numpy(), float(score), small, image.size)
            for box, mask, score in zip(request.boxes, masks, output.iou_scores[0], strict=True)
        )
        return Masks(tuple(mask for mask in found if mask))
