import datetime

import pytest
from babel.dates import format_date
from hypothesis import given
from hypothesis import strategies as st

from moce.documents.charts.parse import parse_table
from moce.evidence.dates import DATE, is_year, moment, read_date
from moce.evidence.order import time_order

DAYS = st.dates(datetime.date(1951, 1, 1), datetime.date(2050, 12, 31))
LOCALES = st.sampled_from(["en_US", "en_GB", "de", "fr", "es", "it", "nl", "pt", "pt_PT", "ja"])


@given(DAYS, LOCALES, st.sampled_from(["short", "medium", "long"]), st.booleans())
def test_a_date_is_found_and_read_as_each_country_prints_it(day, locale, width, capitals):
    text = format_date(day, width, locale)
    text = text.upper() if capitals else text
    assert DATE.search(f"No. 12, dated {text} at 10:30")[0] == text
    order = "month first" if locale == "en_US" else "day first"
    assert read_date(text)[order] == (day.year, day.month, day.day)


@given(st.lists(st.sampled_from([*"0123/-., '", "2024", "May", "févr", "th", "de"])).map("".join))
def test_whatever_is_read_is_a_day_of_the_calendar(text):
    for year, month, day in read_date(text).values():
        datetime.date(year or 2000, month, day)


@pytest.mark.parametrize("text", ["31/02/2024", "13/13/2024", "2 set", "5 Marches", "May 2024"])
def test_what_is_no_day(text):
    assert not read_date(text)


@pytest.mark.parametrize(
    ("label", "when"),
    [("'98", (1998, 0, 0)), ("Q2 \u201905", (2005, 6, 0)), ("Okt. 2020", (2020, 10, 0)),
     ("Market in 2020", (2020, 0, 0)), ("Sep 30, 2019", (2019, 9, 30)), ("2019/20", (2019, 0, 0)),
     ("12345", None), ("March", None)],
)  # fmt: skip
def test_the_time_in_a_label(label, when):
    assert moment(label) == when


def test_years():
    values = [1998, 2024.0, "1850", 2024.5, "1,998", "98", 5000, None]
    assert list(filter(is_year, values)) == values[:3]


@pytest.mark.parametrize(
    ("labels", "order"),
    [
        (["'02", "'98", "'00"], [1, 2, 0]),
        (["9 May 2024", "2 May 2024", "30 avril 2024"], [2, 1, 0]),
        (["02/01/2024", "01/13/2024", "01/02/2024"], [2, 1, 0]),
        (["02/01/2024", "13/01/2024", "01/02/2024"], [0, 1, 2]),
        (["05/01/2024", "03/02/2024", "04/03/2024"], [0, 1, 2]),
        (["02/01/2024", "01/02/2024"], None),
    ],
)
def test_rows_in_the_order_of_time(labels, order):
    table = parse_table("\n".join(["Day | Sales", *(f"{label} | 5" for label in labels)]))
    cells = time_order(table, table.items)
    assert (cells and [cell.row for cell in cells]) == order
