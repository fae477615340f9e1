"""A checkpoint's tensors by name, as layers on the chosen device."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from functools import partial
from itertools import count, takewhile
from typing import Any, TypeVar

import torch
import torch.nn.functional as F
from safetensors import SafetensorError, safe_open
from torch import Tensor

from moce.models.device import placement
from moce.models.lean.layers import Activation, Int8, Linear
from moce.models.loading import Checkpoint, announce, first_line
from moce.schema.errors import MoceError
from moce.schema.runtime import Runtime

T = TypeVar("T")
Norm = Callable[[Tensor], Tensor]

_LOADERS = 4


class Weights:
    """`weights / "encoder"` is the part whose names begin with `encoder.`."""

    def __init__(self, checkpoint: Checkpoint, runtime: Runtime) -> None:
        self.device, self.dtype = placement(runtime)
        announce(checkpoint, self.device, self.dtype)
        self._model = checkpoint.model
        self._paths = checkpoint.tensor_files
        self._prefix = ""
        self._may_round = runtime.precision == "auto"
        self._int8: Int8 = "never"
        try:
            # Mapped files would stay in memory beside their repacked copies.
            files = [safe_open(path, "pt", backend="pread") for path in self._paths]
        except (OSError, SafetensorError) as error:
            raise MoceError(f"could not load {self._model}: {first_line(error)}") from error
        self._files = {name: file for file in files for name in file.keys()}  # noqa: SIM118

    def __truediv__(self, name: str) -> "Weights":
        part = copy(self)
        part._prefix += f"{name}."
        return part

    def __contains__(self, name: str) -> bool:
        return self._prefix + name in self._files

    def __getitem__(self, name: str) -> Tensor:
        if name not in self:
            raise MoceError(
                f"{self._model} lacks weights for this role, such as {self._prefix}{name}"
            )
        tensor: Tensor = self._files[self._prefix + name].get_tensor(self._prefix + name)
        return tensor.to(self.device, self.dtype)

    def table(self, name: str) -> Callable[[Tensor], Tensor]:
        """Looks rows up. On a CPU they stay in the file, since few of them are ever needed."""
        if name not in self or self.device.type != "cpu":
            return self[name].__getitem__
        full = self._prefix + name
        path = next(path for path in self._paths if full in safe_open(path, "pt").keys())  # noqa: SIM118
        rows, dtype = safe_open(path, "pt").get_tensor(full), self.dtype
        return lambda numbers: rows[numbers].to(dtype)

    def exact(self) -> "Weights":
        """The same in float32."""
        part = copy(self)
        part.dtype = torch.float32
        return part

    def with_int8(self, when: Int8) -> "Weights":
        """The same for a decoder. A precision that the user named is kept to."""
        part = copy(self)
        part._int8 = when if self._may_round else "never"
        return part

    def each(self, name: str) -> Iterator["Weights"]:
        """The numbered layers under `name`."""
        layers = (self / f"{name}.{number}" for number in count())
        return takewhile(lambda at: any(key.startswith(at._prefix) for key in self._files), layers)

    def layers(self, name: str, build: Callable[["Weights"], T]) -> list[T]:
        """Reading and packing use one core, so a few layers are built at a time."""
        with ThreadPoolExecutor(min(torch.get_num_threads(), _LOADERS)) as pool:
            return list(pool.map(build, self.each(name)))

    def linear(self, *names: str, activation: Activation = "none", scale: float = 1) -> Linear:
        """Several layers become one, with outputs side by side. `scale` applies to the first."""

        def joined(kind: str) -> Tensor:
            parts = [self[f"{name}.{kind}"] for name in names]
            if scale != 1:
                parts[0] *= scale
            return torch.cat(parts) if len(parts) > 1 else parts[0]

        bias = joined("bias") if f"{names[0]}.bias" in self else None
        return Linear(joined("weight").flatten(1), bias, activation, self._int8)

    def norm(self, name: str, epsilon: float) -> Norm:
        """Layer norm where the checkpoint has a bias, and RMS norm where it has none."""
        weight = self[f"{name}.weight"]
        common: dict[str, Any] = {
            "normalized_shape": weight.shape,
            "weight": weight,
            "eps": epsilon,
        }
        if f"{name}.bias" in self:
            return partial(F.layer_norm, bias=self[f"{name}.bias"], **common)
        return partial(F.rms_norm, **common)
