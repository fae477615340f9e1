"""Sentence embeddings, for linking a question's words to evidence."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moce.models.loading import Checkpoint, load, quiet
from moce.schema.runtime import Runtime

_REMEMBERED = 20_000
_BATCH = 32
_MAX_TOKENS = 128


class SentenceEmbedder:
    """Mean-pooled token states. The model is tiny, so it runs on the CPU in float32."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self._vectors: dict[str, NDArray[np.float32]] = {}

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        runtime = Runtime(device="cpu", precision="float32")
        return load(self._checkpoint, "AutoModel", "AutoTokenizer", runtime)

    @cached_property
    def _vocabulary(self) -> frozenset[str]:
        return frozenset(self._loaded[1].get_vocab())

    def load(self) -> None:
        _ = self._vocabulary

    def knows(self, word: str) -> bool:
        return word in self._vocabulary

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        if len(self._vectors) > _REMEMBERED:
            self._vectors.clear()
        new = sorted(set(texts) - self._vectors.keys(), key=lambda text: (len(text), text))
        for start in range(0, len(new), _BATCH):
            batch = new[start : start + _BATCH]
            self._vectors.update(zip(batch, self._run(batch), strict=True))
        return np.stack([self._vectors[text] for text in texts])

    def _run(self, texts: list[str]) -> NDArray[np.float32]:
        model, tokenizer = self._loaded
        inputs = tokenizer(
            texts,
            padding=True,
            truncation=True,
            max_length=_MAX_TOKENS,
            split_special_tokens=True,
            return_tensors="pt",
        )
        with quiet():
            states = model(**inputs).last_hidden_state
        pooled = (states * inputs["attention_mask"][..., None]).sum(1)
        return np.asarray(pooled / pooled.norm(dim=1, keepdim=True))
