"""The `clues` task, and the checker that reads its rationales against the pixels."""

from itertools import islice, permutations, product
from random import Random

import pytest

from moce import InputError
from moce.cogsense.boards import COLOURS, SHAPES
from moce.cogsense.checker import valid_rationales
from moce.cogsense.generators import generate
from moce.cogsense.generators.matrix import step

PUZZLES = list(islice(generate(["clues"], seed=1, size=48), 60))
STEPS = [
    step(line, attribute, value, kept)
    for line, kept in product(("row", "column"), (True, False))
    for attribute, values in (("colour", COLOURS), ("shape", SHAPES))
    for value in values
]


def true_steps(puzzle):
    return [s for s, valid in zip(STEPS, valid_rationales(puzzle, STEPS), strict=True) if valid]


def test_a_puzzle_has_four_true_steps_and_its_rationale_names_no_option():
    for puzzle in PUZZLES:
        true = true_steps(puzzle)
        kinds = {("row" in text, "colour" in text) for text in true}
        assert len(true) == len(kinds) == 4
        assert set(puzzle.rationale.splitlines()) <= set(true)
        assert all(valid_rationales(puzzle, list(map("\n".join, permutations(true, 2)))))
        assert not set(puzzle.rationale.replace(".", " ").split()) & set(puzzle.letters)
    assert {len(puzzle.rationale.splitlines()) for puzzle in PUZZLES} == {1, 2}


def test_a_false_repeated_or_damaged_step_spoils_a_rationale():
    random = Random(0)
    for puzzle in PUZZLES:
        true = random.choice(every := true_steps(puzzle))
        false = random.choice([text for text in STEPS if text not in every])
        at = random.randrange(len(true))
        spoiled = ["", f"{true}\n{false}", f"{false}\n{true}", f"{true}\n{true}", f"{true}\n"]
        spoiled += [true[:at], true[:at] + "#" + true[at:]]
        assert not any(valid_rationales(puzzle, spoiled))


def test_true_steps_must_lead_to_the_right_option():
    puzzle = PUZZLES[0]
    swapped = puzzle.replace(option_images=puzzle.option_images[::-1])
    assert valid_rationales(swapped, [puzzle.rationale]) == [False]


def test_a_task_may_have_its_own_level():
    made = islice(generate(["motion:2", "search"], [1, 3], size=48), 4)
    kinds = [("motion", 2), ("search", 1), ("search", 3), ("motion", 2)]
    assert [(puzzle.task, puzzle.level) for puzzle in made] == kinds
    for task in ("motion:", "motion:4", "motion:two", "motion:1:1", ":1"):
        with pytest.raises(InputError):
            generate([task])
