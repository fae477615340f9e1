"""`moce settings`."""

import json
from collections.abc import Iterator
from typing import Any

from moce.cli.options import PipelineFlags, with_pipeline_flags


@with_pipeline_flags()
def settings(flags: PipelineFlags) -> None:
    """Print every setting with the value that it has, as a file for --config."""
    print(*_lines("", flags.build().config.model_dump(mode="json")), sep="\n")


def _lines(key: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _lines(f"{key}.{name}" if key else name, inner)
    elif value is None:
        yield f"# {key} is not set"
    else:
        yield f"{key} = {json.dumps(value, ensure_ascii=False)}"
