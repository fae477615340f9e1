"""Pix2Struct as transformers runs it."""

from collections.abc import Callable
from typing import Any

import torch
from PIL import Image

from moce.models.checkpoint import Checkpoint
from moce.models.images import with_header
from moce.models.lean.pix2struct import NEWLINE
from moce.models.loading import load
from moce.schema.runtime import Runtime


class TransformersPix2Struct:
    def __init__(self, checkpoint: Checkpoint, runtime: Runtime) -> None:
        self.network, self._processor = load(
            checkpoint, "Pix2StructForConditionalGeneration", "AutoProcessor", runtime
        )

    def inputs(self, page: Image.Image, max_patches: int) -> Any:
        images = self._processor.image_processor
        # The page has its header already, and transformers would download a font to print one.
        images.is_vqa = False
        patches = images(page, max_patches=max_patches, return_tensors="pt")
        return patches.to(self.network.device, self.network.dtype)

    @torch.inference_mode()
    def read(
        self,
        image: Image.Image,
        instruction: str,
        *,
        max_patches: int,
        max_tokens: int,
        forecast: Callable[[str], str] | None = None,
        merge: int = 1,
    ) -> tuple[str, bool]:
        """Return the text, and whether the model ended it. The last two are not used."""
        inputs = self.inputs(with_header(image, instruction), max_patches)
        # As in the lean engine, one token more than the limit shows whether the text had ended.
        _, *tokens, last = self.network.generate(
            **inputs, do_sample=False, use_cache=True, max_length=max_tokens + 2
        )[0].tolist()
        text = self._processor.tokenizer.backend_tokenizer.decode(tokens)
        return text.replace(NEWLINE, "\n"), last == self.network.config.text_config.eos_token_id
