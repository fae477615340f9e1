"""The generator of training questions, checked against the pages as they are printed."""

import json
import re
import subprocess
import sys
import tomllib
from itertools import permutations
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[1] / "tools"


def run(out, count):
    command = [sys.executable, "-m", "questions", str(out), "--count", str(count)]
    subprocess.run(command, cwd=TOOLS, check=True)
    return [json.loads(line) for line in out.read_text("utf-8").splitlines()]


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    return run(tmp_path_factory.mktemp("questions") / "pages.jsonl", 300)


def number(cell, language):
    found = re.fullmatch(r"([-(]?)[$€£]?(\d[\d., ]*)\D*", cell)
    if not found:
        return None
    mark = "." if language == "en" else ","
    digits = re.sub(rf"[^\d{mark}]", "", found[2]).replace(",", ".")
    return -float(digits) if found[1] else float(digits)


def lines(page):
    """The figures of each row and of each column."""
    rows = [[number(c, page["language"]) for c in r[1:]] for r in page["rows"][page["head"] :]]
    return [[n for n in line if n is not None] for line in [*rows, *zip(*rows, strict=True)]]


def test_pages_depend_only_on_the_seed(pages, tmp_path):
    assert run(tmp_path / "again.jsonl", 20) == pages[:20]


@pytest.mark.parametrize(
    ("category", "compute"),
    [
        ("lookup", lambda a, b: a),
        ("change", lambda a, b: b - a),
        ("percent_change", lambda a, b: 100 * (b - a) / a),
        ("ratio", lambda a, b: a / b),
        ("excess", lambda a, b: abs(a - b)),
    ],
)
def test_answers_follow_from_the_printed_cells(pages, category, compute):
    checked = 0
    for page in pages:
        for question in page["questions"] if page["rows"] and not page["text"] else ():
            if question["category"] == category and question["answer"] is not None:
                pairs = [pair for line in lines(page) for pair in permutations(line, 2)]
                error = min(
                    abs(compute(a, b) - float(question["answer"])) for a, b in pairs if a * b
                )
                assert error <= (0.5 if category in ("percent_change", "ratio") else 1e-6), question
                checked += 1
    assert checked > 10


def test_a_share_is_that_of_the_named_row(pages):
    checked = 0
    for page in pages:
        if page["kind"] != "chart" or len(page["rows"][0]) != 2:
            continue
        values = {name: number(cell, page["language"]) for name, cell in page["rows"][1:]}
        for question in page["questions"]:
            named = [name for name in values if name.lower() in question["question"].lower()]
            if question["category"].startswith("share/") and question["answer"] and len(named) == 1:
                expected = 100 * values[named[0]] / sum(values.values())
                assert float(question["answer"]) == pytest.approx(expected, abs=0.5)
                checked += 1
    assert checked


def test_every_language_words_every_category(pages):
    files = [TOOLS / f"questions/data/{code}.toml" for code in ("en", "de", "fr", "es", "it", "nl")]
    english, *others = (tomllib.loads(file.read_text("utf-8"))["questions"] for file in files)
    assert all(other.keys() == english.keys() for other in others)
    assert not [q for p in pages for q in p["questions"] if re.search(r"[{}\[\]|]", q["question"])]
