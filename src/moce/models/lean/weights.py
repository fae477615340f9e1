"""A checkpoint's tensors by name, as layers on the chosen device."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from functools import partial
from itertools import count, takewhile
from typing import TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor

from moce.models.checkpoint import Checkpoint
from moce.models.device import placement
from moce.models.lean.layers import Activation, Int8, Linear
from moce.models.loading import check_fits
from moce.schema.errors import MoceError
from moce.schema.runtime import Runtime

T = TypeVar("T")

_LOADERS = 4


class WeightReader:
    """`weights / "encoder"` is the part whose names begin with `encoder.`."""

    def __init__(self, checkpoint: Checkpoint, runtime: Runtime) -> None:
        self.device, self.dtype = placement(runtime)
        check_fits(checkpoint, self.device, self.dtype)
        self._checkpoint = checkpoint
        self._prefix = ""
        self._may_quantise = runtime.precision == "auto"
        self._int8: Int8 = "never"
        # Mapped files would stay in memory beside their repacked copies.
        self._files = checkpoint.open_tensors("pt", backend="pread")

    def __truediv__(self, name: str) -> "WeightReader":
        part = copy(self)
        part._prefix += f"{name}."
        return part

    def __contains__(self, name: str) -> bool:
        return self._prefix + name in self._files

    def __getitem__(self, name: str) -> Tensor:
        if name not in self:
            model = self._checkpoint.model
            raise MoceError(f"{model} lacks weights for this role, such as {self._prefix}{name}")
        tensor: Tensor = self._files[self._prefix + name].get_tensor(self._prefix + name)
        return tensor.to(self.device, self.dtype)

    def embedding(self, name: str) -> Callable[[Tensor], Tensor]:
        """An embedding lookup. On a CPU the table stays in the file, since few rows are needed."""
        if name not in self or self.device.type != "cpu":
            return self[name].__getitem__
        full = self._prefix + name
        rows, dtype = self._checkpoint.open_tensors("pt")[full].get_tensor(full), self.dtype
        return lambda numbers: rows[numbers].to(dtype)

    def in_float32(self) -> "WeightReader":
        """A reader that gives float32 tensors."""
        part = copy(self)
        part.dtype = torch.float32
        return part

    def with_int8(self, when: Int8) -> "WeightReader":
        """A reader whose linear layers use int8, unless the user has set a precision."""
        part = copy(self)
        part._int8 = when if self._may_quantise else "never"
        return part

    def each(self, name: str) -> Iterator["WeightReader"]:
        """The numbered layers under `name`."""
        layers = (self / f"{name}.{number}" for number in count())
        return takewhile(lambda at: any(key.startswith(at._prefix) for key in self._files), layers)

    def layers(self, name: str, build: Callable[["WeightReader"], T]) -> list[T]:
        """Build each numbered layer, several in parallel, since each uses one core."""
        with ThreadPoolExecutor(min(torch.get_num_threads(), _LOADERS)) as pool:
            return list(pool.map(build, self.each(name)))

    def linear(self, *names: str, activation: Activation = "none", scale: float = 1) -> Linear:
        """Fuse the named layers, with outputs side by side. `scale` applies to the first."""

        def joined(kind: str) -> Tensor:
            parts = [self[f"{name}.{kind}"] for name in names]
            if scale != 1:
                parts[0] *= scale
            return torch.cat(parts) if len(parts) > 1 else parts[0]

        bias = joined("bias") if f"{names[0]}.bias" in self else None
        return Linear(joined("weight").flatten(1), bias, activation, self._int8)

    def norm(self, name: str, epsilon: float) -> Callable[[Tensor], Tensor]:
        """Layer norm where the checkpoint has a bias, and RMS norm where it has none."""
        weight, bias = self[f"{name}.weight"], f"{name}.bias"
        norm = partial(F.layer_norm, bias=self[bias]) if bias in self else partial(F.rms_norm)
        return partial(norm, normalized_shape=weight.shape, weight=weight, eps=epsilon)
