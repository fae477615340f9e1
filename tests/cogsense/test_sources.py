"""Each source in its own layout. Panels are of one shade, by which they are known again."""

import io
import json
import pickle
import shutil
import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from moce import InputError
from moce.cogsense import sources
from moce.cogsense.puzzle import CATEGORIES
from moce.documents.open import open_picture
from moce.pipelines.jobs import read_jobs


@pytest.fixture
def root(tmp_path):
    (tmp_path / "source").mkdir()
    return tmp_path / "source"


def put(path, content, size=(8, 8)):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, int):
        Image.new("L", size, content).save(path, "PNG")
    else:
        path.write_text(json.dumps(content))


def shades(puzzle):
    """Of the question's images, of the options, and of the right one."""
    found = [p.getpixel((p.width // 2, p.height // 2))[0] for p in puzzle.pictures()]
    asked = len(puzzle.image)
    return found[:asked], sorted(found[asked:]), found[puzzle.target or 0]


@pytest.mark.parametrize(("source", "shape"), [("raven", (16, 160, 160)), ("pgm", (160, 160, 16))])
def test_matrices(build, root, source, shape):
    panels = np.arange(16, dtype=np.uint8).repeat(160 * 160).reshape(shape)
    np.savez(root / f"{source.upper()}_0_train.npz", image=panels, target=5)
    (puzzle,), _ = build(source, root)
    assert shades(puzzle)[1:] == (list(range(8, 16)), 13)
    matrix = np.asarray(puzzle.pictures()[0])[20::168, 20::168, 0]
    assert matrix.ravel().tolist() == [*range(8), 255]


class Bomb:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_nothing_is_unpickled_and_a_bad_file_does_not_stop_the_rest(build, root, tmp_path):
    panels = np.arange(16, dtype=np.uint8).repeat(160 * 160).reshape(16, 160, 160)
    np.savez(root / "RAVEN_0.npz", image=panels, target=0)
    np.savez(root / "RAVEN_1.npz", image=np.array([Bomb(root / "ran")], object), target=0)
    (root / "RAVEN_2.npz").write_bytes(pickle.dumps(Bomb(root / "ran")))
    (root / "RAVEN_3.npz").write_bytes((root / "RAVEN_0.npz").read_bytes()[:999])
    np.savez(root / "RAVEN_4.npz", image=panels, target=8)
    np.savez(root / "RAVEN_5.npz", image=panels * 0, target=0)
    (root / "._RAVEN_0.npz").write_bytes(b"a Mac's resource fork")
    _, outcome = build("raven", root)
    assert not (root / "ran").exists()
    assert (outcome.kept, outcome.dropped["failed"], outcome.dropped.total()) == (1, 4, 5)
    assert "identical" in (tmp_path / "set/dropped.jsonl").read_text().splitlines()[-1]


def test_mars_vqa(build, root):
    for form in (1, 2):
        item = root / f"task1/tf{form}/pd/tf{form}_7_M_ss2"
        put(item / f"question/image/tf{form}_7_M_ss2.jpeg", 100 + form)
        for n in range(1, 5):
            put(item / f"choice/image/tf{form}_7_T{n}_ss2_pd.jpeg", n)
            put(item / f"choiceX/image/tf{form}_7_T{n}_ss2_pd.jpeg", 50 + n)
        put(item / f"answer/image/tf{form}_7_T1_ss2_pd.jpeg", 1)
    (first, second), outcome = build("mars", root)
    assert shades(first) == ([101], [1, 2, 3, 4], 1)
    assert first.groups == second.groups
    assert not outcome.dropped


def assert_bongard(puzzle):
    examples, options, right = shades(puzzle)
    assert sorted([*examples, right]) == list(range(7))
    assert options == [right, *range(10, 17)]


def test_bongard_rwr_plus(build, root):
    for n in (*range(7), *range(10, 17)):
        put(root / f"{n}.png", n)
    sides = {
        "left_images": [{"image_id": n, "path": f"{n}.png"} for n in range(7)],
        "right_images": [f"{n}.png" for n in range(10, 17)],
    }
    put(root / "dataset.json", {"problems": [{"id": n} | sides for n in (17, 3017)]})
    puzzles, _ = build("bongard-rwr", root)
    assert_bongard(puzzles[0])
    assert [puzzle.groups for puzzle in puzzles] == [("bongard:17",)] * 2


def test_bongard_hoi_crops_and_rescales_open_images(build, root):
    def record(n):
        photo = Image.new("L", (100, 100), 200)
        photo.paste(n, (32, 32, 100, 100) if n % 2 else (20, 20, 70, 70))
        name = f"{'openimages' if n % 2 else 'vcoco'}/{n}.png"
        (root / "images" / name).parent.mkdir(parents=True, exist_ok=True)
        photo.save(root / "images" / name)
        return {"im_path": f"./{name}", "crop_bbox": [20, 20, 70, 70]}

    sides = [list(map(record, range(7))), list(map(record, range(10, 17)))]
    put(root / "bongard_hoi_train.json", [[*sides, 932, "read++book"], [sides[0]]])
    (puzzle,), outcome = build("bongard-hoi", root)
    assert_bongard(puzzle)
    assert {(p.size, len(p.getcolors())) for p in puzzle.pictures()} == {
        ((68, 68), 1),
        ((50, 50), 1),
    }
    assert {"hoi:read++book", "hoi:vcoco/0.png"} < set(puzzle.groups)
    assert "entry 2" in outcome.examples["failed"]


def test_kiva_adults_keep_their_relative_scale(build, root):
    roles = ("train_input", "train_output", "test_input", "test_mc_0_input", "test_mc_1_input")
    for n, role in enumerate(roles):
        put(root / f"Resize2XY_0_{role}.png", n, (10 + 2 * n,) * 2)
    (puzzle,), _ = build("kiva", root)
    assert shades(puzzle) == ([0, 1, 2], [2, 3, 4], 3)
    assert {picture.size for picture in puzzle.pictures()} == {(18, 18)}
    assert (np.asarray(puzzle.pictures()[0].convert("L")) == 0).sum() == 100


def strips(root, count):
    for n in range(count):
        panels = (
            np.array([n % 250, n // 250 + 250, 251, 255], np.uint8).repeat(4 * 4).reshape(4, 4, 4)
        )
        strip = np.hstack(np.pad(panels, ((0, 0), (4, 4), (4, 4))))
        (folder := root / "task_size" / "train").mkdir(parents=True, exist_ok=True)
        Image.fromarray(strip).save(folder / f"{n:05}.png")


def test_cvr_is_shuffled_by_the_seed_and_its_question_shows_the_new_order(build, root):
    strips(root, 40)
    puzzles, _ = build("cvr", root)
    for puzzle in puzzles:
        overview = np.asarray(puzzle.pictures()[0])[9::12, 9::12, 0].ravel()
        assert shades(puzzle)[2] == overview[puzzle.letters.index(puzzle.answer)] == 255
    answers = [[p.answer for p in build("cvr", root, f"seed{n}", seed=n)[0]] for n in (0, 1)]
    assert [puzzle.answer for puzzle in puzzles] == answers[0] != answers[1]
    assert set(answers[0]) == set("ABCD")
    sample, _ = build("cvr", root, "sample", limit=10)
    assert len(sample) == 10
    assert {(p.id, p.answer) for p in sample} < {(p.id, p.answer) for p in puzzles}
    assert [p.id for p in sample] != [p.id for p in puzzles[:10]]


def test_memory_does_not_grow_with_the_source(root, tmp_path):
    def peak(count):
        strips(root, count)
        tracemalloc.start()
        sources.build(
            "cvr", root, tmp_path / str(count), lambda path: Image.open(path).convert("RGB")
        )
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(5)
    assert peak(600) < peak(60) + 100_000


def test_stare_parquet(build, root):
    def cell(shade):
        Image.new("L", (8, 8), shade).save(data := io.BytesIO(), "PNG")
        return {"bytes": data.getvalue(), "path": "x.png"}

    rows = [
        {"qid": "t1", "question": "<image> <image>", "answer": "C", "category": "temporal"},
        {
            "qid": "f1",
            "question": "<image> and <image>?\nA. no B. yes",
            "answer": "A",
            "category": "f",
        },
    ]
    table = pa.Table.from_pylist([row | {"images": [cell(1), cell(2)]} for row in rows])
    pq.write_table(table, root / "test-00000-of-00001.parquet")
    (frames, net), _ = build("stare", root)
    assert (frames.letters, frames.answer, shades(frames)[0]) == ("ABC", "C", [1, 2])
    assert net.question == "(image 1) and (image 2)?"
    assert net.options[net.letters.index(net.answer)] == "no"


def test_arc_has_an_item_for_each_test_pair_and_names_a_bad_task(build, root):
    pair = {"input": [[1, 0]], "output": [[0], [2]]}
    put(root / "a.json", {"train": [pair], "test": [pair, {"input": [[3]], "output": [[4]]}]})
    put(root / "b.json", {"train": [pair], "test": [{"input": [[3]]}]})
    put(root / "c.json", {"train": [pair], "test": [{"input": [[3], [1, 2]], "output": [[12]]}]})
    (first, second), outcome = build("arc", root)
    assert (first.id, second.id, second.groups) == ("arc/a", "arc/a/2", ("arc:a",))
    assert second.pictures()[second.target].getpixel((8, 8)) == (255, 220, 0)
    assert outcome.dropped == {"failed": 2}


def test_released_training_records_become_chains(build, root):
    for n in range(4):
        put(root / f"{n}.png", n)
    record = {
        **{"problem_id": 0, "category": "mental_simulation", "prompt": "Which?"},
        **{"question": [{"before": "0.png", "after:": "1.png"}], "options": ["2.png", "3.png"]},
        **{"solution": "<answer>B</answer>", "reasoning": ["It lightens.", "B is lighter."]},
    }
    put(root / "records.jsonl", record)
    (chain,), _ = build("rows", root / "records.jsonl")
    assert (chain.id, chain.category) == ("0", "Mental Simulation")
    assert shades(chain) == ([0, 1], [2, 3], 3)
    assert chain.reply == "It lightens.\nB is lighter.\n\n<answer>B</answer>"


def test_batch_rows_keep_a_null_answer_and_lose_transparency(build, root):
    Image.new("RGBA", (4, 4)).save(root / "a.png")
    put(
        root / "questions.jsonl", {"id": 1, "image": "a.png", "question": "Who?", "answers": [None]}
    )
    put(root / "answers.jsonl", {"id": 1, "answer": "x"})
    (puzzle,), outcome = build("rows", root)
    assert (puzzle.answers, shades(puzzle)[0], outcome.dropped) == ((None,), [255], {})


def test_a_wrong_folder_leaves_nothing_and_nothing_is_overwritten(build, root, tmp_path):
    with pytest.raises(InputError, match=r"RAVEN_\*\.npz"):
        build("raven", root)
    assert list(tmp_path.iterdir()) == [root]
    strips(root, 1)
    with pytest.raises(InputError, match="not empty"):
        build("cvr", root, "source")


@pytest.mark.parametrize(
    ("source", "folder", "items", "images", "options"),
    [
        ("mars", "mars-ib", 40, 1, 4),
        ("raven", "raven", 12, 1, 8),
        ("raven", "i-raven", 21, 1, 8),
        ("bongard-rwr", "bongard-rwr", 5, 6, 8),
        ("bongard-logo", "bongard-logo", 21, 6, 8),
        ("kiva", "kiva", 42, 3, 3),
        ("arc", "arc-agi-2", 61, None, 4),
    ],
)
def test_real_files(build, real, tmp_path, source, folder, items, images, options):
    puzzles, outcome = build(source, real / folder)
    assert (len(puzzles), outcome.dropped) == (items, {})
    assert not any(job.error for job in read_jobs(tmp_path / "set/questions.jsonl"))
    assert len({puzzle.answer for puzzle in puzzles}) > 1
    for puzzle in puzzles:
        assert len(puzzle.option_images) == options
        assert len(puzzle.image) == images or len(puzzle.image) % 2
        assert puzzle.category in CATEGORIES
    name = puzzles[0].id.partition("/")[2]
    right = {
        "mars": [name.replace("_ss", "_T1_ss") + ".jpeg"],
        "kiva": [f"2DRotation/{name}_test_mc_0_input.png"],
        "bongard-rwr": (real / folder).glob(f"dataset/{name}/left/*"),
        "bongard-logo": (real / folder).glob(f"*/images/{name}/1/*"),
    }
    if source in right:
        keys = {open_picture(real / folder / file).digest for file in right[source]}
        assert open_picture(puzzles[0].panels[puzzles[0].target]).digest in keys


def test_real_stare_rows_with_stand_in_images(build, real, root):
    shutil.copyfile(real / "stare/rows.jsonl", root / "rows.jsonl")
    for n, line in enumerate((root / "rows.jsonl").read_text().splitlines()):
        for name in json.loads(line)["images"]:
            put(root / name, n)
    puzzles, outcome = build("stare", root)
    assert (len(puzzles), outcome.dropped) == (200, {})
    assert not any("<image>" in puzzle.question or "A. " in puzzle.question for puzzle in puzzles)
