"""Comparing stored settings with present ones, when a default may have changed in between.

A setting that was left at its default then, and is left at it now, is no change by the user.
"""

from typing import Any

FIRST_RELEASE = {"release": "0.1.0", "weights": "6ffd6c25743c"}
FIRST_DEFAULTS: dict[str, Any] = {
    "version": 1,
    "preset": "small",
    "mode": "full",
    "runtime": {"device": "auto", "precision": "auto"},
    "answerer": {
        "model": "HuggingFaceTB/SmolVLM-500M-Instruct",
        "revision": "main",
        "adapter": None,
        "backend": "transformers",
        "edge": 512,
        "closer_edge": 1024,
        "bare_edge": 0,
        "max_tokens": 512,
    },
    "writer": None,
    "embedder": {"model": "sentence-transformers/all-MiniLM-L6-v2", "revision": "main"},
    "router": {
        "experts": ["detr", "sam", "deplot", "ocr"],
        "by": "rules",
        "rounds": 2,
        "budget": 6.0,
    },
    "experts": {
        "detr": {
            "model": "facebook/detr-resnet-50",
            "revision": "main",
            "threshold": 0.3,
            "side": 800,
        },
        "sam": {"model": "facebook/sam-vit-base", "revision": "main"},
        "deplot": {
            "model": "google/deplot",
            "revision": "main",
            "max_patches": 2048,
            "max_tokens": 768,
        },
        "ocr": {"threshold": 0.6, "side": 1280},
    },
    "bloom": {
        "verbalizer": "composed",
        "grammar": True,
        "max_tokens": 400,
        "plans": False,
        "operators": True,
        "pictures": True,
    },
}
"""Those of 0.1.0, which did not store them beside its output. Never edit them."""

_LATER_OPTIONS = ("reasoning_effort", "thinking_tokens")
"""Of back ends other than the default, those that 0.1.0 did not have."""
_UNKNOWN: Any = object()


def difference(
    old: Any, new: Any, old_defaults: Any = _UNKNOWN, new_defaults: Any = _UNKNOWN, key: str = ""
) -> str | None:
    """The first changed setting in words. One that `old` did not have counts as at its default."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        same = old == new or (old, new) == (old_defaults, new_defaults)
        return None if same else f"{key[1:]} was {old!r}, and is now {new!r}"
    then, now = _section(old_defaults), _section(new_defaults)
    found = (
        difference(value, new[k], then.get(k, _UNKNOWN), now.get(k, _UNKNOWN), f"{key}.{k}")
        for k, value in (now | old).items()
        if k in new
    )
    return next(filter(None, found), None)


def chosen(settings: Any, defaults: Any) -> Any:
    """The settings that are not at their defaults. Where none is known, `None` is taken for it."""
    if not isinstance(settings, dict):
        return settings
    pairs = ((key, value, _section(defaults).get(key)) for key, value in settings.items())
    return {key: chosen(value, default) for key, value, default in pairs if value != default}


def in_first_release(settings: Any, defaults: Any, first: Any = FIRST_DEFAULTS) -> Any:
    """The settings that 0.1.0 had if its user made the same choices."""
    if not isinstance(settings, dict):
        return first if settings == defaults else settings
    defaults, first = _section(defaults), _section(first)
    found = {key: value for key, value in first.items() if key not in defaults}
    for key, value in settings.items():
        if key in first and key in defaults:
            found[key] = in_first_release(value, defaults[key], first[key])
        elif value != defaults.get(key, None if key in _LATER_OPTIONS else _UNKNOWN):
            found[key] = value
    return found


def _section(defaults: Any) -> dict[str, Any]:
    return defaults if isinstance(defaults, dict) else {}
