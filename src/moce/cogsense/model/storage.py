"""A trained model on disk: a plain transformers checkpoint, with CogSense's parts beside it."""

import json
from pathlib import Path
from typing import Any, Literal

from moce.models.checkpoint import Checkpoint
from moce.pipelines.backends import Equations
from moce.schema.errors import refuse_newer
from moce.schema.runtime import Options

VERSION = 2
INFO = "cogsense"
EXTRAS = "cogsense.safetensors"
"""Holds the LVIP head and RL's adapter. The weights' index omits it, so other loaders skip it."""
HEAD = "model.nfp_head."
"""The prefix of the head's tensor names, as in the released CogSense-8B."""

HeadInput = Literal["options", "letter"]
"""The states that the LVIP head reads: the options', or the one from which the letter follows."""


class TrainingInfo(Options):
    """The training settings that are needed to use a checkpoint."""

    version: Literal[1, 2] = 2
    """From version 2, the head may predict a grid of features. Its shape tells which."""
    equations: Equations = "paper"
    """The equations used in training. The released model has no such file, and used `paper`."""
    edge: int = 224
    spread: float = 1.0
    """The standard deviation of the image features. `repaired` divides LVIP's error by it."""
    reads: HeadInput = "options"


def read_training_info(checkpoint: Checkpoint) -> TrainingInfo:
    info = checkpoint.settings(INFO)
    refuse_newer(checkpoint.model, info, VERSION)
    return TrainingInfo.model_validate(info)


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
    folder: Path, vlm: Any, weights: dict[str, Any], extras: dict[str, Any], info: TrainingInfo
) -> None:
    from safetensors.torch import save_file

    vlm.network.save_pretrained(folder, state_dict=weights)
    vlm.processor.save_pretrained(folder)
    if not (index := folder / "model.safetensors.index.json").exists():
        names = Checkpoint(model=str(folder)).tensor_shapes
        files = dict.fromkeys(names, "model.safetensors")
        index.write_text(json.dumps({"metadata": {}, "weight_map": files}))
    save_file(extras, folder / EXTRAS)
    (folder / f"{INFO}.json").write_text(info.model_dump_json(indent=1))
