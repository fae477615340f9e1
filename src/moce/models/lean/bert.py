"""A BERT encoder, as small sentence embedders have."""

from collections.abc import Mapping
from itertools import islice

import torch
import torch.nn.functional as F
from torch import Tensor

from moce.models.checkpoint import Checkpoint
from moce.models.lean.layers import join_heads, split_heads
from moce.models.lean.weights import WeightReader
from moce.schema.runtime import Runtime


def is_bert(checkpoint: Checkpoint) -> bool:
    config = checkpoint.settings("config")
    return (
        config.get("architectures") == ["BertModel"]
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
    )


class _Layer:
    def __init__(self, weights: WeightReader, heads: int, epsilon: float) -> None:
        self._heads = heads
        self._project = (weights / "attention.self").linear("query", "key", "value")
        self._output = weights.linear("attention.output.dense")
        self._after_attention = weights.norm("attention.output.LayerNorm", epsilon)
        self._up = weights.linear("intermediate.dense", activation="gelu")
        self._down = weights.linear("output.dense")
        self._after_mlp = weights.norm("output.LayerNorm", epsilon)

    def __call__(self, hidden: Tensor, visible: Tensor) -> Tensor:
        q, k, v = split_heads(self._project(hidden), 3 * self._heads).chunk(3, 1)
        mixed = join_heads(F.scaled_dot_product_attention(q, k, v, visible[:, None, None]))
        hidden = self._after_attention(self._output(mixed).add_(hidden))
        return self._after_mlp(self._down(self._up(hidden)).add_(hidden))


class _Updated(WeightReader):
    updates: Mapping[str, Tensor]

    def __getitem__(self, name: str) -> Tensor:
        weight, full = super().__getitem__(name), self._prefix + name
        if f"{full}.up" not in self.updates:
            return weight
        return (weight + self.updates[f"{full}.up"] @ self.updates[f"{full}.down"]).to(self.dtype)


class Bert:
    def __init__(
        self, checkpoint: Checkpoint, runtime: Runtime, updates: Mapping[str, Tensor]
    ) -> None:
        config, weights = checkpoint.settings("config"), _Updated(checkpoint, runtime)
        weights.updates = updates
        heads, epsilon = config["num_attention_heads"], config["layer_norm_eps"]
        self._words = weights.embedding("embeddings.word_embeddings.weight")
        positions, kinds = (
            weights[f"embeddings.{n}_embeddings.weight"] for n in ("position", "token_type")
        )
        self._positions = positions + kinds[0]
        self._norm = weights.norm("embeddings.LayerNorm", epsilon)
        # A tuned encoder ends with the last layer that was tuned.
        tuned = {name.split(".")[2] for name in updates if name.startswith("encoder.layer.")}
        layers = islice(weights.each("encoder.layer"), len(tuned) or None)
        self._layers = [_Layer(layer, heads, epsilon) for layer in layers]

    @torch.inference_mode()
    def __call__(self, tokens: Tensor, visible: Tensor) -> Tensor:
        hidden = self._norm(self._words(tokens) + self._positions[: tokens.shape[1]])
        for layer in self._layers:
            hidden = layer(hidden, visible)
        return hidden
