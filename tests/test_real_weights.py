"""End to end, with every default model."""

import io
import json

import numpy as np
import pytest
from fakes import EXAMPLES
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont, ImageOps

from moce import Pipeline
from moce.benchmarks.flops import count_gflops
from moce.evidence.geometry import iou
from moce.pipelines.batch import run_batch
from moce.pipelines.jobs import Job, read_jobs
from moce.schema.expert import Request

pytestmark = pytest.mark.weights


@pytest.fixture(scope="module")
def real():
    return Pipeline(overrides={"cache.enabled": False})


@pytest.mark.parametrize(
    ("image", "question", "answer", "experts", "box"),
    [
        ("receipt.png", "What is the total?", "13.80", ["ocr"], (426, 540, 494, 568)),
        (
            "chart.png",
            "What is the difference between East and North?",
            "25.5",
            ["ocr", "deplot"],
            (436, 54, 462, 74),
        ),
        (
            "chart.png",
            "Which region is the green bar?",
            "East",
            ["ocr", "deplot"],
            (432, 427, 471, 447),
        ),
        ("coffee.jpg", "Is there a spoon?", "yes", ["detr"], (322, 66, 425, 327)),
    ],
)
def test_the_right_answer_with_the_right_box(real, image, question, answer, experts, box):
    result = real.answer(EXAMPLES / image, question)
    assert (result.answer, result.support, result.experts) == (answer, "supported", experts)
    assert max(iou(item.ref.bbox, box) for item in result.cited if item.ref.bbox) > 0.5
    assert 0.5 < result.confidence <= 1


def test_a_colour_question_gets_a_mask_only_while_the_answer_is_open(real):
    asked = EXAMPLES / "coffee.jpg", "What colour is the spoon?"
    assert real.answer(*asked).experts == ["detr"]
    result, trace = real.afresh({"mode": "experts"}).trace(*asked)
    (region,) = (item for item in result.evidence if item.expert == "sam")
    runs = region.ref.mask
    mask = np.repeat(np.arange(len(runs.counts)) % 2, runs.counts).reshape(runs.size, order="F")
    assert (mask[285, 355], mask[140, 290]) == (1, 0)
    assert trace.routing[1].startswith("sam: ")


def test_a_field_that_the_receipt_lacks_is_not_invented(real):
    assert real.answer(EXAMPLES / "receipt.png", "What is the fax number?").answer is None


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (2, 3000)])
def test_specks_and_strips_pass_through_every_model(real, size):
    image = Image.new("RGB", size, "white")
    assert real.answer(image, "Is there a dog? <image><end_of_utterance>").support != "supported"
    assert real.experts["detr"].run(image, Request()).classes


def test_a_very_long_page_is_read_once_through(real):
    image = Image.new("RGB", (700, 9000), "white")
    texts = [f"Entry number {n}" for n in range(60)]
    for n, text in enumerate(texts):
        ImageDraw.Draw(image).text((40, 30 + 149 * n), text, "black", ImageFont.load_default(26))
    lines = real.experts["ocr"].run(image, Request()).items
    assert [line.text.replace(" ", "") for line in lines] == [
        text.replace(" ", "") for text in texts
    ]


@pytest.mark.parametrize("degrees", [90, 180, 275, -6])
def test_a_crooked_receipt_is_read_and_its_box_is_the_files(real, degrees):
    def crooked(image):
        return image.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white")

    receipt = Image.open(EXAMPLES / "receipt.png").convert("RGB")
    result = real.answer(crooked(receipt), "What is the total?")
    assert (result.answer, result.support) == ("13.80", "supported")
    ImageDraw.Draw(mark := Image.new("RGB", receipt.size, "white")).rectangle(
        (426, 540, 494, 568), 0
    )
    box = ImageOps.invert(crooked(mark)).getbbox()
    assert max(iou(item.ref.bbox, box) for item in result.cited) > 0.6


def test_upright_labels_on_their_sides_do_not_turn_a_chart(real):
    axes = (figure := Figure((9, 5), layout="tight")).subplots()
    axes.bar([f"Warehouse {n}" for n in range(24)], range(100, 2500, 100))
    axes.tick_params("x", labelrotation=90)
    figure.savefig(file := io.BytesIO())
    assert real.begin(file.getvalue(), "Which is highest?").query.pictures[0].source is None


def test_one_of_two_charts_is_read(real):
    for axes, title, values in zip(
        (figure := Figure((11, 4), layout="tight")).subplots(1, 2),
        ("Visitors by city", "Complaints by city"),
        ([310, 450, 120], [14, 37, 22]),
        strict=True,
    ):
        axes.bar_label(axes.bar(["Oslo", "Rome", "Lima"], values))
        axes.set_title(title)
    figure.savefig(file := io.BytesIO())
    result = real.answer(file.getvalue(), "How many complaints came from Rome?")
    assert (result.answer, result.cited[0].ref.bbox[0] > 550) == ("37", True)


def test_arithmetic_is_counted_from_a_cold_start(real):
    # One tile of the vision tower alone is 1024 tokens through 85M weights, plus attention.
    job = Job(1, (EXAMPLES / "coffee.jpg",), "Is it sunny?")
    # The detector adds 160 GFLOP.
    assert 370 < count_gflops(real.afresh(), [job]) < 560


def test_pictures_encoded_together_give_the_same_answers(real, tmp_path, monkeypatch):
    names = ("coffee.jpg", "missing.png", "chart.png", "receipt.png")
    jobs = [Job(name, (EXAMPLES / name,), "What is this?") for name in names]
    answers, batches = [], []
    encode = real.backend.model.open
    monkeypatch.setattr(real.backend.model, "open", lambda x: batches.append(len(x)) or encode(x))
    for size in (1, 3):
        monkeypatch.setattr(real.backend, "lookahead", size)
        output = tmp_path / f"{size}.jsonl"
        run_batch(real.afresh({"mode": "bare", "answerer.bare_edge": 512}), jobs, output)
        answers.append([json.loads(row).get("answer") for row in output.read_text().splitlines()])
    assert answers[0] == answers[1]
    assert [bool(answer) for answer in answers[0]] == [True, False, True, True]
    assert batches == [1, 1, 1, 2, 1]


def test_files_that_overlap_get_the_answers_that_they_get_in_turn(real, tmp_path, monkeypatch):
    jobs = read_jobs(EXAMPLES / "questions.jsonl")
    found = []
    for lanes in (2, 1):
        monkeypatch.setattr(pipeline := real.afresh(), "concurrency", lanes)
        run_batch(pipeline, jobs, output := tmp_path / f"{lanes}.jsonl")
        rows = map(json.loads, output.read_text().splitlines())
        found.append({row["id"]: (row["answer"], row["support"], row["steps"]) for row in rows})
    assert found[0] == found[1]
    assert len(found[0]) == len(jobs)
