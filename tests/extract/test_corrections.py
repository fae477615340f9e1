from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moce import InputError
from moce.extract.corrections import Correction, Reading, checked, corrected
from moce.records.record import Operands
from moce.records.schema import built_in
from moce.schema.extraction import Extraction, FieldValue

INVOICE = built_in("invoice")


def reading(adjusted=(), quantity="2"):
    """An invoice with a discount, for which the schema has no field."""
    fields = {"net": "200.00", "tax": "40.00", "discount": "10.00", "total": "230.00"}
    item = {"quantity": quantity, "unit_price": "100.00", "amount": "200.00"}
    cells = [
        {role: FieldValue(value=float(text), support="supported") for role, text in own.items()}
        for own in (fields, item)
    ]
    del cells[0]["discount"]
    numbers = [{role: Decimal(text) for role, text in own.items()} for own in (fields, item)]
    found = Extraction(file="a.pdf", fields=cells[0], items=cells[1:])
    return Reading.of(found, Operands(numbers[0], numbers[1:], adjusted))


def after(read, **cell):
    return corrected(read, [checked(Correction(**cell), read.found, INVOICE)], INVOICE)


def failed(found):
    return [check.text for check in found.checks if not check.holds]


def test_the_sums_take_in_what_the_schema_leaves_out():
    found = after(reading(), field="total", value="230")
    assert (found.fields["total"].support, failed(found)) == ("confirmed", [])
    assert found.checks[0].text == "200.00 plus 40.00 less 10.00 is 230.00"


def test_a_correction_that_breaks_a_sum_puts_its_other_values_in_doubt():
    found = after(read := reading(), field="tax", value=4)
    assert failed(found) == ["200.00 plus 4.00 is 204.00, not 230.00"]
    assert [cell.support for cell in found.fields.values()] == [
        "unsupported",
        "corrected",
        "unsupported",
    ]
    assert read == reading()


def test_a_whole_number_is_held_to_the_cent_and_an_adjusted_row_is_spared():
    assert failed(after(reading(), list="items", field="amount", value=201))[-1].endswith("201.00")
    assert not failed(after(reading([0], "3"), field="vendor", value="Harbour"))
    assert failed(after(reading([], "3"), field="vendor", value="Harbour"))


@pytest.mark.parametrize(
    ("field", "typed", "value"),
    [
        ("total", "1.234,50 €", 1234.5),
        ("total", "1.234", 1.234),
        ("total", " ", None),
        ("date", "14 May 2024", "2024-05-14"),
        ("currency", "eur", "EUR"),
        ("number", "007", "007"),
    ],
)
def test_a_value_is_typed_as_on_a_page(field, typed, value):
    assert after(reading(), field=field, value=typed).fields[field].value == value


@pytest.mark.parametrize(
    ("cell", "named"),
    [
        ({"field": "total", "value": "1,234"}, "more than one way"),
        ({"field": "date", "value": "03/04/2024"}, "2024-04-03"),
        ({"field": "total", "value": "9" * 30}, "15 digits"),
        ({"field": "total", "value": float("nan")}, "not a number"),
        ({"field": "vendor", "value": "x" * 3000}, "2,000"),
        ({"field": "colour", "value": 1}, "no field"),
        ({"field": "amount", "list": "items", "row": 2, "value": 1}, "next one is row 1"),
    ],
)
def test_what_would_be_a_guess_is_refused(cell, named):
    with pytest.raises(InputError, match=named):
        after(reading(), **cell)


@given(
    st.sampled_from([field.name for field in INVOICE.fields]),
    st.text("0123456789.,-/ e€%May") | st.text() | st.floats() | st.integers() | st.booleans(),
)
def test_a_value_that_is_taken_is_taken_again_as_itself(field, value):
    try:
        found = after(reading(), field=field, value=value)
    except InputError:
        return
    once = Correction(field=field, value=found.fields[field].value)
    assert checked(once, found, INVOICE) == once
