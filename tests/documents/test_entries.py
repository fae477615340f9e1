"""Keys and their values on made-up pages."""

import pytest
from fakes import page
from hypothesis import given
from hypothesis import strategies as st

from moce.documents.layout import reading_order
from moce.documents.structure import structure
from moce.evidence.records import TextLine


def typeset(*placed):
    """Lines from (text, x, y), then perhaps a height and whether it is bold."""

    def line(text, x, y, size=20, bold=False):
        return TextLine(text, (x, y, x + 1 + size * len(text) * 9 // 20, y + size), 1.0, bold=bold)

    return reading_order([line(*one) for one in placed])


def readings(lines, key):
    return [entry for entry in structure(lines).entries if entry.key.text == key]


def values(lines, keys):
    return {key: found[0].value.text for key in keys if (found := readings(lines, key))}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["Time: 10:30 Due date: 1 May"], {"Time:": "10:30", "Due date:": "1 May"}),
        (["Name: Ada Roux Town: Albi", "Age: 41"], {"Name:": "Ada Roux", "Town:": "Albi"}),
        (["氏名\N{FULLWIDTH COLON}山田"], {"氏名\N{FULLWIDTH COLON}": "山田"}),
        (["Facture n° 2024-118", "Client: Morvan"], {"Facture n°": "2024-118"}),
        ([("Brot", "3,50"), ("Milch", "1,19"), ("Summe", "4,69")], {"Milch": "1,19"}),
        ([("Media", "Direct Mail"), ("Job", "594"), ("Run", "4 May")], {"Media": "Direct Mail"}),
        (["Weight ........ 4 kg", "Colour ........ Red"], {"Weight": "4 kg", "Colour": "Red"}),
        (["Remarks:", "Fragile", "Keep dry", "By: Ola"], {"Remarks:": "Fragile Keep dry"}),
        ([("To:", "Ada Roux"), ("", "Bo Lind"), ("Cc:", "Cy Ames")], {"To:": "Ada Roux Bo Lind"}),
        (["Name: Ada", "Fax:", "Phone: 555-0100"], {"Fax:": ""}),
        (["Name: Ada", "Fax: ____ Phone: 555-0100"], {"Fax:": "", "Phone:": "555-0100"}),
        (["Name: Ada", ("Fax:", "Phone: 555-0100")], {"Fax:": ""}),
        (
            ["Size: ☐ Small ☒ Large", "Extras: ☒ Towel ☐ Locker ☒ Sauna"],
            {"Extras:": "Towel, Sauna"},
        ),
        (
            [("Payment:", "☐ Cash", "☒ Card"), ("Smoker:", "☐ Yes", "☒ No"), "Tier: ☐ Tin ☐ Gold"],
            {"Payment:": "Card", "Smoker:": "No", "Tier:": "", "Cash": "☐", "Card": "☒"},
        ),
        (["Name: Ada", "Student: ☒"], {"Student:": "☒"}),
        (
            [
                ("Facturer à", "Livrer à"),
                ("Atelier Morvan", "Dépôt Nord"),
                ("12 rue des Lilas", "4 quai Vert"),
                ("35000 Rennes", "29200 Brest"),
            ],
            {"Livrer à": "Dépôt Nord 4 quai Vert 29200 Brest"},
        ),
    ],
)
def test_values(rows, expected):
    assert values(page(*rows).items, expected) == expected


def test_a_key_and_its_value_may_each_wrap():
    lines = typeset(
        ("Source of", 20, 0),
        ("information:", 20, 22),
        ("A driver who calls at the depot on most", 200, 0),
        ("days of the week.", 200, 22),
        ("Date:", 20, 60),
        ("3/4/91", 200, 60),
    )
    (entry, *_) = readings(lines, "Source of information:")
    assert entry.value.text == "A driver who calls at the depot on most days of the week."
    assert [lines[n].text[a:b] for n, a, b in entry.key.places] == ["Source of", "information:"]


@pytest.mark.parametrize(("key_at", "value_at"), [(0, 16), (24, 0)])
def test_small_labels_stand_over_or_under_their_values(key_at, value_at):
    expected = {"Signed by": "A. R. Roux", "Date": "14/03/2024", "Post": "Head Clerk", "Room": "12"}
    corners = [(20, 0), (400, 0), (20, 70), (400, 70)]
    placed = [
        one
        for (key, value), (x, y) in zip(expected.items(), corners, strict=True)
        for one in ((key, x, y + key_at, 14), (value, x, y + value_at))
    ]
    assert values(typeset(*placed), expected) == expected


def test_a_page_that_reads_from_right_to_left():
    rows = [("שם הלקוח", "מאפיית הגליל"), ("תאריך", "14/03/2024"), ("סכום", "1,450.00")]
    placed = [
        (text, right - 9 * len(text), 30 * n)
        for n, row in enumerate(rows)
        for text, right in zip(row, (600, 400), strict=True)
    ]
    assert values(typeset(*placed), dict(rows)) == dict(rows)


def test_one_of_several_values_is_doubted():
    rows = [
        ("Depot", "Vans", "Loads"),
        ("Derby", "4", "17"),
        ("Stoke", "7", "21"),
        ("Ayr", "2", "9"),
    ]
    lines = page(*rows).items
    column, row = readings(lines, "Vans")[0], readings(lines, "Stoke")[0]
    assert column.value.text == "4 7 2" and 'several values stand under "Vans"' in column.doubts
    assert row.probability < 0.9 and row.doubts


def test_an_entry_has_its_headings_and_its_lines_flaws():
    lines = typeset(("Tenant", 20, 0, 30, True), ("Name: Ada Roux", 20, 50), ("Rent: 640", 20, 76))
    lines = (*lines[:2], TextLine("Rent: 640", lines[2].box, 1.0, 2, "is struck out"))
    name, rent = readings(lines, "Name:")[0], readings(lines, "Rent:")[0]
    assert [heading.text for heading in name.headings] == ["Tenant"]
    assert name.probability > 0.9 and not name.doubts
    assert rent.doubts == ("the value is struck out",)


def test_running_text_has_no_sure_entries():
    lines = typeset(
        ("See https://example.org at 10:30, when the library will open its", 20, 0),
        ("doors to all of the 46 villages that it serves in the county.", 20, 24),
    )
    assert all(entry.probability < 0.5 for entry in structure(lines).entries)


PIECES = ["Name", ":", " ", "☒", "☐", "12 Mill Road", "___", "4.00", "é", "שם", "\t", "山"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
PLACED = st.tuples(TEXTS, st.integers(0, 500), st.integers(0, 200), st.integers(0, 40))


@given(st.lists(PLACED, max_size=14))
def test_any_page_gives_entries_that_its_lines_print(placed):
    lines = typeset(*placed)
    entries = structure(lines).entries
    for entry in entries:
        rivals = [other.probability for other in entries if other.key == entry.key]
        assert len(rivals) <= 3 and 0 < sum(rivals) < 1.0001
        for text in (entry.key, entry.value):
            for (n, start, end), at in zip(text.places, text.starts, strict=True):
                assert text.text[at : at + end - start] == lines[n].text[start:end] != ""
