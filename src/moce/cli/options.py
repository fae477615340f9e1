"""The options of every command that runs the pipeline."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option
from typer.core import TyperCommand

from moce.schema.errors import InputError

if TYPE_CHECKING:
    from moce.pipelines.batch import Engine
    from moce.pipelines.pipeline import Pipeline

Preset = Annotated[
    str | None, Option(metavar="NAME", help="small (the default), large, paper or cogsense.")
]
ConfigFile = Annotated[Path | None, Option("--config", metavar="FILE.toml", help="Settings.")]
Sets = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="One setting. May be repeated.")
]
NoCache = Annotated[
    bool, Option("--no-cache", help="Neither read nor write expert output on disk.")
]
Mode = Annotated[
    str | None,
    Option(
        metavar="full|experts|bare",
        help="With Bloom (the default), evidence only, or the model alone.",
    ),
]
AnswerLength = Annotated[
    str | None,
    Option(
        metavar="auto|short|long",
        help="Whichever the question asks for (the default), a word or phrase, or prose.",
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Ray = Annotated[
    str | None,
    Option(metavar="[ADDRESS]", help="Run on Ray: on this machine, or at auto or HOST:PORT."),
]
RayCores = Annotated[int | None, Option(min=1, metavar="N", help="Cores for each Ray worker.")]

_ADDRESS = re.compile(r"local|auto|[^\s/]+:\d{1,5}")


class WithRay(TyperCommand):
    """Lets `--ray` go without its address, which typer has no way to say."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        def alone(after: str) -> bool:
            return not _ADDRESS.fullmatch(after) and "://" not in after

        pairs = zip(args, [*args[1:], ""], strict=False)
        filled = ["--ray=local" if arg == "--ray" and alone(after) else arg for arg, after in pairs]
        return super().parse_args(ctx, filled)


def build_engine(ray: str | None, cores: int | None) -> "Engine | None":
    if ray is None:
        if cores:
            raise InputError("--ray-cores goes with --ray")
        return None
    if not _ADDRESS.fullmatch(ray):
        raise InputError(f"--ray takes auto or HOST:PORT, on a node of the cluster, not {ray!r}")
    from moce.pipelines.cluster import Cluster

    return Cluster(ray, cores)


def build_pipeline(
    preset: str | None,
    config: Path | None,
    sets: list[str] | None,
    no_cache: bool = False,
    mode: str | None = None,
) -> "Pipeline":
    from moce.pipelines.config import parse_assignments
    from moce.pipelines.pipeline import Pipeline

    overrides = parse_assignments(sets or ())
    if no_cache:
        overrides["cache.enabled"] = False
    if mode is not None:
        overrides["mode"] = mode
    return Pipeline(preset, config=config, overrides=overrides)
