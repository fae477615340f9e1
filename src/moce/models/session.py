"""One set of pictures, encoded once, and the key-value cache that every later prompt extends."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import torch
from transformers import DynamicCache

from moce.models.device import token_by_token


class Session:
    """The cache is cut back only to the end of the pictures or of the context.

    Reusing any longer common prefix would save little, and would make rounding, and so the
    answer, depend on which question came before.
    """

    def __init__(self, model: Any, head: Any) -> None:
        self._model = model
        self._cache = DynamicCache()
        model(
            **head.to(model.device, dtype=model.dtype),
            cache=self._cache,
            use_cache=True,
            logits_to_keep=1,
        )
        self.head_length = self.length
        self._context: list[int] = []
        # Qwen-VL keeps the position offset of the last pictures it saw on the model itself.
        self._offsets = getattr(model.base_model, "rope_deltas", None)

    @property
    def length(self) -> int:
        return int(self._cache.get_seq_length())

    def restart(self, context: list[int]) -> None:
        """Leave only the pictures and `context` in the cache."""
        if self._offsets is not None:
            self._model.base_model.rope_deltas = self._offsets
        if context and context == self._context:
            self.rewind(self.head_length + len(context))
            return
        self._context = []
        self.rewind(self.head_length)
        if context:
            self.feed(context, keep=1)
            self._context = context

    def rewind(self, length: int) -> None:
        for layer in self._cache.layers:
            # Layer by layer, since an interrupted pass leaves them at different lengths.
            if (extra := layer.get_seq_length() - length) > 0:
                layer.crop(-extra)

    def feed(self, tokens: Sequence[int], keep: int) -> torch.Tensor:
        """Append tokens, and return the log-probabilities after each of the last `keep`."""
        with token_by_token() if len(tokens) == 1 else nullcontext():
            output = self._model(
                input_ids=torch.tensor([tokens], device=self._model.device),
                cache=self._cache,
                use_cache=True,
                logits_to_keep=keep,
            )
        logits: torch.Tensor = output.logits[0]
        return logits.float().log_softmax(-1).cpu()
