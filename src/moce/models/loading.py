"""Loading a checkpoint with transformers, after checking that it fits in memory."""

import logging
import math
import warnings
from typing import TYPE_CHECKING, Any

from moce.models.checkpoint import Checkpoint, LoraCheckpoint
from moce.models.libraries import first_line, import_extra, no_bars, quiet
from moce.schema.errors import MoceError
from moce.schema.runtime import Runtime

if TYPE_CHECKING:
    import torch


log = logging.getLogger(__name__)


def check_fits(checkpoint: Checkpoint, device: "torch.device", dtype: "torch.dtype") -> None:
    """Raise if the weights alone exceed the free memory, and otherwise log that they load."""
    from moce.models.device import free_memory

    needed = sum(map(math.prod, checkpoint.tensor_shapes.values())) * dtype.itemsize
    if needed > (free := free_memory(device)):
        half = "bfloat16" if device.type == "cpu" else "float16"
        halving = dtype.itemsize > 2 and needed / 2 <= free
        advice = f"set runtime.precision={half}, which needs half, " if halving else ""
        raise MoceError(
            f"{checkpoint.model} needs {needed / 1e9:.1f} GB on {device}, which has "
            f"{free / 1e9:.1f} GB free; {advice}choose a smaller model, or run it on a server"
        )
    log.info("Loading %s", checkpoint.model)


def load(
    checkpoint: Checkpoint, model_class: str, processor_class: str, runtime: Runtime
) -> tuple[Any, Any]:
    """Load a model and its processor, by the names of their classes in transformers."""
    from moce.models.device import placement

    device, dtype = placement(runtime)
    check_fits(checkpoint, device, dtype)
    with quiet():
        import transformers

    try:
        with quiet(), no_bars():
            processor = getattr(transformers, processor_class).from_pretrained(checkpoint.folder)
            model, report = getattr(transformers, model_class).from_pretrained(
                checkpoint.folder, dtype=dtype, use_safetensors=True, output_loading_info=True
            )
    except (OSError, ValueError) as error:
        raise MoceError(f"could not load {checkpoint.model}: {first_line(error)}") from error
    if missing := sorted(report["missing_keys"]):
        raise MoceError(f"{checkpoint.model} lacks weights for this role, such as {missing[0]}")
    if isinstance(checkpoint, LoraCheckpoint) and checkpoint.adapter:
        model = _merge_adapter(model, Checkpoint(model=checkpoint.adapter))
    return model.to(device).eval().requires_grad_(False), processor


def _merge_adapter(model: Any, adapter: Checkpoint) -> Any:
    peft = import_extra("peft", "lora")
    if not (adapter.folder / "adapter_model.safetensors").exists():
        raise MoceError(f"{adapter.model} is no adapter: it lacks adapter_model.safetensors")
    try:
        with warnings.catch_warnings():
            # peft only warns when an adapter's weights match no layer, and then ignores them.
            warnings.simplefilter("ignore")
            warnings.filterwarnings("error", "Found missing adapter keys")
            return peft.PeftModel.from_pretrained(model, adapter.folder).merge_and_unload()
    except (OSError, ValueError, RuntimeError, UserWarning) as error:
        raise MoceError(
            f"the adapter {adapter.model} does not fit the model: {first_line(error)[:200]}"
        ) from error
