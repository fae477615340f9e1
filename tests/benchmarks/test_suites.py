"""Each benchmark's own format and its Hugging Face copy, scored from predictions."""

import base64
import csv
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fakes import EXAMPLES, Model, pipeline
from server import serving

from moce import InputError
from moce.benchmarks.diagnose import diagnose
from moce.benchmarks.evaluate import Evaluation
from moce.benchmarks.sources import ImageStore
from moce.benchmarks.suites import load_suite
from moce.benchmarks.suites.mmvet import Judge

PNG = (EXAMPLES / "receipt.png").read_bytes()
CELL = {"bytes": PNG, "path": None}


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        if name.endswith(".parquet"):
            pq.write_table(pa.Table.from_pylist(content), path)
        elif name.endswith(".tsv"):
            with path.open("w", newline="") as file:
                csv.writer(file, delimiter="\t").writerows(
                    [content[0], *(row.values() for row in content)]
                )
        elif name.endswith("l") or "pope" in name:
            path.write_text("".join(json.dumps(row) + "\n" for row in content))
        else:
            path.write_bytes(
                content if isinstance(content, bytes) else json.dumps(content).encode()
            )
        return path

    return write


@pytest.fixture
def score(write, tmp_path):
    def score(benchmark, data, answers, **options):
        rows = [{"id": key, "answer": answer} for key, answer in reversed(answers.items())]
        return Evaluation(benchmark, str(data), **options).score(
            write("p.jsonl", rows), tmp_path / "run"
        )

    return score


def pope_rows(labels, image="COCO_val2014_000000003845.jpg"):
    return [
        {"question_id": n, "image": image, "text": f"Is there a {n}?", "label": label}
        for n, label in enumerate(labels, 1)
    ]


def test_pope(write, score):
    data = write("coco_pope_random.json", pope_rows(["yes"] * 4 + ["no"] * 4))
    report = score(
        "pope", data, dict(enumerate(["Yes."] * 3 + ["no", "yes", "hmm", "No", "no"], 1))
    )
    expected = {"accuracy": 62.5, "precision": 60, "recall": 75, "f1": 66.6667, "yes ratio": 50}
    for part in ("all", "random", "unseen by DETR"):
        assert {name: report.details[f"{part}: {name}"].score for name in expected} == expected
    assert (report.score, report.count, report.unreadable) == (66.6667, 8, ["6"])


def test_pope_files_share_ids_and_so_need_the_sampling(write, score):
    for sampling in ("random", "popular"):
        write(f"d/coco_pope_{sampling}.json", pope_rows(["yes"], "other.jpg"))
    with pytest.raises(InputError, match="adversarial:1"):
        score("pope", "d", {1: "yes"})
    report = score("pope", "d", {"random:1": "yes", "popular:1": "no"})
    assert {name: f.score for name, f in report.categories.items()} == {"popular": 0, "random": 100}
    assert "unseen by DETR: f1" not in report.details


def test_pope_from_coco_annotations(write, tmp_path):
    names = ["fork", "knife", "car", "owl"]
    held = {1: [0], 2: [0, 1], 3: [2], 4: [2], 5: [2]}
    data = write(
        "instances.json",
        {
            "images": [{"id": n, "file_name": f"{n}.jpg"} for n in held],
            "categories": [{"id": n, "name": name} for n, name in enumerate(names)],
            "annotations": [{"image_id": n, "category_id": c} for n in held for c in held[n]],
        },
    )
    items = [
        i for i in load_suite("pope").read(data, ImageStore(tmp_path)) if i.image.endswith("1.jpg")
    ]
    asked = {(item.category, *item.answers): item.job.question.split()[3] for item in items}
    assert (asked["popular", "no"], asked["adversarial", "no"], asked["random", "yes"]) == (
        "car",
        "knife",
        "fork",
    )
    assert asked["random", "no"] != "fork"


def mmbench_row(index, answer, a="None", b="=1+1", image=None):
    image = image or base64.b64encode(PNG).decode()
    row = {"index": index, "question": "Two\nlines?", "hint": "", "A": a, "B": b, "C": "", "D": ""}
    return row | {
        "answer": answer,
        "category": "ocr",
        "l2-category": "finegrained_perception (cross-instance)",
        "image": image,
    }


def test_mmbench_is_right_only_in_every_rotation(write, score, tmp_path):
    rows = [
        mmbench_row(1_000_001, "B", "=1+1", "None", "1"),
        mmbench_row(1, "A"),
        mmbench_row(2, "A"),
        mmbench_row(1_000_002, "B", image="2"),
    ]
    answers = {1: "None", 1_000_001: "The answer is clearly B", 2: "A", 1_000_002: "no idea"}
    report = score("mmbench", write("dev.tsv", rows), answers)
    assert (report.score, report.count, report.unreadable) == (50, 2, ["1000002"])
    assert report.details["single-pass accuracy"].score == 100
    assert report.categories["FP-C"].score == report.details["leaf: ocr"].score == 50
    first = openpyxl.load_workbook(tmp_path / "run/submission.xlsx").active[2]
    assert [(c.value, c.data_type) for c in (first[2], first[3], first[6])] == [
        ("=1+1", "s"),
        ("None", "s"),
        ("B", "s"),
    ]


def test_mmbench_without_rotations_is_rotated_to_run_but_not_to_score(write, score, tmp_path):
    data = write("dev.tsv", [mmbench_row(1, "A"), mmbench_row(2, "A")])
    report = Evaluation("mmbench", str(data), limit=1).run(pipeline(Model("A")), tmp_path / "own")
    assert (report.metric, report.score, report.count) == ("circular accuracy", 0, 1)
    assert report.details["single-pass accuracy"].score == 100
    report = score("mmbench", data, {1: "A", 2: "B"})
    assert (report.metric, report.score) == ("single-pass accuracy", 50)


SEED = {"question": "Q?", "answer": "C", **{f"choice_{x}": x * 2 for x in "abcd"}}
QUESTION = {"question": "Q?", "image": CELL}
FORMATS = [
    (
        "seed",
        "SEED-Bench.json",
        {
            "questions": [
                SEED | {"question_id": k, "question_type_id": t, "data_id": "x"}
                for k, t in [("7", 9), ("v1", 10)]
            ]
        },
        {7: "Answer: C"},
        100,
    ),
    (
        "seed",
        "data/test-0-of-1.parquet",
        [SEED | {"question_id": "7", "question_type_id": 1, "image": [CELL]}],
        {7: "A"},
        0,
    ),
    (
        "pope",
        "data/test-0-of-1.parquet",
        [QUESTION | {"question_id": "7", "answer": "yes", "category": "random"}],
        {7: "yes"},
        100,
    ),
    (
        "mmbench",
        "en/dev-0-of-1.parquet",
        [mmbench_row(7, "B") | {"C": "nan", "image": CELL}],
        {7: "B", 1_000_007: "A"},
        100,
    ),
    (
        "chartqa",
        "test/test_human.json",
        [{"imgname": "a.png", "query": "Q?", "label": "100"}],
        {"human-0": "104"},
        100,
    ),
    (
        "chartqa",
        "data/test-0-of-1.parquet",
        [QUESTION | {"answer": "100", "type": "augmented_test"}],
        {"augmented-0": "94"},
        0,
    ),
    (
        "textvqa",
        "TextVQA_val.json",
        {
            "data": [
                {
                    "question_id": 7,
                    "image_id": "a",
                    "question": "Q?",
                    "answers": ["a b"] * 2 + ["c"] * 8,
                }
            ]
        },
        {7: "B"},
        60,
    ),
    (
        "textvqa",
        "data/validation-0-of-1.parquet",
        [QUESTION | {"question_id": 7, "answers": ["b"] * 10}],
        {7: "b"},
        100,
    ),
    (
        "docvqa",
        "val_v1.0.json",
        {
            "data": [
                {
                    "questionId": 7,
                    "image": "documents/a.png",
                    "question": "Q?",
                    "answers": ["hello"],
                }
            ]
        },
        {7: "hallo"},
        80,
    ),
    (
        "docvqa",
        "DocVQA/validation-0-of-1.parquet",
        [QUESTION | {"questionId": "7", "answers": ["hello"]}],
        {7: "hello"},
        100,
    ),
    (
        "custom",
        "q.csv",
        b'\xef\xbb\xbfSet\r\nID;Image;Question;Answers\r\n7;a.png;Q?;"[""a"", ""b""]"\r\n;;;\r\n',
        {7: "b"},
        100,
    ),
    (
        "custom",
        "q.jsonl",
        [{"id": 7, "image": "a.png", "question": "Q?", "answers": [None]}],
        {7: None},
        100,
    ),
]


@pytest.mark.parametrize(
    ("benchmark", "name", "content", "answers", "expected"),
    FORMATS,
    ids=[f"{f[0]} {f[1]}" for f in FORMATS],
)
def test_formats(write, score, benchmark, name, content, answers, expected):
    write(name, content)
    report = score(benchmark, "." if name != "q.jsonl" and benchmark != "custom" else name, answers)
    assert (report.score, report.count, report.unanswered) == (expected, 1, [])


def test_a_hub_id_fetches_only_the_scored_split(write, score, tmp_path, monkeypatch):
    write("data/test-0-of-1.parquet", [QUESTION | {"answer": "1", "type": "human_test"}])
    calls = []
    monkeypatch.setattr(
        "huggingface_hub.snapshot_download", lambda *a, **k: calls.append((a, k)) or tmp_path
    )
    assert score("chartqa", "someone/ChartQA", {"human-0": "1"}).score == 100
    assert calls == [
        (("someone/ChartQA",), {"repo_type": "dataset", "allow_patterns": ["data/test-*.parquet"]})
    ]


def test_gaps_are_counted_and_named(write, score):
    write("here.png", PNG)
    rows = [
        {"id": n, "image": image, "question": "Q?", "answers": ["a"]}
        for n, image in enumerate(["here.png", "here.png", "gone.png"])
    ]
    report = score("custom", write("q.jsonl", rows), {0: "a", 9: "a"})
    assert (report.score, report.count, report.skipped) == (50, 2, 1)
    assert (report.unanswered, report.unknown_ids) == (["1"], ["9"])
    assert report.missing_images[0].endswith("gone.png")


@pytest.fixture
def judge():
    with serving(lambda request: json.loads(request["messages"][1]["content"])["answer"]) as server:
        yield Judge("echo", server.url), server.requests


def test_mmvet_is_exported_and_graded_by_a_named_judge(write, score, judge, tmp_path, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "another")
    entry = {"imagename": "a.png", "question": "Q?", "answer": "a<AND>b", "capability": ["ocr"]}
    data, answers = (
        write("mm-vet.json", {"v1_0": entry, "v1_1": entry}),
        {"v1_0": "0.6", "v1_1": "7"},
    )
    assert score("mmvet", data, answers).score is None
    assert json.loads((tmp_path / "run/mm-vet-answers.json").read_text()) == answers
    report = score("mmvet", data, answers, judge=judge[0])
    assert (report.score, report.metric, report.unreadable) == (30, "judged by echo", ["v1_1"])
    assert {request["headers"]["Authorization"] for request in judge[1]} == {"Bearer none"}
    assert not any("another" in str(request["headers"]) for request in judge[1])


def details(report):
    return {name: one.score for name, one in report.details.items()}


def test_mme_adds_the_share_of_images_with_both_answers_right(write, score):
    for name in "ab":
        write(f"count/{name}.png", PNG)
        write(f"count/{name}.txt", b"Two?\tYes\nThree?\tNo\n")
    said = {"count/a:1": "yes", "count/a:2": "no", "count/b:1": "yes", "count/b:2": "yes"}
    report = score("mme", ".", said)
    assert report.score == 75
    assert details(report) == {"count, of 200": 125, "perception": 125, "cognition": 0}


def test_hallusionbench_scores_figures_and_question_pairs(write, score):
    write("f.png", PNG)
    shared = {"category": "VD", "subcategory": "ocr", "set_id": "0", "question": "Q?"}
    rows = [
        shared
        | {"figure_id": figure, "question_id": question, "gt_answer": "1"}
        | {"visual_input": "0" if figure == "2" else "1", "filename": "./f.png"}
        for figure, question in ["00", "01", "02", "10", "11", "12", "20"]
    ]
    write("HallusionBench.json", rows)
    said = {f"VD_ocr_0_{figure}_{n}": "yes" for figure in "01" for n in "012"}
    report = score("hallusion", ".", said | {"VD_ocr_0_1_2": "no"})
    assert (report.count, details(report)) == (6, {"fAcc": 50, "qAcc": pytest.approx(66.67, 0.01)})


COCO = {
    "images": [{"id": 1, "file_name": "a.png"}],
    "categories": [
        {"id": n, "name": name} for n, name in enumerate(["person", "dog", "hot dog", "cat"])
    ],
    "annotations": [{"image_id": 1, "category_id": n, "bbox": [0, 0, 50, 50]} for n in (0, 1)],
}


def test_chair_comes_with_recall_and_length(write, score):
    write("a.png", PNG)
    report = score("chair", write("instances.json", COCO), {"a.png": "Two women eat hot dogs."})
    assert (report.score, details(report)) == (100, {"CHAIRi": 50, "recall": 50, "words": 5})


def test_a_cited_box_counts_only_if_it_is_the_object(write):
    def row(label, box):
        item = {"id": "E1", "type": "ENTITY", "text": f"There is a {label}", "expert": "detr"}
        item |= {"score": 0.9, "ref": {"image": 0, "bbox": box}}
        answer = {"answer": "yes", "support": "unsupported", "evidence": [item]}
        steps = [{"level": "FINAL", "text": "yes", "cites": ["E1"]}]
        return answer | {"image": "a.png", "question": "Is there a dog?", "steps": steps}

    rows = [row("dog", [0, 0, 50, 45]), row("dog", [60, 60, 90, 90]), row("cat", [0, 0, 50, 50])]
    given = diagnose(write("a.jsonl", rows), instances=write("instances.json", COCO)).delivered
    assert (given.citing, given.relevant, given.boxes, given.right_boxes) == (3, 2, 3, 1)


def test_seed_keeps_two_questions_that_share_an_id(write):
    row = {"question_id": "49914", "question_type_id": 1, "data_id": "a", "answer": "A"}
    row |= {f"choice_{letter}": letter for letter in "abcd"}
    path = write("SEED-Bench.json", {"questions": [row | {"question": q} for q in ("Q?", "R?")]})
    assert [item.id for item in load_suite("seed").read(path, ImageStore(path))] == [
        "49914",
        "49914#2",
    ]


def test_nan_is_no_option_of_mmbench_but_none_is(write):
    path = write("dev.tsv", [mmbench_row(7, "B") | {"B": "None", "C": "nan"}])
    first = next(load_suite("mmbench").read(path, ImageStore(path)))
    assert first.job.options[1:] == ("None",)
