import pytest
from papers import FILLING, pdf

from moce.documents.grids import find_tables
from moce.documents.open import open_file, open_picture
from moce.reasoning.language.question import Question
from moce.reasoning.retrieval import choose_table

HEAD = ("Depot", "Vans", "Staff")
BODY = [("North", "12", "40"), ("South", "7", "31"), ("West", "9", "18")]
EAST = ("East", "3", "11")


def first(*rows):
    return next(find_tables(open_picture(pdf(rows)).lines))


def test_a_plain_table_is_whole_and_has_the_lines_above_it_for_a_title():
    table = first("Fleet", "(in thousands)", HEAD, *BODY, "", *FILLING)
    assert (table.complete, table.sound, table.sections) == (True, True, ("", "", ""))
    assert table.title == "Fleet (in thousands)"


def test_equal_rows_are_both_kept():
    table = first(HEAD, *BODY, BODY[-1])
    assert (table.labels, table.complete) == (("North", "South", "West", "West"), True)


def test_rows_know_their_subheading():
    table = first(HEAD, BODY[0], "Abroad", *BODY[1:])
    assert (table.sections, table.sound, table.complete) == (("", "Abroad", "Abroad"), True, False)


@pytest.mark.parametrize(
    "after",
    [
        [("", "3", "11")],
        ["East"],
        ["", "", "", EAST],
        ["Abroad", "Leased", EAST],
        ["A label that is so long that it runs into its numbers 3 11"],
        ["", *FILLING, "", HEAD, EAST],
    ],
)
def test_a_table_that_may_have_lost_a_row_is_not_complete(after):
    table = first(HEAD, *BODY, *after)
    assert (len(table.labels), table.sound, table.complete) == (3, True, False)


@pytest.mark.parametrize(
    "rows",
    [
        [("", "Owned", "Leased"), HEAD, *BODY],
        [("", "", "Seasonal"), HEAD, *BODY],
        [("Depot", "Vans", "Vans"), *BODY],
        [HEAD, ("Year", "2022", "2023"), *BODY],
        [("Date: 21/07/2024", "Time: 19:42"), ("Pizza", "22.00"), ("Salad", "8.00")],
        [("Oslo", "1998"), ("Bergen", "2004"), ("Narvik", "2011")],
        [HEAD, BODY[0], "and the islands", *BODY[1:]],
        [HEAD, BODY[0], "Southern Lakes And", *BODY[1:]],
    ],
)
def test_a_doubtful_heading_or_label_makes_a_table_unsound(rows):
    table = first(*rows)
    assert (table.sound, table.complete) == (False, False)


@pytest.mark.parametrize(
    ("pages", "index", "complete"),
    [
        ([[HEAD, *BODY, "", "", "Page 1"], [EAST]], 0, False),
        ([[HEAD, *BODY, "", *FILLING], FILLING], 0, True),
        ([FILLING, ["Fleet, continued", HEAD, *BODY]], 1, False),
        ([FILLING, [*FILLING, "", HEAD, *BODY]], 1, True),
    ],
)
def test_only_text_between_a_table_and_the_next_page_shows_that_it_ends(
    embedder, pages, index, complete
):
    picture = open_file(pdf(*pages)).picture(index)
    assert (
        choose_table(Question("Which depot has most vans?", embedder), picture).complete == complete
    )
