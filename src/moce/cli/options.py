"""The options that several commands share."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option
from typer.core import TyperCommand

from moce.schema.errors import InputError

if TYPE_CHECKING:
    from moce.pipelines.batch import Engine
    from moce.pipelines.pipeline import Pipeline

Command = Callable[..., None]

Sets = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="One setting. May be repeated.")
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


@dataclass(frozen=True)
class PipelineFlags:
    """The options that choose a pipeline's settings. See `with_pipeline_flags`."""

    preset: Annotated[
        str | None, Option(metavar="NAME", help="small (the default), large, paper or cogsense.")
    ] = None
    config: Annotated[Path | None, Option("--config", metavar="FILE.toml", help="Settings.")] = None
    sets: Sets = None
    no_cache: Annotated[
        bool, Option("--no-cache", help="Neither read nor write expert output on disk.")
    ] = False
    mode: Annotated[
        str | None,
        Option(
            metavar="full|experts|bare",
            help="With Bloom (the default), evidence only, or the model alone.",
        ),
    ] = None

    def build(self, overrides: Mapping[str, Any] | None = None) -> "Pipeline":
        """The pipeline with these options. `overrides` has dotted keys, and wins over `--set`."""
        from moce.pipelines.config import parse_assignments
        from moce.pipelines.pipeline import Pipeline

        settings = parse_assignments(self.sets or ()) | dict(overrides or {})
        if self.no_cache:
            settings["cache.enabled"] = False
        if self.mode is not None:
            settings["mode"] = self.mode
        return Pipeline(self.preset, config=self.config, overrides=settings)


def with_pipeline_flags(without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Give a command the options in `PipelineFlags`, and pass it their values as `flags`."""
    shared = [p for p in signature(PipelineFlags).parameters.values() if p.name not in without]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**values: Any) -> None:
            given = {p.name: values.pop(p.name, p.default) for p in shared}
            command(PipelineFlags(**given), **values)

        # typer reads a command's options from its signature.
        _, *own = signature(command).parameters.values()
        vars(run)["__signature__"] = Signature([*own, *shared])
        run.__annotations__ = {p.name: p.annotation for p in (*own, *shared)}
        return run

    return decorate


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
