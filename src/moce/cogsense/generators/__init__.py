"""Seeded puzzles with true rationales, one task for each category, at three levels.

The options are made first, and the right one is then picked at random. So no rule that looks only
at the options can beat chance.
"""

from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import count, islice, product
from pathlib import Path
from random import Random
from string import ascii_uppercase

from moce.cogsense.boards import draw
from moce.cogsense.generators import clues, concept, matrix, motion, rotation, search
from moce.cogsense.inspection import save_contact_sheet
from moce.cogsense.puzzle import Facts, Puzzle
from moce.cogsense.sets import Outcome, Progress, building, read_set
from moce.cogsense.solver import SOLVERS, parse_grid
from moce.io.atomic import new_folder
from moce.schema.errors import InputError, MoceError

TASKS = {
    "matrix": matrix,
    "concept": concept,
    "rotation": rotation,
    "motion": motion,
    "search": search,
}
"""Each module has a `CATEGORY`, `make_options` and `make_question`."""
ALL_TASKS = TASKS | {"clues": clues}
"""With those that are made only on request."""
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
    """An endless stream of puzzles with images in memory, cycling through tasks and levels.

    A task such as `motion:2` has its own level, whatever `levels` says.
    """
    named = [task.partition(":") for task in tasks]
    if unknown := [name for name, _, _ in named if name not in ALL_TASKS]:
        raise InputError(f"unknown task {unknown[0]!r}; valid: {', '.join(ALL_TASKS)}")
    wanted = {*map(str, levels), *(own for _, colon, own in named if colon)}
    if not tasks or not levels or not wanted <= set(map(str, LEVELS)):
        raise InputError("give at least one task, and levels from 1 to 3")
    if size not in IMAGE_SIZES:
        raise InputError(f"images have {IMAGE_SIZES[0]} to {IMAGE_SIZES[-1]} pixels, not {size}")
    kinds = dict.fromkeys(
        (int(own or level), name) for level, (name, _, own) in product(levels, named)
    )
    return (make_puzzle(task, level, seed, at, size) for at in count() for level, task in kinds)


def write(
    puzzles: Iterator[Puzzle], number: int, folder: Path, progress: Progress = lambda done: None
) -> Outcome:
    """Write a new set of this many puzzles, and its contact sheet."""
    with new_folder(folder) as staging:
        with building(staging) as builder:
            while builder.outcome.kept < number:
                builder.keep(next(puzzles))
                progress(builder.outcome.kept)
        firsts = islice(read_set(staging), len(TASKS) * len(LEVELS))
        save_contact_sheet(firsts, staging / "sheet.png")
    return builder.outcome


def make_puzzle(name: str, level: int, seed: int, index: int, size: int = 224) -> Puzzle:
    """The same arguments give the same puzzle, and another `size` only draws it differently."""
    key, task = f"{name}{level}-{seed}-{index}", ALL_TASKS[name]
    random, jitter = Random(key), Random(f"{key} drawing")
    options = task.make_options(random, level)
    random.shuffle(options)
    right = random.randrange(len(options))
    wrong = options[:right] + options[right + 1 :]
    option_images = [draw(option, size, jitter) for option in options]
    offered = [parse_grid(image, o.side) for image, o in zip(option_images, options, strict=True)]
    # Only the question is retried: retrying the options could bias the answers.
    for _ in range(_ATTEMPTS):
        asked = task.make_question(random, level, options[right], wrong)
        images = [draw(board, size, jitter) for board in asked.boards]
        given = [parse_grid(image, s.side) for image, s in zip(images, asked.boards, strict=True)]
        boards = [*asked.boards, *options]
        readable = [*given, *offered] == [board.figures for board in boards]
        if readable and SOLVERS[name](asked.question, given, offered) == {right}:
            content = ascii((asked.question, asked.boards, sorted(options)))
            # Stored sets hashed these type names, and `split` finds repeats by comparing hashes.
            content = content.replace("Board(", "Scene(").replace("GridFigure(", "Figure(")
            return Puzzle(
                id=key,
                image=tuple(images),
                question=asked.question,
                option_images=tuple(option_images),
                answers=(ascii_uppercase[right],),
                category=task.CATEGORY,
                task=name,
                level=level,
                groups=(f"{name}:{sha256(content.encode()).hexdigest()[:16]}",),
                facts=tuple(Facts(figures=tuple(f.name for f in s.figures)) for s in boards),
                rationale="\n".join(asked.steps).format(ascii_uppercase[right]),
                author="generator",
            )
    raise MoceError(f"the solver accepted no form of the puzzle {key} at {size} pixels")
