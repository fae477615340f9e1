"""Whatever is printed in a known notation is read back as what it was."""

from decimal import Decimal

from hypothesis import given
from hypothesis import strategies as st

from moce.documents.charts.parse import parse_table
from moce.evidence.notation import rivals
from moce.evidence.totals import totals
from moce.evidence.values import PATTERNS, parse_number
from moce.experts.got_ocr.markup import parse_markup

NOTATIONS = st.sampled_from([",.", ".,", " ,", "\u00a0,", "\u202f,", "\u2009.", "'.", "\u2019."])
CURRENCIES = st.sampled_from(["{}", "${}", "RM {}", "Rs.{}", "CHF {}", "{} €", "{}\u00a0EUR"])
MINUSES = st.sampled_from(["-{}", "\u2212{}", "\u2013{}", "({})"])
CENTS = st.integers(-(10**13), 10**13).map(lambda cents: Decimal(cents).scaleb(-2))
SIZES = st.builds(
    lambda digits, places: Decimal(digits).scaleb(-places),
    st.integers(0, 9999) | st.integers(0, 10**9),
    st.integers(0, 4),
)
NAMES = st.from_regex(r"[A-Z][xyz]{1,4}( [xyz]{1,3})?", fullmatch=True)


def printed(number, notation, currency="{}", minus="-{}"):
    text = currency.format(f"{abs(number):,f}".translate(str.maketrans(",.", notation)))
    return minus.format(text) if number < 0 else text


def grids(cells, rows=1):
    return st.integers(1, 4).flatmap(
        lambda width: st.lists(
            st.lists(cells, min_size=width, max_size=width), min_size=rows, max_size=6
        )
    )


def as_text(grid, last=None):
    header = ["Name", *(f"C{at}" for at in range(len(grid[0])))]
    labels = [f"R{at}" for at in range(len(grid))]
    labels[-1] = last or labels[-1]
    rows = [[label, *row] for label, row in zip(labels, grid, strict=True)]
    return "\n".join(" | ".join(row) for row in [header, *rows])


@given(CENTS, NOTATIONS, CURRENCIES, MINUSES)
def test_money_reads_back_in_any_notation(number, notation, currency, minus):
    assert parse_number(printed(number, notation, currency, minus)) == float(number)


@given(SIZES, NOTATIONS, st.sampled_from([("k", 3), ("M", 6), (" million", 6), ("bn", 9)]))
def test_a_scale_moves_the_point_and_adds_no_error(number, notation, scale):
    text = printed(number, notation) + scale[0]
    assert parse_number(text, notation[1]) == float(number.scaleb(scale[1]))


@given(CENTS, NOTATIONS, CURRENCIES, MINUSES, st.sampled_from(["", "Total ", "Due: ", "Net...."]))
def test_an_amount_copied_from_a_line_keeps_its_value(number, notation, currency, minus, key):
    (copied,) = PATTERNS["amount"].findall(key + printed(number, notation, currency, minus))
    assert parse_number(copied) == float(number)


@given(grids(st.integers(0, 99_999)), NOTATIONS)
def test_a_whole_number_is_read_right_or_known_to_be_unsettled(grid, notation):
    table = parse_table(as_text([[printed(Decimal(n), notation) for n in row] for row in grid]))
    others = rivals(table.items)
    assert [others.get(cell, cell.number) for cell in table.items] == [n for r in grid for n in r]
    assert notation == ".," or not others


@given(grids(SIZES), NOTATIONS)
def test_one_clear_value_settles_a_table(grid, notation):
    grid = [*grid, [Decimal("1.5")] * len(grid[0])]
    table = parse_table(as_text([[printed(number, notation) for number in row] for row in grid]))
    assert [cell.number for cell in table.items] == [float(n) for row in grid for n in row]
    assert not rivals(table.items)


@given(grids(NAMES | st.sampled_from(["12", "3.5%", "(7)", "nan"])), NAMES)
def test_a_table_reads_back(grid, title):
    table = parse_table(f"TITLE | {title} \n {as_text(grid)}")
    assert (table.title, table.corner, table.complete) == (title, "Name", True)
    assert {(c.row, c.column, c.label, c.series, c.text) for c in table.items} == {
        (r, c, f"R{r}", f"C{c}", text)
        for r, row in enumerate(grid)
        for c, text in enumerate(row)
        if text != "nan"
    }


@given(grids(CENTS), NOTATIONS, CURRENCIES, MINUSES)
def test_a_first_row_of_money_is_no_header(grid, notation, currency, minus):
    text = as_text([[printed(n, notation, currency, minus) for n in row] for row in grid])
    assert len(parse_table(text.split("\n", 1)[1]).labels) == len(grid)


@given(grids(st.integers(0, 999).map(str)), st.data())
def test_a_table_cut_anywhere_has_no_wrong_cell(grid, data):
    text = as_text(grid)
    cut = parse_table(text[: data.draw(st.integers(0, len(text)))], finished=False)
    assert set(cut.items) <= set(parse_table(text).items)
    assert not cut.complete


@given(grids(CENTS.filter(lambda n: n > 0), rows=2), NOTATIONS)
def test_a_row_of_sums_is_found_to_take_in_every_other(grid, notation):
    rows = [*grid, [sum(column) for column in zip(*grid, strict=True)]]
    (total,) = totals(
        parse_table(as_text([[printed(n, notation) for n in r] for r in rows], "Total"))
    )
    assert (total.at, total.parts) == (len(grid), set(range(len(grid))))
    assert total.balanced == set(range(len(grid[0])))


WORDS = st.lists(st.text("ab1.,()%$&#_|{}-", min_size=1, max_size=4), min_size=1, max_size=3)
CELLS = WORDS.map(" ".join).filter(
    # In mathematics, the spaces of "$ 5" and "5 %" are not on the page.
    lambda cell: "$ 1" not in cell and "1 %" not in cell and cell.strip("- ")
)


def escaped(text):
    return "".join("\\" * (letter in "%$&#_|{}") + letter for letter in text)


def latex(grid, end):
    rows = "".join(" & ".join(map(escaped, row)) + end for row in grid)
    return rf"\begin{{tabular}}{{|l|p{{2cm}}|}} \hline {rows} \end{{tabular}}"


def markdown(grid, end):
    header, *rows = ("| " + " | ".join(map(escaped, row)) + end for row in grid)
    return "\n".join([header, "|:--|---:|", *rows])


TABLES = st.sampled_from(
    [(latex, r" \\ "), (latex, "\\\\\n\\hline "), (latex, r"\\[2pt] "),
     (markdown, " |"), (markdown, "")]
)  # fmt: skip


@given(grids(CELLS), grids(CELLS), TABLES, TABLES)
def test_marked_up_tables_read_back_and_stay_apart(first, second, one, other):
    rows = parse_markup(f"# Top\n{one[0](first, one[1])}\n\n{other[0](second, other[1])}\nEnd")
    assert [list(row.cells) for row in rows] == [["Top"], *first, *second, ["End"]]
    a, b = rows[1].table, rows[-2].table
    assert [row.table for row in rows] == [None, *[a] * len(first), *[b] * len(second), None]
    assert len({a, b, None}) == 3
