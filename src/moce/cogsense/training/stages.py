"""Running one stage of training, from a checkpoint and chains to a new checkpoint."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import torch

from moce.cogsense.model.adapters import add_adapter
from moce.cogsense.model.restoring import restore
from moce.cogsense.model.stored import Notes, read_notes
from moce.cogsense.model.student import Student
from moce.cogsense.puzzle import Puzzle
from moce.cogsense.sets import image_key
from moce.cogsense.training.gflownet import GFlowNet
from moce.cogsense.training.grpo import Grpo
from moce.cogsense.training.lesson import Objective
from moce.cogsense.training.loop import Progress, Updater, total_steps
from moce.cogsense.training.recipe import Recipe
from moce.cogsense.training.rewards import Scorer
from moce.cogsense.training.saving import Saver, claim, is_finished
from moce.cogsense.training.supervised import Supervised, feature_statistics
from moce.cogsense.training.tiny import TINY, write_tiny
from moce.models.device import placement
from moce.models.extras import import_extra
from moce.models.loading import Checkpoint, quiet
from moce.models.stock import StockModel
from moce.schema.errors import InputError
from moce.schema.locking import owning
from moce.schema.runtime import Runtime

log = logging.getLogger(__name__)

Name = Literal["sft", "rl"]

_PACE = {"micro_batch", "save_every", "fsdp"}
"""Settings that do not change the result, so a run resumes under other ones."""


def train(
    name: Name,
    recipe: Recipe,
    chains: Sequence[Puzzle],
    folder: Path,
    progress: Progress = lambda done, total, figures: None,
) -> None:
    """Train `recipe.model` into `folder`. A run that was cut off goes on from its checkpoint."""
    stage = recipe.sft if name == "sft" else recipe.rl
    accelerator, runtime = start(recipe)
    if stage.batch % accelerator.num_processes:
        raise InputError(f"{name}.batch must be a multiple of the number of processes")
    lock_file = folder.resolve().with_name(f".{folder.resolve().name}.lock")
    owned = owning(folder, lock_file, "training into")
    with owned if accelerator.is_main_process else nullcontext(), quiet():
        record = _record(name, recipe, chains)
        if is_finished(folder, record):
            log.info("%s is already trained", folder)
            return
        with _with_model(recipe, chains) as starting:
            student, notes, head = load_student(starting, runtime, scorer=False)
        set_up = _supervised if name == "sft" else _reinforced
        objective, notes, head = set_up(student, recipe, chains, notes, head)
        accelerator.wait_for_everyone()
        if accelerator.is_main_process:
            claim(folder, record)
        model = _distribute(student, accelerator, shard=name == "sft" and recipe.sft.fsdp)
        trained = [parameter for parameter in student.parameters() if parameter.requires_grad]
        optimizer = torch.optim.AdamW(trained, weight_decay=stage.decay, fused=True)
        writes = accelerator.is_main_process
        saver = Saver(student, optimizer, notes, head=head, scorer=name == "rl", writes=writes)
        update = Updater(accelerator, model, optimizer, stage, recipe.seed)
        first, total = saver.resume(folder), total_steps(stage, len(chains))
        board = import_extra("torch.utils.tensorboard", "train").SummaryWriter
        with board(folder / "logs", purge_step=first + 1) if writes else nullcontext() as logs:
            for done in range(first + 1, total + 1):
                figures = update(objective, chains, done - 1, total)
                if logs is not None:
                    for key, value in figures.items():
                        logs.add_scalar(f"{name}/{key}", value, done)
                    progress(done, total, figures)
                if done % stage.save_every == 0 or done == total:
                    saver.save(folder, done, last=done == total)
        if writes:
            log.info("Wrote %s", folder)
        accelerator.wait_for_everyone()


def start(recipe: Recipe) -> tuple[Any, Runtime]:
    """This process's accelerator, and where its model goes."""
    accelerate = import_extra("accelerate", "train")
    device, dtype = placement(Runtime(device=recipe.device, precision=recipe.precision))
    # An accelerator's settings outlive it, and the next stage may have others.
    accelerate.state.AcceleratorState._reset_state()
    accelerator = accelerate.Accelerator(
        cpu=device.type == "cpu", mixed_precision="bf16" if dtype == torch.bfloat16 else "no"
    )
    place = str(accelerator.device) if device.type == "cuda" else device.type
    precision = str(dtype).removeprefix("torch.")
    return accelerator, Runtime.model_validate({"device": place, "precision": precision})


def load_student(recipe: Recipe, runtime: Runtime, *, scorer: bool) -> tuple[Student, Notes, bool]:
    """With its notes, and whether it has a trained head. Nothing is trainable yet."""
    checkpoint = Checkpoint(model=recipe.model)
    notes = read_notes(checkpoint)
    torch.manual_seed(recipe.seed)
    student = Student(StockModel(checkpoint, runtime), recipe.edge, recipe.cache_megabytes)
    head = restore(student, checkpoint, scorer=scorer)
    if recipe.recompute:
        student.language.gradient_checkpointing_enable({"use_reentrant": False})
    return student.requires_grad_(False).train(recipe.recompute), notes, head


@contextmanager
def _with_model(recipe: Recipe, chains: Sequence[Puzzle]) -> Iterator[Recipe]:
    if recipe.model != TINY:
        yield recipe
        return
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        write_tiny(Path(folder), chains, recipe.edge, recipe.seed)
        yield recipe.model_copy(update={"model": folder})


def _supervised(
    student: Student, recipe: Recipe, chains: Sequence[Puzzle], notes: Notes, head: bool
) -> tuple[Objective, Notes, bool]:
    with_options = [chain for chain in chains if chain.option_images]
    beta, spread = recipe.sft.beta if with_options else 0, notes.spread
    if recipe.sft.lora:
        add_adapter(student, recipe.sft.lora)
    else:
        student.language.requires_grad_()
        student.words.requires_grad_()
    student.projectors.requires_grad_()
    if beta:
        mean, spread = feature_statistics(student, with_options)
        if not head:
            last: Any = student.lvip[-1]
            last.bias.copy_(mean)
            last.weight.mul_(spread)
        student.lvip.requires_grad_()
    notes = Notes(equations=recipe.equations, edge=student.eye.edge, spread=spread)
    return Supervised(student, recipe.equations, beta, spread), notes, bool(beta)


def _reinforced(
    student: Student, recipe: Recipe, chains: Sequence[Puzzle], notes: Notes, head: bool
) -> tuple[Objective, Notes, bool]:
    rl = recipe.rl
    for chain in chains:
        if not chain.letters:
            raise InputError(f"RL takes multiple-choice items, and {chain.id!r} has no options")
    length, key = max((len(student.wording.rationale(c.rationale)), c.id) for c in chains)
    if length > rl.max_tokens:
        raise InputError(f"the rationale of {key!r} is too long; raise rl.max_tokens to {length}")
    if rl.method == "gflownet" and rl.gamma and any(chain.option_images for chain in chains):
        if not head:
            raise InputError(f"{recipe.model} has no LVIP head; run sft first, or set rl.gamma=0")
        if notes.equations != recipe.equations:
            raise InputError(
                f"the LVIP head of {recipe.model} was trained with equations={notes.equations}; "
                "set the same, or rl.gamma=0"
            )
    add_adapter(student, rl.lora)
    objective: Objective = (
        Grpo(student, rl)
        if rl.method == "grpo"
        else GFlowNet(student, recipe, Scorer(student, recipe, notes.spread))
    )
    return objective, notes.model_copy(update={"edge": student.eye.edge}), head


def _distribute(student: Student, accelerator: Any, *, shard: bool) -> Any:
    """What is trained is kept in float32, whatever the precision of the arithmetic."""
    for parameter in student.parameters():
        if parameter.requires_grad:
            parameter.data = parameter.data.float()
    if accelerator.num_processes == 1:
        return student
    if not shard:
        return torch.nn.parallel.DistributedDataParallel(student, broadcast_buffers=False)
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

    mesh = init_device_mesh(student.device.type, (accelerator.num_processes,))
    mixed = torch.bfloat16 if accelerator.mixed_precision == "bf16" else None
    policy = MixedPrecisionPolicy(mixed, torch.float32, cast_forward_inputs=False)
    for module in (*student.language.layers, student):
        fully_shard(module, mesh=mesh, mp_policy=policy)
    return student


def _record(name: Name, recipe: Recipe, chains: Sequence[Puzzle]) -> dict[str, Any]:
    data = sha256()
    for chain in chains:
        images = list(map(image_key, chain.panels))
        data.update(ascii((images, chain.text, chain.rationale, chain.answer)).encode())
    own = {f"{name}.{key}": value for key, value in getattr(recipe, name) if key not in _PACE}
    shared = recipe.model_dump(include={"equations", "seed", "edge", "precision"})
    model = TINY if recipe.model == TINY else Checkpoint(model=recipe.model).identity
    return {"stage": name, "model": model, "set of chains": data.hexdigest()} | shared | own
