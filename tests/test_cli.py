import json
import re
import subprocess
import sys

import pytest
from fakes import EXAMPLES, PHOTO, PROSE, WORD, Model, objects, pipeline, wordy

from moce.cli.main import main
from moce.cli.settings import settings
from moce.pipelines.config import PRESETS, load_config


def moce(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "moce", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "| torch\n" not in done.stderr.replace("  ", "")
    assert " torch." not in done.stderr
    assert not re.search(r"\| +(fastapi|ray|moce\.server)\b", done.stderr)
    errors = [line for line in done.stderr.splitlines() if not line.startswith("import time:")]
    return done.returncode, done.stdout, errors


def test_help_and_cards_need_no_torch():
    assert "answer" in moce("--help")[1]
    cards = {card["name"]: card for card in json.loads(moce("experts", "--json")[1])}
    assert list(cards) == ["detr", "owl", "sam", "deplot", "ocr", "reader"]
    assert len(cards["detr"]["classes"]) == 80


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["answer", "gone.png", "What?"], "gone.png"),
        (["answer", EXAMPLES / "chart.png", "What?", "--set", "colour=red"], "answerer"),
        (["answer", EXAMPLES / "chart.png", "What?", "--length", "tall"], "auto, short or long"),
        (["batch", "gone.jsonl", "-o", "out.jsonl", "--length", "tall"], "'short' or 'long'"),
        (["batch", "gone.jsonl", "-o", "out.jsonl"], "gone.jsonl"),
        (["eval", "imagenet", "."], "pope"),
        (["cogsense", "build", "sudoku", ".", "-o", "out"], "bongard-hoi"),
        (["cogsense", "generate", "-o", EXAMPLES], "not empty"),
        (["cogsense", "chains", EXAMPLES, "-o", "out"], "build rows"),
        (["cogsense", "inspect", EXAMPLES, "--sheet", EXAMPLES / "chart.png"], "new .png"),
    ],
)
def test_a_bad_call_exits_2_with_one_line(arguments, named):
    status, output, (error,) = moce(*arguments)
    assert (status, output) == (2, "")
    assert named in error


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    PHOTO.save(tmp_path / "a.png")
    monkeypatch.chdir(tmp_path)

    def run(model, *arguments):
        seen = objects(("dog", (1, 2, 30, 40), 0.999), ("cat", (50, 2, 80, 40), 0.999))

        def fake(preset, config, overrides):
            return pipeline(model, settings=overrides, detr=seen)

        monkeypatch.setattr("moce.pipelines.pipeline.Pipeline", fake)
        monkeypatch.setattr(sys, "argv", ["moce", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, capsys.readouterr().out

    return run


def test_the_answer_comes_first_and_only_cited_evidence_is_shown(run):
    status, output = run(Model("Yes."), "answer", "a.png", "Is there a dog?")
    assert status == 0
    assert output.startswith("yes\nsupported")
    assert "[1, 2, 30, 40]" in output
    assert "cat" not in output


def test_json_is_the_contract(run):
    result = json.loads(run(Model("Yes."), "answer", "a.png", "Is there a dog?", "--json")[1])
    assert list(result) == [
        *("version", "answer", "support", "confidence", "alternatives", "warnings"),
        *("steps", "evidence", "experts", "models", "engines", "timings"),
    ]
    assert result["evidence"][0] == {
        **{"id": "E1", "type": "ENTITY", "text": "There is a dog", "expert": "detr"},
        **{"score": 0.999, "ref": {"image": 0, "bbox": [1, 2, 30, 40]}},
    }


@pytest.mark.parametrize("preset", PRESETS)
def test_the_printed_settings_are_a_config_file_that_gives_the_same(preset, tmp_path, capsys):
    settings(preset=preset, sets=["experts.yolo.threshold=0.4"])
    (tmp_path / "all.toml").write_text(capsys.readouterr().out)
    expected = load_config(preset, overrides={"experts.yolo.threshold": 0.4})
    assert load_config(file=tmp_path / "all.toml").model_dump() == expected.model_dump()


def test_a_reply_cannot_command_the_terminal(run):
    output = run(Model("[red]x\x1b[2J"), "answer", "a.png", "What?")[1]
    assert output.startswith("[red]x [2J")


def test_a_batch_with_a_failed_row_exits_1(run, tmp_path):
    rows = [{"id": name, "image": name, "question": "What?"} for name in ("a.png", "b.png")]
    (tmp_path / "q.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert run(Model(), "batch", "q.jsonl", "-o", "out.jsonl") == (1, "")
    assert len((tmp_path / "out.jsonl").read_text().splitlines()) == 2


def test_options_may_be_images(run):
    options = ["--option-image", "a.png", "--option-image", str(EXAMPLES / "chart.png")]
    status, output = run(model := Model("B"), "answer", "a.png", "Which?", *options)
    assert (status, output[:3], len(model.prompts[-1].pictures)) == (0, "B. ", 3)


def test_puzzles_go_from_generator_to_table_with_one_tile_an_image(run):
    model, bare = Model("A"), ["--mode", "bare", "--flops", "0"]
    made = run(model, "cogsense", "generate", "-o", "set", "-n", "30", "--size", "64")
    assert made == (0, "set: 30 kept\n")
    shares = json.loads(
        run(model, "cogsense", "split", "set", "-o", "two", "--test", "5", "--json")[1]
    )
    assert sum(share["test"] for share in shares) == 5
    assert "Nearest the mean" in run(model, "cogsense", "inspect", "two/train")[1]
    status, table = run(model, "eval", "cogsense", "two/test", *bare)
    assert (status, {prompt.edge for prompt in model.prompts}) == (0, {512})
    assert "Visual Routines" in table.splitlines()[0]
    run(model, "eval", "cogsense", "two/test", *bare, "--set", "answerer.bare_edge=0")
    assert model.prompts[-1].edge is None


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--length short", WORD),
        ("--length long", PROSE),
        ("--set answerer.length=long", PROSE),
        ("--set answerer.length=long --length short", WORD),
    ],
)
def test_the_length_flag_beats_the_setting_and_a_row_beats_both(run, tmp_path, flags, expected):
    output = run(wordy(), "answer", "a.png", "What is it?", *flags.split())[1]
    assert output.splitlines()[0] == expected
    (tmp_path / "q.csv").write_text(
        "id,image,question,length\n"
        + "".join(f"row {n},a.png,What is it?,{n}\n" for n in ("", "short", "Long", "tall"))
    )
    assert run(wordy(), "batch", "q.csv", "-o", "out.jsonl", *flags.split())[0] == 0
    rows = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    answers = {row["id"]: row["answer"] for row in rows}
    assert answers == {"row": expected, "row short": WORD, "row Long": PROSE, "row tall": expected}


def test_a_batch_does_not_resume_at_another_length(run, tmp_path):
    (tmp_path / "q.csv").write_text("id,image,question\n1,a.png,What is it?")
    batch = ["batch", "q.csv", "-o", "out.jsonl", "--length"]
    assert [run(wordy(), *batch, n)[0] for n in ("long", "long", "short")] == [0, 0, 2]


def test_check_prints_each_claim_and_writes_a_report(run, tmp_path):
    status, said = run(Model("No."), "check", "a.png", "A dog and a horse.", "--report", "r.png")
    assert (status, said.splitlines()[1]) == (0, "conflict: the evidence refutes a part of it")
    assert re.search(r"conflict +there is a horse", said)
    assert (tmp_path / "r.png").exists()
