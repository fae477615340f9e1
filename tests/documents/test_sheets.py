import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from moce.documents.layout import reading_order, within
from moce.documents.sheets import sheets
from moce.evidence.records import TextLine

SIZE = (1100, 900)
PROSE = "the fee rose to 12.50 and then to {} as was agreed"


def block(x, y, rows):
    """A row is a text, or texts in columns."""
    return [
        TextLine(text, (left, y + 22 * row, left + 6 * len(text), y + 22 * row + 18), 1.0)
        for row, cells in enumerate(rows)
        for column, text in enumerate([cells] if isinstance(cells, str) else cells)
        for left in [x + 200 * column]
    ]


def receipt(x, y, price, date="03/04/2024"):
    items = [("Bread", f"{price:.2f}"), ("Milk", "1.15"), ("Total", f"{price + 1.15:.2f}")]
    return block(x, y, ["Corner Stores", "14 Mill Lane", date, *items, "Thank you"])


def split(*parts, image=None):
    lines = reading_order([line for part in parts for line in part])
    found = sheets(image or Image.new("RGB", SIZE, "white"), lines)
    return [sorted(line.box for line in within(lines, box)) for box in found]


def boxes(*parts):
    return [sorted(line.box for line in part) for part in parts]


@pytest.mark.parametrize(
    "places",
    [
        [(40, 40), (340, 40)],
        [(40, 40), (400, 51)],
        [(40, 40), (60, 300)],
        [(40, 40), (380, 40), (720, 40)],
        [(40, 40), (400, 40), (40, 400), (400, 400)],
    ],
)
def test_receipts_on_a_white_ground_are_told_apart(places):
    parts = [receipt(x, y, 2.4 + 3 * at) for at, (x, y) in enumerate(places)]
    assert split(*parts) == boxes(*parts)


def test_pieces_of_paper_are_told_apart_without_dates():
    image = Image.new("RGB", SIZE, "#6b5238")
    for x in (20, 320):
        ImageDraw.Draw(image).rectangle((x, 20, x + 270, 230), "#f4f1ea")
    parts = receipt(40, 40, 2.4, "Till 2"), receipt(340, 40, 7.9, "Till 5")
    assert split(*parts, image=image) == boxes(*parts)


def test_a_dark_heading_across_a_page_parts_nothing():
    image = Image.new("RGB", SIZE, "white")
    ImageDraw.Draw(image).rectangle((0, 205, SIZE[0], 245), "navy")
    heading = block(40, 216, ["Services"])
    assert split(receipt(40, 40, 2.4), heading, receipt(40, 255, 7.9), image=image) == []


ROWS = [(f"0{day}/03/2024", "Rent", f"{day}10.00", f"{day}95.20") for day in range(1, 9)]


@pytest.mark.parametrize(
    "parts",
    [
        pytest.param([receipt(40, 40, 2.4)] * 2, id="one receipt"),
        pytest.param([block(40, 40, [("Date", "Item", "Paid", "Left"), *ROWS])], id="table"),
        pytest.param(
            [
                block(x, 40, ["Report", "1 May 2024", *[PROSE.format(f"{x}.50")] * 8])
                for x in (40, 500)
            ],
            id="two columns",
        ),
        pytest.param(
            [
                receipt(40, 40, 2.4),
                block(40, 500, ["Payment slip", "Due 05/05/2024", "Fee 0.50", "Pay", "3.55"]),
            ],
            id="payment slip",
        ),
    ],
)
def test_one_document_is_left_whole(parts):
    assert split(*parts) == []


@given(st.lists(st.tuples(st.integers(0, 800), st.integers(0, 700)), max_size=4, unique=True))
def test_sheets_never_share_a_line(places):
    found = split(*(receipt(x, y, 2.4 + 3 * at) for at, (x, y) in enumerate(places)))
    assert sum(map(len, found)) == (10 * len(places) if found else 0)
    assert len(found) != 1
