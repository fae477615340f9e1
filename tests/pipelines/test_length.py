import pytest
from fakes import PHOTO, PROSE, WORD, Model, objects, pipeline, wordy

from moce import InputError

BRIEF, OPEN = "What is the pattern called?", "Describe what you see in detail."


@pytest.mark.parametrize("mode", ["full", "experts", "bare"])
@pytest.mark.parametrize(
    ("setting", "length", "expected"),
    [
        ("auto", None, [WORD, PROSE]),
        ("short", None, [WORD, WORD]),
        ("long", None, [PROSE, PROSE]),
        ("long", "auto", [WORD, PROSE]),
        ("auto", "short", [WORD, WORD]),
        ("short", "long", [PROSE, PROSE]),
    ],
)
def test_a_questions_length_beats_the_setting(embedder, mode, setting, length, expected):
    asked = pipeline(wordy(), embedder, {"mode": mode, "answerer.length": setting})
    assert [asked.answer(PHOTO, q, length=length).answer for q in (BRIEF, OPEN)] == expected


def test_a_long_answer_to_a_yes_or_no_question_is_prose_and_never_supported():
    asked = pipeline(wordy(), detr=objects(("dog", (1, 2, 30, 40), 0.999)))
    result = asked.answer(PHOTO, "Is there a dog?", length="long")
    assert (result.answer, result.support) == (PROSE, "unsupported")


def test_options_get_a_letter_at_any_length():
    result = pipeline(Model("B. tea")).answer(PHOTO, OPEN, options=["milk", "tea"], length="long")
    assert result.answer == "B"


@pytest.mark.parametrize("length", ["tall", "", 3, ["long"]])
def test_a_bad_length_is_refused_before_any_model_loads(length):
    with pytest.raises(InputError, match="auto, short or long"):
        pipeline(model := Model()).answer(PHOTO, BRIEF, length=length)
    assert not model.loaded
