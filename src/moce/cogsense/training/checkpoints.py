"""A training run's folder: checkpoints that appear whole or not at all, and the final model."""

import json
import shutil
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.distributed.tensor import DTensor, distribute_tensor

from moce.cogsense.model.model import CogSenseModel, lora_factors, lora_layers
from moce.cogsense.model.storage import HEAD, write_model
from moce.io.atomic import move_files, refuse_occupied, replace_file
from moce.io.rows import read_json
from moce.models.libraries import no_bars, quiet
from moce.schema.errors import InputError, refuse_newer

VERSION = 2

_RECORD = "training.json"
_STATE = "optimizer.safetensors"
_MOMENTS = ("exp_avg", "exp_avg_sq")
_LAST_FILE = "config.json"


def read_record(folder: Path) -> dict[str, Any]:
    """The settings with which the run in `folder` began. Empty if there is none."""
    if not (path := folder / _RECORD).exists():
        return {}
    record: dict[str, Any] = read_json(path)
    refuse_newer(path, record, VERSION)
    return record


def is_finished(folder: Path, record: dict[str, Any]) -> bool:
    """Whether `folder` holds this run's final model. Raises if it holds anything else."""
    if not (earlier := read_record(folder)):
        refuse_occupied(folder)
        return False
    # An ablation's record has no stage, and so no key in common with a stage's.
    keys = ["stage", *(key for key in earlier if key in record)]
    if changed := [key for key in keys if earlier.get(key) != record.get(key)]:
        raise InputError(f"{folder}: holds a run with another {changed[0]}; choose another output")
    return (folder / _LAST_FILE).exists()


def write_record(folder: Path, record: dict[str, Any]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not (path := folder / _RECORD).exists():
        replace_file(path, [json.dumps({"version": VERSION} | record, indent=1).encode()])


def checkpoints(folder: Path) -> dict[int, Path]:
    return {int(path.name.removeprefix("step-")): path for path in folder.glob("step-*")}


class Checkpointer:
    """Saves and resumes a run. All processes must call it, since it gathers sharded tensors."""

    def __init__(self, model: CogSenseModel, optimizer: Any, *, scorer: bool, writes: bool) -> None:
        self._model, self._optimizer, self._scorer, self._writes = model, optimizer, scorer, writes
        self._dtype = model.vlm.network.config.dtype
        self._trained = {name: p for name, p in model.named_parameters() if p.requires_grad}

    def resume(self, folder: Path) -> int:
        """Load the latest checkpoint, if there is one, and return its step."""
        if not (found := checkpoints(folder)):
            return 0
        state = load_file(found[max(found)] / "resume" / _STATE)
        for name, parameter in self._trained.items():
            parameter.detach().copy_(_placed_like(state[name], parameter))
            moments = {k: _placed_like(state[f"{name}/{k}"], parameter) for k in _MOMENTS}
            step = state[f"{name}/step"].to(parameter.device)
            self._optimizer.state[parameter] = {"step": step, **moments}
        return max(found)

    def save(self, folder: Path, step: int, *, last: bool) -> None:
        weights, extras = self._weights()
        state = {} if last else self._resume_state()
        if not self._writes:
            return
        shutil.rmtree(staging := folder / ".partial", ignore_errors=True)
        with quiet(), no_bars():
            write_model(staging, self._model.vlm, weights, extras, self._model.info)
        earlier = checkpoints(folder).values()
        if last:
            move_files(staging, folder, _LAST_FILE)
        else:
            (staging / "resume").mkdir()
            save_file(state, staging / "resume" / _STATE)
            staging.rename(folder / f"step-{step}")
        for path in earlier:
            shutil.rmtree(staging, ignore_errors=True)
            path.rename(staging)
        shutil.rmtree(staging, ignore_errors=True)

    def _resume_state(self) -> dict[str, Tensor]:
        state: dict[str, Tensor] = {}
        for name, parameter in self._trained.items():
            moments = {f"{name}/{k}": v for k, v in self._optimizer.state[parameter].items()}
            state |= {key: self._gather(x) for key, x in ({name: parameter} | moments).items()}
        return state

    def _weights(self) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        """The base model's weights with any adapter merged in, and the tensors for `EXTRAS`."""
        model, network = self._model, self._model.vlm.network
        layers = lora_layers(network)
        weights = {}
        for name, value in network.state_dict().items():
            owner, merged, kind = name.rpartition(".base_layer.")
            if ".lora_" in name:
                continue
            value = self._gather(value)
            if merged and kind == "weight":
                down, up = (self._gather(factor).float() for factor in lora_factors(layers[owner]))
                value = value + 2 * up @ down if self._writes else value
            weights[f"{owner}.{kind}" if merged else name] = value.to(self._dtype)
        extras: dict[str, Tensor] = {}
        if model.has_head:
            extras |= {HEAD + name: value for name, value in model.lvip.state_dict().items()}
        if self._scorer:
            extras |= {k: v for k, v in model.language.state_dict().items() if ".lora_" in k}
        return weights, {name: self._gather(value) for name, value in extras.items()}

    def _gather(self, value: Tensor) -> Tensor:
        """The unsharded tensor in the process that writes, and an empty one in the others."""
        value = value.full_tensor() if isinstance(value, DTensor) else value
        return value.detach().cpu() if self._writes else torch.empty(0)


def _placed_like(value: Tensor, parameter: Tensor) -> Tensor:
    value = value.to(parameter.device, copy=True)
    if isinstance(parameter, DTensor):
        return distribute_tensor(value, parameter.device_mesh, parameter.placements)
    return value
