"""Running one stage of training, from a checkpoint and chains to a new checkpoint."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import torch

from moce.cogsense.model.model import CogSenseModel
from moce.cogsense.model.storage import HeadInput, TrainingInfo, read_training_info
from moce.cogsense.model.vision import FeatureCache
from moce.cogsense.puzzle import Puzzle
from moce.cogsense.sets import image_key
from moce.cogsense.training.checkpoints import Checkpointer, is_finished, read_record, write_record
from moce.cogsense.training.gflownet import Scorer, gflownet_loss
from moce.cogsense.training.grpo import grpo_loss, rejection_loss
from moce.cogsense.training.loop import Objective, StepCallback, Updater, total_steps
from moce.cogsense.training.recipe import Recipe
from moce.cogsense.training.supervised import feature_statistics, sft_loss
from moce.cogsense.training.tiny import UNTRAINED, write_tiny
from moce.io.atomic import locked
from moce.models.checkpoint import Checkpoint
from moce.models.device import placement
from moce.models.libraries import import_extra, quiet
from moce.models.transformers_model import TransformersModel
from moce.schema.errors import InputError
from moce.schema.runtime import Runtime

log = logging.getLogger(__name__)

StageName = Literal["sft", "rl"]

_LAYOUT_GRID = 4
_SPEED_SETTINGS = {"micro_batch", "save_every", "fsdp"}
"""Settings that do not change the result, so a run resumes under other ones."""


def train(
    name: StageName,
    recipe: Recipe,
    chains: Sequence[Puzzle],
    folder: Path,
    progress: StepCallback = lambda done, total, metrics: None,
    *,
    features: FeatureCache | None = None,
    watch: Callable[[CogSenseModel, int, int], None] = lambda model, done, total: None,
) -> None:
    """Train `recipe.model` into `folder`. A run that was cut off goes on from its checkpoint.

    `watch` gets the model after each update, with the number of updates done and their total.
    """
    stage = recipe.sft if name == "sft" else recipe.rl
    accelerator, runtime = make_accelerator(recipe)
    if stage.batch % accelerator.num_processes:
        raise InputError(f"{name}.batch must be a multiple of the number of processes")
    lock_file = folder.resolve().with_name(f".{folder.resolve().name}.lock")
    lock = locked(folder, lock_file, "training into")
    with lock if accelerator.is_main_process else nullcontext(), quiet():
        record = _record(name, recipe, chains)
        if is_finished(folder, record):
            log.info("%s is already trained", folder)
            return
        if name == "sft" and read_record(folder).get("version") == 1:
            # Version 1 has only one kind of head.
            stage = stage.model_copy(update={"target": "mean", "reads": "options"})
            recipe = recipe.model_copy(update={"sft": stage})
        with _with_model(recipe, chains) as starting:
            model = load_model(starting, runtime, scorer=False, features=features)
        objective = (_set_up_sft if name == "sft" else _set_up_rl)(model, recipe, chains)
        accelerator.wait_for_everyone()
        if accelerator.is_main_process:
            write_record(folder, record)
        wrapped = _distribute(model, accelerator, shard=name == "sft" and recipe.sft.fsdp)
        groups = _parameter_groups(model, recipe.sft.projector_share)
        optimizer = torch.optim.AdamW(groups, weight_decay=stage.decay, fused=True)
        writes = accelerator.is_main_process
        checkpointer = Checkpointer(model, optimizer, scorer=name == "rl", writes=writes)
        update = Updater(accelerator, wrapped, optimizer, stage, recipe.seed)
        first, total = checkpointer.resume(folder), total_steps(stage, len(chains))
        writer = import_extra("torch.utils.tensorboard", "train").SummaryWriter
        with writer(folder / "logs", purge_step=first + 1) if writes else nullcontext() as logs:
            for done in range(first + 1, total + 1):
                metrics = update(objective, chains, done - 1, total)
                if logs is not None:
                    for key, value in metrics.items():
                        logs.add_scalar(f"{name}/{key}", value, done)
                    progress(done, total, metrics)
                with accelerator.autocast():
                    watch(model, done, total)
                if done % stage.save_every == 0 or done == total:
                    checkpointer.save(folder, done, last=done == total)
        if writes:
            log.info("Wrote %s", folder)
        accelerator.wait_for_everyone()


def make_accelerator(recipe: Recipe) -> tuple[Any, Runtime]:
    """This process's `Accelerator`, and the device and precision for its model."""
    accelerate = import_extra("accelerate", "train")
    device, dtype = placement(Runtime(device=recipe.device, precision=recipe.precision))
    # Accelerate keeps its settings globally, and an earlier stage may have set others.
    accelerate.state.AcceleratorState._reset_state()
    accelerator = accelerate.Accelerator(
        cpu=device.type == "cpu", mixed_precision="bf16" if dtype == torch.bfloat16 else "no"
    )
    place = str(accelerator.device) if device.type == "cuda" else device.type
    precision = str(dtype).removeprefix("torch.")
    return accelerator, Runtime.model_validate({"device": place, "precision": precision})


def load_model(
    recipe: Recipe, runtime: Runtime, *, scorer: bool, features: FeatureCache | None = None
) -> CogSenseModel:
    """Load `recipe.model` with all its parameters frozen."""
    checkpoint = Checkpoint(model=recipe.model)
    info = read_training_info(checkpoint)
    torch.manual_seed(recipe.seed)
    vlm = TransformersModel(checkpoint, runtime)
    model = CogSenseModel(vlm, recipe.edge, recipe.cache_megabytes)
    if features is not None:
        model.vision.cache = features
    model.info = info
    model.restore(checkpoint, scorer=scorer)
    if recipe.recompute:
        model.language.gradient_checkpointing_enable({"use_reentrant": False})
    return model.requires_grad_(False).train(recipe.recompute)


@contextmanager
def _with_model(recipe: Recipe, chains: Sequence[Puzzle]) -> Iterator[Recipe]:
    if recipe.model not in UNTRAINED:
        yield recipe
        return
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        write_tiny(Path(folder), chains, recipe.edge, recipe.seed, recipe.model)
        yield recipe.model_copy(update={"model": folder})


def _set_up_sft(model: CogSenseModel, recipe: Recipe, chains: Sequence[Puzzle]) -> Objective:
    with_options = [chain for chain in chains if chain.option_images]
    beta, spread = recipe.sft.beta if with_options else 0, model.info.spread
    if recipe.sft.lora:
        model.add_adapter(recipe.sft.lora)
    else:
        model.language.requires_grad_()
        model.words.requires_grad_()
    model.projectors.requires_grad_()
    paper = recipe.equations == "paper"
    usual_input: HeadInput = "options" if paper else "letter"
    reads = recipe.sft.reads or (model.info.reads if model.has_head else usual_input)
    if beta:
        usual_target = "mean" if paper else "layout"
        grid = 1 if (recipe.sft.target or usual_target) == "mean" else _LAYOUT_GRID
        if not model.has_head or (recipe.sft.target and grid != model.grid):
            model.new_head(grid)
            model.has_head = False
        mean, spread = feature_statistics(model, with_options)
        if not model.has_head:
            last: Any = model.lvip[-1]
            last.bias.data.copy_(mean)
            last.weight.data.mul_(spread)
        model.lvip.requires_grad_()
    edge = model.vision.edge
    model.info = TrainingInfo(equations=recipe.equations, edge=edge, spread=spread, reads=reads)
    model.has_head = bool(beta)
    return partial(sft_loss, model, beta, shuffled=recipe.sft.target == "shuffled")


def _set_up_rl(model: CogSenseModel, recipe: Recipe, chains: Sequence[Puzzle]) -> Objective:
    rl = recipe.rl
    for chain in chains:
        if not chain.letters:
            raise InputError(f"RL takes multiple-choice items, and {chain.id!r} has no options")
    length, key = max((len(model.reply_format.rationale(c.rationale)), c.id) for c in chains)
    if length > rl.max_tokens:
        raise InputError(f"the rationale of {key!r} is too long; raise rl.max_tokens to {length}")
    if rl.method == "gflownet" and rl.gamma and any(chain.option_images for chain in chains):
        if not model.has_head:
            raise InputError(f"{recipe.model} has no LVIP head; run sft first, or set rl.gamma=0")
        if (trained := model.info.equations) != recipe.equations:
            raise InputError(
                f"the LVIP head of {recipe.model} was trained with equations={trained}; "
                "set the same, or rl.gamma=0"
            )
    model.add_adapter(rl.lora)
    model.info = model.info.model_copy(update={"edge": model.vision.edge})
    if rl.method != "gflownet":
        return partial(grpo_loss if rl.method == "grpo" else rejection_loss, model, rl)
    return partial(gflownet_loss, Scorer(model, recipe, model.info.spread))


def _distribute(model: CogSenseModel, accelerator: Any, *, shard: bool) -> Any:
    """Wrap the model for DDP or FSDP. Trained parameters are float32 at any precision."""
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter.data = parameter.data.float()
    if accelerator.num_processes == 1:
        return model
    if not shard:
        return torch.nn.parallel.DistributedDataParallel(model, broadcast_buffers=False)
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

    mesh = init_device_mesh(model.device.type, (accelerator.num_processes,))
    mixed = torch.bfloat16 if accelerator.mixed_precision == "bf16" else None
    policy = MixedPrecisionPolicy(mixed, torch.float32, cast_forward_inputs=False)
    for module in (*model.language.layers, model):
        fully_shard(module, mesh=mesh, mp_policy=policy)
    return model


def _parameter_groups(model: CogSenseModel, projector_share: float) -> list[dict[str, Any]]:
    """The trained parameters, with the share of the learning rate that each group gets."""
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    projecting = set(model.projectors.parameters())
    return [
        {"params": [p for p in trained if p not in projecting], "share": 1.0},
        {"params": [p for p in trained if p in projecting], "share": projector_share},
    ]


def _record(name: StageName, recipe: Recipe, chains: Sequence[Puzzle]) -> dict[str, Any]:
    data = sha256()
    for chain in chains:
        images = list(map(image_key, chain.panels))
        data.update(ascii((images, chain.text, chain.rationale, chain.answer)).encode())
    of_stage = {
        f"{name}.{key}": value for key, value in getattr(recipe, name) if key not in _SPEED_SETTINGS
    }
    shared = recipe.model_dump(include={"equations", "seed", "edge", "precision"})
    model = recipe.model if recipe.model in UNTRAINED else Checkpoint(model=recipe.model).identity
    return {"stage": name, "model": model, "set of chains": data.hexdigest()} | shared | of_stage
