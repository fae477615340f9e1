import json

import pytest
from fakes import PHOTO, Model, objects, pipeline

from moce import InputError
from moce.benchmarks.evaluate import Evaluation
from moce.cogsense.sets import read_chains
from moce.cogsense.traces import collect_traces

GENERATED = {"bloom.verbalizer": "generated"}
DRAFT = """LIST: There is a dog [E1].
EXPLAIN: It was asked for [E1].
ILLUSTRATE: {} [E1].
COMPARE: Nothing rivals it [E1].
HYPOTHESIZE: So it is there [E1].
FINAL: yes"""


@pytest.fixture
def run(tmp_path):
    rows = []
    for n, (noun, answer) in enumerate([("dog", "yes"), ("dog", "no"), ("tree", "yes")]):
        PHOTO.rotate(n).save(tmp_path / f"{n}.png")
        rows.append(
            {"id": n, "image": f"{n}.png", "question": f"Is there a {noun}?", "answers": [answer]}
        )
    (data := tmp_path / "q.jsonl").write_text("\n".join(map(json.dumps, rows)))

    def run(name, model, settings=None):
        asked = pipeline(model, None, settings, detr=objects(("dog", (0, 0, 9, 9), 0.999)))
        Evaluation("custom", str(data)).run(asked, tmp_path / name)
        return tmp_path / name

    return run


def test_a_right_and_supported_trace_is_the_reply_to_the_verbalizers_own_prompt(run, tmp_path):
    outcome = collect_traces([run("composed", Model("Yes."))], tmp_path / "chains")
    assert outcome.dropped == {"has the wrong answer": 1, "is not supported": 1}
    (chain,) = read_chains(tmp_path / "chains")
    assert chain.pictures()[0].tobytes() == PHOTO.tobytes()
    assert chain.reply.startswith("LIST: There is a dog at the top left [E1].\nEXPLAIN: ")
    assert chain.reply.endswith("\nFINAL: yes")
    assert (chain.evidence[0].ref.bbox, chain.target) == ((0, 0, 9, 9), None)
    run("generated", model := Model("Yes.", draft=DRAFT), GENERATED)
    asked = next(prompt for prompt in model.prompts if "Reason in these steps" in prompt.text)
    assert chain.text == asked.context + asked.text


@pytest.mark.parametrize(("step", "kept"), [("It was seen", 1), ("There are 7 of them", 0)])
def test_a_written_trace_may_not_add_to_its_evidence(run, tmp_path, step, kept):
    folder = run("run", Model("Yes.", draft=DRAFT.format(step)), GENERATED)
    outcome = collect_traces([folder], tmp_path / "chains")
    assert (outcome.kept, outcome.dropped["has a fault: not in evidence"]) == (kept, 1 - kept)


def test_a_changed_image_and_a_run_without_traces_are_refused(run, tmp_path):
    full, bare = run("full", Model("Yes.")), run("bare", Model("Yes."), {"mode": "bare"})
    PHOTO.rotate(90).save(tmp_path / "0.png")
    for folder, named in ((full, "'0' is not the one"), (bare, "--mode full")):
        with pytest.raises(InputError, match=named):
            collect_traces([folder], tmp_path / "chains")
    assert not (tmp_path / "chains").exists()
