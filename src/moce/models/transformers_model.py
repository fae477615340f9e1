"""Any decoder-only image-text-to-text model, as transformers runs it."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import torch
from PIL import Image

from moce.models.chat import ChatFormat, PromptPrefix
from moce.models.checkpoint import Checkpoint
from moce.models.device import token_by_token
from moce.models.images import fill_tiles, shrunk, within_limits
from moce.models.loading import load
from moce.schema.errors import InputError
from moce.schema.runtime import Runtime


class TransformersModel:
    def __init__(self, checkpoint: Checkpoint, runtime: Runtime) -> None:
        model, processor = load(checkpoint, "AutoModelForImageTextToText", "AutoProcessor", runtime)
        if model.config.is_encoder_decoder or not getattr(processor, "chat_template", None):
            raise InputError(f"{checkpoint.model} is not a chat model, so it cannot answer")
        self.network, self.processor = model, processor
        self.tokenizer = processor.tokenizer.backend_tokenizer
        self.chat = ChatFormat(
            self.tokenizer,
            lambda messages: processor.apply_chat_template(messages, add_generation_prompt=True),
        )
        self.stops = checkpoint.stop_tokens(self.tokenizer)
        self.limit: int = model.config.get_text_config().max_position_embeddings

    def prepare(self, images: Sequence[Image.Image], edge: int | None) -> PromptPrefix:
        images = [within_limits(image) for image in images]
        settings: dict[str, Any] = {}
        tile = getattr(self.processor.image_processor, "max_image_size", None)
        if edge is not None and tile is not None:
            side = tile["longest_edge"]
            images = [fill_tiles(image, edge, side) for image in images]
            settings = {"do_resize": False, "do_image_splitting": edge > side}
        else:
            images = [shrunk(image, edge) for image in images]
        text = self.chat.prefix(len(images))
        bos = self.processor.tokenizer.bos_token
        inputs = self.processor(
            text=text,
            images=images or None,
            return_tensors="pt",
            add_special_tokens=not (bos and text.startswith(bos)),
            **settings,
        )
        return PromptPrefix(inputs["input_ids"][0].tolist(), inputs)

    def open(self, prefixes: Sequence[PromptPrefix]) -> list["_State"]:
        return [_State(self.network, prefix.pixels) for prefix in prefixes]


class _State:
    def __init__(self, model: Any, inputs: Any) -> None:
        from transformers import DynamicCache

        self._model = model
        self._cache = DynamicCache()
        # Qwen-VL keeps the position offset of the last pictures it saw on the model itself.
        model.base_model.rope_deltas = None
        self._run(1, **inputs.to(model.device, dtype=model.dtype))
        self._offsets = model.base_model.rope_deltas

    @property
    def length(self) -> int:
        return int(self._cache.get_seq_length())

    def rewind(self, length: int) -> None:
        for layer in self._cache.layers:
            # Layer by layer, since an interrupted pass leaves them at different lengths.
            if (extra := layer.get_seq_length() - length) > 0:
                layer.crop(-extra)

    def feed(self, tokens: Sequence[int], keep: int) -> torch.Tensor:
        self._model.base_model.rope_deltas = self._offsets
        return self._run(keep, input_ids=torch.tensor([tokens], device=self._model.device))

    def step(self, tokens: Sequence[int]) -> torch.Tensor:
        with token_by_token() if len(tokens) == 1 else nullcontext():
            return self.feed(tokens, len(tokens))

    def _run(self, keep: int, **inputs: Any) -> torch.Tensor:
        output = self._model(**inputs, cache=self._cache, use_cache=True, logits_to_keep=keep)
        logits: torch.Tensor = output.logits[0]
        return logits
