"""The options of every command that runs the pipeline."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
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
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


def build_pipeline(
    preset: str | None,
    config: Path | None,
    sets: list[str] | None,
    no_cache: bool = False,
    mode: str | None = None,
) -> "Pipeline":
    from moce.pipelines.pipeline import Pipeline
    from moce.pipelines.settings import parse_assignments

    overrides = parse_assignments(sets or ())
    if no_cache:
        overrides["cache.enabled"] = False
    if mode is not None:
        overrides["mode"] = mode
    return Pipeline(preset, config=config, overrides=overrides)
