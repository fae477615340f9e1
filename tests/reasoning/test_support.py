"""Each condition for `supported`, with a model that agrees with whatever a careless plan finds."""

import pytest
from fakes import Model, missed, page, pipeline
from papers import pdf

pytestmark = pytest.mark.weights

RATES = pdf(
    [
        "Unemployment rate",
        ("Country", "2022", "2023"),
        ("Niger", "1.5", "1.8"),
        ("Spain", "12.9", "12.2"),
        ("Austria", "4.8", "5.1"),
    ]
)
STAFF = pdf(
    [
        "Sales and support staff",
        ("Name", "Team", "Salary"),
        ("Ida Berg", "Sales", "41,000"),
        ("Omar Said", "Support", "58,000"),
        ("Lena Fox", "Sales", "47,000"),
    ]
)
BILL = pdf(
    [
        "Wren Cycles Ltd",
        ("Order number:", "PO-5521"),
        ("Order date:", "5 March 2024"),
        ("Chief executive:", "Ida Berg"),
        "",
        ("Subtotal", "$400.00"),
        ("Tax", "$100.00"),
        "Total $500",
    ]
)
GERMAN = pdf(["Rechnung", ("Zahlbar bis:", "05.05.2024"), ("Gesamtbetrag:", "1.487,50")])


@pytest.fixture
def ask(embedder):
    def ask(file, question, own):
        model = Model(own, genre="Document", sure=0.9)
        return pipeline(model, embedder, ocr=page()).answer(file, question)

    return ask


@pytest.mark.parametrize(
    ("file", "question", "answer"),
    [
        (RATES, "What was the unemployment rate of Spain in 2023?", "12.2"),
        (RATES, "What was the rate of Niger in 2022? Answer in one word.", "1.5"),
        (STAFF, "Who has the highest salary?", "Omar Said"),
        (BILL, "What is the total?", "500"),
        (BILL, "Wie hoch ist der Gesamtbetrag?", "500"),
        (BILL, "What is the total tax?", "100.00"),
        missed(BILL, "What is the order number?", "PO-5521"),
        (
            pdf(["Credit note", "Date: 5 March 2024", "Total -45.00"]),
            "What is the total?",
            "-45.00",
        ),
    ],
)
def test_a_question_that_is_wholly_answered_is_supported(ask, file, question, answer):
    result = ask(file, question, answer)
    assert (result.answer, result.support) == (answer, "supported")


@pytest.mark.parametrize(
    ("file", "question", "careless", "named"),
    [
        (BILL, "What is the total in millions?", "$500", "millions"),
        (BILL, "What is the total? Answer in euros.", "$500", "euros"),
        (RATES, "What was the youth unemployment rate of Spain in 2023?", "12.2", "youth"),
        (RATES, "What was the employment rate of Spain in 2023?", "12.2", "employment"),
        (RATES, "What was the rate of Nigeria in 2022?", "1.5", "Nigeria"),
        (BILL, "What is the invoice number?", "PO-5521", "invoice"),
        (BILL, "What is the due date?", "5 March 2024", "due"),
        (BILL, "Who is the chief financial officer?", "Ida Berg", "financial"),
    ],
)
def test_a_dropped_word_or_a_near_name_is_not_supported(ask, file, question, careless, named):
    result = ask(file, question, careless)
    if result.answer is not None:
        assert result.support != "supported"
        assert result.cited
        doubts = " ".join(step.text for step in result.steps).partition("nconfirmed")[2]
        assert named in doubts or "may not be what was asked for" in doubts


@pytest.mark.parametrize(
    ("file", "question", "careless"),
    [
        (STAFF, "Who has the highest salary in Sales?", "Omar Said"),
        (BILL, "What is half of the total?", "500"),
        (RATES, "What was the change in Spain in 2023?", "12.2"),
    ],
)
def test_a_plan_that_skips_a_step_is_not_supported(ask, file, question, careless):
    result = ask(file, question, careless)
    assert (result.answer, result.support) != (careless, "supported")


@pytest.mark.parametrize(
    ("file", "question", "own"),
    [
        (GERMAN, "What is the due date?", "05.05.2024"),
        (BILL, "总金额是多少", "500"),
    ],
)
def test_what_was_not_understood_is_not_absent(ask, file, question, own):
    result = ask(file, question, own)
    assert (result.answer, result.support) == (own, "unsupported")
