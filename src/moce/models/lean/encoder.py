"""The encoder layer of CLIP and of SigLIP."""

from torch import Tensor

from moce.models.lean.layers import Activation, attend_all
from moce.models.lean.weights import WeightReader


class EncoderLayer:
    def __init__(
        self, weights: WeightReader, heads: int, width: int, epsilon: float, activation: Activation
    ) -> None:
        attention, mlp = weights / "self_attn", weights / "mlp"
        self._heads = heads
        self._before_attention = weights.norm("layer_norm1", epsilon)
        self._project = attention.linear("q_proj", "k_proj", "v_proj", scale=width**-0.5)
        self._output = attention.linear("out_proj")
        self._before_mlp = weights.norm("layer_norm2", epsilon)
        self._up = mlp.linear("fc1", activation=activation)
        self._down = mlp.linear("fc2")

    def __call__(self, hidden: Tensor, bias: Tensor | None = None) -> Tensor:
        mixed = attend_all(self._project(self._before_attention(hidden)), self._heads, bias)
        hidden = self._output(mixed).add_(hidden)
        return self._down(self._up(self._before_mlp(hidden))).add_(hidden)
