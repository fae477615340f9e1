"""A trained model on disk: a plain transformers checkpoint, with CogSense's parts beside it."""

import json
from pathlib import Path
from typing import Any, Literal

from moce.models.loading import Checkpoint
from moce.schema.formats import refuse_newer
from moce.schema.runtime import Options

Equations = Literal["repaired", "paper"]

VERSION = 1
NOTES = "cogsense"
EXTRAS = "cogsense.safetensors"
"""The LVIP head, and the adapter that RL merged in. The index keeps other programs off it."""
HEAD = "model.nfp_head."
"""As in the released CogSense-8B, which has the head among its other weights."""


class Notes(Options):
    """How a checkpoint was trained, as far as using it depends on that."""

    version: Literal[1] = 1
    equations: Equations = "paper"
    """The layout that the head was trained on. A checkpoint without notes is the released one."""
    edge: int = 224
    spread: float = 1.0
    """How far the encoder's features vary. Errors of the repaired LVIP are in this unit."""


def read_notes(checkpoint: Checkpoint) -> Notes:
    notes = checkpoint.settings(NOTES)
    refuse_newer(checkpoint.model, notes, VERSION)
    return Notes.model_validate(notes)


def read_extras(checkpoint: Checkpoint) -> tuple[dict[str, Any], dict[str, Any]]:
    """The head's tensors and the merged adapter's. Either may be empty."""
    from safetensors import safe_open

    head, adapter = {}, {}
    for path in filter(Path.exists, [*checkpoint.tensor_files, checkpoint.folder / EXTRAS]):
        with safe_open(path, "pt") as file:
            for name in file.keys():  # noqa: SIM118
                if name.startswith(HEAD):
                    head[name.removeprefix(HEAD)] = file.get_tensor(name)
                elif path.name == EXTRAS:
                    adapter[name] = file.get_tensor(name)
    return head, adapter


def write_model(
    folder: Path, stock: Any, weights: dict[str, Any], extras: dict[str, Any], notes: Notes
) -> None:
    from safetensors.torch import save_file

    stock.network.save_pretrained(folder, state_dict=weights)
    stock.processor.save_pretrained(folder)
    if not (index := folder / "model.safetensors.index.json").exists():
        names = Checkpoint(model=str(folder)).tensor_shapes
        files = dict.fromkeys(names, "model.safetensors")
        index.write_text(json.dumps({"metadata": {}, "weight_map": files}))
    save_file(extras, folder / EXTRAS)
    (folder / f"{NOTES}.json").write_text(notes.model_dump_json(indent=1))
