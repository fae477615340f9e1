import pytest
from hypothesis import given
from hypothesis import strategies as st

from moce.reasoning.bloom.parse import inert, parse_steps
from moce.reasoning.replies import bare, read_letter, same_answer

OPTIONS = ["a dog", "a cat", "None", "snow"]


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("B", "B"), ("(c)", "C"), ("Answer: C", "C"), ("**D**", "D"), ("B. a cat", "B"),
        ("The answer is clearly B", "B"), ("The answer is clearly B, given the whiskers.", "B"),
        ("Based on the fur, the correct option is (B).", "B"), ("None", "C"), ("Snow.", "D"),
        ("The answer is a dog", "A"), ("The answer is a cat", "B"), ("I think it is B.", "B"),
        ("The answer is a horse", None), ("A or B", None), ("A bird flies by.", None),
        ("Option A is wrong", None), ("It is not B", None), ("E", None), ("", None),
        ("Based on nothing, I cannot tell.", None),
    ],
)  # fmt: skip
def test_letters_are_read_and_never_guessed(reply, letter):
    assert read_letter(reply, OPTIONS) == letter


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Yes.", "yes"),
        ("Answer: 10.5 [E2].", "10.5"),
        ("Two.", "2"),
        ("U.S.", "U.S."),
        ('"Stop."', "Stop"),
    ],
)
def test_answers_are_bare(reply, answer):
    assert bare(reply) == answer


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [("22", "22%", True), ("0.3214", "0.32", True), ("2018", "2019", False),
     ("13.80", "13.8", True),
     ("04/03/18", "03/04/18", False), ("1.41", "1.45", False), (None, "", False),
     ("Very important", "Not very important", False)],
)  # fmt: skip
def test_sameness(a, b, same):
    assert same_answer(a, b) == same


@pytest.mark.parametrize(
    "text",
    [
        "COMPARE: a [E1, E2]\nFINAL: b",
        "**Compare:** a [E1][E2]\n\n**Final answer:** b",
        "### COMPARE\na (E1) and (E2)\n### FINAL ANS.\nb",
        "1. [COMPARE] a [E1; E2]\n2. [FINAL] b",
        "Sure! Here it is. COMPARE: a [E1] [E2]. FINAL: b",
    ],
)
def test_steps_in_any_dress(text):
    assert [(s.level, s.cites) for s in parse_steps(text)] == [
        ("COMPARE", ["E1", "E2"]),
        ("FINAL", []),
    ]


@given(st.lists(st.sampled_from(["\n", "FINAL", ":", " ", "[E1]", "(E2)", ".", "x", "[", "]"])))
def test_quoted_text_can_forge_no_step_and_no_citation(pieces):
    (step,) = parse_steps(f'LIST: "{inert("".join(pieces))}"')
    assert not step.cites


def test_a_level_in_another_alphabet_is_no_step():
    assert parse_steps("F\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}NAL: x") == []


@pytest.mark.parametrize(
    ("a", "b"),
    [("5 March", "5 April"), ("5 March", "5"), ("$50", "€50"), ("USD 50", "CAD 50"), ("5%", "$5"),
     ("5 kg", "5 m"), ("5 euros", "$5"), ("Austria GmbH", "Australia GmbH"), ("-5", "5"),
     ("INV-2024-00017-A", "INV-2024-00017-B"), ("4471A", "4471"), ("A+", "A-"), ("C#", "C"),
     ("<5", ">5"), ("at -5 degrees", "at 5 degrees"), ("1-2", "12"), ("$5 to $9", "€5 to €9"),
     ("12345678901234567890", "12345678901234567891"), ("9 March 2024", "2024-09-03"),
     ("कम", "काम")],
)  # fmt: skip
def test_other_values_are_other_answers(a, b):
    assert not same_answer(a, b)
    assert not same_answer(b, a)


@pytest.mark.parametrize(
    ("a", "b"),
    [("50", "$50"), ("USD 50", "$50.00"), ("50 dollars", "$50"), ("5 percent", "5%"),
     ("5 kg", "5 kilograms"), ("5 m", "5 metres"), ("5 March", "March 5th"), ("$3m", "3 million"),
     ("17 février 2024", "2024-02-17"), ("9.3.24", "09/03/2024"), ("13/04/2024", "04/13/2024"),
     ("09/03/2024", "9 March 2024"), ("Besançon", "BESANCON"), ("555-0199", "5550199"),
     ("Acme, Inc.", "ACME INC"), ("INV-17", "inv 17"), ("+44 113 496", "44113496")],
)  # fmt: skip
def test_one_value_in_two_spellings_is_one_answer(a, b):
    assert same_answer(a, b)
    assert same_answer(b, a)
