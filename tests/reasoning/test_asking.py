"""A model is loaded and asked only where it can change the answer."""

import json
import subprocess
import sys

import pytest
from fakes import EXAMPLES, Model, pipeline
from papers import pdf

from moce.reasoning.asking import without_weak_absence
from moce.reasoning.candidate import Candidate, Result
from moce.reasoning.verdict import with_record

TABLE = pdf(
    [
        ("Item", "2023", "2022"),
        ("Revenue", "48,210", "43,775"),
        ("Wages", "9,150", "8,200"),
        ("Rent", "1,915", "1,820"),
    ]
)
UNSURE = "What was the revenue from abroad in 2022?"


def plan(answer, probability, named=False):
    return Candidate("text", 0, "", Result(answer), probability, named=named)


@pytest.mark.parametrize(
    ("plans", "first"),
    [
        ([plan(None, 0.6), plan("7", 0.3, named=True)], None),
        ([plan(None, 0.4), plan("7", 0.1, named=True)], "7"),
        ([plan(None, 0.4), plan("7", 0.3), plan("8", 0.2)], None),
        ([plan("7", 0.3), plan(None, 0.2)], "7"),
    ],
)
def test_a_weak_absence_yields_only_to_an_answer_with_some_ground(plans, first):
    assert without_weak_absence(plans)[0].result.answer == first


@pytest.mark.parametrize(
    ("planned", "first"),
    [
        (plan(None, 0.6), 0.3),
        (plan("8", 0.6), 0.3),
        (plan("8", 0.6, named=True), 0.6),
        (plan("8", 0.2, named=True), 0.3),
        (plan("7", 0.6), 0.6),
    ],
)
def test_only_a_likelier_plan_with_some_ground_comes_before_the_record(planned, first):
    assert with_record([planned], plan("7", 0.3))[0].probability == first


@pytest.mark.weights
@pytest.mark.parametrize(
    ("question", "small", "ask", "asked"),
    [
        ("What was the revenue in 2022?", False, "needed", False),
        ("What was the revenue in 2022?", True, "always", True),
        (UNSURE, True, "needed", False),
        (UNSURE, False, "needed", True),
    ],
)
def test_who_is_asked_about_a_table(question, small, ask, asked, embedder):
    model = Model("43,775")
    asking = pipeline(model, embedder, {"answerer.ask": ask})
    asking.reasoner.small_model = small
    result = asking.answer(TABLE, question)
    assert bool(model.prompts) == asked
    assert (result.support == "supported") == (question != UNSURE)


@pytest.mark.weights
def test_a_text_layer_and_a_scanned_record_need_no_torch(tmp_path):
    (tmp_path / "table.pdf").write_bytes(TABLE)
    script = """
import json, sys
from moce import Pipeline
ask = Pipeline().answer
found = [ask(sys.argv[1], "Wages in 2023?").answer, ask(sys.argv[2], "What is the total?").answer]
print(json.dumps([*found, sorted({"torch", "transformers"} & sys.modules.keys())]))
"""
    command = [sys.executable, "-c", script, tmp_path / "table.pdf", EXAMPLES / "receipt.png"]
    assert json.loads(subprocess.check_output(command)) == ["9150", "13.80", []]


@pytest.mark.weights
@pytest.mark.parametrize(
    ("small", "planned", "closer"), [(True, 0.3, False), (True, 0.1, True), (False, 0.3, True)]
)
def test_the_small_model_looks_closer_at_a_page_only_if_no_plan_is_possible(
    small, planned, closer, embedder, monkeypatch
):
    weak = [plan("8,200", planned)]
    monkeypatch.setattr("moce.pipelines.reason.propose", lambda *asking: weak)
    model = Model("43,775", sure=0.1)
    asking = pipeline(model, embedder, {"answerer.ask": "always"})
    asking.reasoner.small_model = small
    asking.answer(TABLE, UNSURE)
    assert any(p.edge == asking.config.answerer.closer_edge for p in model.prompts) == closer
