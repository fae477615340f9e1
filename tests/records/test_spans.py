from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moce.evidence.records import TextLine
from moce.records.text.spans import settle_numbers, spans_in
from moce.records.vocabulary import lexicon, vocabularies


def spans(*texts):
    lines = [TextLine(text, (0, 0, 10 * len(text) + 1, 20), 1) for text in texts]
    found = [span for line in lines for span in spans_in(line, 1, lexicon("en"))]
    settle_numbers(found)
    return found


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["1.487,50 €"], ["1487.50"]),
        (["CHF 1'234.50"], ["1234.50"]),
        (["Rp 25.000", "Rp 7.500"], ["25000", "7500"]),
        (["22 000,00 €"], ["22000.00"]),
        (["275.000", "1,116.00"], ["275", "1116"]),
        (["2*9,95"], ["2", "9.95"]),
        (["(12.50)", "3.20-", "-$4.00"], ["-12.50", "-3.20", "-4.00"]),
        (["45 .25"], ["45.25"]),
        (["2 Coke 100.00"], ["2", "100"]),
    ],
)
def test_numbers(texts, numbers):
    found = [span.number for span in spans(*texts) if span.kind == "number"]
    assert found == list(map(Decimal, numbers))


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("Invoice No.A-17/3 of 01.02.2024", [("code", "A-17/3"), ("date", "01.02.2024")]),
        ("INV-2024-03-15-07", [("code", "INV-2024-03-15-07")]),
        ("VAT 19% 15.20", [("percent", "19%"), ("number", "15.20")]),
        ("Tel: +44 20 7946 0018", [("code", "+44 20 7946 0018")]),
        ("Be1eg 16:52", [("time", "16:52")]),
    ],
)
def test_values(text, values):
    assert [(span.kind, span.text) for span in spans(text) if span.kind != "text"] == values


def test_a_name_is_cut_from_its_key_and_its_address():
    assert [span.text for span in spans("Bill to Jo Lee", "Acme Ltd, 4 Mill Lane")][:3] == [
        "Bill to",
        "Jo Lee",
        "Acme Ltd",
    ]


@given(st.text("0123456789 .,-/:%$€()'#+ABCDENRxno@\u00a0", max_size=40))
def test_values_never_overlap(text):
    values = [span for span in spans(text) if span.kind != "text"]
    taken = [at for span in values for at in range(span.start, span.end)]
    assert len(taken) == len(set(taken))
    assert all(span.text and span.box[0] < span.box[2] for span in values)


@pytest.mark.parametrize(
    ("language", "key", "concepts"),
    [
        ("en", "Total incl. VAT", {"total", "including", "tax"}),
        ("en", "Paymet Due Date", {"payment", "due", "date"}),
        ("de", "Rechnungsnummer", {"invoice", "number"}),
        ("de", "KundenNr", {"customer", "number"}),
        ("fr", "Montant H.T.", {"amount", "net"}),
        ("nl", "Vervaldatum", {"due", "date"}),
    ],
)
def test_keys_are_read_as_concepts(language, key, concepts):
    assert lexicon(language).key(key).concepts == concepts


def test_every_vocabulary_has_the_concepts_that_the_network_knows():
    english = vocabularies()["en"]["printed"].keys()
    assert all(words["printed"].keys() == english for words in vocabularies().values())
