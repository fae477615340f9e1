"""Questions about the tables that PDFs print."""

import io

import pytest
from fakes import Model, missed, page, pipeline
from papers import FILLING, pdf
from reportlab.lib.pagesizes import A5
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

from moce.report.view import page as report
from moce.report.view import preview_query

pytestmark = pytest.mark.weights


def typeset(rows, title="Figures", style=(), **options):
    rules = [("GRID", (0, 0), (-1, -1), 0.5, "grey"), *style]
    story = [Paragraph(title), Table(rows, style=rules, **options)]
    SimpleDocTemplate(file := io.BytesIO(), pagesize=A5).build(story)
    return file.getvalue()


NESTED = typeset(
    [
        ["Port", "Imports", "", "Exports", ""],
        ["", "2022", "2023", "2022", "2023"],
        ["Tromso", "310", "345", "120", "98"],
        ["Bergen", "905", "870", "640", "715"],
        ["Narvik", "150", "166", "780", "802"],
    ],
    style=[("SPAN", (0, 0), (0, 1)), ("SPAN", (1, 0), (2, 0)), ("SPAN", (3, 0), (4, 0))],
)
NUMBERED = typeset(
    [
        ["No.", "Description", "Quantity", "Amount"],
        ["1", "Oak shelf with\nbrass brackets", "3", "126.00"],
        ["2", "Hinge", "12", "30.00"],
        ["3", "Varnish", "2", "19.80"],
    ]
)
GROUPED = typeset(
    [
        ["Plant", "Shift", "Workers"],
        ["Leeds", "Day", "64"],
        ["", "Night", "23"],
        ["Hull", "Day", "41"],
        ["", "Night", "17"],
    ],
    style=[("SPAN", (0, 1), (0, 2)), ("SPAN", (0, 3), (0, 4))],
)
SCALED = typeset(
    [
        ["", "Year ended 30 June 2022", "Year ended 30 June 2023"],
        ["Revenue", "41,500", "48,200"],
        ["Interest", "620", "540"],
        ["Dividend per share", "0.40", "0.45"],
    ],
    "Results (in thousands of dollars, except per share)",
)
DEPOTS = [["Depot", "Vans"], *([f"{a}{b}ford", str(n * 7 % 50 + 10)] for n, (a, b) in enumerate(
    (a, b) for a in "BCDFGHLM" for b in ("al", "en", "ir", "os")
)), ["Yarmouth", "99"]]  # fmt: skip


@pytest.fixture
def ask(embedder):
    def ask(file, question, own="Hmm."):
        ask.model = Model(own, genre="Document")
        ask.pipeline = pipeline(ask.model, embedder, ocr=page())
        return ask.pipeline.answer(file, question)

    return ask


@pytest.mark.parametrize(
    ("file", "question", "answer"),
    [
        (NESTED, "What were the exports of Bergen in 2023?", "715"),
        (NESTED, "Which port had the highest exports in 2022?", "Narvik"),
        (NUMBERED, "What is the quantity of the oak shelf with brass brackets?", "3"),
        (NUMBERED, "What is the sum of the Amount column?", "175.8"),
        (GROUPED, "How many workers are on the night shift in Hull?", "17"),
        (SCALED, "What was the revenue in 2023?", "48200 thousand"),
        (SCALED, "What was the revenue in 2023 in millions?", "48.2"),
        missed(SCALED, "What was the revenue in 2023 in dollars?", "48200 thousand"),
        missed(SCALED, "Was the revenue in 2023 greater than 40 million?", "yes"),
        missed(SCALED, "In which year was the interest higher?", "2022"),
    ],
)
def test_a_printed_table_is_read_as_it_is(ask, file, question, answer):
    result = ask(file, question, answer)
    assert (result.answer, result.support, result.experts) == (answer, "supported", ["pdf"])
    assert {item.type for item in result.cited} == {"TABLE"}
    assert "tables" in result.timings


def test_a_scale_is_not_applied_to_what_is_excepted(ask):
    assert ask(SCALED, "What was the dividend per share in 2023 in dollars?").answer != "450"


@pytest.mark.parametrize("repeated", [0, 1])
def test_a_table_goes_on_overleaf(ask, repeated):
    file, question = (
        typeset(DEPOTS, repeatRows=repeated),
        "Which depot has the most vans on page 1?",
    )
    asker = pipeline(Model("Yarmouth", genre="Document"), ocr=page())
    assert [table.pages for table in asker.tables(file)] == [[1, 2]]
    result = ask(file, "Which depot has the most vans?", "Yarmouth")
    assert (result.answer, result.support) == ("Yarmouth", "supported")
    assert {item.ref.page for item in result.cited} == {1, 2}
    # A report draws the boxes of both pages.
    result, context = ask.pipeline.run(file, question)
    html = report(preview_query(context.query, context.trace), result)
    here = [item for item in result.evidence if item.ref.bbox]
    assert html.count('<div class="moce-box') == len(here)


def test_rows_on_other_pages_prove_nothing_about_a_named_page(ask):
    file = typeset(DEPOTS, repeatRows=1)
    assert ask(file, "Which depot has the most vans on page 1?", "Yarmouth").support != "supported"


@pytest.mark.parametrize(
    ("question", "start"),
    [
        ("Extract the table as CSV", "Plant,Shift,Workers\nLeeds,Day,64\n,Night,23\n"),
        ("Give me the table in Markdown.", "| Plant | Shift | Workers |\n| --- | --- | --- |\n"),
    ],
)
def test_a_whole_table_is_copied_with_no_model(ask, question, start):
    result = ask(GROUPED, question)
    assert result.answer.startswith(start)
    assert (result.support, len(result.cited), ask.model.prompts) == ("supported", 4, [])


def test_the_table_on_a_named_page_is_copied(ask):
    rows = [("Depot", "Vans", "Staff"), ("North", "12", "40"), ("South", "7", "31")]
    result = ask(
        pdf(FILLING, [*FILLING, "", *rows, "", *FILLING], FILLING), "Extract the table on page 2"
    )
    assert result.answer == "Depot,Vans,Staff\nNorth,12,40\nSouth,7,31"


def test_a_value_from_the_table_is_no_request_for_all_of_it(ask):
    assert "\n" not in ask(SCALED, "Give the results from the table").answer


def test_a_page_goes_by_its_printed_number(ask):
    def numbered(label):
        return lambda canvas: canvas.drawString(300, 30, label)

    def bill(*rows):
        return [*rows, "Thank you"]

    pages = [[*FILLING, numbered(str(number))] for number in range(41, 45)]
    pages[2] = bill(("Total", "31.50"), numbered("43"))
    result = ask(pdf(*pages), "What is the total on page 43?", "31.50")
    assert (result.answer, result.support, result.cited[0].ref.page) == ("31.50", "supported", 3)
    assert ask(pdf(*pages), "What is the total on page 3?", "31.50").answer == "31.50"


YEARS = typeset(
    [
        ["Line", "2017", "2018", "2019", "Change %"],
        ["Freight", "10", "50", "30", "(40)"],
        ["Mail", "8", "9", "12", "33"],
    ]
)


@pytest.mark.parametrize(
    ("question", "careless"),
    [
        ("What is the average of Freight for 2017-2019?", "20"),
        ("What was the change in Mail?", "33"),
        ("What is the value under 2018?", "9"),
        ("Was Freight higher in 2018 or 2019?", "Freight"),
    ],
)
def test_a_careless_reading_of_a_table_is_not_supported(ask, question, careless):
    result = ask(YEARS, question, careless)
    assert (result.answer, result.support) != (careless, "supported")
