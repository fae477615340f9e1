"""Linear layers, attention and the key-value cache, in the forms that a CPU runs fastest."""

from collections.abc import Sequence
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from moce.models.chat import MAX_STEP
from moce.models.lean import kernels

Activation = Literal["none", "relu", "gelu", "gelu_tanh", "quick_gelu"]
Int8 = Literal["never", "replies", "always"]

_FUSED: dict[str, tuple[str, list[float], str]] = {
    "none": ("none", [], ""),
    "relu": ("relu", [], ""),
    "gelu": ("gelu", [], "none"),
    "gelu_tanh": ("gelu", [], "tanh"),
}
_FEW_QUERIES = 16
_CACHED_SCORES = 1 << 20
_SPARE = 256


class Linear:
    """A linear layer. int8 weights speed up passes over few rows, which are bound by memory."""

    def __init__(
        self, weight: Tensor, bias: Tensor | None, activation: Activation, int8: Int8 = "never"
    ) -> None:
        self._bias, self._activation = bias, activation
        self._quantised: tuple[Tensor, Tensor] | None = None
        if int8 != "never" and kernels.can_quantise(weight):
            self._quantised = kernels.quantise(weight)
        self._weight = None if self._quantised and int8 == "always" else weight
        if self._weight is not None and kernels.can_pack(weight):
            self._weight = kernels.pack(weight)

    def __call__(self, rows: Tensor, *, reply: bool = False) -> Tensor:
        if self._quantised and (self._weight is None or reply):
            values = kernels.int8_linear(rows, *self._quantised)
            values = values.to(rows.dtype) if self._bias is None else values + self._bias
        else:
            assert self._weight is not None
            if not self._weight.is_mkldnn:
                values = F.linear(rows, self._weight, self._bias)
            elif fused := _FUSED.get(self._activation):
                return kernels.packed_linear(rows, self._weight, self._bias, fused)
            else:
                values = kernels.packed_linear(rows, self._weight, self._bias, _FUSED["none"])
        if self._activation == "quick_gelu":
            return values.mul_((1.702 * values).sigmoid_())
        if self._activation.startswith("gelu"):
            return F.gelu(values, approximate=_FUSED[self._activation][2])
        return values.relu_() if self._activation == "relu" else values


def split_heads(rows: Tensor, heads: int) -> Tensor:
    """From (..., positions, width) to (..., heads, positions, width / heads)."""
    return torch.unflatten(rows, -1, (heads, -1)).transpose(-2, -3)


def join_heads(heads: Tensor) -> Tensor:
    return heads.transpose(-2, -3).flatten(-2)


def attend(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None = None) -> Tensor:
    """Attention over (..., heads, positions, width), with queries that are already scaled."""
    if not queries.is_cpu or queries.dtype != torch.bfloat16 or queries.shape[-2] < _FEW_QUERIES:
        q, k, v = (part.reshape(-1, *part.shape[-3:]) for part in (queries, keys, values))
        return F.scaled_dot_product_attention(q, k, v, bias, scale=1.0).reshape(queries.shape)
    # In bfloat16 the fused kernel is almost three times slower than plain products.
    shape = queries.shape
    queries, keys, values = (part.flatten(0, -3).contiguous() for part in (queries, keys, values))
    step = max(1, _CACHED_SCORES // (queries.shape[1] * keys.shape[1]))
    mixed = torch.empty_like(queries)
    for start in range(0, len(queries), step):
        heads = slice(start, start + step)
        scores = queries[heads] @ keys[heads].mT
        if bias is not None:
            scores += bias if bias.ndim == 2 else bias[heads]
        torch.bmm(scores.softmax(-1), values[heads], out=mixed[heads])
    return mixed.view(shape)


def attend_causally(
    queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor, *, reply: bool
) -> Tensor:
    """A decoder's self-attention for its newest tokens. `bias` hides later tokens from each.

    Query heads that share keys are stacked, so the keys are never copied. `bias` has their rows.
    """
    heads, count, width = queries.shape
    if not (reply and queries.is_cpu):
        mixed = attend(queries.reshape(len(keys), -1, width), keys, values, bias)
        return join_heads(mixed.reshape(heads, count, width))
    rows = []
    for at, end in enumerate(range(keys.shape[1] - count + 1, keys.shape[1] + 1)):
        stacked = queries[:, at].view(len(keys), -1, width)
        mixed = attend(stacked, keys[:, :end], values[:, :end], bias[..., at::count, :end])
        rows.append(mixed.flatten())
    return torch.stack(rows)


def attend_all(projected: Tensor, heads: int, bias: Tensor | None = None) -> Tensor:
    """An encoder's self-attention, from queries, keys and values side by side."""
    queries, keys, values = split_heads(projected, 3 * heads).chunk(3, -3)
    # Centring the keys leaves the softmax unchanged, and reduces rounding error.
    return join_heads(attend(queries, keys - keys.mean(-2, keepdim=True), values, bias))


class KVCache:
    """The keys and values of all layers in one tensor, so that rewinding only sets `length`."""

    def __init__(self, layers: int, heads: int, width: int, like: Tensor) -> None:
        self._block = like.new_empty(layers, 2 * heads, 0, width)
        self.length = 0

    def rewind(self, length: int) -> None:
        self.length = min(length, self.length)

    def reserve(self, tokens: int) -> None:
        layers, heads, capacity, width = self._block.shape
        if self.length + tokens > capacity:
            block = self._block.new_empty(layers, heads, self.length + tokens + _SPARE, width)
            block[:, :, : self.length] = self._block[:, :, : self.length]
            self._block = block

    def extend(self, layer: int, new: Tensor) -> tuple[Tensor, ...]:
        """Write key heads and value heads after `length`, and return all keys and all values."""
        filled = self._block[layer, :, : self.length + new.shape[1]]
        filled[:, self.length :] = new
        return filled.chunk(2)

    def causal_mask(self, tokens: int) -> Tensor:
        mask = self._block.new_full((tokens, self.length + tokens), -torch.inf)
        return mask.triu_(self.length + 1)


class LeanState(KVCache):
    """A decoder whose logits after a reply's token do not depend on the others in its pass.

    So a guess cannot change the reply, even where two tokens are nearly tied. Kernels round by the
    shape of their input. A GPU therefore always gets as many tokens, and on a CPU, where that
    would cost time, each token attends by itself. In float32 a logit can still move by about 1e-5.
    """

    def step(self, tokens: Sequence[int]) -> Tensor:
        spare = 0 if self._block.is_cpu else MAX_STEP - len(tokens)
        logits = self._step([*tokens, *[0] * spare])
        self.length -= spare
        return logits[: len(tokens)]

    def _step(self, tokens: Sequence[int]) -> Tensor:
        raise NotImplementedError
