"""Recorded output of the real models, replayed through all the reasoning.

A prompt that the recording lacks goes to the real model. With MOCE_RECORD=1, the recording is made
anew and the figures that are reached become the floors.
"""

import json
import os
import shutil
from pathlib import Path

import pytest

from moce import Pipeline
from moce.benchmarks.recording import Recording, recorded
from moce.benchmarks.scorecard import score_sets

pytestmark = pytest.mark.weights

HERE = Path(__file__).parent
RECORDING, FLOORS = HERE / "recording.jsonl", HERE / "floors.json"


def figures(found):
    """In questions, so that one more wrong answer shows."""
    supported = found.supported.count
    right = round(supported * (found.supported.score or 0) / 100)
    return {
        "right": round(found.questions.count * found.questions.score / 100),
        "supported and right": right,
        "supported and wrong": supported - right,
    }


def test_neither_the_score_nor_the_precision_of_supported_falls(tmp_path):
    anew = os.environ.get("MOCE_RECORD") == "1"
    copy = tmp_path / RECORDING.name
    if not anew:
        shutil.copy(RECORDING, copy)
    card = score_sets(recorded(Pipeline(), Recording(copy)), HERE / "sets")
    reached = {name: figures(found) for name, found in card.sets.items()}
    if anew:
        shutil.copyfile(copy, RECORDING)
        FLOORS.write_text(json.dumps(reached, indent=2) + "\n")
    floors = json.loads(FLOORS.read_text())
    assert (card.overall.questions.count, card.overall.unanswered) == (320, 0)
    assert card.overall.supported.score >= 95
    for name, floor in floors.items():
        assert reached[name]["right"] >= floor["right"], name
        assert reached[name]["supported and right"] >= floor["supported and right"], name
        assert reached[name]["supported and wrong"] <= floor["supported and wrong"], name
