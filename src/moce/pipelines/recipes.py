"""A training recipe: a shipped one or a TOML file, with single overrides on top."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from moce.cogsense.training.recipe import VERSION, Recipe
from moce.pipelines.settings import layered, unknown, validate
from moce.schema.errors import InputError, refuse_newer

_SHIPPED = Path(str(files("moce.cogsense.training") / "recipes"))


def load_recipe(name: str | None = None, overrides: Mapping[str, Any] | None = None) -> Recipe:
    shipped = {path.stem: path for path in sorted(_SHIPPED.glob("*.toml"))}
    if name is not None and name not in shipped and not name.lower().endswith(".toml"):
        raise InputError(unknown("recipe", name, [*shipped, "FILE.toml"]))
    file = None if name is None else shipped.get(name, Path(name))
    settings = layered(file, overrides or {})
    refuse_newer(name, settings, VERSION)
    return validate(Recipe, settings)
