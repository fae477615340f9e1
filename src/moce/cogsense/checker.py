"""Checks rationales for `clues` puzzles against their pixels. It imports no generator."""

import re

from moce.cogsense.boards import plural
from moce.cogsense.puzzle import Puzzle
from moce.cogsense.solver import Figures, parse_grid

CHECKED_TASK = "clues"

_KEEPS = r"Each (row|column) keeps one (colour|shape), and the last \1 (?:is|has) (\w+)\."
_LACKS = (
    r"Each (row|column) has the same three (colour|shape)s, and the last \1 lacks (?:a )?(\w+)\."
)


def valid_rationales(puzzle: Puzzle, rationales: list[str]) -> list[bool]:
    """Whether each has only true steps, none twice, which leave the right option and no other."""
    picture, *options = puzzle.pictures()
    matrix, offered = parse_grid(picture, 3), [parse_grid(option, 1)[0] for option in options]

    def is_valid(rationale: str) -> bool:
        steps = rationale.split("\n")
        found = [_conclusion(step, matrix) for step in steps]
        left = [
            letter
            for letter, figure in zip(puzzle.letters, offered, strict=True)
            if all(value in (figure.colour, figure.shape) for value in found)
        ]
        return len(set(steps)) == len(steps) and left == [puzzle.answer]

    return list(map(is_valid, rationales))


def _conclusion(step: str, matrix: Figures) -> str | None:
    """The colour or shape that a step gives the empty cell. `None` unless the step is true."""
    if not (match := re.fullmatch(_KEEPS, step) or re.fullmatch(_LACKS, step)):
        return None
    direction, attribute, said = match.groups()
    axis = ("row", "column").index(direction)
    first, second, last = lines = [
        {getattr(figure, attribute) for figure in matrix if figure.cell[axis] == at}
        for at in range(3)
    ]
    if match.re.pattern == _KEEPS:
        holds, values = all(len(line) == 1 for line in lines), last
    else:
        holds, values = first == second and (len(first), len(first & last)) == (3, 2), first - last
    return next((value for value in values if holds and said in (value, plural(value))), None)
