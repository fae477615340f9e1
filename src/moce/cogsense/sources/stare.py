"""STARE: its choices are drawn in one image, or else are yes and no."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path
from random import Random

from PIL import Image

from moce.cogsense.puzzle import SIMULATION, Puzzle
from moce.cogsense.sets import checked
from moce.cogsense.sources.base import Load, Problem, Source, choice, find
from moce.schema.errors import InputError
from moce.schema.tables import Row, read_rows

_MARKER = re.compile(r"<image>")
_YES_OR_NO = re.compile(r"\s*\bA\W+(yes|no)\W+B\W+(yes|no)\W*$", re.IGNORECASE)
_UNWORDED = {
    "temporal": "Image 1 shows frames of a video, and one is missing. Which is it?",
    "perspective": "Image 1 is a map with a viewer on it. What does the viewer see?",
    "va": "Image 1 shows a shape being transformed. What does the same do to the shape in image 2?",
}


def _read(root: Path, load: Load) -> Iterator[Problem]:
    for path, _ in find(root, r"[^/]+\.(?:parquet|jsonl)"):
        for row in read_rows(path):
            yield row.key("qid", "pid"), partial(_item, row, path.parent, load)


def _item(row: Row, folder: Path, load: Load, random: Random) -> list[Puzzle]:
    def picture(cell: object) -> Image.Image:
        if isinstance(cell, dict):
            cell = cell.get("bytes") or cell.get("path")
        return load(cell if isinstance(cell, bytes) else folder / str(cell).replace("\\", "/"))

    cells = row.need("images")
    images = list(map(picture, cells if isinstance(cells, list) else [cells]))
    kinds, answer = row.text("category").lower().split("_"), row.text("answer").upper()
    question, groups = _question(row, kinds), [_problem(row, kinds)]
    if said := _YES_OR_NO.search(question):
        if answer not in ("A", "B"):
            raise InputError(f"{row.place}: the answer is {answer!r}, not A or B")
        options = [word.lower() for word in said.groups()]
        question = question[: said.start()]
        return [choice(random, question, images, options, "AB".index(answer), groups=groups)]
    # The letters are printed in the image, so these options cannot be shuffled.
    letters = "ABC" if "temporal" in kinds else "ABCD"
    return [
        checked(
            row.place,
            id="",
            image=images,
            question=question,
            options=[f"Choice {letter} in image {len(images)}" for letter in letters],
            answers=[answer],
            groups=groups,
        )
    ]


def _question(row: Row, kinds: list[str]) -> str:
    text, numbers = row.text("question"), count(1)
    if _MARKER.sub("", text).strip():
        return _MARKER.sub(lambda _: f"(image {next(numbers)})", text)
    if worded := next((_UNWORDED[kind] for kind in kinds if kind in _UNWORDED), None):
        return worded
    raise InputError(f"{row.place}: the question has no words")


def _problem(row: Row, kinds: list[str]) -> str:
    """A video, a scene or a drawing, without the variant that the row shows of it."""
    about = row.text("other_info")
    if "perspective" in kinds:
        about = re.sub(r"_\d+$", "", about)
    family = "_".join(kind for kind in kinds if kind != "vsim")
    return f"stare:{family}:{about if re.search(r'[0-9]', about) else row.key('qid', 'pid')}"


SOURCE = Source(SIMULATION, _read, "*.parquet, or *.jsonl with the paths of the images")
