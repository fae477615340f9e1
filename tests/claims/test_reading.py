"""From English to small claims."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moce.claims.english.classes import link
from moce.claims.english.reading import named_picture, read_question, read_statement
from moce.claims.figures import agrees, as_answer, as_question
from moce.experts.detr import COCO_CLASSES


@pytest.mark.parametrize(
    ("question", "task", "asked"),
    [
        ("Is there a fire extinguisher in the image?", "yesno", ["there is a fire extinguisher"]),
        ("can you see any vehicels?", "yesno", ["there is a vehicle"]),
        ("is there no person", "yesno", ["there is no person"]),
        ("Isn't there a dog?", "yesno", ["there is a dog"]),
        ("Are there exactly three people?", "yesno", ["there are 3 people"]),
        ("Are there more than two knives?", "yesno", ["there are at least 3 knives"]),
        (
            "Is there only one bottle? Please answer yes or no.",
            "yesno",
            ["there is exactly one bottle"],
        ),
        ("Are there more dogs than cats?", "yesno", ["there are more dogs than cats"]),
        ("Is the light red?", "yesno", ["the light is red"]),
        ("Is there a red couch?", "yesno", ["there is a couch", "the couch is red"]),
        ("Does the cup near the tree look empty?", "yesno", ["the cup is empty"]),
        ("Is the cup on the left side of the bus?", "yesno", ["the cup is left of the bus"]),
        (
            "Is the blue umbrella under the black one?",
            "yesno",
            ["the blue umbrella is below the black umbrella"],
        ),
        ("How many red cups are there?", "count", []),
        ("What colour is the hat?", "colour", []),
        ("On which side of the person is the bike?", "side", []),
        ("Which is bigger, the cat or the dog?", "pick", []),
        ("what is left of the keyboard", "neighbour", []),
        ("Gibt es einen Hund?", "open", []),
    ],
)
def test_what_a_question_asks(question, task, asked):
    reading = read_question(question)
    assert (reading.task, [c.text for c in reading.claims if not c.premise]) == (task, asked)


@pytest.mark.parametrize(
    ("sentence", "nouns"),
    [
        ("A bus drives down a street.", ["bus", "street"]),
        ("Two men riding horses near a stop sign", ["man", "horse", "stop sign"]),
        ("A photo of a group of people in the background", ["person"]),
        ("An orange cat and a hot dog on a dining table", ["cat", "hot dog", "dining table"]),
        ("The man's glasses are on the shelves.", ["man", "glasses", "shelf"]),
        ("A small, white living room with palm trees", ["living room", "palm tree"]),
    ],
)
def test_the_things_in_a_caption(sentence, nouns):
    assert [thing.noun for thing in read_statement(sentence).things] == nouns


@pytest.mark.parametrize(
    "sentence",
    ["It may be a cat or a dog.", "No cat is on the sofa.", "The man is not holding a cat."],
)
def test_a_hedged_or_denied_sentence_does_not_assert_its_things(sentence):
    assert read_statement(sentence).hedged


@pytest.mark.parametrize(
    ("noun", "fit"),
    [("sofa", "same"), ("animal", "broader"), ("woman", "narrower"), ("police car", "narrower")],
)
def test_a_noun_is_tied_to_classes(noun, fit):
    assert link(noun, COCO_CLASSES).fit == fit


def test_a_compound_is_not_its_modifier():
    assert link("bicycle shop", COCO_CLASSES) is None
    assert link("hot dog", ["dog"]) is None


def test_a_picture_is_named_only_among_several():
    assert named_picture("Is a cat in the second photo?", 2) == (1, "Is a cat in the image?")
    assert named_picture("Is a cat in image 3?", 2)[0] is None


@pytest.mark.parametrize(
    ("sentence", "question", "answer"),
    [
        ("Exports in 2019 were 28.", "What were Exports in 2019?", "28"),
        ("The total is $10.80.", "What is The total?", "$10.80"),
        ("Exports rose by 12% in 2020.", "Exports rose by what in 2020?", "12%"),
        ("Exports fell in 2019 again.", "Is it true that Exports fell in 2019 again?", "yes"),
    ],
)
def test_a_figure_is_taken_out_of_a_claim(sentence, question, answer):
    assert as_question(sentence) == (question, answer)


def test_a_reply_in_a_sentence_is_checked_by_its_figure():
    assert as_answer("Exports in 2019 were 28.", "What were exports in 2019?") == "28"


@pytest.mark.parametrize(
    ("claimed", "found", "same"),
    [("3.5", "3.47", True), ("42", "41.6", True), ("3", "3.4", False), ("41", "41.6", False)],
)
def test_a_claim_may_be_rounded(claimed, found, same):
    assert agrees(claimed, found) == same


WORDS = """is are there the a no not one two 3 red small cup cups man 's left right of or and to on
which what how many side color bigger than more above under top without riding that it , ? . in
image exactly does look who other"""


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=12).map(" ".join) | st.text(max_size=30))
def test_any_text_is_read_into_claims_that_can_be_worded(text):
    for reading in (read_question(text), read_statement(text)):
        assert all(claim.text for claim in reading.claims)
    assert as_question(text).question.endswith("?")
