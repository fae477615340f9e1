"""Visual routines: searching for a target among figures that share some of its features."""

from random import Random

from moce.cogsense.figures import COLOURS, SHAPES, Figure
from moce.cogsense.generators.scene import Posed, Scene, Task, cells, scene
from moce.cogsense.puzzle import ROUTINES

_SIDE = {1: 2, 2: 2, 3: 3}
_QUESTION = "Which option contains the figure in image 1, with the same colour, shape and size?"


def offer(random: Random, level: int) -> list[Scene]:
    colours, shapes = random.sample(tuple(COLOURS), 5), random.sample(SHAPES, 4)
    sizes = ("large", "small")[: 1 + (level == 3)]
    options = []
    for option in range(4):
        if level == 1:
            kinds = [(colours[at], shapes[0], "large") for at in (option, 4)]
        else:
            # Every option has every colour, shape and size, and no two bind them alike.
            kinds = [
                (colours[at], shapes[(at + option + shift) % 4], size)
                for shift, size in enumerate(sizes)
                for at in range(4)
            ]
        places = random.sample(cells(_SIDE[level]), len(kinds))
        figures = (Figure(cell, *kind) for cell, kind in zip(places, kinds, strict=True))
        options.append(scene(_SIDE[level], figures))
    return options


def pose(random: Random, level: int, right: Scene, wrong: list[Scene]) -> Posed:
    elsewhere = {figure[1:] for option in wrong for figure in option.figures}
    target = random.choice([figure for figure in right.figures if figure[1:] not in elsewhere])
    name = f"{target.size} {target.name}" if level == 3 else target.name
    shown = scene(right.side, [target._replace(cell=random.choice(cells(right.side)))])
    row, column = (at + 1 for at in target.cell)
    steps = [
        f"The target is a {name}.",
        f"Option {{}} has a {name} in row {row} column {column}.",
    ]
    return Posed([shown], _QUESTION, steps)


TASK = Task(ROUTINES, offer, pose)
