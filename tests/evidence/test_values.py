import pytest
from hypothesis import given
from hypothesis import strategies as st

from moce.evidence.values import PATTERNS, format_number, parse_number


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("22%", 22), ("-16.5%", -16.5), ("4 762", 4762), ("1,234.5", 1234.5), ("1.234,50", 1234.5),
        ("1,5", 1.5), ("$3.20", 3.2), ("RM 37.80", 37.8), ("(12)", -12), ("3.2M", 3.2e6),
        ("20.98 m²", 20.98), (".5", 0.5), ("2019/20", None), ("25-34", None), ("Q4", None),
        ("nan", None), ("1.2.3", None), ("", None), ("5'11", None), ("2019 123", None),
        ("1½", None), ("12.-", 12), ("12.00 -", -12), ("4.1M", 4_100_000), ("1.200 Mio.", 1.2e9),
        ("3.2 m", 3.2), ("3,2 m€", 3.2e6), ("$3.2/m", 3.2), ("12 Cr", 12), ("(1.2)M", -1.2e6),
    ],
)  # fmt: skip
def test_numbers_as_printed(text, number):
    assert parse_number(text) == number


@given(st.floats(-1e9, 1e9))
def test_a_formatted_number_reads_back(number):
    assert parse_number(format_number(number)) == pytest.approx(number, abs=1e-4)


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("date", "Date: 04/03/18 12:30", "04/03/18"),
        ("date", "08-03-1713:42 SH01", "08-03-17"),
        ("date", "on 2018-03-24.", "2018-03-24"),
        ("date", "August 14, 1990", "August 14, 1990"),
        ("date", "05 MAR 2018 18:24", "05 MAR 2018"),
        ("amount", "TOTAL GST@6% RM1,037.80", "1,037.80"),
        ("amount", "SUMME 12,99 B", "12,99"),
        ("amount", "Total-----12.00", "12.00"),
        ("amount", "Total (RM) 12.00 Milk", "12.00"),
        ("amount", "Due 12.00-13.00", "12.00"),
        ("phone", "TEL:03-40210276", "03-40210276"),
    ],
)
def test_values_within_a_line(kind, text, value):
    assert PATTERNS[kind].search(text)[0] == value
