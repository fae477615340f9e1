"""Transcripts in the style of GOT-OCR2, tied to what a text detector found."""

from dataclasses import replace

import pytest
from fakes import PAGE, Model, page, pipeline
from hypothesis import given
from hypothesis import strategies as st

from moce.experts.got_ocr.align import tie_to_print
from moce.experts.got_ocr.markup import parse_markup

LATEX = r"""\title{
Quarterly Report
}
\section*{Sales \& returns}
Prepared by Dana Whitfield for the board, who met on 4 March 2021.
Tax rate: \(12 \%\)
\begin{tabular}{|l|p{2cm}|r|}
\hline Region & \begin{tabular}{l} Units \\ sold \end{tabular} & Revenue \\
\hline North & 120 & \(\$ 4,500\) \\
\hline \textbf{South} & 85 & \(\$ 3,100\) \\
\hline East & 120 & \(\$ 900\) \\
\hline
\end{tabular}"""
MARKDOWN = """# Quarterly Report
## Sales & returns
Prepared by Dana Whitfield for the board, who met on 4 March 2021.

- Tax rate: 12%

| Region | Units sold | Revenue |
|:--|---:|---|
| North | 120 | $4,500 |
| **South** | 85 | $3,100 |
| East | 120 | $900 |"""
ROWS = [
    "Quarterly Report",
    "Sales & returns",
    "Prepared by Dana Whitfield for the",
    "board, who met on 4 March 2021.",
    "Tax rate: 12%",
    ("Region", "Units sold", "Revenue"),
    ("North", "120", "$4,500"),
    ("South", "85", "$3,100"),
    ("East", "120", "$900"),
]
PRINTED = page(*ROWS).items


def tied(markup, printed=PRINTED, finished=True):
    return tie_to_print(parse_markup(markup), printed, finished=finished)


def cells(document):
    return [(c.label, c.series, c.text) for table in document.tables for c in table.items]


@pytest.mark.parametrize("markup", [LATEX, MARKDOWN])
def test_a_page_becomes_lines_and_cells_with_boxes(markup):
    document = tied(markup)
    (table,) = document.tables
    assert (document.items, document.warnings, table.complete) == (PRINTED, (), True)
    assert cells(document)[:2] == [("North", "Units sold", "120"), ("North", "Revenue", "$4,500")]
    assert [cell.box[:2] for cell in table.items[::2]] == [(320, 260), (320, 300), (320, 340)]


def test_a_spanning_cell_keeps_the_columns_in_line():
    (row,) = parse_markup(r"\begin{tabular}{lll} \multicolumn{2}{|c|}{ Total } & 7 \end{tabular}")
    assert row.cells == ("Total", "", "7")


def test_marks_that_are_part_of_a_value_stay():
    (row,) = parse_markup(r"| # of units | - $5 | \(3\frac{1}{2}\) |")
    assert row.cells == ("# of units", "- $5", "3 1/2")


def test_the_transcript_mends_spelling_but_not_a_clear_figure():
    smudged = [
        replace(line, text=line.text.replace("Dana Whit", "DanaWh1t"), score=0.8)
        if "Dana" in line.text
        else line
        for line in PRINTED
    ]
    document = tied(LATEX.replace("3,100", "3,700"), smudged)
    assert [line.text for line in document.items] == [line.text for line in PRINTED]
    assert "$3,700" not in str(cells(document))
    assert not document.tables[0].complete


@pytest.mark.parametrize(
    "extra",
    [
        "\n| West | 77 | $1,000 |",
        "\n| East | 120 | $900 |" * 40,
        "".join(f"\n| Area {n} | {n} | ${n}0 |" for n in range(40)),
        "\nThe quick brown fox was here." * 40,
    ],
)
def test_inventions_and_loops_are_no_evidence(extra):
    document = tied(MARKDOWN + extra, finished=False)
    assert (document.items, cells(document)) == (PRINTED, cells(tied(MARKDOWN)))
    assert document.tables[0].complete == ("|" not in extra)
    assert "not in the picture" in document.warnings[1]


@pytest.mark.parametrize("row", ["| **South** | 85 | $3,100 |\n", "| East | 120 | $900 |"])
def test_a_skipped_row_is_still_text_and_its_table_is_not_complete(row):
    document = tied(MARKDOWN.replace(row, ""))
    assert (document.items, document.tables[0].complete) == (PRINTED, False)


PIECES = [
    *LATEX.split(),
    *MARKDOWN.split(),
    "\n",
    "\n|",
    "\\\\",
    "{",
    "\\multicolumn{9}{l}",
    "TITLE",
]


@given(st.lists(st.sampled_from(PIECES), max_size=60).map(" ".join), st.booleans())
def test_any_transcript_gives_each_printed_line_once_and_only_printed_figures(markup, finished):
    document = tied(markup, finished=finished)
    assert [line.box for line in document.items] == [line.box for line in PRINTED]
    digits = [
        [c for line in lines for c in line.text if c.isdigit()]
        for lines in (document.items, PRINTED)
    ]
    assert digits[0] == digits[1]


@pytest.mark.weights
@pytest.mark.parametrize(
    ("question", "answer", "kind"),
    [
        ("What is the sum of units sold?", "325", "TABLE"),
        ("What is the revenue of South?", "3100", "TABLE"),
        ('What is the "Tax rate"?', "12%", "TEXT"),
    ],
)
def test_operators_work_on_a_pages_table_and_on_its_text(embedder, question, answer, kind):
    reader = pipeline(Model(answer, genre="Document"), embedder, **{"got-ocr": tied(LATEX)})
    result = reader.answer(PAGE.resize((1000, 800)), question)
    assert (result.answer, result.support) == (answer, "supported")
    assert {(item.type, item.expert) for item in result.cited} == {(kind, "got-ocr")}
