"""SmolVLM's vision tower, and the connector that turns its patches into tokens."""

from typing import Any

from torch import Tensor

from moce.models.lean.layers import attend_all
from moce.models.lean.weights import Weights


class _Layer:
    def __init__(self, weights: Weights, heads: int, width: int, epsilon: float) -> None:
        attention, mlp = weights / "self_attn", weights / "mlp"
        self._heads = heads
        self._before_attention = weights.norm("layer_norm1", epsilon)
        self._project = attention.linear("q_proj", "k_proj", "v_proj", scale=width**-0.5)
        self._output = attention.linear("out_proj")
        self._before_mlp = weights.norm("layer_norm2", epsilon)
        self._widen = mlp.linear("fc1", activation="gelu_tanh")
        self._narrow = mlp.linear("fc2")

    def __call__(self, hidden: Tensor) -> Tensor:
        mixed = attend_all(self._project(self._before_attention(hidden)), self._heads)
        hidden = self._output(mixed).add_(hidden)
        return self._narrow(self._widen(self._before_mlp(hidden))).add_(hidden)


class Tower:
    def __init__(self, weights: Weights, config: dict[str, Any], merge: int) -> None:
        vision = weights / "vision_model"
        heads, epsilon = config["num_attention_heads"], config.get("layer_norm_eps", 1e-6)
        self._patch, self._merge = config["patch_size"], merge
        self._embed = vision.linear("embeddings.patch_embedding")
        self._positions = vision["embeddings.position_embedding.weight"]
        width = self._positions.shape[1] // heads
        self._layers = vision.layers("encoder.layers", lambda at: _Layer(at, heads, width, epsilon))
        self._norm = vision.norm("post_layernorm", epsilon)
        self._connect = weights.linear("connector.modality_projection.proj")

    def __call__(self, tiles: Tensor) -> Tensor:
        """From (tiles, side, side, colours) to (tiles, tokens, width)."""
        patch, merge = self._patch, self._merge
        patches = tiles.unfold(1, patch, patch).unfold(2, patch, patch).flatten(3)
        hidden = self._embed(patches.flatten(1, 2).to(self._positions)).add_(self._positions)
        for layer in self._layers:
            hidden = layer(hidden)
        blocks = patches.shape[1] // merge
        grid = self._norm(hidden).view(len(tiles), blocks, merge, blocks, merge, -1)
        return self._connect(grid.transpose(2, 3).reshape(len(tiles), blocks**2, -1))
