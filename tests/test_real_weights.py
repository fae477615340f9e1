"""End to end, with every default model."""

import json

import numpy as np
import pytest
from fakes import EXAMPLES
from PIL import Image, ImageDraw, ImageFont

from moce import Pipeline
from moce.benchmarks.flops import count_gflops
from moce.evidence.geometry import iou
from moce.pipelines.batch import run_batch
from moce.pipelines.rows import Job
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
            "How much higher is East than North?",
            "25.5",
            ["ocr", "deplot"],
            (436, 54, 462, 74),
        ),
        (
            "chart.png",
            "Which region is the green bar?",
            "East",
            ["ocr", "deplot"],
            (436, 54, 462, 74),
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


def test_arithmetic_is_counted_from_a_cold_start(real):
    # One tile of the vision tower alone is 1024 tokens through 85M weights, plus attention.
    job = Job(1, (EXAMPLES / "coffee.jpg",), "Is it sunny?")
    assert 210 < count_gflops(real.afresh(), [job]) < 400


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
