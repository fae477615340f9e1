"""Checking a caption or an answer, in Python, in a batch and in a report."""

import json
from dataclasses import replace

import pytest
from fakes import PAGE, PHOTO, Expert, Model, NoEmbedder, objects, pipeline

from moce import InputError, Pipeline
from moce.documents.charts.parse import parse_table
from moce.evidence.records import TextLines
from moce.pipelines.batch import run_batch
from moce.pipelines.jobs import read_jobs


@pytest.mark.parametrize(
    ("claim", "question", "support"),
    [
        ("A dog and a cat.", None, "supported"),
        ("The cat is to the right of the dog.", None, "supported"),
        ("There is no horse.", None, "supported"),
        ("A dog and a horse.", None, "conflict"),
        ("A dog and a ladder.", None, "conflict"),
        ("The cat is to the left of the dog.", None, "conflict"),
        ("There are seven cups.", None, "conflict"),
        ("A dog chases a cat.", None, "unsupported"),
        ("It may be a horse.", None, "unsupported"),
        ("The dog is not chasing a horse.", None, "unsupported"),
        ("Hier ist kein Pferd.", None, "unsupported"),
        ("Yes", "Is there a dog in the image?", "supported"),
        ("No.", "Is there a dog in the image?", "conflict"),
        ("Yes, and a horse too.", "Is there a dog in the image?", "conflict"),
        ("left", "On which side of the dog is the cat?", "conflict"),
        (
            "The cat is to the right of the dog.",
            "On which side of the dog is the cat?",
            "supported",
        ),
        ("brown", "What colour is the horse?", "conflict"),
        ("zebra", "What animal is left of the cat?", "conflict"),
        ("hunger", "Why is the cat here?", "unsupported"),
    ],
)
def test_a_claim_about_a_photo(room, claim, question, support):
    checker, image = room()
    result = checker.check(image, claim, question)
    assert (result.answer, result.support) == (claim, support)
    assert {cite for one in result.claims for cite in one.cites} <= {e.id for e in result.evidence}


def test_each_small_claim_has_its_own_verdict_and_box(room):
    checker, image = room()
    result = checker.check(image, "A dog chases a horse.")
    assert [(one.text, one.support) for one in result.claims] == [
        ("there is a dog", "supported"),
        ("there is a horse", "conflict"),
        ("the dog chases the horse", "unsupported"),
    ]
    (box,) = (item.ref.bbox for item in result.evidence if item.id in result.claims[0].cites)
    assert box == (140, 170, 290, 290)
    assert "there is a horse" in result._repr_html_()


@pytest.mark.weights
@pytest.mark.parametrize(
    ("claim", "question", "support"),
    [
        ("28", "What were exports in 2019?", "supported"),
        ("29", "What were exports in 2019?", "conflict"),
        ("Exports in 2019 were 28.", None, "supported"),
        ("The sum of exports is 136.5.", None, "supported"),
        ("Exports in 2019 were 28. Exports in 2020 were 76.", None, "conflict"),
        ("Profit per worker in 2019 was 28.", None, "unsupported"),
    ],
)
def test_a_figure_is_checked_against_its_cells(embedder, claim, question, support):
    table = parse_table("Year | Exports \n 2018 | 41.5 \n 2019 | 28 \n 2020 | 67")
    table = replace(table, items=tuple(replace(cell, check="confirmed") for cell in table.items))
    result = pipeline(Model("1.", genre="Chart"), embedder, deplot=table).check(
        PAGE, claim, question
    )
    assert result.support == support
    assert support == "unsupported" or all(one.cites for one in result.claims)


@pytest.mark.parametrize("claim", ["", "  ", None, "A cat. " * 41, "x" * 9000])
def test_a_bad_claim_is_refused_before_any_model_loads(room, claim):
    checker, image = room()
    with pytest.raises(InputError, match="the claim"):
        checker.check(image, claim)
    assert not checker.backend.loaded


def test_a_mode_with_no_checks_cannot_check(room):
    checker, image = room(settings={"mode": "bare"})
    with pytest.raises(InputError, match='mode = "full"'):
        checker.check(image, "A dog.")


def test_a_batch_checks_the_rows_that_have_a_claim(room, tmp_path):
    checker, image = room("Yes.")
    image.save(tmp_path / "a.png")
    rows = "id,image,claim\n1,a.png,A dog.\n2,a.png,A horse.\n3,a.png,\n"
    (tmp_path / "claims.csv").write_text(rows)
    run_batch(checker, read_jobs(tmp_path / "claims.csv"), tmp_path / "out.jsonl")
    out = {r["id"]: r for r in map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())}
    assert [out[n]["claims"][0]["support"] for n in "12"] == ["supported", "conflict"]
    assert "a claim" in out["3"]["error"]


@pytest.mark.parametrize(("question", "confident"), [("Is there a cat?", True), ("Why?", False)])
def test_a_larger_answerer_has_a_confidence_where_it_is_supported(
    room, monkeypatch, question, confident
):
    parts, image = room("Yes.", sure=0.99)
    home = "moce.pipelines.pipeline"
    monkeypatch.setattr(f"{home}.build_backend", lambda *_: parts.backend)
    monkeypatch.setattr(f"{home}.shared_embedder", lambda *_: NoEmbedder())
    idle = Expert("idle", TextLines(()))
    monkeypatch.setattr(f"{home}.build_expert", lambda name, *_: parts.experts.get(name, idle))
    large = Pipeline("large", overrides={"cache.enabled": False, "answerer.length": "short"})
    result = large.answer(image, question)
    assert (result.support == "supported", result.confidence is not None) == (confident,) * 2


def test_another_answerer_reads_the_draft_before_it_overrules_the_boxes():
    model = Model("3", sure=0.6)
    vases = objects(("vase", (10, 10, 50, 90), 0.97), ("vase", (60, 10, 100, 90), 0.97))
    asker = pipeline(model, settings={"answerer.model": "another"}, detr=vases)
    asker.answer(PHOTO, "How many vases are there?")
    assert "HYPOTHESIZE: " in model.prompts[-1].text
