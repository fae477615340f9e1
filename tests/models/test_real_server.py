"""Against a server of your own: set MOCE_TEST_URL, MOCE_TEST_MODEL and perhaps MOCE_API_KEY."""

import json
import os

import pytest
from fakes import EXAMPLES

from moce import Pipeline
from moce.pipelines.batch import run_batch
from moce.pipelines.jobs import Job

pytestmark = [
    pytest.mark.weights,
    pytest.mark.skipif("MOCE_TEST_URL" not in os.environ, reason="needs a server"),
]


def served(**settings):
    url, model = os.environ["MOCE_TEST_URL"], os.environ["MOCE_TEST_MODEL"]
    answerer = {"backend": "openai", "url": url, "model": model, "timeout": 1800, "edge": 512}
    return Pipeline(overrides={"answerer": answerer} | settings)


def test_a_batch_is_answered_from_the_evidence(tmp_path):
    jobs = [
        Job("13.80", (EXAMPLES / "receipt.png",), "What is the total?"),
        Job("yes", (EXAMPLES / "coffee.jpg",), "Is there a spoon?"),
    ]
    run_batch(served(), jobs, output := tmp_path / "out.jsonl")
    rows = list(map(json.loads, output.read_text().splitlines()))
    assert [(row["answer"], row["support"]) for row in rows] == [
        (row["id"], "supported") for row in rows
    ]
    assert len(rows) == 2


def test_a_draft_follows_its_schema_or_is_reported():
    result, trace = served(bloom={"verbalizer": "generated", "max_tokens": 200}).trace(
        EXAMPLES / "coffee.jpg", "Is the spoon left or right of the cup?"
    )
    if trace.draft is None:
        assert any(warning.startswith("the draft") for warning in result.warnings)
    else:
        levels = [line.partition(":")[0] for line in trace.draft.splitlines()]
        assert levels == ["COMPARE", "HYPOTHESIZE", "FINAL"]
