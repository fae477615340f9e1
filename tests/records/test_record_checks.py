from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moce.records.checks import run_checks


def numbers(**values):
    return {role: Decimal(text) for role, text in values.items()}


def results(fields, items=()):
    return {check.name: check.holds for check in run_checks(fields, items)}


def test_a_failed_sum_gives_its_numbers():
    (check,) = run_checks(numbers(net="80.00", tax="15.20", total="96.20"))
    assert (check.holds, check.text) == (False, "80.00 plus 15.20 is 95.20, not 96.20")
    assert check.places == ("net", "tax", "total")


@pytest.mark.parametrize(
    "fields",
    [
        numbers(net="100", discount="10", tax="18", total="108"),
        numbers(net="90", discount="-10", tax="18", total="108"),
        numbers(net="100", shipping="5.50", tax="7", tip="10", total="122.50"),
        numbers(net="10.00", tax="0.62", rounding="0.02", total="10.60"),
        numbers(net="-100", discount="10", tax="-18", total="-108"),
        numbers(subtotal="12.00", tax="2.00", total="12.00"),
    ],
)
def test_extras_count_whether_or_not_the_net_has_them(fields):
    assert results(fields) == {"total": True}


def test_cash_less_change_is_the_total():
    assert results(numbers(total="15.90", tendered="51.00", change="35.10")) == {"change": True}
    assert results(numbers(total="15.90", tendered="51.00", change="36.10")) == {"change": False}


def test_wrong_items_do_not_cast_doubt_on_sums_that_hold():
    items = [numbers(amount="50.00"), numbers(amount="20.00")]
    _, check = run_checks(numbers(net="80.00", tax="15.20", total="95.20"), items)
    assert not check.holds
    assert check.places == ((0, "amount"), (1, "amount"))


@pytest.mark.parametrize(
    ("row", "holds"),
    [
        (numbers(quantity="3", unit_price="2.50", amount="7.50"), True),
        (numbers(quantity="3", unit_price="2.50", amount="7.80"), False),
        (numbers(quantity="2", unit_price="50", discount_rate="10", amount="90"), True),
        (numbers(quantity="12.026", unit_price="4.119", amount="49.54"), True),
    ],
)
def test_quantity_times_price(row, holds):
    assert results({}, [row]) == {"line": holds}


def test_check_digits():
    right = {"iban": "DE89 3704 0044 0532 0130 00", "vat_number": "NL004495445B01"}
    assert results(right) == {"iban": True, "vat_number": True}
    wrong = {"iban": "DE89 3704 0044 0532 0130 01", "vat_number": "NL004495446B01"}
    assert results(wrong) == {"iban": False, "vat_number": False}
    assert results({"vat_number": "12-3456789"}) == {}


@given(st.lists(st.decimals(-999, 999, places=2), min_size=1, max_size=9), st.booleans())
def test_a_statement_balances_in_either_order_until_a_figure_changes(moves, newest_first):
    opening, rows = Decimal("5000.00"), []
    for move in moves:
        rows.append({"amount": move, "balance": (rows[-1]["balance"] if rows else opening) + move})
    fields = {"opening": opening, "closing": rows[-1]["balance"]}
    rows = rows[::-1] if newest_first else rows
    assert all(check.holds for check in run_checks(fields, rows))
    assert not results(fields | {"closing": fields["closing"] + 10_000}, rows)["balance"]
