"""Linear layers, convolutions and attention, in the forms that a CPU runs fastest."""

import platform
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

Activation = Literal["none", "relu", "gelu", "gelu_tanh"]

_FUSED = {
    "none": ("none", [], ""),
    "relu": ("relu", [], ""),
    "gelu": ("gelu", [], "none"),
    "gelu_tanh": ("gelu", [], "tanh"),
}
_USUAL_ROWS = 64
_FEW_QUERIES = 16
_CACHED_SCORES = 1 << 20


def _packs(weight: Tensor) -> bool:
    """Whether oneDNN can lay this weight out once, instead of at every call."""
    x86 = platform.machine() in ("x86_64", "AMD64") and torch.backends.mkldnn.is_available()
    if not (x86 and weight.is_cpu):
        return False
    return weight.dtype == torch.float32 or (
        weight.dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )


def _activate(values: Tensor, activation: Activation) -> Tensor:
    if activation.startswith("gelu"):
        return F.gelu(values, approximate=_FUSED[activation][2])
    return values.relu_() if activation == "relu" else values


class Linear:
    def __init__(self, weight: Tensor, bias: Tensor | None, activation: Activation) -> None:
        self._packed = _packs(weight)
        if self._packed:
            weight = torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_ROWS)
        self._weight, self._bias, self._activation = weight, bias, activation

    def __call__(self, rows: Tensor) -> Tensor:
        if not self._packed:
            return _activate(F.linear(rows, self._weight, self._bias), self._activation)
        result: Tensor = torch.ops.mkldnn._linear_pointwise.default(
            rows, self._weight, self._bias, *_FUSED[self._activation]
        )
        return result


class Convolution:
    """Keeps the size but for `stride`. Maps are in channels-last order."""

    def __init__(self, weight: Tensor, bias: Tensor, stride: int, activation: Activation) -> None:
        self._geometry = [weight.shape[-1] // 2] * 2, [stride] * 2, [1, 1], 1
        self._packed = _packs(weight)
        weight = weight.contiguous(memory_format=torch.channels_last)
        if self._packed:
            weight = torch.ops.mkldnn._reorder_convolution_weight(weight, *self._geometry)
        self._weight, self._bias, self._activation = weight, bias, activation

    def __call__(self, maps: Tensor, shortcut: Tensor | None = None) -> Tensor:
        """`shortcut` is added before the activation, and may be overwritten."""
        if not self._packed:
            padding, stride, *_ = self._geometry
            maps = F.conv2d(maps, self._weight, self._bias, stride, padding)
            return _activate(maps if shortcut is None else maps + shortcut, self._activation)
        common = (maps, self._weight, self._bias, *self._geometry)
        fused = _FUSED[self._activation]
        result: Tensor = (
            torch.ops.mkldnn._convolution_pointwise.default(*common, *fused)
            if shortcut is None
            else torch.ops.mkldnn._convolution_pointwise_.binary(
                shortcut, *common, "add", 1.0, *fused
            )
        )
        return result


def split_heads(rows: Tensor, heads: int) -> Tensor:
    """From (..., positions, width) to (..., heads, positions, width / heads)."""
    return rows.unflatten(-1, (heads, -1)).transpose(-2, -3)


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
    # Softmax ignores what all keys share, and smaller scores lose less to rounding.
    return join_heads(attend(queries, keys - keys.mean(-2, keepdim=True), values))
