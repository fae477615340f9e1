"""The words that moce knows, as TOML files named by subject and language."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any


@cache
def load(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))


def in_every_language(subject: str) -> list[dict[str, Any]]:
    """English comes last, so it settles a word that two languages share."""
    names = [path.stem for path in Path(__file__).parent.glob(f"{subject}.*.toml")]
    return [load(name) for name in sorted(names, key=lambda name: (name.endswith(".en"), name))]
