"""Which device and precision to run on, chosen by what the machine can do."""

import os
import platform
import re
from collections.abc import Iterator
from contextlib import contextmanager

import psutil
import torch

from moce.schema.errors import InputError
from moce.schema.runtime import Runtime

X86 = platform.machine().lower() in ("x86_64", "amd64")


def placement(runtime: Runtime) -> tuple[torch.device, torch.dtype]:
    """The device and precision, with `auto` resolved. Call it before a model first runs."""
    # oneDNN and PyTorch each cache a compiled kernel for every prompt length, and read these
    # limits on first use. At their default of 1,024 each, the caches fill a gigabyte.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "128")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "128")
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    usable = [kind for kind, found in present.items() if found]
    device = torch.device(usable[0] if runtime.device == "auto" else runtime.device)
    if device.type not in usable or (device.index or 0) >= max(torch.cuda.device_count(), 1):
        raise InputError(
            f"runtime.device is {runtime.device}, which this machine lacks; "
            f"it has: {', '.join(usable)}"
        )
    if device.type == "cuda":
        # cuDNN's attention, which recent GPUs prefer, plans anew for every length of the keys.
        torch.backends.cuda.enable_cudnn_sdp(False)
    if runtime.precision != "auto":
        return device, getattr(torch, runtime.precision)
    return device, torch.bfloat16 if _has_bfloat16(device) else torch.float32


def free_memory(device: torch.device) -> int:
    if device.type == "cuda":
        spare = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + spare
    return int(psutil.virtual_memory().available)


def _has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware has bfloat16. Emulating it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    if device.type == "mps":
        emulates = re.search(r"\bM[12]\b", torch.backends.mps.get_name())
        return bool(torch.backends.mps.is_macos_or_newer(14, 0)) and not emulates
    features = torch.cpu.get_capabilities()
    return (
        any(features.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))
        and torch.backends.mkldnn.is_available()
        # ATEN_CPU_CAPABILITY may forbid what the processor has.
        and (not X86 or torch.backends.cpu.get_cpu_capability() == "AVX512")
    )


@contextmanager
def token_by_token() -> Iterator[None]:
    """Use torch's own matrix-vector kernel, which reads weights faster than oneDNN does."""
    before = torch.backends.mkldnn.enabled
    torch.backends.mkldnn.enabled = False  # type: ignore[assignment]
    try:
        yield
    finally:
        torch.backends.mkldnn.enabled = before
