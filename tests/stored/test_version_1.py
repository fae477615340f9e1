"""What commit 423bf32 stored still opens whole.

That commit wrote the files in `v1`, with stand-ins for the models and a tiny model of random
weights. Pages of misses, logs, plots and the ablation's models are left out for their size.
Never edit or regenerate these files: a new format gets a folder of its own.
"""

import csv
import json
import os
import shlex
import shutil
import tomllib
from functools import partialmethod
from pathlib import Path

import pytest
from fakes import Expert, Model, objects, page
from openpyxl import load_workbook
from safetensors.numpy import load_file

from moce import Answer, InputError, Pipeline
from moce.cli.main import app
from moce.cogsense.sets import read_chains, read_set
from moce.extract import run
from moce.pipelines import batch

STORED = Path(__file__).parent / "v1"
SETTINGS = "--no-cache --set router.experts=detr,sam,ocr"
FIELDS = "--field 'total=What is the total?' --field 'policy=What is the policy?'"
BATCH = f"batch questions.jsonl -o answers.jsonl {SETTINGS}"
EVAL = f"eval custom questions.jsonl --flops 0 {SETTINGS}"
TABLES = ["half.csv", "table.xlsx", "rows.jsonl"]


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "v1"))


@pytest.fixture
def moce(capsys):
    def moce(line):
        capsys.readouterr()
        assert not app(shlex.split(line), standalone_mode=False)
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in line else printed.err

    return moce


@pytest.fixture
def model(monkeypatch, embedder):
    """The answerer of every pipeline that a command builds."""
    model = Model("4111", genre="Document")
    experts = {"detr": Expert("detr", objects()), "ocr": Expert("ocr", page())}
    build = partialmethod(Pipeline.__init__, backend=model, embedder=embedder, experts=experts)
    monkeypatch.setattr(Pipeline, "__init__", build)
    return model


def lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def contents(folder):
    files = filter(Path.is_file, Path(folder).rglob("*"))
    return {file.relative_to(folder): file.read_bytes() for file in files}


def cut_to(read, stored):
    """What was read, without the keys that later releases add."""
    if isinstance(stored, dict):
        return {key: cut_to(read[key], value) for key, value in stored.items()}
    if isinstance(stored, list):
        return [cut_to(*pair) for pair in zip(read, stored, strict=True)]
    return read


def totals(table):
    if table.endswith(".jsonl"):
        return [float(row["fields"]["total"]["value"]) for row in lines(table)]
    if table.endswith(".xlsx"):
        return [cell.value for cell in load_workbook(table).active["B"][1:]]
    return [float(row["total"]) for row in csv.DictReader(Path(table).read_text().splitlines())]


def test_results_keep_every_field():
    rows = [*lines("result.json"), *lines("answers.jsonl"), *lines("run/answers.jsonl")]
    for row in rows:
        stored = {key: value for key, value in row.items() if key not in ("id", "trace")}
        assert cut_to(Answer.model_validate(row).model_dump(mode="json"), stored) == stored
    result = Answer.model_validate_json(Path("result.json").read_text())
    assert (result.answer, [item.ref.page for item in result.cited]) == ("120", [1, 1, 1])


def test_a_config_file_keeps_every_setting():
    stored = tomllib.loads(Path("config.toml").read_text())
    assert cut_to(Pipeline(config="config.toml").config.model_dump(mode="json"), stored) == stored


def test_a_batch_resumes_and_says_what_it_kept(moce, model):
    before, said = lines("answers.jsonl"), moce(BATCH)
    assert (after := lines("answers.jsonl"))[:3] == before
    assert [row["id"] for row in after] == [row["id"] for row in lines("questions.jsonl")]
    assert said.count("earlier release") == said.count("kept 3 rows") == 1


@pytest.mark.parametrize("command", [BATCH, f"{EVAL} -o run"])
@pytest.mark.parametrize("setting", ["answerer.length=long", "answerer.model=other"])
def test_other_settings_are_refused(moce, model, command, setting):
    with pytest.raises(InputError, match=f"other settings .{setting.partition('=')[0]} was"):
        moce(f"{command} --set {setting}")
    assert (contents("."), model.loaded) == (contents(STORED), False)


def test_a_batch_is_not_finished_by_another_revision_of_its_model(moce, model):
    model.identity = "fake@2"
    with pytest.raises(InputError, match="another model"):
        moce(BATCH)
    assert lines("answers.jsonl") == lines(STORED / "answers.jsonl")


def test_an_unfinished_run_is_left_as_it_is_and_can_be_scored(moce, model):
    advice = "--predictions half-run/answers.jsonl"
    with pytest.raises(InputError, match=rf"0\.1\.0.*mix two releases.*{advice}"):
        moce(f"{EVAL} -o half-run")
    assert (contents("."), model.loaded) == (contents(STORED), False)
    right = moce(f"eval custom questions.jsonl {advice} --json")["details"]["right when supported"]
    assert (right["score"], right["count"]) == (100, 2)


def test_a_finished_run_gives_its_report_and_takes_no_more_questions(moce, model):
    stored = json.loads(Path("run/run.json").read_text())["report"]
    assert cut_to(moce(f"{EVAL} -o run --json"), stored) == stored
    assert (contents("."), model.loaded) == (contents(STORED), False)
    with Path("questions.jsonl").open("a") as file:
        json.dump({"id": "new", "image": "dog.png", "question": "Who?", "answers": ["x"]}, file)
    with pytest.raises(InputError, match="mix two releases"):
        moce(f"{EVAL} -o run")


@pytest.mark.parametrize("table", TABLES)
def test_an_extraction_keeps_its_values(moce, model, table):
    said, kept = moce(f"extract bills -o {table} {FIELDS} {SETTINGS}"), 2 - (table == "half.csv")
    assert f"{kept} already done" in said
    assert said.count("earlier release") == said.count(f"kept {kept} row") == 1
    assert totals(table) == [2.5, 10.5]


@pytest.fixture
def other_defaults(monkeypatch):
    """Call it to upgrade to a release in which a default has changed and a setting is new."""
    settings, defaults = Pipeline.settings, batch.default_settings()

    def upgrade(name):
        later = {"embedder": {"model": name, "revision": "main"}, "new": {name: 1}}
        monkeypatch.setattr(
            Pipeline, "settings", lambda own: settings(own) | later | {"weights": name}
        )
        for module in (batch, run):
            monkeypatch.setattr(module, "default_settings", lambda: defaults | later)

    return upgrade


@pytest.mark.parametrize(
    ("command", "kept"),
    [(BATCH, (3, 5)), (f"extract bills -o half.csv {FIELDS} {SETTINGS}", (1, 2))],
)
def test_a_changed_default_is_no_change_of_settings(moce, model, other_defaults, command, kept):
    for release, count in zip(("second", "third"), kept, strict=True):
        other_defaults(release)
        said = moce(command)
        assert f"{count} already done" in said and f"kept {count} row" in said


def test_extracted_json_rows_are_written_again_with_every_field(moce, model):
    stored = lines("rows.jsonl")
    Path("rows.jsonl").unlink()
    moce(f"extract bills -o rows.jsonl {FIELDS} {SETTINGS}")
    assert (cut_to(lines("rows.jsonl"), stored), model.loaded) == (stored, False)


@pytest.mark.parametrize("setting", ["answerer.length=short", "answerer.edge=256"])
def test_under_other_settings_an_extraction_is_worked_out_anew(moce, model, setting):
    before = lines(kept := "table.xlsx.resume/answers.jsonl")
    said = moce(f"extract bills -o table.xlsx {FIELDS} {SETTINGS} --set {setting}")
    assert "2 answered, 0 already done" in said and "earlier release" not in said
    assert (totals("table.xlsx"), lines(kept)[: len(before)]) == ([2.5, 10.5], before)


def test_a_run_is_compared_diagnosed_and_turned_into_chains(moce, monkeypatch):
    moce("eval custom questions.jsonl --predictions answers.jsonl -o later")
    old, new = moce("compare run later --json")["runs"]
    assert (old["mode"], old["score"]["score"], new["lost"]) == ("full", 80, ["policy"])
    assert old["categories"]["bill"]["count"] == 3
    assert old["details"]["supported null"]["score"] == 20
    diagnosis = moce("diagnose run --json")
    assert (diagnosis["drafts"], diagnosis["faults"]["unknown id"]) == (5, 0)
    monkeypatch.setattr("moce.cogsense.traces.TransformersBackend", lambda *settings: Model())
    moce("cogsense traces run -o again")
    rationales = [row["rationale"] for row in lines("traces/questions.jsonl")]
    assert [c.rationale for c in read_chains("again") if c.task == "bloom"] == rationales
    assert {"plain", "answer"} <= {chain.task for chain in read_chains("again")}
    moce("cogsense traces run -o drafts --no-answers")
    assert [chain.rationale for chain in read_chains("drafts")] == rationales


def test_a_puzzle_set(moce):
    puzzles = list(read_set("puzzles"))
    assert [(puzzle.id, puzzle.target) for puzzle in puzzles] == [
        ("search1-0-0", 1),
        ("search1-0-1", 3),
    ]
    assert [picture.size for picture in puzzles[0].pictures()] == [(48, 48)] * 5
    moce("cogsense split puzzles --test 1 -o parts")
    rows = lines("parts/train/questions.jsonl") + lines("parts/test/questions.jsonl")
    stored = lines("puzzles/questions.jsonl")
    assert cut_to(sorted(rows, key=lambda row: row["id"]), stored) == stored


def test_chains_are_read_and_their_teacher_is_not_asked_again(moce, model):
    assert [chain.reply for chain in read_chains("chains")] == [
        f"Only one of the options holds the target.\n\n<answer>{letter}</answer>" for letter in "AC"
    ]
    prompts = [row["prompt"] for row in lines("traces/questions.jsonl")]
    assert [chain.text for chain in read_chains("traces")] == prompts
    stored = lines("chains/questions.jsonl")
    moce("cogsense chains puzzles -o chains")
    assert (cut_to(lines("chains/questions.jsonl"), stored), model.prompts) == (stored, [])


def test_a_recipe_and_its_chains_are_known_as_those_of_a_finished_model(moce):
    moce(command := "cogsense sft chains --recipe recipe.toml -o sft")
    assert contents("sft") == contents(STORED / "sft")
    with pytest.raises(InputError, match=r"another sft\.beta"):
        moce(f"{command} --set sft.beta=0.1")


def test_training_goes_on_from_its_checkpoint(moce):
    # A local model is known by its files' times, which git does not keep.
    for file in Path("sft").iterdir():
        os.utime(file, (0, 0))
    said = moce("cogsense rl chains --recipe recipe.toml --model sft -o rl")
    assert ("rl 1/2" in said, "rl 2/2" in said) == (False, True)
    notes = json.loads(Path("sft/cogsense.json").read_text())
    assert cut_to(json.loads(Path("rl/cogsense.json").read_text()), notes) == notes
    head, trained = (load_file(f"{stage}/cogsense.safetensors") for stage in ("sft", "rl"))
    assert head and all((trained[name] == tensor).all() for name, tensor in head.items())


@pytest.mark.parametrize("folder", ["sft", "rl/step-1"])
def test_a_trained_model_answers(folder):
    settings = {"mode": "bare", "answerer.model": folder, "answerer.max_tokens": 8}
    question, *options = next(read_set("puzzles")).pictures()
    result, trace = Pipeline("cogsense", overrides=settings).trace(
        question, "Which?", option_images=options
    )
    assert result.answer in set("ABCD") and trace.rationale


def test_an_ablation_keeps_its_results(moce):
    stored = lines("ablation/results.jsonl")
    variants = "--variant base --variant sft+lvip"
    rows = moce(f"cogsense ablate --recipe recipe.toml -o ablation {variants} --json")
    assert cut_to(rows, stored) == stored
    assert not Path("ablation/base").exists()
    estimates = moce("cogsense compare ablation --json")
    assert ("sft+lvip", "greedy", 25) in [
        (e["variant"], e["measure"], e["mean"]) for e in estimates
    ]
