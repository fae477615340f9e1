import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fakes import PHOTO, Model, pipeline
from PIL import Image

from moce import InputError
from moce.benchmarks.evaluate import Evaluation
from moce.cli.evaluate_output import print_report
from moce.cogsense.puzzle import CATEGORIES
from moce.cogsense.sets import read_set
from moce.cogsense.splits import split

BARE = {"mode": "bare"}


def lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_the_papers_counts_give_its_table_1(tmp_path, capsys):
    counts = zip(CATEGORIES, (276, 368, 113, 150, 93), (176, 335, 78, 102, 47), strict=True)
    rows, answers = [], []
    for category, size, right in reversed(list(counts)):
        for n in range(size):
            key = len(rows)
            options = ["x.png"] * (8 if category in CATEGORIES[:3] else 4)
            rows.append(
                {"problem_id": key, "problem": "Which?", "reasoning_category": category}
                | {"path": f"{key}.png", "options": options, "solution": "<answer>C</answer>"}
            )
            said = f"A is close to <answer>D</answer>. <answer>{'C' if n < right else 'B'}</answer>"
            answers.append({"id": key, "answer": said})
    lines(tmp_path / "CogSense-Bench.jsonl", rows)
    print_report(Evaluation("cogsense", str(tmp_path)).score(lines(tmp_path / "p.json", answers)))
    table = [line.split()[-6:] for line in capsys.readouterr().out.splitlines()]
    assert table[2] == ["63.8", "91.0", "69.0", "68.0", "50.5", "73.8"]
    assert table[4] == ["12.5", "12.5", "12.5", "25.0", "25.0", "15.5"]


def test_a_later_set_is_neither_scored_nor_rebuilt(generated, build):
    file = generated(1) / "questions.jsonl"
    lines(file, [json.loads(file.read_text()) | {"version": 2}])
    with pytest.raises(InputError, match="version 2; upgrade"):
        Evaluation("cogsense", str(file)).score(file)
    with pytest.raises(InputError, match="version 2; upgrade"):
        build("rows", file)


def test_released_arc_rows_show_each_pair_and_then_the_options(tmp_path):
    for n in range(5):
        Image.new("L", (40, 40), n).save(tmp_path / f"{n}.png")
    pairs = [
        {"before_image_path": "0.png", "after_image_path": "1.png"},
        {"before_image_path": "2.png", "after_image_path": None},
    ]
    row = {"problem_id": 1, "problem": "Which?", "pattern": pairs, "options": ["3.png", "4.png"]}
    row |= {"solution": "<answer>B</answer>"}
    lines(tmp_path / "b.jsonl", [row | {"reasoning_category": c} for c in ("fluid", "routines")])
    model = Model("B")
    report = Evaluation("cogsense", str(tmp_path)).run(pipeline(model, None, BARE), tmp_path / "r")
    assert (report.score, report.count) == (100, 2)
    assert [p.image.getpixel((0, 0))[0] for p in model.prompts[0].pictures] == [0, 1, 2, 3, 4]
    assert "A. Image 4\nB. Image 5" in model.prompts[0].text


def test_own_sets_are_scored_together_and_the_model_sees_no_rationale(generated, tmp_path):
    sets = [generated(10, name=f"sets/{name}") for name in "ab"]
    model = Model("A")
    report = Evaluation("cogsense", str(tmp_path / "sets")).run(pipeline(model), tmp_path / "run")
    firsts = sum(puzzle.answer == "A" for puzzle in read_set(sets[0]))
    assert (report.score, report.count, tuple(report.categories)) == (firsts * 10, 20, CATEGORIES)
    assert report.details["motion 2"].count == 2
    assert not any("Option" in prompt.text + prompt.context for prompt in model.prompts)
    assert any(p.text.startswith(next(read_set(sets[0])).text + "\n") for p in model.prompts)
    split(sets[:1], tmp_path / "split", 0.5)
    with pytest.raises(InputError, match="name one"):
        Evaluation("cogsense", str(tmp_path / "split")).run(pipeline(model), tmp_path / "both")


def test_emma_parquet(tmp_path):
    def cell(angle):
        PHOTO.rotate(angle).save(data := io.BytesIO(), "PNG")
        return {"bytes": data.getvalue(), "path": None}

    images = {f"image_{n}": cell(n) for n in (1, 2, 3)}
    both = ["<image_2>", "<image_3>"]
    asked = {
        "Chemistry": [("<image_1> Which?", both, "B"), ("Which?", both, "A")],
        "Math": [("<image_3> <image_1>", ["A", "B", "C", "D"], "b"), ("<image_1> How?", None, "7")],
    }
    for subject, questions in asked.items():
        rows = [
            {"pid": f"{subject}_{n}", "question": question, "options": options, "answer": answer}
            | {"subject": subject, "context": None, **images}
            for n, (question, options, answer) in enumerate(questions)
        ]
        (tmp_path / subject).mkdir()
        pq.write_table(
            pa.Table.from_pylist(rows), tmp_path / subject / "test-00000-of-00001.parquet"
        )
    model = Model(lambda prompt: "7.0" if "How" in prompt.text else "B")
    report = Evaluation("emma", str(tmp_path)).run(pipeline(model, None, BARE), tmp_path / "run")
    assert {name: f.score for name, f in report.categories.items()} == {
        "Chemistry": 50,
        "Math": 100,
    }
    assert report.chance == {"accuracy": 31.25, "Chemistry": 50, "Math": 12.5}
    assert report.details["Chemistry, image options"].count == 2
    shown = {prompt.text.partition("\nAnswer")[0]: len(prompt.pictures) for prompt in model.prompts}
    assert shown == {
        "(image 1) Which?\nA. Image 2\nB. Image 3": 3,
        "Which?\nA. (image 1)\nB. (image 2)": 2,
        "(image 1) (image 2)\nA. A\nB. B\nC. C\nD. D": 2,
        "(image 1) How?": 1,
    }


def test_real_emma_rows_score_their_own_answers(real, tmp_path):
    rows = map(json.loads, (real / "emma/rows.jsonl").read_text().splitlines())
    answers = lines(tmp_path / "p.jsonl", ({"id": r["pid"], "answer": r["answer"]} for r in rows))
    report = Evaluation("emma", str(real / "emma")).score(answers)
    assert (report.score, report.count) == (100, 200)
    assert report.details["Chemistry, image options"].count == 21
