import json
import sys
from pathlib import Path

import pytest
from fakes import PHOTO, Model, objects, pipeline

from moce.cli.main import main
from moce.cli.options import PipelineFlags

PETS = objects(("dog", (1, 2, 30, 40), 0.999), ("cat", (50, 2, 80, 40), 0.999))
RECORDING = Path("runs/recording.jsonl")


def write_set(folder, *rows):
    (folder := Path("data", folder)).mkdir(parents=True, exist_ok=True)
    PHOTO.save(folder / "a.png")
    lines = (
        json.dumps({"id": n, "image": "a.png", "question": question, "answers": [answer]})
        for n, (question, answer) in enumerate(rows)
    )
    (folder / "questions.jsonl").write_text("\n".join(lines))


@pytest.fixture
def scorecard(tmp_path, monkeypatch, capsys):
    """Runs the command on new fake models. `scorecard.calls` counts what they were asked."""
    monkeypatch.chdir(tmp_path)
    write_set("photos/pets", ("Is there a dog?", "yes"), ("Is there a cat?", "no"))
    write_set("riddles", ("Is it Tuesday?", "yes"))

    def run(*arguments, data="data", settings=None):
        asked = pipeline(model := Model("Yes."), settings=settings, detr=PETS)
        monkeypatch.setattr(PipelineFlags, "build", lambda _: asked)
        monkeypatch.setattr(sys, "argv", ["moce", "scorecard", data, *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        run.calls = model.loaded + len(model.prompts) + asked.experts["detr"].runs
        return stop.value.code, *capsys.readouterr()

    return run


def test_the_table_has_a_row_for_each_set_and_one_for_all(scorecard):
    status, output, _ = scorecard()
    header, _, *rows = (" ".join(line.split()) for line in output.strip().splitlines())
    assert (status, header) == (0, "Set Questions Score Supported Right Supported null Right")
    assert rows == [
        "photos/pets 2 50.0 2 (100%) 50.0 0 (0%) n/a",
        "riddles 1 100.0 0 (0%) n/a 0 (0%) n/a",
        "All 3 66.7 2 (67%) 50.0 0 (0%) n/a",
    ]


def test_the_json_pools_the_sets_by_question(scorecard):
    card = json.loads(scorecard("--json")[1])
    assert (card["version"], list(card["sets"])) == (1, ["photos/pets", "riddles"])
    assert card["overall"] == {
        "questions": {"count": 3, "score": 66.6667},
        "supported": {"count": 2, "score": 50},
        "supported_null": {"count": 0, "score": None},
        "unanswered": 0,
    }
    assert json.loads(scorecard("--json", "--limit", "1")[1])["overall"]["questions"]["count"] == 2


def test_a_second_run_asks_no_model_but_for_what_is_new(scorecard):
    first = scorecard("--json")[1]
    assert scorecard.calls
    assert (scorecard("--json")[1], scorecard.calls) == (first, 0)
    write_set("more", ("Is it Friday?", "no"))
    assert (scorecard()[0], scorecard.calls > 0) == (0, True)


def test_a_line_that_was_cut_off_is_recorded_again_once(scorecard):
    first = scorecard("--json")[1]
    RECORDING.write_bytes(RECORDING.read_bytes()[:-9])
    assert (scorecard("--json")[1], scorecard.calls > 0) == (first, True)
    assert (scorecard("--json")[1], scorecard.calls) == (first, 0)


def test_a_back_ends_own_settings_are_part_of_what_is_recorded(scorecard):
    asked = []
    for seed in (1, 1, 2):
        scorecard(settings={"answerer.backend": "cogsense", "answerer.seed": seed})
        asked.append(scorecard.calls > 0)
    assert asked == [True, False, True]


def test_each_set_keeps_its_run_even_one_in_the_top_folder(scorecard):
    write_set(".", ("Is there a dog?", "yes"))
    assert scorecard("-o", "out")[0] == 0
    kept = sorted(path.parent.name for path in Path("out").glob("*/run.json"))
    assert kept == ["_", "photos-pets", "riddles"]


def test_a_question_that_fails_counts_as_wrong_and_exits_1(scorecard):
    Path("data/riddles/a.png").write_text("no image")
    status, output, errors = scorecard()
    assert (status, "1 questions have no answer" in errors) == (1, True)
    assert output.split("All")[1].split()[:2] == ["3", "33.3"]


@pytest.mark.parametrize(
    ("data", "flags", "named"),
    [
        ("gone", "", "gone: is not a folder with a questions.jsonl"),
        ("data", "-o data", "data: exists"),
        ("data", "--recording data", "is a folder"),
        ("data", "--recording data/riddles/a.png", "is not a recording"),
        ("data", "--recording data/riddles/questions.jsonl", "is not a recording"),
        ("data", "--recording newer.jsonl", "upgrade moce"),
    ],
)
def test_a_bad_call_exits_2_and_changes_no_file(scorecard, data, flags, named):
    Path("newer.jsonl").write_text('{"version": 2, "call": "a"}')
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    status, output, errors = scorecard(*flags.split(), data=data)
    assert (status, output, named in errors, scorecard.calls) == (2, "", True, 0)
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def test_a_bad_row_in_the_last_set_is_named_before_any_model_runs(scorecard):
    write_set("worst", ("Is it?", ["nested"]))
    status, _, errors = scorecard()
    assert (status, "worst/questions.jsonl, line 1" in errors, scorecard.calls) == (2, True, 0)
