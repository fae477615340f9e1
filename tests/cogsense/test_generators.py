import re
from collections import Counter
from itertools import islice

import numpy as np
import pytest
from scipy.stats import binomtest

from moce import InputError
from moce.cogsense.boards import plural
from moce.cogsense.generators import LEVELS, TASKS, generate, make_puzzle
from moce.cogsense.inspection import audit
from moce.cogsense.puzzle import CATEGORIES
from moce.cogsense.sets import read_chains
from moce.cogsense.solver import SOLVERS, parse_grid
from moce.cogsense.teacher import find_false_claims

SIDES = {
    "matrix": ((3, 1), (3, 1), (3, 1)),
    "concept": ((1, 1), (3, 3), (3, 3)),
    "rotation": ((3, 3), (4, 4), (4, 4)),
    "motion": ((5, 5), (5, 5), (5, 5)),
    "search": ((2, 2), (2, 2), (3, 3)),
}


@pytest.fixture(scope="module", params=[(t, n) for t in TASKS for n in LEVELS], ids=str)
def puzzles(request):
    task, level = request.param
    return list(islice(generate([task], [level], seed=1, size=64), 200))


def parsed(puzzle):
    asked, offered = SIDES[puzzle.task][puzzle.level - 1]
    return [parse_grid(i, asked) for i in puzzle.image], [
        parse_grid(i, offered) for i in puzzle.option_images
    ]


def test_every_category_has_a_task():
    assert tuple(task.CATEGORY for task in TASKS.values()) == CATEGORIES


def test_the_solver_takes_the_right_option_and_none_in_its_absence(puzzles):
    for puzzle in puzzles[:40]:
        given, offered = parsed(puzzle)
        solve, right = SOLVERS[puzzle.task], puzzle.letters.index(puzzle.answer)
        assert solve(puzzle.question, given, offered) == {right}
        assert not solve(puzzle.question, given, offered[:right] + offered[right + 1 :])


def test_the_options_alone_give_nothing_away(puzzles):
    (found,) = audit(puzzles)
    for rate in found.solved.values():
        hits = round(rate / 100 * len(puzzles))
        assert binomtest(hits, len(puzzles), found.solved["chance"] / 100).pvalue > 0.001


def test_the_audit_sees_options_that_are_each_one_change_from_the_answer():
    def leaky(puzzle):
        right = puzzle.panels[puzzle.target]
        options = [right.copy() for _ in puzzle.letters]
        for at, letter in enumerate(puzzle.letters):
            if letter != puzzle.answer:
                options[at].paste("black", (at * 8, 0, at * 8 + 8, 8))
        return puzzle.replace(option_images=tuple(options))

    (found,) = audit(map(leaky, islice(generate(["matrix"], [1], size=64), 10)))
    assert found.solved["nearest the mean"] == 100


def test_rationales_are_short_and_true_of_the_pixels(puzzles):
    for puzzle in puzzles[:60]:
        given, offered = parsed(puzzle)
        *steps, last = puzzle.rationale.splitlines()
        assert last.startswith(f"Option {puzzle.answer} ")
        assert len(puzzle.rationale.split()) < (35 if puzzle.level == 1 else 70)
        assert not list(find_false_claims(puzzle, puzzle.rationale))
        right = offered[puzzle.letters.index(puzzle.answer)]
        globals()[f"check_{puzzle.task}"](steps, last, given, right)


def check_matrix(steps, last, given, right):
    for step in steps:
        line, rule, attribute, said = re.match(
            r"Each (\w+) (\w+) .*?(colour|shape|size).* (\w+)\.$", step
        ).groups()
        grid = np.reshape([getattr(f, attribute) for f in given[0] + right], (3, 3))
        lines = [set(values) for values in (grid if line == "row" else grid.T)]
        assert all(len(v) == 1 if rule == "keeps" else v == set(grid[0]) for v in lines)
        assert said in (grid[2, 2], plural(grid[2, 2]))
        assert (grid[2, 2] in grid[2, :2]) == (rule == "keeps" and line == "row")
        assert grid[2, 2] in last


def check_concept(steps, last, given, right):
    said = steps[0].removeprefix("Every example ")
    assert last.endswith(said)
    for figures in (*given, right):
        rows, columns = (len({f.cell[axis] for f in figures}) for axis in (0, 1))
        layout = {(1, 3): "row", (3, 1): "column", (3, 3): "diagonal", (2, 2): "corner"}
        named = sum(bool(re.search(rf"\b({f.colour}|{f.shape})", said)) for f in figures)
        if "forms" in said:
            assert layout[rows, columns] in said
        elif "figure" in said:
            assert ["one", "two", "three", "four"][len(figures) - 1] in said
        else:
            assert named == (2 if "mostly" in said else len(figures))


def check_rotation(steps, last, given, right):
    def blocks(figures):
        grid = np.zeros((4, 4), int)
        grid[tuple(np.transpose([f.cell for f in figures]))] = 1
        return grid[grid.any(1)][:, grid.any(0)]

    words = {"half": 2, "anticlockwise": 1, " clockwise": -1}
    turns = next((turns for word, turns in words.items() if word in steps[-1]), 0)
    assert np.array_equal(np.rot90(blocks(given[0]), turns), blocks(right))
    for step, figures in zip(steps, (given[0], right), strict=False):
        assert list(map(int, re.findall(r"\d", step))) == blocks(figures).sum(1).tolist()


def check_motion(steps, last, given, right):
    for moves, goes in zip(steps[::2], steps[1::2], strict=True):
        start, now, end = (next(f.cell for f in s if f.name in moves) for s in (*given, right))
        path = np.array(re.findall(r"row (\d) column (\d)", moves + goes), int) - 1
        heading = [("down" in moves) - (" up" in moves), ("right" in moves) - ("left" in moves)]
        assert (tuple(path[0]), tuple(path[-1])) == (now, end)
        assert np.subtract(now, start).tolist() == heading
        assert (np.abs(np.diff(path, axis=0)) == np.abs(heading)).all()


def check_search(steps, last, given, right):
    cell = tuple(int(n) - 1 for n in re.findall(r"\d", last))
    (found,) = (figure for figure in right if figure.cell == cell)
    assert found[1:] == given[0][0][1:]
    assert all(f"a {found.name}" in s or f"{found.size} {found.name}" in s for s in (*steps, last))


def test_a_seed_fixes_the_files_and_the_size_only_the_drawing(generated):
    first, again, other = (
        generated(15, name=n, seed=s) for n, s in zip("abc", (1, 1, 2), strict=True)
    )
    rows = [(folder / "questions.jsonl").read_bytes() for folder in (first, again, other)]
    assert rows[0] == rows[1] != rows[2]
    assert (first / "sheet.png").is_file()
    stored = list(read_chains(first))
    assert set(Counter(puzzle.category for puzzle in stored).values()) == {3}
    for puzzle in stored:
        same, large = (make_puzzle(puzzle.task, puzzle.level, 1, 0, size) for size in (64, 333))
        assert [p.tobytes() for p in puzzle.pictures()] == [p.tobytes() for p in same.pictures()]
        assert (large.reply, large.groups, large.facts) == (
            puzzle.reply,
            puzzle.groups,
            puzzle.facts,
        )


def test_a_puzzle_keeps_the_group_that_stored_sets_give_it():
    assert make_puzzle("matrix", 1, 0, 0, 64).groups == ("matrix:e58350fe8744e40b",)


@pytest.mark.parametrize("settings", [{"tasks": ["sudoku"]}, {"levels": [4]}, {"size": 16}])
def test_bad_settings_are_refused_at_once(settings):
    with pytest.raises(InputError):
        generate(**settings)
