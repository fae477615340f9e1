"""A text encoder's mean-pooled states: sentence embeddings, and what a cross-encoder scores."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray
from tokenizers import Tokenizer

from moce.models.checkpoint import Checkpoint
from moce.models.loading import load
from moce.schema.runtime import Runtime

if TYPE_CHECKING:
    from torch import Tensor

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MOST_TOKENS = 160
_CACHED_TEXTS = 20_000
_BATCH = 32


@cache
def tokenizer_in(path: Any) -> Tokenizer:
    return _prepared(Tokenizer.from_file(str(path)))


def _prepared(tokenizer: Tokenizer) -> Tokenizer:
    tokenizer.enable_padding()
    tokenizer.enable_truncation(MOST_TOKENS)
    tokenizer.encode_special_tokens = True
    return tokenizer


class Encoder:
    """`updates` are low-rank changes to a BERT's weights: `NAME.up` times `NAME.down`."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        runtime: Runtime,
        updates: Mapping[str, "Tensor"] | None = None,
    ) -> None:
        from moce.models.lean.bert import Bert, is_bert

        path = checkpoint.folder / "tokenizer.json"
        self._model: Callable[[Tensor, Tensor], Tensor]
        if updates or (is_bert(checkpoint) and path.exists()):
            self._model, self._tokenizer = (
                Bert(checkpoint, runtime, updates or {}),
                tokenizer_in(path),
            )
        else:
            network, processor = load(checkpoint, "AutoModel", "AutoTokenizer", runtime)
            self._model = lambda *inputs: network(*inputs)[0]
            self._tokenizer = _prepared(processor.backend_tokenizer)

    def __call__(self, texts: Sequence[str] | Sequence[tuple[str, str]]) -> "Tensor":
        import torch

        encoded = self._tokenizer.encode_batch_fast(list(texts))
        visible = torch.tensor([text.attention_mask for text in encoded], dtype=torch.bool)
        states = self._model(torch.tensor([text.ids for text in encoded]), visible)
        return (states.float() * visible[..., None]).sum(1) / visible.sum(1, keepdim=True)


class SentenceEmbedder:
    """The model is tiny, so it runs on the CPU in float32."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint, self._lock = checkpoint, Lock()
        self._cache = LRUCache[str, NDArray[np.float32]](_CACHED_TEXTS)

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self._checkpoint, Runtime(device="cpu", precision="float32"))

    def load(self) -> None:
        _ = self._encoder

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        with self._lock:
            vectors = {text: self._cache[text] for text in texts if text in self._cache}
            new = sorted(set(texts) - vectors.keys(), key=lambda text: (len(text), text))
            for start in range(0, len(new), _BATCH):
                pooled = self._encoder(batch := new[start : start + _BATCH])
                units = np.asarray(pooled / pooled.norm(dim=1, keepdim=True))
                for text, vector in zip(batch, units, strict=True):
                    vectors[text] = self._cache[text] = vector
        return np.stack([vectors[text] for text in texts])


@cache
def shared_embedder(model: str, revision: str) -> SentenceEmbedder:
    """One for the whole process, since the planner needs the default whatever the settings say."""
    return SentenceEmbedder(Checkpoint(model=model, revision=revision))


def default_embedder() -> SentenceEmbedder:
    return shared_embedder(MULTILINGUAL, "main")
