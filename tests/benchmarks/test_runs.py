import json
from functools import partial

import pytest
from fakes import PHOTO, Model, objects, pipeline
from PIL import Image

from moce import InputError
from moce.benchmarks.compare import compare, draw_profile
from moce.benchmarks.diagnose import diagnose
from moce.benchmarks.evaluate import Evaluation
from moce.benchmarks.report import Run
from moce.cli.evaluate_output import print_comparison, print_diagnosis, print_report


@pytest.fixture
def evaluate(tmp_path):
    rows = []
    for n, (noun, answer) in enumerate(
        [("dog", "yes"), ("dog", "yes"), ("cat", "no"), ("tree", "yes")]
    ):
        PHOTO.rotate(n).save(tmp_path / f"{n}.png")
        question = {"question": f"Is there a {noun}?", "answers": [answer], "category": f"${noun}$"}
        rows.append(json.dumps({"id": n, "image": f"{n}.png", "metric": "yesno"} | question))
    (data := tmp_path / "q.jsonl").write_text("\n".join(rows))

    def evaluate(name, model, mode="full", limit=None):
        asked = pipeline(model, settings={"mode": mode}, detr=objects(("dog", (0, 0, 9, 9), 0.999)))
        return Evaluation("custom", str(data), limit).run(asked, tmp_path / name)

    return evaluate


def test_a_run_keeps_its_settings_and_traces_and_resumes(evaluate, tmp_path, capsys):
    evaluate("run", Model("Yes."), limit=3)
    model = Model("Yes.")
    print_report(report := evaluate("run", model))
    run = Run.load(tmp_path / "run")
    assert [prompt.text.split("\n")[0] for prompt in model.prompts] == ["Is there a tree?"]
    assert (report.count, run.config["mode"], run.models["detr"]) == (4, "full", "fake@1")
    assert "torch" in run.versions
    assert "right when supported" in capsys.readouterr().out
    diagnosis = diagnose(tmp_path / "run")
    assert (diagnosis.questions, diagnosis.drafts, sum(diagnosis.faults.values())) == (4, 4, 0)
    assert (diagnosis.delivered.answers, diagnosis.delivered.citing) == (4, 4)


def test_a_run_folder_is_never_taken_over(evaluate, tmp_path):
    evaluate("run", Model("Yes."))
    before = (tmp_path / "run/run.json").read_bytes()
    with pytest.raises(InputError, match="mode was 'full'"):
        evaluate("run", Model("Yes."), "bare")
    with pytest.raises(InputError, match="not a run folder"):
        evaluate(".", Model("Yes."))
    assert (tmp_path / "run/run.json").read_bytes() == before


@pytest.mark.parametrize(
    ("change", "named"),
    [({"version": 2, "marks": 0}, "version 2; upgrade"), ({"marks": 0}, "damaged")],
)
def test_a_later_run_is_told_from_a_damaged_one(evaluate, tmp_path, change, named):
    evaluate("run", Model("Yes."), limit=1)
    file = tmp_path / "run/run.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(InputError, match=named):
        diagnose(file.parent)


def test_a_runs_own_answers_score_as_it_did_and_are_not_replaced(evaluate, tmp_path):
    report = evaluate("run", Model("No."))
    evaluate("other", Model("Yes."), "bare")
    score = partial(Evaluation("custom", str(tmp_path / "q.jsonl")).score, folder=tmp_path / "copy")
    for source in ("run", "copy"):
        again = score(tmp_path / source / "answers.jsonl")
        assert again.model_dump(exclude={"files"}) == report.model_dump(exclude={"files"})
    before = {path: path.read_bytes() for path in (tmp_path / "copy").glob("*.*")}
    with pytest.raises(InputError, match="other predictions"):
        score(tmp_path / "other/answers.jsonl")
    assert {path: path.read_bytes() for path in (tmp_path / "copy").glob("*.*")} == before


def test_comparison(evaluate, tmp_path, capsys):
    evaluate("no", Model("No."), "bare")
    evaluate("yes", Model("Yes."), "experts", limit=3)
    comparison = compare([tmp_path / "no", tmp_path / "yes"])
    first, second = comparison.runs
    assert (second.won, second.lost, first.left_out) == (["0", "1"], ["2"], 1)
    assert second.difference.score == pytest.approx(100 / 3, abs=0.01)
    assert (second.category_differences["$cat$"].score, second.cost.generated_tokens) == (-100, 2)
    print_comparison(comparison)
    assert "+33.3" in capsys.readouterr().out
    draw_profile(comparison, tmp_path / "profile.png")
    assert len(Image.open(tmp_path / "profile.png").getcolors(100_000)) > 10


def scored(folder, *predictions):
    rows = (json.dumps({"id": n} | row) for n, row in enumerate(predictions))
    (file := folder.with_suffix(".jsonl")).write_text("\n".join(rows))
    return Evaluation("custom", str(folder.with_name("q.jsonl"))).score(file, folder)


def test_a_run_with_nothing_supported_says_so(evaluate, tmp_path, capsys):
    none = scored(tmp_path / "none", *[{"answer": "yes", "support": "unsupported"}] * 4)
    scored(tmp_path / "some", *[{"answer": "yes", "support": "supported"}] * 3)
    assert not scored(tmp_path / "plain", *[{"answer": "yes"}] * 4).details
    assert scored(tmp_path / "failed", {"error": "broken"}).details["supported"].score == 0
    print_report(none)
    shown = " ".join(capsys.readouterr().out.split())
    assert "supported 0.0 (0.0 to 49.0) 4 right when supported n/a 0" in shown
    print_comparison(compare([tmp_path / name for name in ("none", "some", "plain")]))
    shown = " ".join(capsys.readouterr().out.split())
    assert "supported 0.0 (0.0 to 49.0) 75.0 (30.1 to 95.4) -" in shown
    assert "right when supported n/a 66.7 (20.8 to 93.8) -" in shown


def test_supported_nulls_have_their_own_figures(tmp_path):
    said = [None, None, None, "7", None]
    golds = [None, "7", "7", "7", None]
    PHOTO.save(tmp_path / "0.png")
    rows = (
        {"id": n, "image": "0.png", "question": "?", "answers": [g]} for n, g in enumerate(golds)
    )
    (tmp_path / "q.jsonl").write_text("\n".join(map(json.dumps, rows)))
    supports = [*["supported"] * 4, "unsupported"]
    predictions = ({"answer": a, "support": s} for a, s in zip(said, supports, strict=True))
    details = scored(tmp_path / "run", *predictions).details
    assert {name: (round(f.score), f.count) for name, f in details.items()} == {
        "supported": (80, 5),
        "right when supported": (50, 4),
        "supported null": (60, 5),
        "right when supported null": (33, 3),
    }


def test_table_3_and_the_faults(tmp_path, capsys):
    evidence = [{"id": "E1", "text": "North is 41.5"}, {"id": "E2", "text": "East is 67"}]
    drafts = {
        "clean": "COMPARE: Here East is 67 [E2] and North 41.5 [E1].\n"
        "HYPOTHESIZE: East [E2]\nFINAL: East",
        "wild": "LIST: it is 68 for West [E2] [E9]\nFINAL: 68\nCOMPARE: none",
        "mute": "[E2] 10.5.",
    }
    file = tmp_path / "drafts.jsonl"
    file.write_text(
        "\n".join(
            json.dumps({"id": k, "draft": d, "evidence": evidence}) for k, d in drafts.items()
        )
    )
    found = diagnose(file)
    assert found.levels["COMPARE"].model_dump() == {
        "present": 66.67,
        "cited": 50,
        "mean_citations": 2,
    }
    assert (found.start_levels["LIST"], found.start_levels["COMPARE"]) == (50, 50)
    assert set(found.faults.values()) == {1}
    assert [finding.id for finding in found.worst] == ["mute", "wild"]
    assert "not in evidence: 68, West in LIST" in found.worst[1].faults
    print_diagnosis(found)
    assert "1 of 3 citing steps" in capsys.readouterr().out
