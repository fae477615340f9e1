"""Whether a model runs through moce's own forward passes or through transformers."""

from collections.abc import Mapping
from typing import Literal

from moce.schema.runtime import Runtime

Engine = Literal["lean", "transformers"]


def choose_engine(runtime: Runtime, *, has_lean: bool) -> Engine:
    """`auto` is lean only where whole models have been compared, which is on x86 CPUs.

    A model whose architecture has no lean pass runs through transformers under any setting.
    """
    if not has_lean:
        return "transformers"
    if runtime.engine != "auto":
        return runtime.engine
    from moce.models.device import X86, placement

    return "lean" if X86 and placement(runtime)[0].type == "cpu" else "transformers"


def text_engine(runtime: Runtime) -> Engine:
    """The text encoders' lean passes are plain numpy, which is the same on any machine."""
    return "transformers" if runtime.engine == "transformers" else "lean"


def engines_of(models: Mapping[str, object]) -> dict[str, str]:
    """By name, the `engine` of each back end or expert that has one, which it sets on loading."""
    engines = {name: getattr(model, "engine", None) for name, model in models.items()}
    return {name: engine for name, engine in engines.items() if isinstance(engine, str)}
