"""PyTorch's private CPU operators. Each is tried once, and used only if it computes rightly."""

import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache

import torch
from torch import Tensor

log = logging.getLogger(__name__)

_USUAL_ROWS = 64
_INT8_STEP = 32


def can_pack(weight: Tensor) -> bool:
    """Whether oneDNN can repack this weight once, instead of at every call."""
    usual = weight.dtype in (torch.float32, torch.bfloat16)
    return weight.is_cpu and usual and _has_avx2() and _packing_works(weight.dtype)


def pack(weight: Tensor) -> Tensor:
    packed: Tensor = torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_ROWS)
    return packed


def packed_linear(
    rows: Tensor, packed: Tensor, bias: Tensor | None, activation: tuple[str, list[float], str]
) -> Tensor:
    if rows.shape[:-1] == (1,) and rows.dtype == torch.bfloat16:
        # A lone row would go to another kernel, which rounds otherwise. In float32 that is
        # too little to pay a second row for.
        return packed_linear(rows.repeat(2, 1), packed, bias, activation)[:1]
    values: Tensor = torch.ops.mkldnn._linear_pointwise.default(rows, packed, bias, *activation)
    return values


def can_quantise(weight: Tensor) -> bool:
    """Whether int8 is faster here. PyTorch's builds for Windows lack its vector kernels."""
    fits = weight.is_cpu and weight.shape[1] % _INT8_STEP == 0
    return fits and _has_avx2() and sys.platform != "win32" and _int8_works()


def quantise(weight: Tensor) -> tuple[Tensor, Tensor]:
    """int8 weights and a scale for each output, computed in slices that fit the CPU's cache."""
    integers = torch.empty_like(weight, dtype=torch.int8)
    scales = weight.new_empty(len(weight), dtype=torch.bfloat16)
    for part, into, scale in zip(*(x.split(256) for x in (weight, integers, scales)), strict=True):
        scale.copy_(part.abs().amax(1).clamp_(min=1e-12) / 127)
        into.copy_((part / scale.float()[:, None]).round_().clamp_(-127, 127))
    return integers, scales


def int8_linear(rows: Tensor, integers: Tensor, scales: Tensor) -> Tensor:
    return torch._weight_int8pack_mm(rows.bfloat16().contiguous(), integers, scales)


def _has_avx2() -> bool:
    """Without it, these operators are slower than PyTorch's usual ones."""
    return torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


@cache
def _packing_works(dtype: torch.dtype) -> bool:
    return _works(
        "packed weights",
        lambda rows, weight: packed_linear(
            rows.to(dtype), pack(weight.to(dtype)), None, ("none", [], "")
        ),
    )


@cache
def _int8_works() -> bool:
    return _works("int8 weights", lambda rows, weight: int8_linear(rows, *quantise(weight)))


def _works(name: str, linear: Callable[[Tensor, Tensor], Tensor]) -> bool:
    weight = torch.arange(4.0 * _INT8_STEP).sin().view(4, -1)
    with suppress(AttributeError, RuntimeError, TypeError):
        if linear(weight[:2], weight).float().allclose(weight[:2] @ weight.T, atol=0.5):
            return True
    log.info("Going on without %s, which do not work in this PyTorch on this CPU", name)
    return False
