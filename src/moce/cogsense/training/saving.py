"""A training run's folder: checkpoints that appear whole or not at all, and the final model."""

import json
import shutil
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.distributed.tensor import DTensor, distribute_tensor

from moce.cogsense.model.adapters import adapted, factors
from moce.cogsense.model.stored import HEAD, Notes, write_model
from moce.cogsense.model.student import Student
from moce.cogsense.sets import refuse_occupied
from moce.models.loading import no_bars, quiet
from moce.schema.errors import InputError
from moce.schema.formats import refuse_newer
from moce.schema.tables import read_json

VERSION = 1

_RECORD = "training.json"
_STATE = "optimizer.safetensors"
_LAST_FILE = "config.json"


def is_finished(folder: Path, record: dict[str, Any]) -> bool:
    """Refuses a folder that holds anything but this same run."""
    if not (path := folder / _RECORD).exists():
        refuse_occupied(folder)
        return False
    earlier = read_json(path)
    refuse_newer(path, earlier, VERSION)
    # An ablation's record has no stage, and so no key in common with a stage's.
    keys = ["stage", *(key for key in earlier if key in record)]
    if changed := [key for key in keys if earlier.get(key) != record.get(key)]:
        raise InputError(f"{folder}: holds a run with another {changed[0]}; choose another output")
    return (folder / _LAST_FILE).exists()


def claim(folder: Path, record: dict[str, Any]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not (path := folder / _RECORD).exists():
        path.write_text(json.dumps({"version": VERSION} | record, indent=1))


def checkpoints(folder: Path) -> dict[int, Path]:
    return {int(path.name.removeprefix("step-")): path for path in folder.glob("step-*")}


class Saver:
    """Every process has to call each method, since sharded tensors are gathered."""

    def __init__(
        self,
        student: Student,
        optimizer: torch.optim.Optimizer,
        notes: Notes,
        *,
        head: bool,
        scorer: bool,
        writes: bool,
    ) -> None:
        self._student, self._optimizer, self._notes = student, optimizer, notes
        self._head, self._scorer, self._writes = head, scorer, writes
        self._dtype = student.stock.network.config.dtype
        self._trained = {name: p for name, p in student.named_parameters() if p.requires_grad}

    def resume(self, folder: Path) -> int:
        """Load the latest checkpoint, if there is one, and return its step."""
        if not (found := checkpoints(folder)):
            return 0
        state = load_file(found[max(found)] / "resume" / _STATE)
        for name, parameter in self._trained.items():
            parameter.detach().copy_(_like(state[name], parameter))
            self._optimizer.state[parameter] = {
                "step": state[f"{name}/step"].to(parameter.device),
                **{k: _like(state[f"{name}/{k}"], parameter) for k in ("exp_avg", "exp_avg_sq")},
            }
        return max(found)

    def save(self, folder: Path, step: int, *, last: bool) -> None:
        weights, extras = self._model()
        state = {} if last else self._state()
        if not self._writes:
            return
        shutil.rmtree(draft := folder / ".partial", ignore_errors=True)
        with quiet(), no_bars():
            write_model(draft, self._student.stock, weights, extras, self._notes)
        earlier = checkpoints(folder).values()
        if last:
            for path in sorted(draft.iterdir(), key=lambda path: path.name == _LAST_FILE):
                path.replace(folder / path.name)
        else:
            (draft / "resume").mkdir()
            save_file(state, draft / "resume" / _STATE)
            draft.rename(folder / f"step-{step}")
        for path in earlier:
            shutil.rmtree(draft, ignore_errors=True)
            path.rename(draft)
        shutil.rmtree(draft, ignore_errors=True)

    def _state(self) -> dict[str, Tensor]:
        state: dict[str, Tensor] = {}
        for name, parameter in self._trained.items():
            moments = {f"{name}/{k}": v for k, v in self._optimizer.state[parameter].items()}
            state |= {key: self._whole(x) for key, x in ({name: parameter} | moments).items()}
        return state

    def _model(self) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        """The weights under their usual names with any adapter merged in, and CogSense's own."""
        student, network = self._student, self._student.stock.network
        layers = adapted(network)
        weights = {}
        for name, value in network.state_dict().items():
            owner, merged, kind = name.rpartition(".base_layer.")
            if ".lora_" in name:
                continue
            value = self._whole(value)
            if merged and kind == "weight":
                down, up = (self._whole(factor).float() for factor in factors(layers[owner]))
                value = value + 2 * up @ down if self._writes else value
            weights[f"{owner}.{kind}" if merged else name] = value.to(self._dtype)
        extras: dict[str, Tensor] = {}
        if self._head:
            extras |= {HEAD + name: value for name, value in student.lvip.state_dict().items()}
        if self._scorer:
            extras |= {k: v for k, v in student.language.state_dict().items() if ".lora_" in k}
        return weights, {name: self._whole(value) for name, value in extras.items()}

    def _whole(self, value: Tensor) -> Tensor:
        """Only the process that writes keeps a copy."""
        value = value.full_tensor() if isinstance(value, DTensor) else value
        return value.detach().cpu() if self._writes else torch.empty(0)


def _like(value: Tensor, parameter: Tensor) -> Tensor:
    value = value.to(parameter.device, copy=True)
    if isinstance(parameter, DTensor):
        return distribute_tensor(value, parameter.device_mesh, parameter.placements)
    return value
