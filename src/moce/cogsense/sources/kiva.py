"""KiVA and KiVA-adults: a change that is shown on one object, and asked of another."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from random import Random

from PIL import Image

from moce.cogsense.puzzle import SIMULATION, Puzzle
from moce.cogsense.sources.base import Load, Problem, Source, choice, find

_QUESTION = "Image 1 changes into image 2. Which option is image 3 after the same change?"


def _read(root: Path, load: Load) -> Iterator[Problem]:
    for path, match in find(root, r"(?P<trial>[^/]+)_train(?P<zero>_0)?_input\.png"):
        trial, zero = match["trial"], match["zero"] or ""
        roles = (f"train{zero}_input", f"train{zero}_output", f"test{zero}_input")
        files = [
            path.with_name(f"{trial}_{role}{path.suffix}")
            for role in (*roles, "test_mc_0_input", "test_mc_1_input")
        ]
        name = trial if zero else f"adults-{trial}"
        yield name, partial(_trial, files, name, load)


def _trial(files: list[Path], name: str, load: Load, random: Random) -> list[Puzzle]:
    images = list(map(load, files))
    if "Resize" in name:
        # A model sees every image at one size, so only a common frame keeps their scales apart.
        side = max(max(image.size) for image in images)
        images = [_framed(image, side) for image in images]
    before, after, test, right, wrong = images
    options = [right, wrong, test]
    return [choice(random, _QUESTION, [before, after, test], options, 0, groups=[f"kiva:{name}"])]


def _framed(image: Image.Image, side: int) -> Image.Image:
    frame = Image.new("RGB", (side, side), "white")
    frame.paste(image, ((side - image.width) // 2, (side - image.height) // 2))
    return frame


SOURCE = Source(SIMULATION, _read, "*_train_0_input.png and the four other images of each trial")
