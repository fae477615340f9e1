"""Mental simulation sets: the visual analogies of KiVA, and the spatial questions of STARE."""

import re
from functools import partial
from itertools import count
from pathlib import Path
from random import Random

from PIL import Image

from moce.cogsense.puzzle import SIMULATION, Puzzle
from moce.cogsense.sets import validated_puzzle
from moce.cogsense.sources.base import LazyPuzzles, Loader, Source, find, multiple_choice
from moce.io.rows import Row, read_rows
from moce.schema.errors import InputError

_KIVA_QUESTION = "Image 1 changes into image 2. Which option is image 3 after the same change?"
_MARKER = re.compile(r"<image>")
_YES_OR_NO = re.compile(r"\s*\bA\W+(yes|no)\W+B\W+(yes|no)\W*$", re.IGNORECASE)
_DEFAULT_QUESTIONS = {
    "temporal": "Image 1 shows frames of a video, and one is missing. Which is it?",
    "perspective": "Image 1 is a map with a viewer on it. What does the viewer see?",
    "va": "Image 1 shows a shape being transformed. What does the same do to the shape in image 2?",
}


def _kiva(root: Path, load: Loader) -> LazyPuzzles:
    for path, match in find(root, r"(?P<trial>[^/]+)_train(?P<zero>_0)?_input\.png"):
        trial, zero = match["trial"], match["zero"] or ""
        roles = (f"train{zero}_input", f"train{zero}_output", f"test{zero}_input")
        files = [
            path.with_name(f"{trial}_{role}{path.suffix}")
            for role in (*roles, "test_mc_0_input", "test_mc_1_input")
        ]
        name = trial if zero else f"adults-{trial}"
        yield name, partial(_kiva_trial, files, name, load)


def _kiva_trial(files: list[Path], name: str, load: Loader, random: Random) -> list[Puzzle]:
    images = list(map(load, files))
    if "Resize" in name:
        # A model resizes each image, so only a common frame preserves their relative sizes.
        side = max(max(image.size) for image in images)
        images = [_framed(image, side) for image in images]
    before, after, test, right, wrong = images
    options = [right, wrong, test]
    return [
        multiple_choice(
            random, _KIVA_QUESTION, [before, after, test], options, 0, groups=[f"kiva:{name}"]
        )
    ]


def _framed(image: Image.Image, side: int) -> Image.Image:
    frame = Image.new("RGB", (side, side), "white")
    frame.paste(image, ((side - image.width) // 2, (side - image.height) // 2))
    return frame


KIVA = Source(SIMULATION, _kiva, "*_train_0_input.png and the four other images of each trial")


def _stare(root: Path, load: Loader) -> LazyPuzzles:
    for path, _ in find(root, r"[^/]+\.(?:parquet|jsonl)"):
        for row in read_rows(path):
            yield row.key("qid", "pid"), partial(_stare_item, row, path.parent, load)


def _stare_item(row: Row, folder: Path, load: Loader, random: Random) -> list[Puzzle]:
    def picture(cell: object) -> Image.Image:
        if isinstance(cell, dict):
            cell = cell.get("bytes") or cell.get("path")
        return load(cell if isinstance(cell, bytes) else folder / str(cell).replace("\\", "/"))

    cells = row.need("images")
    images = list(map(picture, cells if isinstance(cells, list) else [cells]))
    kinds, answer = row.text("category").lower().split("_"), row.text("answer").upper()
    question, groups = _stare_question(row, kinds), [_stare_group(row, kinds)]
    if said := _YES_OR_NO.search(question):
        if answer not in ("A", "B"):
            raise InputError(f"{row.place}: the answer is {answer!r}, not A or B")
        options = [word.lower() for word in said.groups()]
        question = question[: said.start()]
        return [
            multiple_choice(random, question, images, options, "AB".index(answer), groups=groups)
        ]
    # The letters are printed in the image, so these options cannot be shuffled.
    letters = "ABC" if "temporal" in kinds else "ABCD"
    return [
        validated_puzzle(
            row.place,
            id="",
            image=images,
            question=question,
            options=[f"Choice {letter} in image {len(images)}" for letter in letters],
            answers=[answer],
            groups=groups,
        )
    ]


def _stare_question(row: Row, kinds: list[str]) -> str:
    text, numbers = row.text("question"), count(1)
    if _MARKER.sub("", text).strip():
        return _MARKER.sub(lambda _: f"(image {next(numbers)})", text)
    if worded := next(
        (_DEFAULT_QUESTIONS[kind] for kind in kinds if kind in _DEFAULT_QUESTIONS), None
    ):
        return worded
    raise InputError(f"{row.place}: the question has no words")


def _stare_group(row: Row, kinds: list[str]) -> str:
    """The split group: the video, scene or drawing of which the row shows one variant."""
    about = row.text("other_info")
    if "perspective" in kinds:
        about = re.sub(r"_\d+$", "", about)
    family = "_".join(kind for kind in kinds if kind != "vsim")
    return f"stare:{family}:{about if re.search(r'[0-9]', about) else row.key('qid', 'pid')}"


STARE = Source(SIMULATION, _stare, "*.parquet, or *.jsonl with the paths of the images")
