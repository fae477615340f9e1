"""Sentence embeddings, for linking a question's words to evidence."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray
from tokenizers import Tokenizer

from moce.models.checkpoint import Checkpoint
from moce.models.loading import load
from moce.schema.runtime import Runtime

_CACHED_TEXTS = 20_000
_BATCH = 32
_MAX_TOKENS = 128


class SentenceEmbedder:
    """Mean-pooled token states. The model is tiny, so it runs on the CPU in float32."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self._cache = LRUCache[str, NDArray[np.float32]](_CACHED_TEXTS)

    @cached_property
    def _loaded(self) -> tuple[Any, Tokenizer]:
        from moce.models.lean.bert import Bert, is_bert

        runtime = Runtime(device="cpu", precision="float32")
        path = self._checkpoint.folder / "tokenizer.json"
        if is_bert(self._checkpoint) and path.exists():
            tokenizer = Tokenizer.from_file(str(path))
            model: Any = Bert(self._checkpoint, runtime)
        else:
            network, processor = load(self._checkpoint, "AutoModel", "AutoTokenizer", runtime)
            model, tokenizer = lambda *inputs: network(*inputs)[0], processor.backend_tokenizer
        tokenizer.enable_padding()
        tokenizer.enable_truncation(_MAX_TOKENS)
        tokenizer.encode_special_tokens = True
        return model, tokenizer

    @cached_property
    def _vocabulary(self) -> frozenset[str]:
        return frozenset(self._loaded[1].get_vocab())

    def load(self) -> None:
        _ = self._vocabulary

    def knows(self, word: str) -> bool:
        return word in self._vocabulary

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        vectors = {text: self._cache[text] for text in texts if text in self._cache}
        new = sorted(set(texts) - vectors.keys(), key=lambda text: (len(text), text))
        for start in range(0, len(new), _BATCH):
            batch = new[start : start + _BATCH]
            for text, vector in zip(batch, self._run(batch), strict=True):
                vectors[text] = self._cache[text] = vector
        return np.stack([vectors[text] for text in texts])

    def _run(self, texts: list[str]) -> NDArray[np.float32]:
        import torch

        model, tokenizer = self._loaded
        encoded = tokenizer.encode_batch(texts)
        visible = torch.tensor([text.attention_mask for text in encoded], dtype=torch.bool)
        states = model(torch.tensor([text.ids for text in encoded]), visible)
        pooled = (states * visible[..., None]).sum(1)
        return np.asarray(pooled / pooled.norm(dim=1, keepdim=True))
