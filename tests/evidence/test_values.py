import pytest
from babel.numbers import list_currencies
from hypothesis import given
from hypothesis import strategies as st

from moce.evidence.values import PATTERNS, format_number, parse_number, read_amount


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


@pytest.mark.parametrize(
    "text",
    ["7 April", "7 avril", "APR 7", "3rd", "1er", "3. Platz", "12 High Street", "4 x 100 m",
     "7 pm", "1990s", "TOP 10", "FY 2019"],
)  # fmt: skip
def test_a_day_a_rank_or_a_name_is_no_number(text):
    assert parse_number(text) is None


@pytest.mark.parametrize(
    ("text", "number", "currency"),
    [("5 Million Euro", 5e6, ""), ("12 Stück", 12, ""), ("2 set", 2, ""), ("1 CUP", 1, ""),
     ("5 things", 5, ""), ("12,50 TRY", 12.5, "TRY"), ("₪40", 40, "₪"), ("40 ILS", 40, "₪"),
     ("US$ 3", 3, "$"), ("120 Kč", 120, "CZK")],
)  # fmt: skip
def test_a_quantity_and_its_currency(text, number, currency):
    amount = read_amount(text)
    assert (amount.value(), amount.currency) == (number, currency)


def test_every_iso_code_is_a_currency():
    assert all(read_amount(f"12.50 {code}").currency for code in list_currencies())


@pytest.mark.parametrize(
    ("text", "amounts"),
    [
        ("Total $500", ["$500"]), ("Total: 1 500 €.", ["1 500 €"]), ("Due SEK 40.", ["SEK 40"]),
        ("¥1,200", ["¥1,200"]), ("Loss ($500)", ["($500)"]), ("$(500)", ["$(500)"]),
        ("-$500", ["-$500"]), ("500,- €", ["500,- €"]), ("$12.5", ["$12.5"]), ("$3M", ["3M"]),
        ("2 $5 $10", ["$5", "$10"]), ("5€ 2", ["5€"]), ("2 RM 5.00", ["5.00"]),
        ("12,50 € 2 Stk", ["12,50"]), ("Total 500", []), ("TOP 10", []), ("ALL 3 ITEMS", []),
        ("$ 5 $ 10", ["$ 5", "$ 10"]),
        ("1 CUP", []), ("in $000", []), ("2024-03-12 EUR", []), ("RM 12. 50", []), ("EUR 19%", []),
    ],
)  # fmt: skip
def test_a_currency_makes_a_whole_number_an_amount(text, amounts):
    assert PATTERNS["amount"].findall(text) == amounts


@given(
    st.integers(-(10**9), 10**9),
    st.sampled_from(["${:,}", "{:,} €", "CHF {}", "{}\u00a0PLN", "Rs.{:,}", "R$ {}", "{}₫"]),
    st.sampled_from(["-{}", "({})", "\u2212{}"]),
)
def test_whole_money_copied_from_a_line_keeps_its_value(number, money, minus):
    text = (minus if number < 0 else "{}").format(money.format(abs(number)))
    (copied,) = PATTERNS["amount"].findall(f"Total {text}")
    assert parse_number(copied) == number
