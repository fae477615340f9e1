"""A recipe: the settings of each training stage, read from a shipped or a user's TOML file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from moce.cogsense.model.storage import HeadInput
from moce.pipelines.backends import Equations
from moce.pipelines.config import read_settings, unknown_name, validate
from moce.schema.errors import InputError, refuse_newer
from moce.schema.runtime import Options

VERSION = 1
_SHIPPED = Path(__file__).with_name("recipes")


class StageOptions(Options):
    epochs: float = Field(1, gt=0)
    steps: int | None = Field(None, ge=1)
    """The number of updates. If given, it replaces `epochs`."""
    batch: int = Field(8, ge=1)
    """Items in an update, over all processes."""
    micro_batch: int = Field(1, ge=1)
    """Items in one pass. Gradients accumulate until `batch` is reached."""
    rate: float = Field(2e-4, gt=0)
    warmup: float = Field(0.03, ge=0, lt=1)
    decay: float = Field(1e-5, ge=0)
    clip: float = Field(1.0, gt=0)
    save_every: int = Field(100, ge=1)


class SftOptions(StageOptions):
    lora: int = Field(16, ge=0)
    """The adapter's rank. 0 trains the whole language model."""
    beta: float = Field(0.1, ge=0)
    """The weight of LVIP. 0 trains no head."""
    target: Literal["layout", "mean", "shuffled"] | None = None
    """What the head predicts: the right option's features on a grid, their mean, or, as a control,
    another item's on a grid. By default a trained head's own; else `layout`, or `paper`'s `mean`.
    """
    reads: HeadInput | None = None
    """The head's input. By default a trained head's own; else `letter`, or `paper`'s `options`."""
    projector_share: float = Field(1.0, gt=0)
    """The projector's learning rate, as a share of `rate`."""
    fsdp: bool = False


class RlOptions(StageOptions):
    method: Literal["gflownet", "grpo", "rejection"] = "gflownet"
    lora: int = Field(16, ge=1)
    rate: float = Field(1e-5, gt=0)
    warmup: float = Field(0.05, ge=0, lt=1)
    samples: int = Field(6, ge=2)
    max_tokens: int = Field(256, ge=1)
    stride: int = Field(8, ge=1)
    """The tokens between anchors. Like `delta`, it serves only the `paper` equations."""
    alpha: float = Field(1.0, ge=0)
    gamma: float = Field(1.0, ge=0)
    delta: float = Field(0.1, gt=0, le=1)
    """The first delta of the sample filter (Eq. 9). It rises to 1 over `delta_steps`."""
    delta_steps: int = Field(50, ge=1)
    kl: float = Field(0.04, ge=0)
    """The weight of GRPO's KL penalty against the supervised model."""


class AblationOptions(Options):
    tasks: tuple[str, ...] = ("matrix", "concept", "rotation", "motion", "search")
    levels: tuple[int, ...] = (1,)
    variants: tuple[str, ...] = Field(
        ("base", "sft", "sft+lvip", "sft+grpo", "sft+lvip+grpo", "cogsense"), min_length=1
    )
    changes: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """For a variant, the settings of its own stage that differ from `sft`'s or `rl`'s."""
    rationales: bool = True
    """Whether chains keep their rationales. If not, a reply is only the answer."""
    train: int = Field(8000, ge=1)
    fresh: int = Field(0, ge=0)
    """New puzzles for RL, which have only an answer. With 0, RL reuses the supervised chains."""
    test: int = Field(500, ge=1)
    samples: int = Field(5, ge=2)
    temperature: float = Field(0.7, gt=0)
    curve: int = Field(0, ge=0)
    """How many times during a stage the greedy accuracy is measured, not counting its end."""


class Recipe(Options):
    version: Literal[1] = 1
    model: str = "HuggingFaceTB/SmolVLM-256M-Instruct"
    """A Hugging Face id, a folder, or `tiny` or `micro` for a small untrained model."""
    equations: Equations = "repaired"
    seed: int = Field(0, ge=0)
    edge: int = Field(512, ge=32, le=4096)
    device: Literal["auto", "cpu"] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    recompute: bool = False
    """Activation checkpointing."""
    cache_megabytes: int = Field(4000, ge=0)
    """The size of each process's cache of image features."""
    sft: SftOptions = SftOptions()
    rl: RlOptions = RlOptions()
    ablation: AblationOptions = AblationOptions()


def load_recipe(name: str | None = None, overrides: Mapping[str, Any] | None = None) -> Recipe:
    shipped = {path.stem: path for path in sorted(_SHIPPED.glob("*.toml"))}
    if name is not None and name not in shipped and not name.lower().endswith(".toml"):
        raise InputError(unknown_name("recipe", name, [*shipped, "FILE.toml"]))
    file = None if name is None else shipped.get(name, Path(name))
    settings = read_settings(file, overrides or {})
    refuse_newer(name, settings, VERSION)
    return validate(Recipe, settings)
