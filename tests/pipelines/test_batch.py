import json
import os

import pytest
from fakes import PAGE, PHOTO, Model, pipeline
from filelock import FileLock

from moce import InputError, Pipeline
from moce.cli.terminal import show_logs
from moce.pipelines.batch import run_batch
from moce.pipelines.jobs import read_jobs


def row(key, **more):
    return {"id": key, "image": "a.png", "question": f"q{key}"} | more


@pytest.fixture
def batch(tmp_path):
    PHOTO.save(tmp_path / "a.png")

    def run(rows, model=None, settings=None):
        lines = [line if isinstance(line, str) else json.dumps(line) for line in rows]
        (tmp_path / "q.jsonl").write_text("\n".join(lines))
        model = model or Model(lambda prompt: prompt.text.split()[0])
        tally = run_batch(
            pipeline(model, settings=settings), read_jobs(tmp_path / "q.jsonl"), run.output
        )
        return tally, [json.loads(line) for line in run.output.read_text().splitlines()]

    run.output = tmp_path / "out.jsonl"
    return run


def test_bad_rows_are_reported_and_the_rest_go_on(batch):
    bad = [
        "{oops",
        row(2, image="gone.png"),
        {"id": 3},
        row(4, options="ab"),
        row(5, option=["a", "b"]),
    ]
    tally, rows = batch([*bad, row(1)])
    assert list(tally.failed) == ["line 1", 3, 4, 5, 2]
    assert [(r["id"], r["answer"]) for r in rows if "error" not in r] == [(1, "q1")]


def test_a_json_list_serves_as_well_as_lines(batch):
    tally, rows = batch([json.dumps([row(1), {}, row(2)], indent=2)])
    assert list(tally.failed) == ["entry 2"]
    assert [r["answer"] for r in rows if "error" not in r] == ["q1", "q2"]


def test_labels_and_names_never_reach_the_model(batch):
    model = Model()
    batch([row("secret", question="Why?", answers=["secret"], category="secret")], model)
    assert model.prompts
    assert not any("secret" in p.text + p.context or "a.png" in p.text for p in model.prompts)


def test_a_killed_run_resumes_with_no_row_lost_or_doubled(batch):
    def dying(prompt):
        if prompt.text.startswith("q3"):
            raise KeyboardInterrupt
        return "early"

    rows = [row(n) for n in (1, 2, 3, 4)]
    with pytest.raises(KeyboardInterrupt):
        batch(rows, Model(dying))
    with batch.output.open("a") as file:
        file.write('{"id": 3, "ans')
    tally, written = batch(rows)
    assert (tally.resumed, tally.answered) == (2, 2)
    assert [r["answer"] for r in written] == ["early", "early", "q3", "q4"]


def test_a_failed_row_is_tried_again(batch, tmp_path):
    rows = [row(1, image="late.png"), row(2)]
    batch(rows)
    PAGE.save(tmp_path / "late.png")
    assert [r.get("answer") for r in batch(rows)[1]] == ["q2", "q1"]


@pytest.mark.parametrize("change", ["question", "image", "settings", "model", "ids", "ledger"])
def test_other_results_are_neither_mixed_in_nor_overwritten(batch, tmp_path, change):
    batch([row(1)])
    before = batch.output.read_bytes()
    rows, model, settings = [row(1), row(2)], Model(), None
    match change:
        case "question":
            rows[0]["question"] = "other"
        case "image":
            PAGE.save(tmp_path / "a.png")
        case "settings":
            settings = {"mode": "bare"}
        case "model":
            model.identity = "fake@2"
        case "ids":
            del rows[0]
        case "ledger":
            (tmp_path / "out.jsonl.resume").unlink()
    with pytest.raises(InputError, match="choose another output"):
        batch(rows, model, settings)
    assert batch.output.read_bytes() == before


def test_a_batch_from_a_release_with_fewer_settings_resumes_only_at_their_defaults(batch, tmp_path):
    batch([row(1)])
    ledger = tmp_path / "out.jsonl.resume"
    header, *entries = map(json.loads, ledger.read_text().splitlines())
    del header["settings"]["router"]["by"], header["settings"]["writer"]
    ledger.write_text("".join(json.dumps(line) + "\n" for line in [header, *entries]))
    with pytest.raises(InputError, match=r"router\.by was 'rules'"):
        batch([row(1), row(2)], settings={"router.by": "model"})
    assert batch([row(1), row(2)])[0].resumed == 1


def test_duplicate_ids_are_refused(batch):
    with pytest.raises(InputError, match="'1' is used by more than one"):
        batch([row(1), row("1")])
    assert not batch.output.exists()


def test_a_second_writer_is_refused(batch):
    with FileLock(f"{batch.output}.lock"), pytest.raises(InputError, match="another process"):
        batch([row(1)])


def test_a_rows_length_takes_the_place_of_the_setting(batch):
    def asked(*lengths, setting):
        batch.output.unlink(missing_ok=True)
        rows = [row(n, question="Why?", length=length) for n, length in enumerate(lengths)]
        model = Model()
        tally, _ = batch(rows, model, {"answerer.length": setting, "mode": "experts"})
        return [prompt.text for prompt in model.prompts], tally.failed

    (short,), (long,) = (asked(None, setting=setting)[0] for setting in ("short", "long"))
    assert short != long
    assert asked("Long", "", setting="short") == ([long, short], {})
    assert asked(120, setting="short") == ([short], {})


def test_a_row_with_another_length_is_another_question(batch):
    batch([row(1, length="short")])
    assert batch([row(1, length="short")])[0].resumed == 1
    for rows in ([row(1, length="long")], [row(1)]):
        with pytest.raises(InputError, match="another question"):
            batch(rows)


def test_rows_of_other_weights_are_kept_and_counted_at_every_run(batch, monkeypatch, capsys):
    show_logs()
    batch([row(1), row(2)], Model("early"))
    settings = Pipeline.settings
    monkeypatch.setattr(Pipeline, "settings", lambda self: settings(self) | {"weights": "new"})
    for count in (3, 4):
        _, rows = batch([row(n + 1) for n in range(count)])
        assert [r["answer"] for r in rows] == ["early", "early", "q3", "q4"][:count]
        (warning,) = capsys.readouterr().err.splitlines()
        assert "kept 2 rows that an earlier release" in warning


def read_only(path):
    path.touch(0o444)


@pytest.mark.parametrize(
    ("make", "cause"), [(os.mkfifo, "not a regular"), (read_only, "read-only")]
)
@pytest.mark.parametrize("name", ["out.jsonl", "out.jsonl.resume"])
def test_an_output_that_cannot_be_written_is_refused_at_once(batch, tmp_path, make, cause, name):
    make(tmp_path / name)
    with pytest.raises(InputError, match=f"{name}: is {cause}"):
        batch([row(1)], model := Model())
    assert not model.loaded


def test_an_image_that_is_an_idle_pipe_fails_its_row(batch, tmp_path):
    os.mkfifo(tmp_path / "idle.png")
    tally, _ = batch([row(1, image="idle.png"), row(2)])
    assert (tally.answered, "nothing is writing" in tally.failed[1]) == (1, True)
