"""LoRA on the language model. Switching it turns the policy into the frozen scorer."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from moce.cogsense.model.student import Student
from moce.models.extras import import_extra

_ADAPTER = "default"


def add_adapter(student: Student, rank: int) -> None:
    """Adds nothing at first, and then twice the product of its two matrices."""
    peft = import_extra("peft", "train")
    layers = student.language.named_modules()
    names = {name.rpartition(".")[2] for name, x in layers if isinstance(x, torch.nn.Linear)}
    config = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=sorted(names))
    peft.inject_adapter_in_model(config, student.language)


def adapted(module: torch.nn.Module) -> dict[str, Any]:
    return {name: layer for name, layer in module.named_modules() if hasattr(layer, "lora_A")}


def has_adapter(student: Student) -> bool:
    return bool(adapted(student.language))


def factors(layer: Any) -> tuple[Tensor, Tensor]:
    return layer.lora_A[_ADAPTER].weight, layer.lora_B[_ADAPTER].weight


def set_strength(student: Student, strength: float) -> None:
    for layer in adapted(student.language).values():
        layer.scaling[_ADAPTER] = 2 * strength


@contextmanager
def as_scorer(student: Student) -> Iterator[None]:
    """Take the adapter off once: from 1 to 0 in training, and 0 to -1 where it was merged in."""
    layers = adapted(student.language).values()
    for layer in layers:
        layer.scaling[_ADAPTER] -= 2
    try:
        yield
    finally:
        for layer in layers:
            layer.scaling[_ADAPTER] += 2
