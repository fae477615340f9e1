"""BERT and DistilBERT in numpy. They are small, and importing torch takes longer than they do."""

import json
import re
from collections.abc import Mapping
from itertools import count, islice, takewhile

import numpy as np
from numpy.typing import NDArray

from moce.models.arrays import Floats, gelu, layer_norm, softmax
from moce.models.checkpoint import Checkpoint
from moce.schema.errors import MoceError

_ARCHITECTURES = ("BertModel", "DistilBertForQuestionAnswering")
_AS_IN_BERT = {
    r"^distilbert\.": "",
    r"^transformer\.": "encoder.",
    "q_lin": "self.query",
    "k_lin": "self.key",
    "v_lin": "self.value",
    "out_lin": "output.dense",
    "sa_layer_norm": "attention.output.LayerNorm",
    r"ffn\.lin1": "intermediate.dense",
    r"ffn\.lin2": "output.dense",
    "output_layer_norm": "output.LayerNorm",
}
"""DistilBERT has the same layers under other names."""


def is_bert(checkpoint: Checkpoint) -> bool:
    config = checkpoint.settings("config")
    return (
        config.get("architectures") in [[name] for name in _ARCHITECTURES]
        and config.get("hidden_act", config.get("activation")) == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and config.get("dtype", config.get("torch_dtype")) in (None, "float32")
        and all((checkpoint.folder / f).exists() for f in ("tokenizer.json", "model.safetensors"))
    )


class Bert:
    """`updates` are low-rank changes to the weights: `NAME.up` times `NAME.down`."""

    def __init__(self, checkpoint: Checkpoint, updates: Mapping[str, Floats]) -> None:
        config, self._weights = checkpoint.settings("config"), _mapped(checkpoint)
        self._heads = config.get("num_attention_heads") or config["n_heads"]
        self._epsilon = config.get("layer_norm_eps", 1e-12)
        for name, change in changes(updates).items():
            self._weights[name] = np.add(change, self._weights[name], out=change)
        layers = (f"encoder.layer.{number}" for number in count())
        present = takewhile(lambda layer: f"{layer}.output.dense.weight" in self._weights, layers)
        self._layers = list(islice(present, tuned_layers(updates)))

    def __call__(self, tokens: NDArray[np.int64], visible: NDArray[np.bool_]) -> Floats:
        """A row of states for each visible token. Only attention sees the padding."""
        weights, places = self._weights, visible.nonzero()[1]
        hidden = weights["embeddings.word_embeddings.weight"][tokens[visible]]
        hidden += weights["embeddings.position_embeddings.weight"][places]
        if (kinds := weights.get("embeddings.token_type_embeddings.weight")) is not None:
            hidden += kinds[0]
        hidden = self._norm("embeddings", hidden)
        slots = visible.cumsum().reshape(visible.shape) - 1
        mask = np.where(visible, np.float32(0), np.float32(-np.inf))[:, None, None]
        for layer in self._layers:
            queries, keys, values = (
                self.linear(f"{layer}.attention.self.{part}", hidden)[slots]
                .reshape(*slots.shape, self._heads, -1)
                .swapaxes(1, 2)
                for part in ("query", "key", "value")
            )
            scores = queries @ keys.mT * keys.shape[-1] ** -0.5 + mask
            mixed = (softmax(scores) @ values).swapaxes(1, 2)[visible].reshape(hidden.shape)
            hidden = self._added(f"{layer}.attention.output", mixed, hidden)
            wide = gelu(self.linear(f"{layer}.intermediate.dense", hidden))
            hidden = self._added(f"{layer}.output", wide, hidden)
        return hidden

    def linear(self, name: str, rows: Floats) -> Floats:
        values: Floats = rows @ self._weights[f"{name}.weight"].T
        values += self._weights[f"{name}.bias"]
        return values

    def _added(self, name: str, rows: Floats, residual: Floats) -> Floats:
        return self._norm(name, self.linear(f"{name}.dense", rows) + residual)

    def _norm(self, name: str, rows: Floats) -> Floats:
        weight, bias = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return layer_norm(rows, weight, bias, self._epsilon)


def changes(updates: Mapping[str, Floats]) -> dict[str, Floats]:
    """What is to be added to each weight."""
    names = [name.removesuffix(".up") for name in updates if name.endswith(".up")]
    return {name: updates[f"{name}.up"] @ updates[f"{name}.down"] for name in names}


def tuned_layers(updates: Mapping[str, Floats]) -> int | None:
    """A tuned encoder ends with the last layer that was tuned."""
    return len({n.split(".")[2] for n in updates if n.startswith("encoder.layer.")}) or None


def _mapped(checkpoint: Checkpoint) -> dict[str, Floats]:
    """Views of the file. safetensors would copy each tensor, though few words are ever needed."""
    shapes = checkpoint.tensor_shapes
    data = np.asarray(np.memmap(checkpoint.tensor_files[0], mode="r"))
    start = 8 + int(data[:8].view("<u8")[0])
    header, tensors = json.loads(data[8:start].tobytes()), {}
    for name, shape in shapes.items():
        entry = header[name]
        if entry["dtype"] == "F32":
            for pattern, replacement in _AS_IN_BERT.items():
                name = re.sub(pattern, replacement, name)
            tensors[name] = data[start:][slice(*entry["data_offsets"])].view("<f4").reshape(shape)
    if "embeddings.word_embeddings.weight" not in tensors:
        raise MoceError(f"{checkpoint.model} lacks float32 weights for its words")
    return tensors
