"""COCO-format annotations: the true boxes in each photo, and the classes that a text mentions."""

from collections.abc import Collection
from pathlib import Path

from moce.claims.english.classes import link
from moce.claims.english.words import singular, tokens
from moce.evidence.geometry import Box
from moce.io.rows import read_json
from moce.schema.errors import InputError

Labelled = dict[str, list[Box | None]]
"""By class, each object's box. A crowd is `None`."""


def read_instances(path: Path) -> tuple[dict[str, Labelled], list[str]]:
    """The objects by the name of the photo's file, and all the classes."""
    data = read_json(path)
    try:
        classes = {one["id"]: one["name"] for one in data["categories"]}
        files = {one["id"]: one["file_name"] for one in data["images"]}
        photos: dict[str, Labelled] = {name: {} for name in files.values()}
        for one in data["annotations"]:
            x, y, width, height = map(round, one["bbox"])
            box = None if one.get("iscrowd") else (x, y, x + max(width, 1), y + max(height, 1))
            photos[files[one["image_id"]]].setdefault(classes[one["category_id"]], []).append(box)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not COCO-format annotations, at {error}") from error
    return photos, list(classes.values())


def class_of(noun: str, classes: Collection[str]) -> str | None:
    """The one class that a noun stands for. "Woman" is a person, and "animal" is too wide."""
    tie = link(noun, classes)
    return tie.labels[0] if tie and len(tie.labels) == 1 else None


def mentioned(text: str, classes: Collection[str]) -> list[str]:
    """The class of each mention, found as CHAIR does: by words and pairs, with no grammar."""
    words, found, at = [*map(singular, tokens(text)), ""], [], 0
    while words[at:] and words[at]:
        pair = link(f"{words[at]} {words[at + 1]}", classes)
        paired = pair is not None and pair.fit == "same"
        if label := pair.labels[0] if pair and paired else class_of(words[at], classes):
            found.append(label)
        at += 1 + paired
    return found
