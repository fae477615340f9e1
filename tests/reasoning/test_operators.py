"""Operators, the enumerator and the steps, with no network to rank the plans."""

from decimal import Decimal

import pytest
from fakes import NoEmbedder
from hypothesis import given, settings
from hypothesis import strategies as st

from moce.documents.tables.meaning import table_of
from moce.evidence.page import Grid, GridCell
from moce.evidence.scene import Scene
from moce.evidence.store import EvidenceStore
from moce.reasoning import vocabulary
from moce.reasoning.bloom.composed import NOT_IN_PICTURE, compose
from moce.reasoning.candidate import Candidate, Result
from moce.reasoning.language.quantities import form_of, givens
from moce.reasoning.operators import OPERATORS
from moce.reasoning.planner.doubts import doubts_of
from moce.reasoning.planner.explain import notation, result_of
from moce.reasoning.planner.features import problem_of
from moce.reasoning.planner.links import words_of
from moce.reasoning.planner.quotations import quotations
from moce.reasoning.planner.search import Search
from moce.reasoning.planner.wording import answers_of
from moce.schema.answer import LEVELS


def scene(*rows, title="", index=0, complete=True):
    cells = [
        GridCell(text, r, c, 1, (c, r, c + 1, r + 1))
        for r, row in enumerate(rows)
        for c, text in enumerate(row)
        if text
    ]
    grid = Grid(tuple(cells), (len(rows), len(rows[0])), 1, title, complete=complete)
    return Scene(index, (9, 9), "document", printed_tables=(table_of(grid),))


ACCOUNTS = scene(
    ("", "2023", "2022"),
    ("Hardware", "1,200", "1,000"),
    ("Services", "300", "400"),
    ("Licences", "500", "100"),
    ("Total", "2,000", "1,500"),
    title="Revenue (in thousands)",
)
CREW = scene(
    ("Name", "Ship", "Weight (kg)", "Joined"),
    ("Ida", "Tern", "61", "4 May 2019"),
    ("Omar", "Skua", "88", "9 June 2021"),
    ("Lena", "Tern", "88", "1 March 2017"),
    ("Piet", "Tern", "70", "2 April 2022"),
)


def found(question, *scenes):
    """Each plan's node and answer, by its notation."""
    words = words_of(question)
    search = Search(question, scenes, NoEmbedder())
    answers = answers_of(search.answers, form_of(words), scenes)
    return {notation(n): (n, answer) for n, answer in zip(search.answers, answers, strict=True)}


HARDWARE = "lookup('Hardware', '2022'), lookup('Hardware', '2023')"
TERN = "'rows where Ship is Tern'"


@pytest.mark.parametrize(
    ("page", "question", "plan", "answer"),
    [
        (ACCOUNTS, "Hardware 2023", "lookup('Hardware', '2023')", "1200 thousand"),
        (ACCOUNTS, "Hardware 2023 in millions", "lookup('Hardware', '2023')", "1.2"),
        (ACCOUNTS, "Hardware 2022 2023", f"change({HARDWARE})", "200 thousand"),
        (ACCOUNTS, "Hardware 2022 2023", f"percent_change({HARDWARE})", "20%"),
        (ACCOUNTS, "Hardware 2022 2023 to one decimal", f"ratio({HARDWARE})", "0.8"),
        (ACCOUNTS, "2023", "total('all rows', '2023')", "2000 thousand"),
        (ACCOUNTS, "2023", "value(highest('all rows', '2023'), 'the name')", "Hardware"),
        (ACCOUNTS, "Services", "value(highest('all columns', 'Services'), 'the name')", "2022"),
        (ACCOUNTS, "2023 0.4 million", "count(above('all rows', '2023', '0.4 million'))", "2"),
        (CREW, "Tern", f"count({TERN})", "3"),
        (CREW, "Tern weight", f"mean({TERN}, 'Weight (kg)')", "73"),
        (CREW, "weight", "values(highest('all rows', 'Weight (kg)'), 'Name')", "Omar, Lena"),
        (CREW, "joined", "value(lowest('all rows', 'Joined'), 'Name')", "Lena"),
        (CREW, "joined 2019", "count(above('all rows', 'Joined', '2019'))", "2"),
        (CREW, "Omar", "value(following('Omar'), 'Name')", "Lena"),
        (CREW, "ship", "commonest('all rows', 'Ship')", "Tern"),
        (CREW, "ship weight", "highest_group('all rows', 'Ship', 'Weight (kg)')", "Tern"),
        (CREW, "Ida weight in grams", "lookup('Ida', 'Weight (kg)')", "61000"),
    ],
)
def test_the_search_reaches_a_plan_and_its_value(page, question, plan, answer):
    assert found(question, page)[plan][1] == answer


def test_longer_plans_do_not_crowd_out_the_plain_one():
    degrees = ("No degree", "School degree", "Associate degree", "First degree", "Higher degree")
    rows = [(f"Age {a}", *(f"{(7 * a + 13 * d) % 41}%" for d in range(5))) for a in range(20, 28)]
    page = scene(("", *degrees), *rows)
    plans = found("At which age is the percent with an Associate degree highest?", page)
    assert plans["value(highest('all rows', 'Associate degree'), 'the name')"][1] == "Age 25"


def test_a_row_that_is_not_named_is_neither_a_condition_nor_an_answer():
    plans = found("Who is heavier than Piet?", CREW)
    assert "lookup('Omar', 'Weight (kg)')" in plans and "lookup('Omar', 'Name')" not in plans
    conditions = [plan for plan in plans if plan.startswith("count(more_than(")]
    assert conditions and all(plan.endswith("'Piet'))") for plan in conditions)


def test_neither_a_unit_nor_a_word_of_grammar_chooses_rows():
    rows = [("At the door", "12%"), ("On the phone", "30%"), ("Online", "58%")]
    plans = found("Which is the highest percent?", scene(("Way", "Share"), *rows))
    assert plans and not [plan for plan in plans if "rows where" in plan]


@pytest.mark.parametrize(
    ("asked", "ranges"), [("between 2 and 3", True), ("above 2 million", False)]
)
def test_a_range_needs_two_numbers_of_the_question(asked, ranges):
    page = scene(("Region", "Sales"), ("North", "3.2"), ("South", "0.9"), ("East", "2.5"))
    plans = found(f"How many regions had sales {asked}?", page)
    assert any("within(" in plan for plan in plans) == ranges


def test_a_number_of_millions_is_no_place_in_a_ranking():
    page = scene(("Region", "Sales"), ("North", "3.2"), ("South", "0.9"), ("East", "2.5"))
    ranks = [plan for plan in found("Were sales above 2 million?", page) if "nth_" in plan]
    assert ranks and not [plan for plan in ranks if "million" in plan]


def test_a_plan_that_has_no_value_under_another_reading_is_in_doubt():
    rows = [("North", "10", "4"), ("South", "20", "6"), ("East", "30", "few"), ("Total", "90", "1")]
    page = scene(("Region", "Sales", "Staff"), *rows)
    search = Search("Staff where Sales are highest, plus Staff in North", [page], NoEmbedder())
    nodes = {notation(node): node for node in search.nodes if node.step != "row across"}
    staff = [nodes["highest('all rows', 'Sales')"], nodes["'Staff'"]]
    parts = [search.apply(OPERATORS["value"], staff), nodes["lookup('North', 'Staff')"]]
    plan = search.apply(OPERATORS["plus"], parts)
    assert plan.value.number == 5
    assert "do not add up" in " ".join(doubts_of(plan, ()))


def test_operands_may_come_from_two_pages_in_different_scales():
    assets = scene(("", "2023"), ("Assets", "4"), ("Debt", "1"), title="in millions", index=1)
    plans = found("Hardware Assets 2023", ACCOUNTS, assets)
    assert plans["ratio(lookup('Hardware', '2023'), lookup('Assets', '2023'))"][1] == "0.3"


def test_the_steps_show_the_sum_and_cite_its_cells():
    plan, answer = found("2023", ACCOUNTS)["total('all rows', '2023')"]
    result = result_of(plan, answer, form_of(()))
    text = "".join(part for sentence in result.work for part in sentence if isinstance(part, str))
    assert '"Total" is a total' in text
    assert "1,200  + 300  + 500  = 2000 thousand" in text
    assert [cell.text for cell in result.used] == ["1,200", "300", "500"]


def test_every_operator_has_its_sentence():
    assert vocabulary.load("steps.en").keys() == OPERATORS.keys()


SHARES = scene(("Year", "Share"), ("2019", "5%"), ("2020", "19%"))


@pytest.mark.parametrize(
    ("page", "question", "plan", "said"),
    [
        (
            SHARES,
            "Share",
            "spread('all rows', 'Share')",
            "the difference between 19% (2020, Share) and 5% (2019, Share) is 14%",
        ),
        (
            ACCOUNTS,
            "Hardware 2022 2023",
            f"percent_change({HARDWARE})",
            "the percentage change from 1,000 (Hardware, 2022) to 1,200 (Hardware, 2023) is "
            "(1,200 \N{MINUS SIGN} 1,000) / 1,000 \N{MULTIPLICATION SIGN} 100 = 20%",
        ),
        (
            ACCOUNTS,
            "Hardware 2022 2023",
            f"greater({HARDWARE})",
            "1,000 (Hardware, 2022) is not greater than 1,200 (Hardware, 2023)",
        ),
        (
            CREW,
            "weight",
            "values(highest('all rows', 'Weight (kg)'), 'Name')",
            'among all rows, "Weight (kg)" is highest for Omar and Lena. that gives Omar and Lena',
        ),
        (
            CREW,
            "weight 90",
            "count(above('all rows', 'Weight (kg)', '90'))",
            '"Weight (kg)" is above 90 for no row. that makes 0',
        ),
        (CREW, "Tern", f"count({TERN})", 'counting the rows with Tern under "Ship" gives 3'),
    ],
)
def test_the_steps_read_as_a_person_would_say_them(page, question, plan, said):
    work = result_of(*found(question, page)[plan], form_of(())).work
    sentences = ("".join(p if isinstance(p, str) else "\b" for p in one) for one in work)
    assert ". ".join(sentences).replace(" \b", "") == said


@pytest.mark.parametrize(
    ("answer", "rivals", "compared", "concluded"),
    [
        (None, ["7"], "It might also be 7.", "So the picture does not give an answer."),
        (None, [NOT_IN_PICTURE], "No other reading fits as well.", "So the picture does not"),
        (
            "5",
            ["5.0", "6", "6", "7", "8"],
            "It might also be 6, 7 or 8.",
            "The evidence points to 5",
        ),
    ],
)
def test_an_answer_is_not_its_own_alternative(answer, rivals, compared, concluded):
    plan = Candidate("text", 0, "", Result(answer), 1)
    steps = compose(LEVELS, EvidenceStore(), plan, rivals)
    assert steps[3].text == compared and steps[4].text.startswith(concluded)


@pytest.mark.parametrize(
    ("rows", "doubt"),
    [
        ((("A", "$5"), ("B", "€7")), "different currencies"),
        ((("A", "1.234"), ("B", "5")), "thousands or a fraction"),
        ((("A", "4"), ("B", "5"), ("Total", "20")), "may be a total"),
        ((("A", "4"), ("B", "3-1"), ("C", "2")), "no plain number"),
        ((("A", "4"), ("B", "5")), None),
    ],
)
def test_what_makes_a_sum_doubtful(rows, doubt):
    plan, _ = found("Cost", scene(("Item", "Cost"), *rows))["total('all rows', 'Cost')"]
    doubts = list(doubts_of(plan, ()))
    assert any(doubt in one for one in doubts) if doubt else not doubts


def test_a_cut_table_proves_a_lookup_but_no_sum():
    plans = found("Cost A", scene(("Item", "Cost"), ("A", "4"), ("B", "5"), complete=False))
    assert not list(doubts_of(plans["lookup('A', 'Cost')"][0], ()))
    assert list(doubts_of(plans["total('all rows', 'Cost')"][0], ()))


def test_a_step_of_the_wrong_types_does_not_run():
    search = Search("Hardware 2023", [ACCOUNTS], NoEmbedder())
    row, column = (next(n for n in search.nodes if n.step == k) for k in ("row", "measure"))
    assert search.apply(OPERATORS["lookup"], [column, row]) is None
    assert search.apply(OPERATORS["lookup"], [row, column]) in search.answers


@pytest.mark.parametrize(
    ("question", "scale", "unit", "places"),
    [
        ("What was it, in millions?", 6, "", None),
        ("Which exceed 2 million?", None, "", None),
        ("Wie viel in Gramm, auf zwei Nachkommastellen?", None, "g", 2),
        ("Combien, en milliers?", 3, "", None),
        ("Round to the nearest integer", None, "", 0),
    ],
)
def test_the_form_that_is_asked_for(question, scale, unit, places):
    form = form_of(words_of(question))
    assert (form.scale, form.unit, form.places) == (scale, unit, places)


def test_a_number_is_taken_in_each_way_that_it_may_be_meant():
    numbers = {(g.number, g.scale) for g in givens(words_of("drei of 1.500 million"))}
    assert numbers == {(3, 0), *((Decimal(n), s) for n in ("1.5", "1500") for s in (0, 6))}


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        (
            "Rent was $5.1 million and $4.2 million in 2019 and 2018, respectively.",
            {"$5.1 million": "2019", "$4.2 million": "2018"},
        ),
        ("It rose from 4% in 2017 to 6% in 2018.", {"4%": "2017", "6%": "2018"}),
        ("It is covered for 24 months from 3 May 2020.", {"24 months": "2020", "3 May 2020": ""}),
    ],
)
def test_each_figure_of_a_sentence_gets_its_year(sentence, expected):
    quoted = {sentence[start:end]: year for start, end, year in quotations(sentence)}
    assert quoted.items() >= expected.items()


PIECES = st.sampled_from(
    [
        "1",
        "2020",
        "3.5",
        "1.234",
        "-",
        "%",
        "$",
        "(",
        ")",
        "Total",
        "kg",
        " ",
        "two",
        "million",
        "4:05",
        "A",
        "0",
        "9" * 40,
    ]
)
TEXTS = st.lists(PIECES, max_size=4).map("".join) | st.text(max_size=6)


@given(st.lists(PIECES, max_size=12).map(" ".join) | st.text(max_size=60))
def test_quotations_lie_within_their_sentence(text):
    assert all(0 <= start < end <= len(text) for start, end, _ in quotations(text))


@settings(max_examples=60)
@given(
    st.lists(st.tuples(TEXTS, TEXTS, TEXTS), min_size=2, max_size=5), st.lists(TEXTS, max_size=4)
)
def test_every_plan_over_any_table_can_be_encoded_and_explained(rows, asked):
    page, question = scene(*rows), " ".join(["what", *asked])
    search, form = Search(question, [page], NoEmbedder()), form_of(words_of(question))
    if search.answers:
        assert len(problem_of(search, [page], form).answers) == len(search.answers)
        pairs = zip(search.answers, answers_of(search.answers, form, [page]), strict=True)
        for plan, answer in {plan.step: (plan, answer) for plan, answer in pairs}.values():
            assert result_of(plan, answer, form).work
            list(doubts_of(plan, ()))
