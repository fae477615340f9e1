import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from moce.documents.charts.ground import ground
from moce.documents.charts.parse import parse_table
from moce.documents.layout import reading_order
from moce.evidence.order import drawn_order
from moce.evidence.records import TextLine
from moce.experts.deplot import Forecast


def test_title_header_and_gaps():
    table = parse_table("TITLE | Sales \n Year | A | B \n 2019 | 5% | nan \n 2020 | 7% | 1")
    assert (table.title, table.corner, table.series) == ("Sales", "Year", ("A", "B"))
    assert [(c.label, c.series, c.number) for c in table.items] == [
        ("2019", "A", 5),
        ("2020", "A", 7),
        ("2020", "B", 1),
    ]
    assert table.complete


def test_a_table_without_a_header_keeps_its_first_row():
    assert parse_table("Yes | 60 \n No | 40").labels == ("Yes", "No")


@pytest.mark.parametrize("heading", ["2019 €", "£000", "2020 $m", "(1)", "4K", "10 minutes"])
def test_a_heading_may_look_like_an_amount(heading):
    assert parse_table(f"Item | {heading} \n Rent | 60").series == (heading,)


def test_a_cut_table_drops_its_torn_row_and_says_so():
    table = parse_table("x | y \n a | 123 \n b | 4", finished=False)
    assert (table.labels, table.complete) == (("a",), False)


@given(st.text("|\n aTILE019.%-", max_size=60))
def test_any_text_parses_to_cells_inside_the_table(text):
    table = parse_table(text)
    assert all(c.row < len(table.labels) and c.column < len(table.series) for c in table.items)


def bars(printed):
    image = Image.new("RGB", (500, 400), "white")
    lines = []
    for at, ((label, value), colour) in enumerate(
        zip(printed.items(), ["red", "green", "blue", "black"], strict=False)
    ):
        x, top = 60 + 100 * at, 60 + 37 * at * at % 170
        ImageDraw.Draw(image).rectangle((x, top + 20, x + 60, 350), colour)
        lines += [
            TextLine(value, (x + 10, top, x + 50, top + 16), 0.99),
            TextLine(label, (x, 360, x + 60, 376), 0.99),
        ]
    return reading_order(lines), image


def test_cells_are_mended_and_tied_to_boxes_and_colours():
    lines, image = bars({"Norway": "41", "Sweden": "28", "Finland": "67"})
    table = ground(parse_table("x | y \n Finland | 61 \n Swaden | 28 \n Norway | 41"), lines, image)
    assert [(c.label, c.number, c.check) for c in drawn_order(table, table.items)] == [
        ("Norway", 41, "confirmed"), ("Sweden", 28, "confirmed"), ("Finland", 67, "repaired"),
    ]  # fmt: skip
    assert table.items[2].box == (70, 60, 110, 76)
    assert {s.name: s.colour for s in table.swatches} == {
        "Norway": "red",
        "Sweden": "green",
        "Finland": "blue",
    }


def test_a_thousand_printed_with_a_point_confirms_its_cell():
    lines, image = bars({"Norway": "1.410", "Sweden": "2.830", "Finland": "670"})
    table = parse_table("x | y \n Norway | 1410 \n Sweden | 2830 \n Finland | 670")
    assert [(c.number, c.check) for c in ground(table, lines, image).items] == [
        (1410, "confirmed"), (2830, "confirmed"), (670, "confirmed"),
    ]  # fmt: skip


def test_a_bar_that_the_table_skipped_makes_it_incomplete():
    lines, image = bars({"Norway": "41", "Sweden": "28", "Finland": "67", "Iceland": "55"})
    table = parse_table("x | y \n Norway | 41 \n Sweden | 28 \n Finland | 67")
    assert not ground(table, lines, image).complete


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("Year | Sales \n 2020 |", " 67 \n 2019 |"),
        ("Year | Sales \n 2020 | 67 \n", " 2019 | 28.5 \n"),
        ("Year | Sales \n 2020 | 67 \n 2019 | 2", "8.5 \n 2018 |"),
        ("Year | Sales \n 2020 | 67 \n 2019 | 28.5 \n", " 2018 | 41 \n"),
        ("Year | Sa", "les \n"),
    ],
)
def test_a_table_is_forecast_from_where_things_are_printed(written, expected):
    places = {"Sales": (0, 0), "41": (100, 90), "28.5": (200, 130), "67": (300, 40)}
    places |= {"2018": (100, 300), "2019": (200, 300), "2020": (300, 300)}
    lines = [TextLine(text, (x, y, x + 30, y + 12), 0.99) for text, (x, y) in places.items()]
    assert Forecast(lines)(written) == expected
