"""Running text, cut into sentences."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moce.documents.layout import reading_order
from moce.documents.structure import structure
from moce.evidence.records import TextLine


def column(*texts, x=20, y=50, size=20):
    return [
        TextLine(text, (x, y + 24 * n, x + 9 * len(text) + 1, y + 24 * n + size), 1.0)
        for n, text in enumerate(texts)
    ]


def texts(lines):
    return [sentence.text for sentence in structure(reading_order(lines)).sentences]


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. Okoro of Tern Inc. paid $4.50 on Jan. 3 for it.", "Sales rose by 2.5%.", "Why?"],
        ["The U.S. Treasury wrote to J. R. Hale, e.g. about No. 7.", "He left in 2019.", "We won."],
        ["Am 3. Oktober kamen ca. 40 Gäste, z.B. Frau Oder.", "Sie blieben bis zum Abend."],
        ['He said that "the roof will hold."', "It did not hold for long."],
    ],
)
def test_only_true_stops_end_a_sentence(expected):
    assert texts(column(" ".join(expected))) == expected


def test_a_sentence_runs_over_lines_and_maps_back_to_them():
    lines = reading_order(
        column("Fleet", y=0, size=32)
        + column(
            "The depot is old. Last year the mobile li-",
            "brary drove to 46 villages in the north of",
            "the county.",
        )
    )
    sentence = structure(lines).sentences[1]
    assert sentence.text.startswith("Last year the mobile library drove to 46 villages")
    assert [heading.text for heading in sentence.headings] == ["Fleet"]
    at = sentence.text.index("library")
    assert [lines[n].text[a:b] for n, a, b in sentence.within(at, at + 13)] == ["li", "brary drove"]


def test_a_compound_keeps_its_hyphen():
    lines = column("Our long-term plan is to pay off all the long-", "term debt by June.")
    assert texts(lines) == ["Our long-term plan is to pay off all the long-term debt by June."]


def test_columns_are_read_apart():
    left = column("The left column has a sentence that runs", "over two lines.")
    right = column("The right column has one that also runs", "over two.", x=500)
    assert texts(left + right) == [
        "The left column has a sentence that runs over two lines.",
        "The right column has one that also runs over two.",
    ]


def test_rows_and_entries_are_no_sentences():
    cells = column("Cost of all the goods that were sold in the year", "Name: Ada Roux")
    assert texts(cells + column("1,204", x=700)) == []


WORDS = st.sampled_from(["the", "Dr.", "It", "ran.", "li-", "3.", " ", "山。", "of all we had"])


@given(st.lists(st.lists(WORDS, min_size=1, max_size=9).map(" ".join), max_size=6))
def test_every_place_prints_its_part_of_the_sentence(rows):
    lines = reading_order(column(*rows))
    for sentence in structure(lines).sentences:
        for (n, start, end), at in zip(sentence.places, sentence.starts, strict=True):
            assert sentence.text[at : at + end - start] == lines[n].text[start:end]
