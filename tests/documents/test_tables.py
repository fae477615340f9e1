import io
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from papers import FILLING, pdf
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate, Spacer, Table

from moce.documents.pdf.file import Pdf
from moce.documents.tables import continues, document_grids, find_grids, join
from moce.evidence.page import Page
from moce.evidence.records import TextLine

TEXT = ParagraphStyle("text", fontName="Helvetica", fontSize=10, leading=12)
PROSE = (
    "The board met four times in the year and reviewed the plans for each site. Costs rose in the "
    "spring, when supplies were short, and fell again once the new depot had opened. Staff numbers "
    "were steady, and training was offered to all who asked for it. "
)
STYLES = {
    "bare": [],
    "grid": [("GRID", (0, 0), (-1, -1), 0.5, "black")],
    "book": [("LINEBELOW", (0, row), (-1, row), 0.5, "black") for row in (0, -1)],
    "stripes": [("ROWBACKGROUNDS", (0, 0), (-1, -1), ["#dde6f0", None])],
}
SALES = [
    ["Region", "Stores", "Sales", "Change"],
    ["North", "12", "1,204.50", "4.1%"],
    ["South coast", "7", "", "(0.3)%"],
    ["Islands", "3", "88.00", "12.0%"],
    ["Total", "22", "1,292.50", "3.9%"],
]


def table(rows, *commands, style="book", head=1, numbers=1, **options):
    usual = [
        ("FONTNAME", (0, 0), (-1, head - 1), "Helvetica-Bold" if head else "Helvetica"),
        ("ALIGN", (numbers, 0), (-1, -1), "RIGHT"),
    ]
    return Table(rows, style=[*STYLES[style], *usual, *commands], hAlign="LEFT", **options)


def text(words):
    return Paragraph(words, TEXT)


def pages(*story):
    file = io.BytesIO()
    spaced = [part for one in story for part in (one, Spacer(1, 12))]
    SimpleDocTemplate(file).build(spaced[:-1])
    return read(file.getvalue())


def read(data):
    file = Pdf(data, "test.pdf")
    return [file.page(index) for index in range(file.count)]


def grids(*story):
    return list(document_grids(pages(*story)))


def ledger(count):
    rows = [[f"Depot {n}", f"{n * 37 % 90 + 3}", f"{n * 731 % 900 + 20}.50"] for n in range(count)]
    return [["Site", "Staff", "Cost"], *rows]


@pytest.mark.parametrize("style", STYLES)
def test_a_table_among_paragraphs(style):
    (grid,) = grids(text(PROSE), table(SALES, style=style), text(PROSE))
    assert (grid.texts, grid.head) == (SALES, 1)
    assert grid.sound and grid.complete


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("alignment", ["TOP", "MIDDLE", "BOTTOM"])
def test_wrapped_descriptions_stay_in_their_numbered_lines(style, alignment):
    rows = [
        ["No.", "Description", "Qty", "Amount"],
        [
            "1",
            "Oak shelf with brass brackets, oiled and cut to length in our workshop",
            "2",
            "90.00",
        ],
        ["2", "Delivery", "1", "15.00"],
        ["3", "Fitting of both shelves to a plastered wall", "1", "40.00"],
    ]
    cells = [rows[0], *([a, text(b), c, d] for a, b, c, d in rows[1:])]
    valign = ("VALIGN", (0, 0), (-1, -1), alignment)
    (grid,) = grids(table(cells, valign, style=style, numbers=2, colWidths=[30, 150, 50, 70]))
    assert grid.texts == rows


@pytest.mark.parametrize("style", ["bare", "grid"])
@pytest.mark.parametrize("alignment", ["CENTER", "LEFT", "RIGHT"])
def test_headings_span_their_columns(style, alignment):
    rows = [
        ["Age", "Women", "", "", "Men", "", ""],
        ["", *["2019", "2020", "2021"] * 2],
        ["Under 30", "11.5", "12.25", "9.0", "14.0", "15.5", "13.25"],
        ["30 to 59", "41.0", "40.5", "38.75", "44.5", "43.0", "45.5"],
        ["Older", "7.5", "8.0", "8.25", "6.0", "6.5", "7.0"],
    ]
    spans = [("SPAN", (left, 0), (left + 2, 0)) for left in (1, 4)]
    spans += [("ALIGN", (1, 0), (-1, 0), alignment), ("SPAN", (0, 0), (0, 1))]
    (grid,) = grids(table(rows, *spans, style=style, head=2, colWidths=60))
    assert (grid.texts, grid.head) == (rows, 2)
    assert [(c.rows, c.columns) for c in grid.cells if c.row == 0] == [(2, 1), (1, 3), (1, 3)]


def test_a_heading_that_stands_over_a_gap_is_kept():
    rows = [["Site", "Cost", ""], ["", "2023", "2024"], *ledger(4)[1:]]
    merges = [
        ("SPAN", (1, 0), (2, 0)),
        ("SPAN", (0, 0), (0, 1)),
        ("ALIGN", (1, 0), (-1, -1), "CENTER"),
    ]
    (grid,) = grids(table(rows, *merges, style="grid", head=2, colWidths=120))
    assert grid.texts == rows


def test_a_label_merged_down_its_rows():
    rows = [["Line", "Part", "Stock"], ["Bikes", "Frames", "14"], ["", "Wheels", "31"]]
    rows += [["", "Chains", "8"], ["Boats", "Oars", "6"], ["", "Sails", "2"]]
    merges = [("SPAN", (0, 1), (0, 3)), ("SPAN", (0, 4), (0, 5))]
    middle = ("VALIGN", (0, 0), (-1, -1), "MIDDLE")
    (grid,) = grids(table(rows, *merges, middle, style="grid", numbers=2))
    assert grid.texts == rows
    assert [cell.rows for cell in grid.cells if cell.column == 0] == [1, 3, 2]


def test_sections_indents_signs_title_and_unit():
    rows = [["", "", "2024", "", "2023"], ["Current assets:", "", "", "", ""]]
    rows += [["Cash", "$", "1,200", "$", "950"], ["Receivables", "", "310", "", "(42)"]]
    rows += [["Total assets", "$", "1,510", "$", "908"]]
    indent = ("LEFTPADDING", (0, 2), (0, 3), 18)
    sheet = table(rows, indent, colWidths=[160, 20, 60, 30, 60])
    (grid,) = grids(text("Balance sheet<br/>(in thousands)"), sheet)
    assert grid.texts[1:] == [
        ["Current assets:", "", ""],
        ["Cash", "$ 1,200", "$ 950"],
        ["Receivables", "310", "(42)"],
        ["Total assets", "$ 1,510", "$ 908"],
    ]
    assert [cell.indent for cell in grid.cells if cell.column == 0] == [0, 1, 1, 0]
    assert (grid.title, grid.note) == ("Balance sheet", "(in thousands)")


def test_a_table_with_no_header():
    (grid,) = grids(table(SALES[1:], style="grid", head=0))
    assert (grid.texts, grid.head) == (SALES[1:], 0)


def test_tables_side_by_side_and_below_come_in_reading_order():
    pair = Table([[table(SALES, style="grid"), table(ledger(4), style="grid")]], [260, 190])
    found = grids(pair, text(PROSE), table(ledger(2)))
    assert [grid.texts for grid in found] == [SALES, ledger(4), ledger(2)]


def test_prose_lists_and_addresses_are_no_tables():
    top = [("VALIGN", (0, 0), (-1, -1), "TOP")]
    addresses = [
        text("Bill to:<br/>Ann Lee<br/>4 Mill Lane<br/>Leeds LS1 4AB"),
        text("Ship to:<br/>Lee and Sons<br/>120 Dock Road<br/>Hull HU1 2CD"),
    ]
    bullets = [["\N{BULLET}", text(sentence)] for sentence in PROSE.split(". ")[:3]]
    columns = Table([[text(PROSE * 2), text(PROSE[76:] + PROSE)]], style=top)
    assert grids(Table([addresses], style=top), columns, Table(bullets, [20, 400], style=top)) == []


@pytest.mark.parametrize("repeated", [0, 1])
@pytest.mark.parametrize("count", [38, 50, 100])
def test_a_table_goes_on_overleaf(count, repeated):
    """A page holds the header and 37 rows."""
    (grid,) = grids(table(ledger(count), style="grid", repeatRows=repeated))
    assert (grid.texts, grid.head) == (ledger(count), 1)
    assert grid.pages == [1, 2, 3][: 2 + (count == 100)]


def test_a_header_alone_at_the_foot_of_a_page():
    (grid,) = grids(text(PROSE), Spacer(1, 595), table(SALES, style="grid"))
    assert grid.texts == SALES
    assert {cell.page for cell in grid.cells if cell.row} == {2}


def test_another_table_overleaf_is_not_joined():
    first, second = pages(table(ledger(35)), PageBreak(), text("Next year"), table(ledger(3)))
    (before,), (after,) = find_grids(first), find_grids(second)
    assert not continues(before, first, after, second)
    with pytest.raises(ValueError, match="other columns"):
        join([before, *grids(table(SALES))])


def test_a_table_whose_next_page_is_missing_is_incomplete():
    first, _, third = pages(table(ledger(100), style="grid", repeatRows=1))
    assert [grid.complete for grid in document_grids([first, third])] == [False, False]


def printed(*sheets):
    return list(document_grids(read(pdf(*sheets))))


@pytest.mark.parametrize("columns", [2, 3])
@pytest.mark.parametrize("title", ["Depots", "Staff and costs at each of the depots, 2023"])
def test_a_script_prints_title_header_and_rows_alike(title, columns):
    rows = [row[:columns] for row in ledger(3)]
    (grid,) = printed([title, *map(tuple, rows)])
    assert (grid.title, grid.texts, grid.head) == (title, rows, 1)
    assert grid.sound and grid.complete


@pytest.mark.parametrize("more", [1, 3])
@pytest.mark.parametrize("repeated", [0, 1])
def test_rows_overleaf_are_not_lost_unnoticed_though_the_page_had_room(more, repeated):
    rows = list(map(tuple, ledger(3 + more)))
    first, *_ = printed(rows[:4], rows[:repeated] + rows[4:])
    assert first.texts == ledger(3 + more) or not first.complete


def test_prose_overleaf_leaves_a_table_complete():
    (grid,) = printed(list(map(tuple, ledger(3))), FILLING)
    assert grid.complete


def test_a_flawed_line_makes_a_grid_unsound():
    (page,) = pages(table(SALES))
    lines = (replace(line, flaw="is cut off" * (line.text == "88.00")) for line in page.lines)
    (grid,) = find_grids(replace(page, lines=tuple(lines)))
    assert grid.texts == SALES and not grid.sound


def test_skewed_loose_lines_without_word_edges():
    (page,) = pages(table(ledger(8), style="bare", colWidths=140))

    def scanned(line):
        x0, y0, x1, y1 = line.box
        box = x0 - 2 - y0 // 40, y0 - 3 + x0 // 40, x1 + 2 - y0 // 40, y1 + 3 + x1 // 40
        return TextLine(line.text, box, 0.97)

    (grid,) = find_grids(Page(1, page.size, tuple(map(scanned, page.lines))))
    assert grid.texts == ledger(8)


BOXES = st.builds(
    lambda x, y, wide, tall: (60 * x, 13 * y, 60 * x + wide, 13 * y + tall),
    *(st.integers(0, most) for most in (6, 16)),
    st.sampled_from([1, 20, 45, 130, 400]),
    st.sampled_from([1, 18, 18, 18, 90]),
)
WORDS = st.sampled_from(["12", "3.50", "$", "Total", "net of tax", "7 14 x", "-", " ", "日本"])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(WORDS, BOXES), max_size=60),
    st.lists(BOXES, max_size=12),
    st.sampled_from([0.9, 1.0]),
)
def test_any_page_gives_cells_that_fit_their_grid_and_share_no_slot(texts, strokes, score):
    lines = tuple(TextLine(words, box, score) for words, box in texts)
    page = Page(1, (800, 300), lines, tuple(strokes[::2]), tuple(strokes[1::2]))
    for grid in document_grids([page, replace(page, number=2)]):
        slots = [
            (cell.row + down, cell.column + across)
            for cell in grid.cells
            for down in range(cell.rows)
            for across in range(cell.columns)
        ]
        assert len(set(slots)) == len(slots)
        assert all(row < grid.shape[0] and column < grid.shape[1] for row, column in slots)
