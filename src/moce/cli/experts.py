"""`moce experts`, and `moce cache` for the experts' cached output."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from moce.cli.options import AsJson, PipelineFlags, with_pipeline_flags
from moce.schema.errors import InputError, MoceError

if TYPE_CHECKING:
    from moce.schema.expert import Expert


@with_pipeline_flags(without=["no_cache", "mode"])
def experts(
    flags: PipelineFlags,
    every: Annotated[bool, Option("--all", help="Also those that the settings leave out.")] = False,
    check: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Load an expert and test it. May be repeated."),
    ] = None,
    image: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="For --check, a picture with things to find."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the experts that the router can call."""
    from moce.cli.terminal import print_table
    from moce.experts.registry import expert_names

    if image and not check:
        raise InputError("--image goes with --check")
    pipeline = flags.build()
    if every or check:
        names = check or dict.fromkeys([*pipeline.config.experts, *expert_names()])
        pipeline = flags.build({"router.experts": ",".join(names)})
    if check:
        for name, expert in pipeline.experts.items():
            _check(name, expert, image or [])
        return
    cards = pipeline.cards
    if as_json:
        print(json.dumps([card.model_dump(mode="json") for card in cards], indent=2))
        return
    print_table(
        ["Name", "Does", "Needs", "Seconds", "Model"],
        (
            [
                card.name,
                card.summary + (f" ({len(card.classes)} classes)" if card.classes else ""),
                ", ".join(card.needs),
                f"{card.cost:g}",
                card.model,
            ]
            for card in cards
        ),
    )


def _check(name: str, expert: "Expert", files: list[Path]) -> None:
    from moce.documents.open import open_picture
    from moce.experts.conformance import check_expert

    try:
        records = check_expert(expert, [open_picture(file).image for file in files])
    except AssertionError as breach:
        raise MoceError(f"{name} does not conform: {breach}") from breach
    print(f"{name} conforms (records checked: {records})")


@with_pipeline_flags(without=["preset", "no_cache", "mode"])
def cache(
    flags: PipelineFlags,
    clear: Annotated[bool, Option("--clear", help="Delete every entry.")] = False,
) -> None:
    """Show or clear the cache of expert output and of indexes."""
    from moce.experts.cache import ExpertCache

    options = flags.build().config.cache
    store = ExpertCache(options.folder, options.megabytes)
    if clear:
        store.clear()
    count, size = store.usage()
    print(f"{store.folder}: {count} entries, {size / 1e6:.1f} of {options.megabytes} MB")
