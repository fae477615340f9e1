"""The recipes `imagery` and `rationales` at a few updates, and the comparison of seeds."""

import json
import shlex

import pytest
import torch
from safetensors.torch import load_file
from scipy.stats import ttest_rel

from moce import InputError
from moce.cli.main import app
from moce.cogsense import generators
from moce.cogsense.training import ablation, results
from moce.cogsense.training.checkpoints import write_record
from moce.cogsense.training.recipe import load_recipe

QUICK = {"ablation.train": 12, "ablation.test": 10, "sft.steps": 3, "sft.batch": 4, "rl.batch": 2}
QUICK |= {"rl.steps": 2}


def flags(settings):
    return " ".join(f"--set {key}={value}" for key, value in settings.items())


@pytest.fixture
def moce(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def moce(line):
        capsys.readouterr()
        assert not app(["cogsense", *shlex.split(line)], standalone_mode=False)
        printed = capsys.readouterr().out
        return json.loads(printed) if "--json" in line else printed

    return moce


def test_imagery_trains_paired_variants_on_answers_alone(moce, tmp_path):
    # With LVIP's weight all but gone, variants differ only if their start or order of items does.
    recipe = load_recipe("imagery").ablation
    weights = ["sft.beta", *(f"ablation.changes.{name}.beta" for name in recipe.changes)]
    settings = flags(QUICK | dict.fromkeys(weights, 1e-12))
    rows = moce(f"ablate --recipe imagery --seed 1 -o imagery-1 {settings} --json")
    assert [row["variant"] for row in rows] == list(recipe.variants)
    assert all(row["sampled"] is None and row["curve"][-1] == [3, row["greedy"]] for row in rows)
    first, *others = (
        load_file(tmp_path / "imagery-1" / row["variant"] / "model.safetensors") for row in rows
    )
    for other in others:
        torch.testing.assert_close(other, first, atol=1e-4, rtol=0)
    pictures = {path.name for path in tmp_path.glob("imagery-1/*.png")}
    assert pictures == {"results.png", *(f"imagined-{row['variant']}.png" for row in rows[1:])}
    assert "Mental Simulation" in moce("compare imagery-1 --plot curves.png")
    assert (tmp_path / "curves.png").stat().st_size


def test_rationales_counts_valid_ones_and_rl_takes_bare_answers(moce, tmp_path):
    quick = QUICK | {"ablation.fresh": 4}
    steps = {
        f"ablation.changes.{name}.steps": 2 for name in load_recipe("rationales").ablation.changes
    }
    rows = moce(f"ablate --recipe rationales -o out {flags(quick | steps)} --json")
    assert len(rows) == 5 and all(0 <= row["distinct_valid"] <= 8 for row in rows)
    assert "distinct_valid" in moce(f"ablate --recipe rationales -o out {flags(quick | steps)}")

    drawn = ablation.puzzles(load_recipe("rationales", quick))
    assert len({puzzle.groups for part in drawn for puzzle in part}) == 12 + 4 + 10
    assert all(chain.rationale for chain in drawn.sft) and not any(p.rationale for p in drawn.rl)
    generators.write(iter(drawn.rl), 4, tmp_path / "bare")
    moce(f"rl bare --recipe rationales --model out/sft+lvip -o rl {flags(QUICK)}")
    assert (tmp_path / "rl" / "config.json").exists()
    with pytest.raises(InputError, match="no rationale"):
        moce("sft bare -o sft")


def test_micro_soon_learns_to_find_a_piece_among_the_options(tmp_path):
    settings = {"ablation.tasks": ["rotation"], "ablation.test": 60, "ablation.curve": 0}
    recipe = load_recipe("imagery", settings | {"sft.steps": 100})
    (row,) = ablation.ablate(recipe, tmp_path, ["sft"])
    assert row["accuracy"] > 50


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"ablation.variants": ["lvip"]}, "unknown variant 'lvip'"),
        ({"ablation.changes.grpo.rate": 1}, "unknown variant 'grpo'"),
        ({"ablation.changes.cogsense.beta": 1}, "ablation.changes.cogsense.beta"),
        ({"ablation.changes.sft.steps": 0}, "ablation.changes.sft.steps is 0"),
    ],
)
def test_bad_variants_are_refused_before_any_work(tmp_path, setting, message):
    with pytest.raises(InputError, match=message):
        ablation.ablate(load_recipe("imagery", setting), tmp_path / "out")
    assert not list(tmp_path.iterdir())


def stored(folder, seed, scores, **changes):
    recipe = load_recipe("imagery", changes | {"seed": seed})
    write_record(folder, {"recipe": recipe.model_dump(mode="json")})
    rows = ({"variant": name, "greedy": x, "categories": {}} for name, x in scores.items())
    results.write_results(folder, rows)


def test_gains_are_paired_by_seed(moce, tmp_path):
    plain, joint = [40, 60, 80], [43, 62, 84]
    for seed in range(3):
        stored(
            tmp_path / str(seed), seed, {"base": 25, "sft": plain[seed], "sft+lvip": joint[seed]}
        )
    *_, baseline, gained = moce("compare 0 1 2 --json")
    assert (baseline["mean"], baseline["gain"], gained["gain"]) == (60, None, 3)
    assert gained["interval"] == pytest.approx(ttest_rel(joint, plain).confidence_interval())
    assert "+0.5 to +5.5" in moce("compare 0 1 2")
    assert moce("compare 0 --baseline base --json")[1]["gain"] == 15

    stored(tmp_path / "short", 3, {"base": 25})
    stored(tmp_path / "other", 3, {"base": 25, "sft": 1, "sft+lvip": 1}, equations="paper")
    for line, message in [
        ("0 0", "repeats the seed 0"),
        ("0 other", "another recipe"),
        ("0 short", "other variants"),
        ("0 missing", "has no results.jsonl"),
        ("0 --baseline grpo", "unknown variant"),
        ("0 --plot curves.png", "no learning curves"),
    ]:
        with pytest.raises(InputError, match=message):
            moce(f"compare {line}")
