"""A text encoder's mean-pooled states: sentence embeddings, and what a cross-encoder scores."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from cachetools import LRUCache
from tokenizers import Tokenizer

from moce.models.arrays import Floats
from moce.models.checkpoint import Checkpoint
from moce.models.engine import Engine
from moce.models.lean.bert import Bert, changes, is_bert, tuned_layers
from moce.models.loading import load
from moce.schema.runtime import Runtime

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MOST_TOKENS = 160
_CACHED_TEXTS = 20_000
_BATCH = 96


@cache
def tokenizer_in(path: Path) -> Tokenizer:
    return _prepared(Tokenizer.from_file(str(path)))


def _prepared(tokenizer: Tokenizer) -> Tokenizer:
    tokenizer.enable_padding()
    tokenizer.enable_truncation(MOST_TOKENS)
    tokenizer.encode_special_tokens = True
    return tokenizer


class Encoder:
    """`updates` are low-rank changes to a BERT's weights: `NAME.up` times `NAME.down`."""

    def __init__(
        self, checkpoint: Checkpoint, engine: Engine, updates: Mapping[str, Floats] | None = None
    ) -> None:
        self.engine: Engine = engine if is_bert(checkpoint) else "transformers"
        self._model: Callable[[Any, Any], Floats]
        if self.engine == "lean":
            self._model = Bert(checkpoint, updates or {})
            self._tokenizer = tokenizer_in(checkpoint.folder / "tokenizer.json")
        else:
            self._model, self._tokenizer = _in_transformers(checkpoint, updates or {})

    def __call__(self, texts: Sequence[str] | Sequence[tuple[str, str]]) -> Floats:
        encoded = self._tokenizer.encode_batch_fast(list(texts))
        visible = np.array([text.attention_mask for text in encoded], bool)
        states = self._model(np.array([text.ids for text in encoded]), visible)
        lengths = visible.sum(1)
        sums = np.add.reduceat(states, lengths.cumsum() - lengths)
        return np.asarray(sums / lengths[:, None], np.float32)


def _in_transformers(
    checkpoint: Checkpoint, updates: Mapping[str, Floats]
) -> tuple[Callable[[Any, Any], Floats], Tokenizer]:
    from torch import from_numpy

    exact = Runtime(device="cpu", precision="float32")
    network, processor = load(checkpoint, "AutoModel", "AutoTokenizer", exact)
    for name, change in changes(updates).items():
        network.get_parameter(name).add_(from_numpy(change))
    if updates:
        network.encoder.layer = network.encoder.layer[: tuned_layers(updates)]

    def states(tokens: Any, visible: Any) -> Floats:
        return np.asarray(network(from_numpy(tokens), from_numpy(visible))[0].numpy()[visible])

    return states, _prepared(processor.backend_tokenizer)


class SentenceEmbedder:
    """The model is tiny, so it runs on the CPU in float32."""

    def __init__(self, checkpoint: Checkpoint, engine: Engine = "lean") -> None:
        self._checkpoint, self._wanted, self._lock = checkpoint, engine, Lock()
        self._cache = LRUCache[str, Floats](_CACHED_TEXTS)
        self._encoder: Encoder | None = None

    @property
    def engine(self) -> Engine | None:
        """What runs the model, once it is loaded."""
        return self._encoder.engine if self._encoder else None

    def load(self) -> None:
        with self._lock:
            self._encoder = self._encoder or Encoder(self._checkpoint, self._wanted)

    def embed(self, texts: Sequence[str]) -> Floats:
        self.load()
        assert self._encoder
        with self._lock:
            vectors = {text: self._cache[text] for text in texts if text in self._cache}
        new = sorted(set(texts) - vectors.keys(), key=lambda text: (len(text), text))
        for start in range(0, len(new), _BATCH):
            pooled = self._encoder(batch := new[start : start + _BATCH])
            units = pooled / np.linalg.norm(pooled, axis=1, keepdims=True)
            vectors.update(zip(batch, units, strict=True))
        with self._lock:
            self._cache.update((text, vectors[text]) for text in new)
        return np.stack([vectors[text] for text in texts])


@cache
def shared_embedder(model: str, revision: str, engine: Engine) -> SentenceEmbedder:
    """One for the whole process, since the planner needs the default whatever the settings say."""
    return SentenceEmbedder(Checkpoint(model=model, revision=revision), engine)


def default_embedder(engine: Engine = "lean") -> SentenceEmbedder:
    return shared_embedder(MULTILINGUAL, "main", engine)
