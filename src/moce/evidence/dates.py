"""Years and dates as they are printed, with month names in several languages."""

import calendar
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from babel import Locale

Order = Literal["day first", "month first"]
ORDERS: tuple[Order, ...] = ("day first", "month first")
_LANGUAGES = ("en", "de", "fr", "es", "it", "nl", "pt")


class Date(NamedTuple):
    """A part that is not given is 0."""

    year: int
    month: int = 0
    day: int = 0


def unaccented(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))


def _month_names(languages: Iterable[str], *widths: str) -> dict[str, int]:
    """OCR often drops an accent, so each name is also there without."""
    return {
        spelling: number
        for language in languages
        for context in ("format", "stand-alone")
        for width in widths
        for number, name in Locale(language).months[context][width].items()
        for spelling in (name.lower().rstrip("."), unaccented(name.lower().rstrip(".")))
    }


MONTHS = tuple(_month_names(["en"], "wide"))
_MONTH_NUMBERS = _month_names(_LANGUAGES, "wide", "abbreviated")
# With no year beside them, "2 set" and "3 out" are not Italian and Portuguese days.
_CLEAR_MONTHS = {*_month_names(_LANGUAGES, "wide"), *_month_names(["en"], "abbreviated"), "sept"}

_LETTER = r"[^\W\d_]"
_NAME = rf"(?<!{_LETTER})(?:{'|'.join(_MONTH_NUMBERS)})(?!{_LETTER})"
_MONTH = re.compile(_NAME, re.IGNORECASE)
_YEAR = r"(?:1[7-9]\d\d|20\d\d|21[0-4]\d)"
# OCR may run a date into the time after it, as in "08-03-1713:42".
_LAST_YEAR = rf"(?:{_YEAR}(?!:\d)|\d\d(?![\d:])|\d\d(?=\d\d:))"
_DAY = r"(?:[12]\d|3[01]|0?[1-9])"
ORDINAL = r"(?:st|nd|rd|th|er|\.?[ºª])"
_DAY_MONTH = rf"{_DAY}{ORDINAL}?\.?(?: of | de |[-/ ])?{_NAME}\.?"
_MONTH_DAY = rf"{_NAME}\.?[-/ ]?{_DAY}{ORDINAL}?"
DATE = re.compile(
    rf"(?<![\d/])(?:{_YEAR}([-/.]){_DAY}\1{_DAY}(?!\d)"
    rf"|{_YEAR} ?[年년] ?{_DAY} ?[月월] ?{_DAY} ?[日일]"
    rf"|{_YEAR}[-/]{_MONTH_DAY}(?!\d)"
    rf"|{_DAY} ?([-/.]) ?{_DAY} ?\2 ?{_LAST_YEAR}"
    rf"|{_DAY_MONTH}(?: del? |[-/, '\u2019]*){_LAST_YEAR}"
    rf"|{_MONTH_DAY}[-/,. ]+{_YEAR})",
    re.IGNORECASE,
)
YEARLESS = re.compile(f"{_DAY_MONTH}|{_MONTH_DAY}", re.IGNORECASE)
_ANY_YEAR = re.compile(rf"(?<!\d)({_YEAR})(?!\d)|(?:['\u2019]|\bFY ?)(\d\d)\b")


def is_year(value: float | str | None) -> bool:
    """Whether a number, or a text of four digits, is from 1700 to 2149."""
    text = f"{value:.12g}" if isinstance(value, float) else str(value)
    return re.fullmatch(_YEAR, text) is not None


def full_year(year: int) -> int:
    """A year of two digits is taken to be from 1951 to 2050."""
    return year if year > 99 else year + (1900 if year > 50 else 2000)


@lru_cache(maxsize=4096)
def read_date(text: str) -> dict[Order, Date]:
    """The day that a whole text names, under each order that it may have been written in."""
    text = " ".join(text.split())
    name = _MONTH.search(text)
    month = _month_number(name)
    numbers = re.findall(r"\d+", text)
    if name and name[0].lower() in _CLEAR_MONTHS and YEARLESS.fullmatch(text):
        year, rest = 0, numbers
    elif not DATE.fullmatch(text):
        return {}
    elif len(numbers[0]) == 4:
        year, month, rest = int(numbers[0]), month or int(numbers[1]), numbers[-1:]
    else:
        year, rest = full_year(int(numbers[-1])), numbers[:-1]
    if month > 12:
        month, rest = int(numbers[-1]), numbers[1:2]
    return _days(year, month, rest)


def read_day_and_month(text: str) -> dict[Order, Date]:
    """As `read_date`, for a text that is known to be a date with no year, such as "03/04"."""
    return _days(0, _month_number(_MONTH.search(text)), re.findall(r"\d+", text))


def _days(year: int, month: int, numbers: Sequence[str]) -> dict[Order, Date]:
    a, b = int(numbers[0]), int(numbers[-1])
    dates = [Date(year, month, a)] * 2 if month else [Date(year, b, a), Date(year, a, b)]
    return {
        order: date
        for order, date in zip(ORDERS, dates, strict=True)
        if 0 < date.month <= 12 and 0 < date.day <= calendar.monthrange(year or 2000, date.month)[1]
    }


@lru_cache(maxsize=4096)
def moment(label: str, order: Order = "day first") -> Date | None:
    """The year in a label, with its month or quarter and its day. `order` settles "03/04/2024"."""
    if (found := DATE.search(label)) and (dates := read_date(found[0])):
        return dates.get(order) or next(iter(dates.values()))
    if not (found := _ANY_YEAR.search(label)):
        return None
    year = full_year(int(found[1] or found[2]))
    if quarter := re.search(r"(?:Q|\bT)([1-4])(?!\d\b)", label):
        return Date(year, 3 * int(quarter[1]))
    return Date(year, _month_number(_MONTH.search(label)))


def _month_number(name: re.Match[str] | None) -> int:
    return _MONTH_NUMBERS.get(unaccented(name[0]).lower(), 0) if name else 0
