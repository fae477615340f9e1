import datetime
from contextlib import suppress
from decimal import Decimal

import pytest
from fakes import pipeline
from hypothesis import given
from hypothesis import strategies as st
from invoices import ITEMS, attached, cii, invoice, rows, ubl
from papers import pdf

from moce import InputError
from moce.documents.open import open_file
from moce.documents.pdf.attachments import parse_invoice
from moce.records.einvoice import with_einvoice
from moce.records.record import Entry, Record

TRUE = {
    "number": "000451",
    "date": datetime.date(2024, 5, 14),
    "due_date": datetime.date(2024, 6, 13),
    "vendor": "Harbour Supplies Ltd",
    "buyer": "Linden Studio Ltd",
    "currency": "GBP",
    "net": 200,
    "tax": 40,
    "total": 240,
}


def compared(xml, file=None, **read):
    """As if the reader had found only `read` on the page."""
    page = open_file(file or invoice()).page(0)
    return with_einvoice(Record(read), parse_invoice(xml.encode()), [page])


def extracted(data, **settings):
    return pipeline(settings=settings).extract(data, "invoice")


@pytest.mark.parametrize("xml", [cii(1), cii(2), ubl()], ids=["zugferd 1", "factur-x", "ubl"])
def test_each_value_is_found_on_the_page(xml):
    record = compared(xml)
    assert {role: entry.value for role, entry in record.fields.items()} == TRUE
    assert [
        tuple(row[role].text for role in ("description", "quantity", "unit_price", "amount"))
        for row in record.items
    ] == list(ITEMS)
    cells = [*record.fields.values(), *(cell for row in record.items for cell in row.values())]
    assert {cell.support for cell in cells} == {"supported"}
    assert len({cell.box for cell in cells}) == len(cells)
    number = record.fields["number"]
    assert number.lines[0].box[0] < number.box[0] < number.box[2] <= number.lines[0].box[2]


def test_a_page_that_differs_from_its_xml_is_a_conflict_that_shows_both():
    found = extracted(attached(invoice(total="290.00"), cii()))
    total = found.fields["total"]
    assert (total.value, total.alternatives, total.support) == (290, [240], "conflict")
    assert "the page prints 290.00, but the attached XML has 240.00" in total.warnings
    assert found.fields["number"].support == "supported"


def test_xml_that_differs_from_a_sound_page_is_a_conflict_even_if_its_value_is_printed():
    other = (ITEMS[0], ("Desk lamp", "2", "70.00", "150.00"))
    found = extracted(attached(invoice(), cii(total="200.00", items=other)))
    assert (found.fields["total"].value, found.fields["total"].support) == (240, "conflict")
    amounts = [(item["amount"].value, item["amount"].support) for item in found.items]
    assert amounts == [(60, "supported"), (140, "conflict")]


def test_a_doubtful_reading_of_another_of_the_xmls_values_is_mended():
    total = compared(cii(), total=Entry(Decimal(200), "200.00")).fields["total"]
    assert (total.value, total.text, total.support) == (240, "240.00", "supported")


def test_a_sure_reading_of_another_of_the_xmls_values_is_still_a_conflict():
    read = Entry(TRUE["buyer"], TRUE["buyer"], support="supported")
    vendor = compared(cii(), vendor=read).fields["vendor"]
    assert (vendor.value, *vendor.alternatives) == (TRUE["vendor"], TRUE["buyer"])
    assert vendor.support == "conflict"


def test_the_xml_settles_day_and_month():
    read = Entry(datetime.date(2024, 4, 5), "05/04/2024", doubts=("may be swapped",))
    date = compared(cii(date="20240504"), date=read).fields["date"]
    assert (date.value, date.support) == (datetime.date(2024, 5, 4), "supported")


@pytest.mark.parametrize("printed", ["Number: 1000451", "Number: 000451-2", "Number: A-000451"])
def test_what_only_the_xml_has_is_given_but_not_supported(printed):
    number = compared(cii(), pdf([printed, *rows(number="")])).fields["number"]
    assert (number.value, number.box, number.support) == ("000451", None, "unsupported")


def test_a_credit_note_keeps_the_sign_that_the_page_prints():
    page = pdf([("Net", "-200.00"), ("Tax", "-40.00"), ("Total", "-240.00")])
    fields = compared(cii(code="381", items=()), page, total=Entry(Decimal(-240))).fields
    assert [(fields[r].value, fields[r].support) for r in ("net", "tax", "total")] == [
        (value, "supported") for value in (-200, -40, -240)
    ]


def test_a_setting_ignores_the_xml():
    data = attached(invoice(), cii(total="999.00"))
    assert extracted(data, **{"extract.xml": False}) == extracted(invoice())


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        ('<!DOCTYPE a [<!ENTITY b "c">]>' + cii(total="&b;"), "entities"),
        (cii()[:-9], "not well formed"),
        (cii() + " " * 10_000_000, "the limit is 10,000,000"),
    ],
    ids=["entity", "cut short", "large"],
)
def test_xml_that_cannot_be_read_is_named_and_the_page_is_read_alone(xml, cause):
    found = extracted(attached(invoice(), xml))
    assert found.fields == extracted(invoice()).fields
    assert [cause in warning for warning in found.warnings] == [True]


def test_other_attachments_are_passed_over():
    data = attached(attached(invoice(), "<Invoice/>", "a.xml"), b"\xff", "terms.pdf")
    assert open_file(data).invoice() is None
    assert open_file(attached(data, cii(), "z.XML")).invoice().fields["number"] == ("000451",)


@given(st.text(st.characters(codec="utf-8", exclude_characters="<&"), max_size=12))
def test_any_text_in_the_xml_gives_a_record_or_a_clear_error(text):
    with suppress(InputError):
        record = compared(cii(total=text, date=text, items=[(text,) * 4]), PLAIN)
        assert record.fields["net"].value == 200


PLAIN = invoice()
