"""Headings, pairs, addresses and options on made-up pages."""

import pytest
from fakes import missed, page
from hypothesis import given
from hypothesis import strategies as st

from moce.documents.layout import reading_order
from moce.documents.structure import structure
from moce.evidence.records import TextLine


def typeset(*placed):
    """Lines from (text, x, y), then perhaps a height and whether it is bold."""

    def line(text, x, y, size=20, bold=False):
        return TextLine(text, (x, y, x + size * len(text) // 2, y + size), 1.0, bold=bold)

    return structure(reading_order([line(*one) for one in placed]))


def rows(*cells):
    return structure(page(*cells).items)


def read(found, places):
    return " / ".join(found.neighbours.text(place).strip() for place in places)


def pairs(found):
    return {read(found, [pair.key]): read(found, pair.value) for pair in found.pairs}


def blanks(found):
    return [read(found, [pair.key]) for pair in found.pairs if pair.closed and pair.way == "blank"]


def above(found, text):
    number = [line.text for line in found.lines].index(text)
    return [found.lines[n].text for n in found.headings_above(number)]


def groups(found):
    return [
        (
            group.key and read(found, [group.key]),
            [read(found, [option.label]) + "*" * option.marked for option in group.options],
        )
        for group in found.option_groups
    ]


def test_headings_nest_by_size_and_weight():
    found = typeset(
        ("Jahresbericht", 20, 0, 40),
        ("Personal", 20, 70, 28),
        ("Leitung", 20, 110, 20, True),
        ("Frau Oder leitet das Werk.", 20, 135),
        ("Sie kam im Mai.", 20, 160),
        ("Finanzen", 20, 210, 28),
        ("Der Umsatz stieg.", 20, 250),
        ("Die Kosten auch.", 20, 275),
    )
    assert [(found.lines[h.line].text, h.level) for h in found.headings] == [
        ("Jahresbericht", 1), ("Personal", 2), ("Leitung", 3), ("Finanzen", 2),
    ]  # fmt: skip
    assert above(found, "Sie kam im Mai.") == ["Leitung", "Personal", "Jahresbericht"]
    assert above(found, "Die Kosten auch.") == ["Finanzen", "Jahresbericht"]


def test_a_heading_keeps_to_its_column():
    text = "the {} column runs on for a while in line {}"
    left = [(text.format("left", n), 20, 40 + 25 * n) for n in (0, 1, 4, 5)]
    right = [(text.format("right", n), 600, 40 + 25 * n) for n in (0, 1, 2, 4, 5)]
    heads = [("Rivers", 20, 5, 26), ("Hills", 600, 5, 26), ("Lakes", 20, 108, 26)]
    found = typeset(*heads, *left, *right)
    assert above(found, text.format("left", 1)) == ["Rivers"]
    assert above(found, text.format("left", 5)) == ["Lakes"]
    assert above(found, text.format("right", 5)) == ["Hills"]


def test_blocks_side_by_side_end_at_a_gap():
    found = rows(
        ("Facturer à", "Livrer à"),
        ("Atelier Morvan", "Dépôt Nord"),
        ("12 rue des Lilas", "4 quai Vert"),
        ("35000 Rennes", "29200 Brest"),
        ("Tél: 02 99 00 00 01", "Tél: 02 98 00 00 02"),
        "",
        "Date: 03/04/2025",
    )
    assert above(found, "Tél: 02 99 00 00 01") == ["Facturer à"]
    assert above(found, "Tél: 02 98 00 00 02") == ["Livrer à"]
    assert above(found, "Date: 03/04/2025") == []
    assert [(read(found, a.lead), read(found, a.places)) for a in found.addresses] == [
        ("Facturer à / Atelier Morvan", "12 rue des Lilas / 35000 Rennes"),
        ("Livrer à / Dépôt Nord", "4 quai Vert / 29200 Brest"),
    ]
    assert set(pairs(found)) == {"Tél:", "Date:"}


def test_keys_beside_an_address_are_not_under_its_label():
    found = rows("Ship to", ("Tern Ltd", "Date: 1 May 2025"), "3 Quay Road", "Hull HU1 2AB")
    assert above(found, "3 Quay Road") == ["Ship to"]
    assert above(found, "Date: 1 May 2025") == []


def test_headings_side_by_side_are_no_key_and_value():
    found = rows(("Customer", "Supplier"), ("Name: Ada", "Name: Bo"), ("Town: Ayr", "Town: Hull"))
    assert (above(found, "Town: Ayr"), above(found, "Town: Hull")) == (["Customer"], ["Supplier"])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Name: Ada", "Fax:", "Phone: 555-0100"], ["Fax:"]),
        (["Name: Ada", "Fax: ____ Phone: 555-0100"], ["Fax:"]),
        (["Name: Ada", ("Fax:", "Phone: 555-0100")], ["Fax:"]),
        (["Name: Ada", "Subject: Re: rent"], []),
        ([("To:", "Ada"), ("Subject:", "Re: rent")], []),
        missed(["Name: Ada", "", "Guarantor:", "Name: Bo"], []),
    ],
)
def test_a_key_is_blank_only_if_nothing_could_be_its_value(cells, expected):
    assert blanks(rows(*cells)) == expected


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (
            ["Size: ☐ S ☒ M Colour: ☒ Red ☐ Blue"],
            [("Size:", ["S", "M*"]), ("Colour:", ["Red*", "Blue"])],
        ),
        (
            [("Pets", "☐ Yes", "☒ No"), ("Car", "☒ Yes", "☐ No")],
            [("Pets", ["Yes", "No*"]), ("Car", ["Yes*", "No"])],
        ),
        (
            [("Size", "Colour"), ("☐ S", "☒ Red"), ("☒ M", "☐ Blue")],
            [("Size", ["S", "M*"]), ("Colour", ["Red*", "Blue"])],
        ),
        (
            ["Days:", ("☒ Mon", "☐ Tue"), ("☐ Wed", "☒ Thu")],
            [("Days:", ["Mon*", "Tue", "Wed", "Thu*"])],
        ),
        (
            [("Days:", "☒ Mon", "☐ Tue"), ("", "☐ Wed", "☒ Thu")],
            [("Days:", ["Mon*", "Tue", "Wed", "Thu*"])],
        ),
        (["Name: Ada", "☒ I agree"], [(None, ["I agree*"])]),
        (["Insured: ☐", ("Member:", "☒")], [(None, ["Insured:"]), (None, ["Member:*"])]),
        ([("", "Good", "Poor"), ("Food", "☐", "☒")], []),
        ([("Food", "☒ ☐")], []),
    ],
)
def test_options(cells, expected):
    assert groups(rows(*cells)) == expected


PIECES = ["Name", ":", " ", "☒", "☐", "12 Mill Road", "35000 Rennes", "_", "4.00", "é"]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)
PLACED = st.tuples(
    TEXTS, st.integers(0, 500), st.integers(0, 200), st.integers(2, 40), st.booleans()
)


@given(st.lists(PLACED, max_size=14))
def test_any_page_gives_places_within_its_lines(placed):
    found = typeset(*placed)
    places = [place for pair in found.pairs for place in (pair.key, *pair.value)]
    places += [place for address in found.addresses for place in (*address.lead, *address.places)]
    places += [option.label for group in found.option_groups for option in group.options]
    assert all(0 <= start <= end <= len(found.lines[n].text) for n, start, end in places)
    for number, line in enumerate(found.lines):
        assert all(found.lines[n].row < line.row for n in found.headings_above(number))
