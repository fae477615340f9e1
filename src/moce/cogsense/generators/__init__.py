"""Seeded puzzles with true rationales, one task for each category, at three levels.

The options are made first, and the right one is then drawn by lot. So no rule that looks only at
the options can beat chance.
"""

from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import count, islice, product
from pathlib import Path
from random import Random
from string import ascii_uppercase

from moce.cogsense.generators import concept, matrix, motion, rotation, search
from moce.cogsense.generators.scene import Task, draw
from moce.cogsense.outcome import Outcome, Progress, sifting
from moce.cogsense.puzzle import Facts, Puzzle
from moce.cogsense.sets import new_folder, read_set
from moce.cogsense.sheet import save_contact_sheet
from moce.cogsense.solver.rules import SOLVERS
from moce.cogsense.solver.sight import see
from moce.schema.errors import InputError, MoceError

TASKS: dict[str, Task] = {
    "matrix": matrix.TASK,
    "concept": concept.TASK,
    "rotation": rotation.TASK,
    "motion": motion.TASK,
    "search": search.TASK,
}
LEVELS = (1, 2, 3)
IMAGE_SIZES = range(48, 1025)

_ATTEMPTS = 100


def generate(
    tasks: Sequence[str] = tuple(TASKS),
    levels: Sequence[int] = LEVELS,
    *,
    seed: int = 0,
    size: int = 224,
) -> Iterator[Puzzle]:
    """Puzzles without end, each task and level in turn, with their images in memory."""
    if unknown := [task for task in tasks if task not in TASKS]:
        raise InputError(f"unknown task {unknown[0]!r}; valid: {', '.join(TASKS)}")
    if not tasks or not levels or not set(levels) <= set(LEVELS):
        raise InputError("give at least one task, and levels from 1 to 3")
    if size not in IMAGE_SIZES:
        raise InputError(f"images have {IMAGE_SIZES[0]} to {IMAGE_SIZES[-1]} pixels, not {size}")
    kinds = list(product(dict.fromkeys(levels), dict.fromkeys(tasks)))
    return (make_puzzle(task, level, seed, at, size) for at in count() for level, task in kinds)


def write(
    puzzles: Iterator[Puzzle], number: int, folder: Path, progress: Progress = lambda done: None
) -> Outcome:
    """Write a new set of this many puzzles, and its contact sheet."""
    with new_folder(folder) as draft:
        with sifting(draft) as sieve:
            while sieve.outcome.kept < number:
                sieve.keep(next(puzzles))
                progress(sieve.outcome.kept)
        save_contact_sheet(islice(read_set(draft), len(TASKS) * len(LEVELS)), draft / "sheet.png")
    return sieve.outcome


def make_puzzle(name: str, level: int, seed: int, index: int, size: int = 224) -> Puzzle:
    """The same arguments give the same puzzle, and another `size` only draws it differently."""
    key, task = f"{name}{level}-{seed}-{index}", TASKS[name]
    random, hand = Random(key), Random(f"{key} drawing")
    options = task.offer(random, level)
    random.shuffle(options)
    right = random.randrange(len(options))
    option_images = [draw(option, size, hand) for option in options]
    offered = [see(image, o.side) for image, o in zip(option_images, options, strict=True)]
    # Only the question is ever made again: new options could favour some kind of answer.
    for _ in range(_ATTEMPTS):
        posed = task.pose(random, level, options[right], options[:right] + options[right + 1 :])
        images = [draw(scene, size, hand) for scene in posed.scenes]
        shown = [see(image, s.side) for image, s in zip(images, posed.scenes, strict=True)]
        scenes = [*posed.scenes, *options]
        legible = [*shown, *offered] == [scene.figures for scene in scenes]
        if legible and SOLVERS[name](posed.question, shown, offered) == {right}:
            content = ascii((posed.question, posed.scenes, sorted(options)))
            return Puzzle(
                id=key,
                image=tuple(images),
                question=posed.question,
                option_images=tuple(option_images),
                answers=(ascii_uppercase[right],),
                category=task.category,
                task=name,
                level=level,
                groups=(f"{name}:{sha256(content.encode()).hexdigest()[:16]}",),
                facts=tuple(Facts(figures=tuple(f.name for f in s.figures)) for s in scenes),
                rationale="\n".join(posed.steps).format(ascii_uppercase[right]),
                author="generator",
            )
    raise MoceError(f"the solver accepted no form of the puzzle {key} at {size} pixels")
