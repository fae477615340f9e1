"""Whether a model runs through moce's own forward passes or through transformers."""

from collections.abc import Mapping
from typing import Literal

from moce.schema.runtime import Runtime

Engine = Literal["lean", "transformers"]


def choose_engine(runtime: Runtime, *, has_lean: bool) -> Engine:
    """`auto` is lean only where whole models have been compared: x86 CPUs and NVIDIA's GPUs.

    A model whose architecture has no lean pass runs through transformers under any setting.
    """
    if not has_lean:
        return "transformers"
    if runtime.engine != "auto":
        return runtime.engine
    import torch

    from moce.models.device import X86, placement

    # AMD's GPUs also go by the name "cuda".
    tested = {"cpu": X86, "cuda": torch.version.hip is None}
    return "lean" if tested.get(placement(runtime)[0].type) else "transformers"


def engines_of(models: Mapping[str, object]) -> dict[str, str]:
    """By name, the `engine` of each back end or expert that has one, which it sets on loading."""
    engines = {name: getattr(model, "engine", None) for name, model in models.items()}
    return {name: engine for name, engine in engines.items() if isinstance(engine, str)}
