"""OWL-ViT or OWLv2 as transformers runs it."""

from typing import Any

import torch
from PIL import Image

from moce.models.checkpoint import Checkpoint
from moce.models.device import placement
from moce.models.loading import load
from moce.schema.runtime import Runtime


class TransformersOwl:
    def __init__(self, checkpoint: Checkpoint, runtime: Runtime) -> None:
        # bfloat16 would place an edge only to one part in 256 of the frame.
        exact = runtime.model_copy(update={"precision": "float32"})
        self.network, self._processor = load(
            checkpoint, "AutoModelForZeroShotObjectDetection", "AutoProcessor", exact
        )
        self._device, self._dtype = placement(runtime)

    def encode_image(self, image: Image.Image) -> tuple[Any, Any]:
        """Each patch's features and box. Only the slow part runs in the runtime's own precision."""
        pixels = self._processor.image_processor(image, return_tensors="pt")["pixel_values"]
        with torch.autocast(self._device.type, self._dtype, enabled=self._dtype != torch.float32):
            grid = self.network.image_embedder(pixels.to(self._device))[0].float()
        features = grid.flatten(1, 2)
        return features, self.network.box_predictor(features, grid)[0]

    def encode_text(self, text: str) -> Any:
        config = self.network.config
        most = config.text_config.max_position_embeddings
        words = self._processor.tokenizer(
            [text], truncation=True, max_length=most, return_tensors="pt"
        )
        clip = getattr(self.network, config.model_type)
        return clip.text_projection(clip.text_model(**words.to(self._device))[1])

    def logits(self, features: Any, query: Any) -> Any:
        return self.network.class_predictor(features, query[None])[0].flatten()
