"""Experts by name: built in, installed under an entry point, or given by an import path."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, get_args, get_type_hints

from pydantic import Field, create_model

from moce.models.libraries import first_line
from moce.schema.errors import InputError
from moce.schema.expert import Expert
from moce.schema.runtime import Options, Runtime

GROUP = "moce.experts"
DEFAULT = ("detr", "owl", "sam", "deplot", "ocr", "reader")

_BUILT_IN = {
    "detr": "moce.experts.detr:Detr",
    "sam": "moce.experts.sam:Sam",
    "deplot": "moce.experts.deplot:Deplot",
    "ocr": "moce.experts.ocr:Ocr",
    "reader": "moce.experts.reader:Reader",
    "pix2struct": "moce.experts.pix2struct:Pix2Struct",
    "got-ocr": "moce.experts.got_ocr.expert:GotOcr",
    "owl": "moce.experts.owl:Owl",
    "yolo": "moce.experts.yolo:Yolo",
    "classifier": "moce.experts.classifier:Classifier",
}
_PATH = "import_path"


def expert_names() -> list[str]:
    return list(dict.fromkeys([*_BUILT_IN, *sorted(entry_points(group=GROUP).names)]))


def options_class(name: str, settings: Any) -> type[Options] | None:
    """The class that checks an expert's settings, or `None` if there is no such expert."""
    path = settings.get(_PATH) if isinstance(settings, dict) else None
    if path is not None:
        return _with_path(_options_of(_imported(str(path))))
    registered = _registered(name)
    return _options_of(_imported(registered)) if registered else None


def build_expert(name: str, options: Options, runtime: Runtime) -> Expert:
    """The expert for these settings. It downloads and loads nothing until it first runs."""
    path = getattr(options, _PATH, None) or _registered(name)
    expert: Expert = _imported(str(path))(options, runtime)
    return expert


def _registered(name: str) -> str | None:
    """The import path of a built-in or installed expert, found without importing it."""
    if name in _BUILT_IN:
        return _BUILT_IN[name]
    paths = sorted({point.value for point in entry_points(group=GROUP, name=name)})
    if len(paths) > 1:
        raise InputError(
            f"the expert {name!r} is both {' and '.join(paths)}; set experts.{name}.{_PATH}"
        )
    return paths[0] if paths else None


def _imported(path: str) -> Any:
    try:
        found = EntryPoint("", path, GROUP).load()
    except Exception as error:
        raise InputError(
            f"could not import the expert {path!r}: {first_line(error)} (give it as module:Class)"
        ) from error
    if not (isinstance(found, type) and hasattr(found, "run") and hasattr(found, "load")):
        raise InputError(
            f"{path!r} is no expert: that is a class with card, identity, load and run"
        )
    return found


def _options_of(expert: type) -> type[Options]:
    """The class that annotates `options` in the constructor, or that a generic base was given."""
    hinted = get_type_hints(expert.__init__).get("options")  # type: ignore[misc]
    bases = getattr(expert, "__orig_bases__", ())
    found = (hinted, *(argument for base in bases for argument in get_args(base)))
    return next((o for o in found if isinstance(o, type) and issubclass(o, Options)), Options)


@cache
def _with_path(options: type[Options]) -> type[Options]:
    return create_model(options.__name__, __base__=options, import_path=(str, Field()))
