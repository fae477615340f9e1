"""`moce experts` and `moce cache`."""

import json
from typing import Annotated

from typer import Option

from moce.cli.options import AsJson, ConfigFile, Preset, Sets, build_pipeline


def experts(
    as_json: AsJson = False, preset: Preset = None, config: ConfigFile = None, sets: Sets = None
) -> None:
    """List the experts that the router can call."""
    from moce.cli.terminal import print_table

    cards = [expert.card for expert in build_pipeline(preset, config, sets).experts.values()]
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


def cache(
    clear: Annotated[bool, Option("--clear", help="Delete every entry.")] = False,
    config: ConfigFile = None,
    sets: Sets = None,
) -> None:
    """Show or clear the cache of expert output."""
    from moce.pipelines.cache import ExpertCache

    options = build_pipeline(None, config, sets).config.cache
    store = ExpertCache(options.folder, options.megabytes)
    if clear:
        store.clear()
    count, size = store.usage()
    print(f"{store.folder}: {count} entries, {size / 1e6:.1f} of {options.megabytes} MB")
