import json
from pathlib import Path

import pytest
from fakes import PHOTO, Model, objects, page, pipeline

from moce import InputError
from moce.benchmarks.evaluate import Evaluation
from moce.cogsense.sets import read_chains
from moce.cogsense.traces import Student, collect_traces
from moce.cogsense.training.recipe import load_recipe
from moce.reasoning.prompts import SHORT
from moce.schema.backend import Reply

BILL = Path(__file__).parents[1] / "stored" / "v1" / "bills" / "2.pdf"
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


def test_the_students_own_replies_are_mixed_in_right_or_wrong(run, tmp_path):
    student = Model(lambda prompt: "No." if SHORT in prompt.text else "It is noise.")
    collect_traces([run("run", Model("Yes."))], tmp_path / "chains", student=Student(student, 256))
    chains = list(read_chains(tmp_path / "chains"))
    own = [chain for chain in chains if chain.author == student.identity]
    assert [(c.task, c.reply) for c in own] == [
        ("plain", "No."),
        ("description", "It is noise."),
    ] * 3
    assert [(c.text, c.pictures()[0].tobytes(), 256) for c in own] == [
        (p.text, p.pictures[0].image.tobytes(), p.edge) for p in student.prompts
    ]
    run("bare", bare := Model(), {"mode": "bare"})
    assert [c.text for c in own[::2]] == [prompt.text for prompt in bare.prompts]


def test_an_answer_from_a_draft_is_the_reply_to_the_answerers_own_prompt(run, tmp_path):
    folder = run("run", model := Model("Yes.", draft=DRAFT.format("It was seen")), GENERATED)
    collect_traces([folder], tmp_path / "chains", student=Student(Model(), 512))
    answers = {c.id: c for c in read_chains(tmp_path / "chains") if c.task == "answer"}
    assert "1/answer" not in answers, "its answer is wrong"
    asked = next(prompt for prompt in model.prompts if "FINAL: yes" in prompt.text)
    assert (answers["0/answer"].text, answers["0/answer"].reply) == (asked.text, "yes")


def test_a_reply_that_was_cut_is_not_trained_on(run, tmp_path):
    student = Model()
    student.generate = lambda prompt, max_tokens: Reply("It goes on", 0.5, finished=False)
    outcome = collect_traces(
        [run("run", Model("Yes."))], tmp_path / "c", student=Student(student, 512)
    )
    assert outcome.dropped["the model's own reply is empty or too long"] == 6
    assert {chain.task for chain in read_chains(tmp_path / "c")} == {"bloom", "answer"}


def test_a_question_that_the_student_cannot_take_loses_no_other(run, tmp_path):
    def own(prompt):
        if "tree" in prompt.text:
            raise InputError("too long")
        return "No."

    student = Student(Model(own), 512)
    outcome = collect_traces([run("run", Model("Yes."))], tmp_path / "chains", student=student)
    assert outcome.examples["failed"] == "2/plain: too long"
    assert sum(chain.task == "plain" for chain in read_chains(tmp_path / "chains")) == 2


def only_run(tmp_path, asked, **row):
    (data := tmp_path / "one.jsonl").write_text(json.dumps({"id": "a"} | row))
    Evaluation("custom", str(data)).run(asked, tmp_path / "run")
    return [tmp_path / "run"]


def test_without_a_good_trace_nothing_is_kept_and_no_model_is_asked(tmp_path):
    PHOTO.save(tmp_path / "a.png")
    runs = only_run(tmp_path, pipeline(), image="a.png", question="Why?", answers=["so"])
    outcome = collect_traces(runs, tmp_path / "chains", student=Student(student := Model(), 512))
    assert (outcome.kept, student.prompts) == (0, [])
    with pytest.raises(InputError, match="--no-answers"):
        Student.of(load_recipe("tiny"))


def test_a_multiple_choice_trace_is_shown_its_options(tmp_path):
    PHOTO.save(tmp_path / "a.png")
    dog = objects(("dog", (0, 0, 9, 9), 0.999))
    row = {"question": "Is there a dog?", "options": ["no", "yes"], "answers": ["B"]}
    runs = only_run(tmp_path, pipeline(Model("Yes."), detr=dog), image="a.png", **row)
    collect_traces(runs, tmp_path / "chains")
    (chain,) = read_chains(tmp_path / "chains")
    writer = Model("Yes.", draft=DRAFT)
    pipeline(writer, None, GENERATED, detr=dog).answer(
        PHOTO, row["question"], options=row["options"]
    )
    assert chain.text in [prompt.context + prompt.text for prompt in writer.prompts]
    assert "A. no\nB. yes" in chain.text and chain.reply.endswith("FINAL: B")


@pytest.mark.weights
def test_an_answer_that_needed_no_model_is_a_trace_too(tmp_path, embedder):
    asked = pipeline(model := Model(), embedder, ocr=page())
    row = {"question": "What is the total?", "answers": ["10.50"], "metric": "relaxed"}
    runs = only_run(tmp_path, asked, image=str(BILL), **row)
    collect_traces(runs, tmp_path / "chains", student=Student(Model(), 512))
    draft, *_, answer = read_chains(tmp_path / "chains")
    assert not model.prompts
    assert "Worked out: " in draft.text and draft.reply.endswith(f"FINAL: {answer.reply}")
    assert answer.task == "answer" and "HYPOTHESIZE: " in answer.text
