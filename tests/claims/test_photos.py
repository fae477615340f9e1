"""Questions about a photo, with the shipped calibration over given evidence."""

from itertools import permutations

import pytest
from fakes import Expert

from moce.evidence.records import (
    Attribute,
    Attributes,
    Detection,
    Relation,
    Relations,
    TextLine,
    TextLines,
)
from moce.schema.answer import LEVELS
from moce.schema.backend import Reply


def ask(room, question, own="Hmm.", **more):
    pipeline, image = room(own, **more)
    return pipeline.answer(image, question)


@pytest.mark.parametrize(
    ("question", "own", "answer"),
    [
        ("How many cups are there?", "1", "3"),
        ("How many red cups are there?", "3", "2"),
        ("How many cups are left of the keyboard?", "3", "2"),
        ("Are there exactly three cups?", "No.", "yes"),
        ("Are there two umbrellas?", "No.", "yes"),
        ("Is there only one cup?", "Yes.", "no"),
        ("Is there no person?", "No.", "yes"),
        ("Is there no cat?", "Yes.", "no"),
        ("Is there a horse or a cat?", "No.", "yes"),
        ("Are there more cups than dogs?", "No.", "yes"),
        ("Is the blue umbrella under the black one?", "No.", "yes"),
        ("Is the blue cup left of the keyboard?", "Yes.", "no"),
        ("Is there a green cup?", "Yes.", "no"),
        ("Which is bigger, the cat or the dog?", "Cat.", "dog"),
        ("On which side of the dog is the cat?", "Left.", "right"),
        ("Which side of the picture is the camera on?", "Left.", "right"),
    ],
)
def test_evidence_overrules_a_model_that_guesses(room, question, own, answer):
    result = ask(room, question, own)
    assert (result.answer, bool(result.cited)) == (answer, True)


def test_the_thing_to_one_side_is_cited_with_its_relation(room):
    result = ask(room, "What is left of the keyboard?", "Cup.")
    assert result.answer == "Cup"
    assert "The cup is left of the keyboard" in [item.text for item in result.cited]


def test_a_count_does_not_depend_on_the_order_of_the_options(room):
    pipeline, image = room(lambda prompt: "A" if prompt.letters else "1")
    for options in permutations(["1", "two", "three"]):
        letter = pipeline.answer(image, "How many cups are there?", options=options).answer
        assert options["ABC".index(letter)] == "three"


def test_each_option_is_sought_and_weighed(room):
    pipeline, image = room("A")
    options = ["A horse stands by a keyboard.", "A dog stands by a keyboard."]
    result = pipeline.answer(image, "Which caption fits?", options=options)
    compared = next(step for step in result.steps if step.level == "COMPARE")
    cited = {item.text for item in result.cited if item.id in compared.cites}
    assert (result.answer, result.support) == ("B", "unsupported")
    assert {"There is a dog", "No horse was detected"} <= cited


@pytest.mark.parametrize(("noun", "support"), [("horse", "supported"), ("hat", "unsupported")])
def test_a_false_premise_is_said_to_be_one(room, noun, support):
    result = ask(room, f"What colour is the {noun}?", "Brown.")
    assert (result.answer, result.support) == (None, support)
    assert f"assumes that there is a {noun}" in result.steps[-2].text


@pytest.mark.parametrize(
    "question",
    [
        "Is the cat behind the dog?",
        "Is the cat touching the dog?",
        "Is the cat asleep?",
        "Is the umbrella on top of the cat?",
    ],
)
def test_depth_contact_and_the_models_word_prove_nothing(room, question):
    result = ask(room, question, "Yes.", sure=0.999)
    assert result.support == "unsupported"
    assert "nconfirmed" in " ".join(step.text for step in result.steps)


def test_the_prompted_detector_is_called_only_for_what_the_other_lacks(room):
    assert ask(room, "Is there a cat?", "Yes.").experts == ["detr"]
    assert ask(room, "Is there a camera?", "Yes.").experts == ["owl"]


def test_a_brand_read_off_a_camera_goes_through_all_six_steps(room):
    ocr = Expert("ocr", TextLines((TextLine("DAKOTA", (310, 20, 380, 40), 0.99),)))
    result = ask(room, "What brand is the camera?", "Dakota.", ocr=ocr)
    assert (result.answer.lower(), [step.level for step in result.steps]) == (
        "dakota",
        list(LEVELS),
    )
    assert {item.text for item in result.cited} == {"There is a camera", "DAKOTA"}
    assert "printed on the camera" in result.steps[1].text


def test_a_plug_in_may_prove_an_attribute_or_a_relation(room):
    cat, dog = Detection("cat", (300, 240, 340, 280), 1), Detection("dog", (140, 170, 290, 290), 1)
    experts = {
        "moods": Expert("moods", Attributes((Attribute(cat.box, "asleep", 0.999),))),
        "depth": Expert("depth", Relations((Relation(cat, "behind", dog, 0.999),))),
    }
    for question, expert in [
        ("Is the cat asleep?", "moods"),
        ("Is the cat behind the dog?", "depth"),
    ]:
        result = ask(room, question, "Yes.", sure=0.9, **experts)
        assert (result.answer, result.support) == ("yes", "supported")
        assert expert in {item.expert for item in result.cited}


def test_a_description_loses_what_is_refuted_and_cites_the_rest(room):
    said = "A dog lies by a keyboard. A horse looks on. The mood is calm."
    result = ask(room, "Describe it.", said, settings={"answerer.length": "long"})
    assert result.answer == "A dog lies by a keyboard. The mood is calm."
    assert {"There is a dog", "There is a keyboard"} <= {item.text for item in result.cited}
    assert result.warnings == ["the model also described what was not detected: horse"]


def test_a_generated_draft_sees_the_options(room):
    pipeline, image = room("A", settings={"bloom.verbalizer": "generated"})
    pipeline.answer(image, "Why is the cat here?", options=["food", "warmth"])
    (drafting,) = (p.text for p in pipeline.backend.prompts if "Reason in these steps" in p.text)
    assert "A. food\nB. warmth" in drafting


def test_another_model_is_overruled_only_by_proof(room):
    other = {"answerer.model": "some/large-model"}
    assert ask(room, "What animal is left of the cat?", "Fox.").answer == "dog"
    stubborn, image = room("Fox.", settings=other)
    stubborn.backend.generate = lambda *_, **__: Reply("Fox.", 0.6)
    assert stubborn.answer(image, "What animal is left of the cat?").answer == "Fox"
    proved = ask(room, "Is the cat left of the dog?", "Yes.", settings=other)
    assert (proved.answer, proved.support) == ("no", "supported")
