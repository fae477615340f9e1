"""A value as printed or answered, with one parser and one equality."""

import re
import unicodedata
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from babel import Locale

from moce.evidence.dates import Date, Order, read_date, unaccented
from moce.evidence.values import SIGNS, Amount, currency_sign, read_amount

_IDENTIFIER = re.compile(r"\d+[AC-JLN-Z]|\d{16,}")
# A hyphen joins words, but at the edge of one it is a sign, as in "A-" and "at -5".
_SIGN = re.compile(rf"[<>≤≥%{SIGNS}]|\+(?!\d)|(?<![\w.)])-(?=\d)|(?<=\b\w)[-#]$")


class Value(NamedTuple):
    text: str
    amount: Amount | None
    """If it is a number, with or without a currency or a unit."""
    dates: Mapping[Order, Date]
    """If it is a date, the day under each order that it may have been written in."""

    @property
    def kind(self) -> Literal["text", "number", "money", "date"]:
        if self.amount:
            return "money" if self.amount.currency else "number"
        return "date" if self.dates else "text"

    def same(self, other: "Value") -> bool:
        """Equal but for case, punctuation, notation, rounding, or a unit that only one gives."""
        if self.dates and other.dates:
            # "04/03/18" and "03/04/18" are the same day only if they are read in different orders.
            settled = len(self.dates) == 1 or len(other.dates) == 1
            shared = self.dates.items() & other.dates.items()
            return bool(shared or (settled and {*self.dates.values()} & {*other.dates.values()}))
        if (x := self.amount) and (y := other.amount):
            return _same_size(x.value(), y.value()) and _units_agree(x, y)
        return _essentials(self.text) == _essentials(other.text)


@lru_cache(maxsize=4096)
def read_value(text: str) -> Value:
    return Value(text, None if _IDENTIFIER.fullmatch(text) else read_amount(text), read_date(text))


def same_unit(a: str, b: str) -> bool:
    """Whether two words or signs name one unit, as "$" and "dollars" do."""
    a, b = _unit_key(a), _unit_key(b)
    return a == b or any({a, b} <= names for names in _unit_names())


def _same_size(x: float, y: float) -> bool:
    rounded = not x.is_integer() and not y.is_integer() and round(y, 2) in (x, round(x, 2))
    return x == y or (rounded and abs(x - y) <= 0.02 * abs(x)) or (round(x, 2) == y != 0)


def _units_agree(x: Amount, y: Amount) -> bool:
    if x.currency and y.currency:
        if x.currency != y.currency:
            return False
        a, b = x.unit, y.unit
    else:
        a, b = x.currency or x.unit, y.currency or y.unit
    return not _unit_key(a) or not _unit_key(b) or same_unit(a, b)


def _unit_key(unit: str) -> str:
    return re.sub(r"(?<=\w\w)s$", "", re.sub(r"[\s.]", "", unaccented(unit).lower()))


@cache
def _unit_names() -> list[set[str]]:
    """The English names and symbols of each unit and each currency."""
    from babel.units import format_unit

    english = Locale("en")
    units = [
        {
            format_unit(count, unit, length, locale=locale).replace(str(count), "", 1)
            for count in (1, 2)
            for length in ("short", "long")
            for locale in (english, "en_GB")
        }
        for unit in map(str, english.unit_display_names)
    ]
    currencies = [
        {currency_sign(code), code, name, name.split()[-1]}
        for code, name in english.currencies.items()
    ]
    return [set(map(_unit_key, names)) for names in units + currencies]


def _essentials(text: str) -> tuple[str, list[str], list[str]]:
    """A text's letters and digits, its numbers and its signs. Any other slip may change a name."""
    text = unaccented(text).strip(" .")
    letters = "".join(c for c in text.casefold() if unicodedata.category(c)[0] in "LMN")
    numbers = re.findall(r"\d+", text)
    # Long numbers, such as a telephone's, are grouped in any way.
    numbers = [] if sum(map(len, numbers)) > 6 else numbers
    return letters or text, numbers, _SIGN.findall(text.replace("\N{MINUS SIGN}", "-"))
