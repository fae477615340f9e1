"""Which of a detector's classes a noun names."""

import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Literal, NamedTuple

_TABLES = tomllib.loads(Path(__file__).with_name("classes.toml").read_text(encoding="utf-8"))
_SAME = {name: label for label, names in _TABLES["synonyms"].items() for name in names}
_PARENT = {name: label for label, names in _TABLES["narrower"].items() for name in names}
_MEMBERS: dict[str, list[str]] = _TABLES["broader"]

NAMES = frozenset(
    {*_SAME, *_SAME.values(), *_PARENT, *_MEMBERS, "stop sign", "parking meter", "umbrella"}
).union(*_MEMBERS.values())
"""Known to be nouns, although some of their words could be adjectives or verbs."""


class Link(NamedTuple):
    labels: tuple[str, ...]
    fit: Literal["same", "broader", "narrower"]
    """How the noun compares with those classes."""


def everyday(label: str) -> str:
    """A class as people name it: "table" for "dining table"."""
    head = label.split()[-1]
    return head if _MEMBERS.get(head) == [label] else label


def link(noun: str, classes: Collection[str]) -> Link | None:
    """A compound such as "police car" is narrower than the class that its last word names."""
    known = {label.lower(): label for label in classes}
    for name in (noun, _SAME.get(noun), f"{noun}s"):
        if name in known:
            return Link((known[name],), "same")
    if members := tuple(known[name] for name in _MEMBERS.get(noun, ()) if name in known):
        return Link(members, "broader")
    if _PARENT.get(noun) in known:
        return Link((known[_PARENT[noun]],), "narrower")
    head = noun.partition(" ")[2]
    whole = link(head, classes) if head and noun not in NAMES else None
    return Link(whole.labels, "narrower") if whole and whole.fit != "broader" else None
