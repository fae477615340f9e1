import json
from collections import Counter
from random import Random

import pytest
from PIL import Image

from moce import InputError
from moce.cogsense.puzzle import Puzzle
from moce.cogsense.sets import read_chains, read_set, writing
from moce.cogsense.splits import split


def write(folder, puzzles):
    with writing(folder) as writer:
        for puzzle in puzzles:
            writer.add(puzzle)
    return folder


def item(n, category="a", group=None, picture=None):
    colour = divmod(n if picture is None else picture, 256)
    return Puzzle(
        id=str(n),
        image=[Image.new("RGB", (2, 2), (*colour, 0))],
        question=f"Question {n}",
        answers=["x"],
        category=category,
        groups=[str(n if group is None else group)],
    )


def assert_apart(folder):
    """Judged by the pixels themselves, and not by the names that the split relies on."""
    train, test = (
        {
            key
            for puzzle in read_set(folder / side)
            for key in (puzzle.id, *puzzle.groups, *(p.tobytes() for p in puzzle.pictures()))
        }
        for side in ("train", "test")
    )
    assert not train & test


def test_the_test_set_has_the_proportions_of_the_whole(tmp_path):
    sizes = {"a": 294, "b": 390, "c": 120, "d": 150, "e": 46}
    names = [name for name, size in sizes.items() for _ in range(size)]
    source = write(tmp_path / "all", (item(n, name) for n, name in enumerate(names)))
    split([source], tmp_path / "out", 100)
    held = Counter(puzzle.category for puzzle in read_set(tmp_path / "out/test"))
    assert held == {"a": 29, "b": 39, "c": 12, "d": 15, "e": 5}
    assert len(list(read_set(tmp_path / "out/train"))) == 900


@pytest.mark.parametrize("seed", range(5))
def test_no_problem_or_image_is_on_both_sides_and_every_item_is_accounted_for(tmp_path, seed):
    random = Random(seed)
    puzzles = [
        item(n, random.choice("ab"), f"g{random.randrange(40)}", random.randrange(90))
        for n in range(120)
    ]
    sources = [write(tmp_path / "one", puzzles[:70]), write(tmp_path / "two", puzzles[60:])]
    shares = split(sources, tmp_path / "out", 0.2, seed)
    assert_apart(tmp_path / "out")
    assert sum(s.train + s.test + s.withheld + s.repeats for s in shares) == 130
    assert sum(s.withheld for s in shares) > 0


def test_the_two_real_arc_sets_share_tasks_and_the_sides_do_not(build, real, tmp_path):
    ids = [{p.groups for p in build("arc", real / n, n)[0]} for n in ("arc-agi", "arc-agi-2")]
    assert ids[0] & ids[1]
    (share,) = split([tmp_path / "arc-agi", tmp_path / "arc-agi-2"], tmp_path / "out", 0.3)
    assert share.repeats > 0
    assert_apart(tmp_path / "out")


def test_a_generated_puzzle_drawn_twice_is_one_problem(generated, tmp_path):
    source = generated(150, ["motion"], [1])
    assert len({puzzle.groups for puzzle in read_set(source)}) < 150
    split([source], tmp_path / "out", 0.5)
    assert_apart(tmp_path / "out")


@pytest.mark.parametrize("test", [0, -1, 0.01, 10, float("nan"), float("inf"), 5])
def test_a_split_that_would_empty_a_side_is_refused(tmp_path, test):
    source = write(tmp_path / "all", (item(n, group="same") for n in range(10)))
    with pytest.raises(InputError):
        split([source], tmp_path / "out", test)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"version": 2}, "upgrade"),
        ({"image": ["../photo.png"]}, "build rows"),
        ({"options": ["x", "y"], "answers": ["C"]}, "not a letter"),
        ({"question": None}, "question"),
        ({}, "no rationale"),
    ],
)
def test_the_reader_names_what_is_wrong_with_a_row(tmp_path, change, named):
    file = write(tmp_path / "set", [item(0)]) / "questions.jsonl"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(InputError, match=named):
        list(read_chains(file.parent))
