import json
import threading

import pytest
from fakes import PAGE, Model, pipeline

from moce import InputError
from moce.cogsense.chains import make_chains
from moce.cogsense.generators import TASKS
from moce.cogsense.puzzle import Facts, Puzzle
from moce.cogsense.sets import read_chains, read_set
from moce.cogsense.sources import SOURCES
from moce.cogsense.teacher import (
    INVENTED,
    UNTRUE,
    find_false_claims,
    parse_reply,
    task_prompt,
    teacher_prompt,
)
from moce.schema.backend import Abilities, Reply

MATRIX = Puzzle(
    id="1",
    task="matrix",
    image=[PAGE],
    question="Which?",
    option_images=[PAGE] * 4,
    answers=["B"],
    facts=[
        Facts(grid=(3, 5)),
        Facts(figures=["red circle"]),
        Facts(figures=["blue square", "blue square", "red cross"]),
        *[Facts()] * 2,
    ],
)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Option E fits.", INVENTED),
        ("Options A, B and F differ.", INVENTED),
        ("So it is choice (G).", INVENTED),
        ("**Option 5** is empty.", INVENTED),
        ("Image 6 shows it.", INVENTED),
        ("Panel 14 is dark.", INVENTED),
        ("The fourth row repeats.", INVENTED),
        ("Column 4 has none.", INVENTED),
        ("Option A is a blue circle.", UNTRUE),
        ("Image 2 shows a square, so it is out.", UNTRUE),
        ("Option B has three squares.", UNTRUE),
        ("Option B contains a red square in the corner.", UNTRUE),
        ("Option B has no crosses.", UNTRUE),
        ("Option B does not have a red cross.", UNTRUE),
        ("Option A is not red.", UNTRUE),
        ("Option A is a red star.", UNTRUE),
        ("Image 1 is a 4x4 grid.", UNTRUE),
        ("Option A is a red circle. Option B has two blue squares and a cross.", None),
        ("Option B has 3 figures. Option B is not red. Option A lacks a square.", None),
        ("The option I prefer is the one in panel 9, in the third row.", None),
        ("If option A is blue, it fits. Neither option B nor option A has a green circle.", None),
        ("Option A has a black border. Option A is a square image.", None),
        ("Option C is a green cross. Image 1 is 5 by 3.", None),
        ("The choice a person makes. Each row A shape. Images 2 to 5 are options.", None),
    ],
)
def test_claims(text, kind):
    assert {found for found, _ in find_false_claims(MATRIX, text)} == ({kind} if kind else set())


@pytest.mark.parametrize(
    ("reply", "parts"),
    [
        ("1. Red.\n\n- Round.\nSo, the answer is: <answer> B </answer>", ("Red.\nRound.", "B")),
        ("<answer>A</answer> at first.\nNo.\n<ANSWER>C</ANSWER>.", ("A at first.\nNo.", "C")),
        ("<answer>A</answer>\nStep 1: Red.", ("Red.", "A")),
        ("2.5 is half.\nThe answer is clearly B.", ("2.5 is half.", "The answer is clearly B.")),
    ],
)
def test_a_reply_is_taken_apart(reply, parts):
    assert parse_reply(reply) == parts


def test_every_task_has_its_own_method_and_no_prompt_holds_the_answer():
    general = task_prompt(MATRIX.replace(task="rows"))
    assert [t for t in (*SOURCES, *TASKS) if task_prompt(MATRIX.replace(task=t)) is general] == [
        "rows"
    ]
    assert teacher_prompt(MATRIX) == teacher_prompt(
        MATRIX.replace(answers=("C",), rationale="So C.")
    )


class Teacher(Model):
    def __init__(self, replies):
        super().__init__()
        self.replies = iter(replies)

    def generate(self, prompt, *, max_tokens, **_):
        self.prompts.append(prompt)
        if "Someone reasoned" in prompt.text:
            return Reply("No." if "moon" in prompt.text else "Yes.", 1)
        if isinstance(reply := next(self.replies), BaseException):
            raise reply
        return Reply(reply, 1, finished=not reply.endswith("..."))


def test_each_kind_of_bad_chain_is_dropped_and_a_stopped_run_resumes(generated, tmp_path):
    source, folder = generated(9, ["matrix"], [1]), tmp_path / "chains"
    puzzles = list(read_set(source))
    fine = "Every row has a single colour.\n"
    right = [f"<answer>{puzzle.answer}</answer>" for puzzle in puzzles]
    replies = [
        fine + right[0],
        f"{fine}<answer>{'A' if puzzles[1].answer != 'A' else 'B'}</answer>",
        f"{fine}Option G is out.\n{right[2]}",
        f"{fine}Option A is a black star.\n{right[3]}",
        f"{fine}The moon is out.\n{right[4]}",
        right[5],
        f"{fine}It is hard to say.",
        f"{fine}And...",
        InputError("too many tokens"),
    ]
    with pytest.raises(KeyboardInterrupt):
        make_chains(pipeline(Teacher([*replies[:3], KeyboardInterrupt()])), source, folder)
    teacher = Teacher(replies[3:])
    outcome = make_chains(pipeline(teacher), source, folder)
    dropped = [json.loads(line) for line in (folder / "dropped.jsonl").read_text().splitlines()]
    assert [row["reason"] for row in dropped] == list(outcome.dropped)
    assert list(outcome.dropped) == [
        *("has the wrong answer", INVENTED, UNTRUE, "was not confirmed on a second look"),
        *("gives no reasoning", "names no answer", "was cut at answerer.max_tokens", "failed"),
    ]
    assert {(len(prompt.pictures), prompt.edge) for prompt in teacher.prompts} == {(5, 512)}

    make_chains(pipeline(Teacher([fine + right[8]])), source, folder)
    first, last = read_chains(folder)
    assert (first.rationale, first.author, last.id) == (fine.strip(), "fake@1", puzzles[8].id)
    assert first.pictures() == puzzles[0].pictures()


def test_a_back_end_that_takes_several_requests_gets_them(generated, tmp_path):
    together = threading.Barrier(3, timeout=30)
    teacher = Model(
        lambda prompt: f"{together.wait()} was asked with two others. <answer>A</answer>"
    )
    teacher.abilities = Abilities(grammar=False, scores=False, concurrency=3)
    source = generated(12)
    outcome = make_chains(pipeline(teacher), source, tmp_path / "chains", recheck=False)
    assert outcome.kept == sum(puzzle.answer == "A" for puzzle in read_set(source)) > 0


def test_chains_never_mix_with_other_work(generated, tmp_path):
    source, other = generated(2), generated(2, name="other", seed=1)
    make_chains(pipeline(Model()), source, tmp_path / "chains", limit=1)
    for asked, puzzles, folder, named in [
        (pipeline(Model()), source, source, "not empty"),
        (pipeline(Model()), other, tmp_path / "chains", "another question"),
        (pipeline(Model(), settings={"answerer.edge": 256}), source, tmp_path / "chains", "edge"),
    ]:
        with pytest.raises(InputError, match=named):
            make_chains(asked, puzzles, folder)
