"""Amounts, from the printed table or receipt to the answer."""

from dataclasses import replace

import pytest
from fakes import PAGE, Model, missed, page, pipeline

from moce.documents.charts.parse import parse_table

pytestmark = pytest.mark.weights

NORTH = "What were sales in North?"
SUM = "What is the sum of sales?"
MEAN = "What is the average of sales?"
GAP = "What is the difference between sales in North and South?"
TOP = "Which region has the highest sales?"
MORE = "Were sales in North greater than in South?"


def regions(*values, series="Sales"):
    rows = zip(("North", "South", "East", "Total"), values, strict=False)
    return "\n".join([f"Region | {series}", *(f"{name} | {value}" for name, value in rows)])


@pytest.fixture
def ask(embedder):
    """The model agrees with whatever is computed, so only the evidence can withhold support."""

    def answer(text, question, own=None, **more):
        table = parse_table(text)
        table = replace(table, items=tuple(replace(c, check="confirmed") for c in table.items))
        model = Model(own or "1.", genre="Chart")
        result = pipeline(model, embedder, deplot=table, **more).answer(PAGE, question)
        return result if own else answer(text, question, result.answer, **more)

    return answer


def reasons(result):
    return " ".join(step.text for step in result.steps)


@pytest.mark.parametrize(
    ("values", "question", "answer"),
    [
        (("1.234,50", "2.000", "12,5"), NORTH, "1234.5"),
        (("1.234,50", "2.000", "12,5"), SUM, "3247"),
        (("1.234", "987", "12,5"), NORTH, "1234"),
        missed(("1.234", "987", "1.200.000"), MORE, "yes"),
        (("1,234", "2,5", "0,75"), SUM, "4.484"),
        (("1,234", "987", "2,000"), SUM, "4221"),
        (("3.142", "0.125", "2.000"), SUM, "5.267"),
        (("1.234%", "2.500%", "3.100%"), GAP, "1.266"),
        (("1.234", "2.500", "3.100"), TOP, "East"),
        (("1.234", "2.500", "3.100"), MORE, "no"),
        (("1.234", "987", "500"), NORTH, "1.234"),
        (("1,234", "2.5", "3,5"), NORTH, "1,234"),
        (("(12)", "30", "5"), NORTH, "-12"),
        (("(12)", "30", "5"), GAP, "42"),
        (("$(1,200)", "($300)", "$2,000"), SUM, "500"),
        (("(12.5%)", "3%", "(20)%"), TOP, "South"),
        (("12-", "30", "\N{EN DASH}5"), SUM, "13"),
        (("12,-", "30,50", "5,-"), SUM, "47.5"),
        (("12.00 CR", "100.00", "5.00"), SUM, "93"),
        (("12.00 CR", "100.00", "5.00"), NORTH, "12.00 CR"),
        (("12.00 CR", "100.00 CR", "5.00 CR"), TOP, "South"),
        (("3.2M", "900k", "1.5bn"), NORTH, "3.2M"),
        (("4.1M", "900k", "1.5bn"), SUM, "1505000000"),
        (("$3.2m", "$900,000", "$1m"), GAP, "2300000"),
        missed(("3.2m", "900k", "1m"), MORE, "yes"),
        (("3.2m", "900k", "1m"), NORTH, "3.2m"),
        (("1.5b", "900M", "1m"), GAP, "600000000"),
        missed(("3.2m users", "900k users", "1m users"), GAP, "2300000"),
        (("3 t", "1.5 t", "1 t"), SUM, "5.5"),
        (("1.234", "987", "500", "2.721"), MEAN, "907"),
        (("3.2 m", "1.5 m", "1 m"), NORTH, "3.2 m"),
        (("3.2 m", "1.5 m", "1 m"), TOP, "North"),
        (("3,2 Mio.", "1.200 Mio.", "1 Mrd."), TOP, "South"),
        (("1\u00a0234,50\u00a0€", "2\u202f000,00 €", "1\u2009000 EUR"), SUM, "4234.5"),
        (("1'234.50", "1\u2019000", "1,23,456"), SUM, "125690.5"),
        (("1000000000000.1", "0.2", "0.4"), SUM, "1000000000000.7"),
        (("987654321098.76", "987654321098.75", "1"), GAP, "0.01"),
        (("3.2M", "900k", "2.5M"), "In how many regions were sales above 2 million?", "2"),
        missed(("1.734,5", "900", "1.600"), "In how many regions were sales above 1.500?", "2"),
    ],
)
def test_amounts_are_reckoned_with(ask, values, question, answer):
    result = ask(regions(*values), question)
    assert (result.answer, result.support) == (answer, "supported")


@pytest.mark.parametrize(
    ("values", "question", "doubt"),
    [
        missed(
            ("3.2", "0.9", "2.5"), "In how many regions were sales above 2 million?", '"million"'
        ),
        (("3.2", "0.9", "2.5"), "What were sales in North, in millions?", '"millions"'),
        (("1.234", "987", "500"), SUM, "whether 1.234 means"),
        (("1.234", "987", "500"), TOP, "whether 1.234 means"),
        (("1.234", "987", "500"), MORE, "whether 1.234 means"),
        (("1.234", "987", "500"), "In how many regions were sales above 600?", "1.234"),
        (("1,234", "2.5", "3,5"), GAP, "whether 1,234 means"),
        (("1,234", "1.500", "7"), SUM, "whether 1,234 means"),
        (("1,799 €", "2 €", "3 €"), SUM, "whether 1,799 € means"),
        (("3.2 m", "850,000", "7"), MORE, "metres or millions"),
        (("12.00 CR", "100.00 Dr", "5.00 DR"), SUM, "plus or minus"),
        (("$12", "€30", "$5"), SUM, "$12 and €30 are in different currencies"),
        (("$12", "€30", "$5"), MORE, "different currencies"),
        (("2 kg", "300 g", "5 kg"), TOP, "different units"),
        (("$12", "30%", "$5"), SUM, "different units"),
        (("(120)", "(300)", "(45)"), TOP, "may mean their size"),
        (("(120)", "(300)", "(45)"), "Which region has the lowest sales?", "may mean their size"),
        (("10", "20", "30", "90"), SUM, "do not add up"),
        (("10", "20", "30", "21"), MEAN, "do not add up"),
    ],
)
def test_what_hangs_on_a_guess_is_not_supported(ask, values, question, doubt):
    result = ask(regions(*values), question)
    assert result.support == "unsupported"
    assert doubt in reasons(result)


def test_a_heading_tells_metres_from_millions(ask):
    result = ask(regions("3.2 m", "1.5 m", "1 m", series="Depth"), "What is the sum of the depths?")
    assert (result.answer, result.support) == ("5.7", "supported")


@pytest.mark.parametrize(
    ("ticks", "answer"), [(("0", "1.000", "2.000"), "2721"), (("0", "0.5", "1.5"), "1488.234")]
)
def test_the_print_on_a_chart_settles_the_decimal_mark(ask, ticks, answer):
    lines = page(*ticks, ("North", "1.234"), ("South", "987"), ("East", "500"), "Sales")
    result = ask(regions("1.234", "987", "500"), SUM, answer, ocr=lines)
    assert (result.answer, result.support) == (answer, "supported")


REPORT = """Region | Q1 | Q2 | Total
North | 1,000 | 200 | 1,200
South | 700 | 900 | 1,600
East | (100) | 50 | (50)
Total | 1,600 | 1,150 | 2,750"""
INVOICE = """Item | Amount
Paper | 10.00
Ink | 25.00
Subtotal | 35.00
Desk | 90.00
Subtotal | 90.00
Tax | 12.50
Amount due | 137.50"""
YEARS = "Year | Sales \n 2018 | 10 \n 2019 | 25 \n 2020 | 16 \n Total | 51"


@pytest.mark.parametrize(
    ("table", "question", "answer"),
    [
        (regions(10, 20, 33, 63), SUM, "63"),
        (regions(10, 20, 33, 63), "What are the total sales?", "63"),
        (regions(10, 20, 33, 63), MEAN, "21"),
        (regions(10, 20, 33, 63), TOP, "East"),
        (regions(10, 20, 33, 63), "In how many regions were sales above 15?", "2"),
        (regions(10, 20, 33, 63), "What is the combined total of sales in North and South?", "30"),
        (regions(10, 20, 33, 63), "What is the difference between Total and North sales?", "53"),
        (regions("33.3", "33.3", "33.2", "99.9"), SUM, "99.8"),
        (regions(10, 20, 30, 21), TOP, "East"),
        (REPORT, "What is the sum of Q2?", "1150"),
        (REPORT, "What is the sum for South?", "1600"),
        (REPORT, "What is the average for South?", "800"),
        missed(REPORT, "What is the highest value?", "1000"),
        (REPORT, "Which region has the highest total?", "South"),
        (REPORT, "Which region is highest in Q1?", "North"),
        (REPORT, "What is the total of North and South in Q1?", "1700"),
        missed(YEARS, "What were total sales from 2018 to 2019?", "35"),
        missed(REPORT, "What is the grand total?", "2750"),
        (REPORT, "What is the total for South?", "1600"),
        (REPORT, "What is the total of Q2?", "1150"),
        (INVOICE, "What is the sum of the amounts?", "137.5"),
        (INVOICE, "Which item has the highest amount?", "Desk"),
        (YEARS, "What is the sum of sales from 2018 to 2020?", "51"),
        missed(YEARS, "How much were sales in the latest year?", "16"),
        ("Group | Sales \n Total young | 2 \n Total adult | 3 \n Total old | 5", SUM, "10"),
    ],
)
def test_a_total_is_not_counted_with_its_parts(ask, table, question, answer):
    result = ask(table, question)
    assert (result.answer, result.support) == (answer, "supported")


def test_the_highest_cell_does_not_pass_for_the_highest_total(ask):
    result = ask(REPORT, "Which region is highest?", "Hmm.")
    assert result.support == "unsupported"
    assert {result.answer, *result.alternatives} == {"North", "South"}


@pytest.mark.parametrize(
    "amount",
    ["(12.00)", "($12.00)", "-$12.00", "12.00-", "12.00 CR", "1 234,50", "1'234.50", "1.234,50",
     "1,23,456.00", "3.2M", "3.25M", missed("3,25 Mio")],
)  # fmt: skip
def test_a_receipts_amount_is_copied_whole(embedder, amount):
    lines = page("CORNER HARDWARE LTD", ("Hammer", "9.00"), ("Total", amount), "Thank you")
    reader = pipeline(Model("Hmm.", genre="Document"), embedder, ocr=lines)
    assert reader.answer(PAGE, "What is the total?").answer == amount
