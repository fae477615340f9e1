"""Linear layers, attention and the key-value cache, in the forms that a CPU runs fastest."""

import platform
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

Activation = Literal["none", "relu", "gelu", "gelu_tanh"]
Int8 = Literal["never", "few rows", "always"]

_X86 = platform.machine() in ("x86_64", "AMD64")

_FUSED: dict[str, tuple[str, list[float], str]] = {
    "none": ("none", [], ""),
    "relu": ("relu", [], ""),
    "gelu": ("gelu", [], "none"),
    "gelu_tanh": ("gelu", [], "tanh"),
}
_USUAL_ROWS = 64
_FEW_ROWS = 6
_INT8_STEP = 32
_FEW_QUERIES = 16
_CACHED_SCORES = 1 << 20
_SPARE = 256


def _packs(weight: Tensor) -> bool:
    """Whether oneDNN can repack this weight once, instead of at every call."""
    if not (_X86 and weight.is_cpu and torch.backends.mkldnn.is_available()):
        return False
    return weight.dtype == torch.float32 or (
        weight.dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )


class Linear:
    """A linear layer. int8 weights speed up passes over few rows, which are bound by memory."""

    def __init__(
        self, weight: Tensor, bias: Tensor | None, activation: Activation, int8: Int8 = "never"
    ) -> None:
        self._bias, self._activation = bias, activation
        self._quantised: tuple[Tensor, Tensor] | None = None
        if int8 != "never" and _X86 and weight.is_cpu and weight.shape[1] % _INT8_STEP == 0:
            self._quantised = _quantise(weight)
        self._weight = None if self._quantised and int8 == "always" else weight
        if self._weight is not None and _packs(weight):
            self._weight = torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_ROWS)

    def __call__(self, rows: Tensor) -> Tensor:
        if self._quantised and (self._weight is None or len(rows) <= _FEW_ROWS):
            values = torch._weight_int8pack_mm(rows.bfloat16().contiguous(), *self._quantised)
            values = values.to(rows.dtype) if self._bias is None else values + self._bias
        elif self._weight is not None and not self._weight.is_mkldnn:
            values = F.linear(rows, self._weight, self._bias)
        else:
            fused: Tensor = torch.ops.mkldnn._linear_pointwise.default(
                rows, self._weight, self._bias, *_FUSED[self._activation]
            )
            return fused
        if self._activation.startswith("gelu"):
            return F.gelu(values, approximate=_FUSED[self._activation][2])
        return values.relu_() if self._activation == "relu" else values


def _quantise(weight: Tensor) -> tuple[Tensor, Tensor]:
    """int8 weights and a scale for each output, computed in slices that fit the CPU's cache."""
    integers = torch.empty_like(weight, dtype=torch.int8)
    scales = weight.new_empty(len(weight), dtype=torch.bfloat16)
    for part, into, scale in zip(*(x.split(256) for x in (weight, integers, scales)), strict=True):
        scale.copy_(part.abs().amax(1).clamp_(min=1e-12) / 127)
        into.copy_((part / scale.float()[:, None]).round_().clamp_(-127, 127))
    return integers, scales


def split_heads(rows: Tensor, heads: int) -> Tensor:
    """From (..., positions, width) to (..., heads, positions, width / heads)."""
    return torch.unflatten(rows, -1, (heads, -1)).transpose(-2, -3)


def join_heads(heads: Tensor) -> Tensor:
    return heads.transpose(-2, -3).flatten(-2)


def attend(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None = None) -> Tensor:
    """Attention over (..., heads, positions, width), with queries that are already scaled."""
    if not queries.is_cpu or queries.dtype != torch.bfloat16 or queries.shape[-2] < _FEW_QUERIES:
        q, k, v = (part.reshape(-1, *part.shape[-3:]) for part in (queries, keys, values))
        return F.scaled_dot_product_attention(q, k, v, bias, scale=1.0).view(queries.shape)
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


def attend_all(projected: Tensor, heads: int) -> Tensor:
    """An encoder's self-attention, from queries, keys and values side by side."""
    queries, keys, values = split_heads(projected, 3 * heads).chunk(3, -3)
    # Centring the keys leaves the softmax unchanged, and reduces rounding error.
    return join_heads(attend(queries, keys - keys.mean(-2, keepdim=True), values))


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
