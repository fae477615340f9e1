from dataclasses import replace
from datetime import date
from decimal import Decimal

import pytest
from bills import RECEIPT, STATEMENT, WORDS, invoice, pages
from fakes import NoEmbedder
from hypothesis import given, settings
from hypothesis import strategies as st

from moce.records.read import read_record
from moce.records.schema import KINDS, Schema, built_in


class Unused:
    def embed(self, texts):
        raise AssertionError("a known language needs no embedder")


def read(*contents, kind="invoice"):
    return read_record(built_in(kind), pages(*contents), Unused())


def values(cells):
    return {name: entry.value for name, entry in cells.items()}


@pytest.mark.parametrize("language", WORDS)
def test_an_invoice_in_each_language(language):
    record = read(invoice(language))
    assert record.kind == "invoice"
    assert values(record.fields) == {
        "number": "R-2024-118",
        "date": date(2024, 3, 4),
        "due_date": date(2024, 3, 18),
        "vendor": "Nordlicht Tools Ltd",
        "buyer": "Kestrel Bakery BV",
        "currency": "EUR",
        "net": Decimal("1080.00"),
        "tax": Decimal("205.20"),
        "total": Decimal("1285.20"),
    }
    assert [tuple(values(item).values()) for item in record.items] == [
        ("Oak shelf", 4, 250, 1000),
        ("Brass hinge", 16, 5, 80),
    ]
    assert record.others["order_number"].value == "PO-7731"
    assert all(record.fields[name].support == "supported" for name in ("net", "tax", "total"))


def test_a_value_keeps_its_print_and_its_place():
    total = read(invoice("de")).fields["total"]
    assert (total.text, total.page) == ("1.285,20 €", 1)
    assert [line.text for line in total.lines] == ["Gesamtbetrag", "1.285,20 €"]
    assert total.box == total.lines[1].box


def test_a_sum_that_fails_is_reported_and_nothing_is_altered():
    record = read(invoice(total="1,295.20"))
    assert record.fields["total"].value == Decimal("1295.20")
    assert record.fields["total"].support == record.fields["tax"].support == "unsupported"
    assert "1080.00 plus 205.20 is 1285.20, not 1295.20" in record.fields["total"].doubts


def test_a_credit_note_keeps_its_sign():
    record = read(invoice(minus="-"))
    assert record.fields["total"].value == Decimal("-1285.20")
    assert [item["amount"].value for item in record.items] == [-1000, -80]


def test_day_and_month_are_ambiguous_where_nothing_settles_them():
    issued = read(invoice(dates=("04/03/2024", ""), sign="$")).fields["date"]
    assert issued.support == "unsupported"
    assert {issued.value, *issued.alternatives} == {date(2024, 3, 4), date(2024, 4, 3)}


def test_absence_is_supported_only_in_a_document_that_was_understood():
    dates = ("24/03/2024", "")
    due = read(invoice(dates=dates)).fields["due_date"]
    assert (due.value, due.support) == (None, "supported")
    assert read(invoice(dates=dates, total="9.99")).fields["due_date"].support == "unsupported"
    terms = read([*invoice(dates=dates), "Payment within 30 days"])
    assert terms.fields["due_date"].support == "unsupported"


def test_two_tax_rates_add_up_and_items_run_over_pages():
    rows = invoice()
    sums = [("Net amount", "1,180.00"), ("VAT 19%", "205.20"), ("VAT 7%", "7.00")]
    ending = [("", "", *pair) for pair in [*sums, ("Total", "1,392.20")]]
    overleaf = [rows[9], ("Joinery handbook,", "5", "20.00", "100.00"), "second edition", ""]
    record = read(rows[:12], overleaf + ending)
    tax = record.fields["tax"]
    assert (tax.value, tax.text, tax.support) == (Decimal("212.20"), None, "supported")
    assert [item["amount"].page for item in record.items] == [1, 1, 2]
    assert record.items[2]["description"].value == "Joinery handbook second edition"


def test_a_flawed_line_is_not_supported():
    (page,) = pages(invoice())
    lines = [replace(x, flaw="is partly hidden") if "285" in x.text else x for x in page.lines]
    record = read_record(built_in("invoice"), [replace(page, lines=tuple(lines))], Unused())
    assert record.fields["total"].doubts == ('"1,285.20 €" is partly hidden',)


def test_a_receipt():
    record = read(RECEIPT, kind="receipt")
    found = values(record.fields)
    assert (found["vendor"], found["date"]) == ("CORNER MARKET", date(2024, 3, 4))
    assert (found["currency"], found["total"]) == ("USD", Decimal("21.60"))
    assert "50.00 less 28.40 is 21.60" in [check.text for check in record.checks]
    assert len(record.items) == 3


def test_a_statement():
    record = read(STATEMENT, kind="statement")
    assert values(record.fields) == {"currency": "GBP", "opening": 500, "closing": Decimal("827.9")}
    assert tuple(values(record.items[1]).values()) == (date(2024, 5, 6), "Rent", -800)
    assert len(record.items) == 4
    assert all(check.holds for check in record.checks)


def test_nothing_is_supported_in_another_kind_of_document():
    letter = ["Dear Ada,", "The roses came out on 4 May 2024, and 12 of them are red.", "Love, Tom"]
    for rows in (letter, []):
        record = read_record(built_in("invoice"), pages(rows), NoEmbedder())
        assert record.kind is None
        assert {entry.support for entry in record.fields.values()} == {"unsupported"}


CELLS = ["", "Total", "0", "0.00", "-3,50", "19%", "31/02", "29/02", "1.234", "€", "9" * 29, "x:"]


@settings(max_examples=40)
@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=4), max_size=8), st.sampled_from(KINDS))
def test_any_page_gives_a_record(rows, kind):
    record = read_record(built_in(kind), pages(rows), NoEmbedder())
    assert list(record.fields) == [field.name for field in built_in(kind).fields]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({}, "properties"),
        ({"properties": {"a": {"type": "object"}}}, 'has the type "object"'),
        ({"properties": {"a": {"x-role": "sum"}}}, 'has the role "sum"'),
    ],
)
def test_a_bad_schema_names_its_fault(data, message):
    with pytest.raises(ValueError, match=message):
        Schema.from_json_schema(data)
