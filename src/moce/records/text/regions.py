"""Where a document is from, and so which currency and which order of day and month it means."""

import datetime
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

from babel import Locale
from babel.core import get_global
from babel.numbers import get_territory_currencies

from moce.evidence.dates import ORDERS, Date, Order
from moce.evidence.values import CURRENCY, currency_code, currency_sign
from moce.records.identifiers import iban_holds, vat_number_holds
from moce.records.text.printout import Printout
from moce.records.text.spans import Span
from moce.records.vocabulary import plain, vocabularies

_STATES = (
    "AL|AK|AZ|AR|CA|CO|CT|DC|DE|FL|GA|HI|ID|IL|IN|IA|KS|KY|LA|ME|MD|MA|MI|MN|MS|MO|MT|NE|NV|NH|NJ|"
    "NM|NY|NC|ND|OH|OK|OR|PA|RI|SC|SD|TN|TX|UT|VT|VA|WA|WV|WI|WY"
)
_ADDRESSES = {
    "US": re.compile(
        rf"[A-Za-z\d][,. ] ?(?:{_STATES})[,.]?\s\d{{5}}(?:-\d{{4}})?\b(?! ?[A-Z][a-z])"
        rf"|\bUSA\b|[a-zA-Z], ?(?:{_STATES})$",
        re.M,
    ),
    "CA": re.compile(r"\b[A-Z]\d[A-Z] ?\d[A-Z]\d\b"),
    "GB": re.compile(r"\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}\b"),
    "AU": re.compile(r"\b(?:NSW|VIC|QLD|TAS|ACT),? \d{4}\b|\bABN\b"),
}
_MONTH_FIRST = {"US", "PH"}
_EITHER_ORDER = {"CA"}
_USUAL_TERMS = (7, 10, 14, 15, 21, 28, 30, 31, 45, 60, 90)
_SHARED_SIGNS = {
    "$": ("USD", "CAD", "AUD", "NZD", "SGD", "HKD", "MXN", "ARS", "CLP", "COP", "UYU", "TWD"),
    "¥": ("JPY", "CNY"),
    "kr": ("SEK", "NOK", "DKK", "ISK"),
    "Rs": ("INR", "PKR", "LKR", "NPR"),
    "Fr": ("CHF",),
}
"""The currencies that are written with one sign, the commonest first."""
_OWN_SIGNS = {"円": "JPY", "元": "CNY", "원": "KRW", "S$": "SGD", "C$": "CAD", "AU$": "AUD"}
_SIGN = re.compile(rf"{CURRENCY.pattern}|(?<=\d)[円元원]|(?i:\beuros?\b)")


class Currency(NamedTuple):
    code: str | None
    doubt: str = ""
    span: Span | None = None
    """Where it is printed."""
    rivals: tuple[str, ...] = ()


@cache
def _country_names() -> dict[str, str]:
    return {
        plain(name): code
        for language in vocabularies()
        for code, name in Locale(language).territories.items()
        if code.isalpha() and code not in ("EU", "EZ", "UN", "ZZ")
    }


def countries_named(text: str) -> list[str]:
    """The countries whose names are whole parts of a line of an address."""
    names = (_country_names().get(plain(part)) for part in re.split(r"[,\d]+| - ", text))
    return [code for code in names if code]


class Region:
    def __init__(self, printout: Printout) -> None:
        self._printout = printout

    @cached_property
    def countries(self) -> Counter[str]:
        """How often each is shown by a name, a postcode, a bank account or a VAT number."""
        text = self._printout.text
        found = Counter({code: len(form.findall(text)) for code, form in _ADDRESSES.items()})
        for span in self._printout.spans:
            if span.kind == "text":
                found.update(countries_named(span.text))
            elif span.kind == "code" and (iban_holds(span.text) or vat_number_holds(span.text)):
                found[span.text[:2]] += 1
        return +found

    def currency(self, total: Span | None) -> Currency:
        """The one that is stated or is beside the total, or else the commonest or the country's."""
        local = [
            code
            for country, _ in self.countries.most_common()
            for code in get_territory_currencies(country)[:1]
        ]
        votes, shown = Counter[str](), dict[str, Span]()
        stated = {
            (line.page, line.printed.row)
            for line in self._printout.lines
            if "currency" in (key := self._printout.key(line.label)).concepts and key.words < 4
        }
        stated |= {(total.page, total.line.row)} if total else set()
        for span in self._signs():
            name = "EUR" if span.text.lower().startswith("euro") else span.text.rstrip(".")
            name = _OWN_SIGNS.get(name, name)
            name = name if name in _SHARED_SIGNS else currency_code(name) or ""
            beside = (span.page, span.line.row) in stated
            if name:
                votes[name] += 100 if beside else 1
                shown[name] = span if beside else shown.get(name, span)
        if not votes:
            code = next(iter(local or self._currencies_of_language()), None)
            return Currency(
                code, "no currency is printed" + (", so it is the country's" if code else "")
            )
        (name, count), *others = votes.most_common()
        if name not in _SHARED_SIGNS:
            rivals = tuple(n for n, c in others if 2 * c > count and n not in _SHARED_SIGNS)
            return Currency(
                name, "several currencies are printed" * bool(rivals), shown[name], rivals
            )
        codes = _SHARED_SIGNS[name]
        printed = [code for code, _ in others if code in codes]
        fitting = list(dict.fromkeys(printed or [code for code in local if code in codes]))
        doubt = f'"{name}" stands for several currencies' * (len(fitting) != 1 and len(codes) > 1)
        return Currency((fitting or codes)[0], doubt, shown[name], tuple(fitting[1:]))

    def order(self, currency: str | None, term: Sequence[Sequence[Span]]) -> tuple[Order, bool]:
        """The order of day and month in dates such as "03/04/2024", and whether that is settled.

        `term` has the spans of the date of issue and of the due date.
        """
        dated = [span for span in self._printout.spans if span.dates]
        shown = {order for span in dated if len(span.dates) == 1 for order in span.dates}
        if len(shown) == 1:
            return shown.pop(), True
        votes: set[Order] = {
            "month first" if country in _MONTH_FIRST else "day first"
            for country in self.countries.keys() - _EITHER_ORDER
        }
        if self._printout.language not in ("en", None) or self._printout.mark == ",":
            return "day first", not shown and (votes != {"month first"} or currency != "USD")
        if currency and currency_sign(currency)[-1] != "$" and currency != "PHP":
            votes.add("day first")
        if len(votes) == 1:
            return votes.pop(), not shown
        if len(usual := [order for order in ORDERS if self._is_usual_term(term, order)]) == 1:
            return usual[0], not shown
        dotted = any(re.fullmatch(r"\d+\.\d+\.\d+", span.text) for span in dated)
        return "month first" if currency in ("USD", "CAD") and not dotted else "day first", False

    def day(self, span: Span, order: Order) -> datetime.date | None:
        """A date with no year takes the one that puts it nearest to the document's whole dates."""
        date = span.dates.get(order) or next(iter(span.dates.values()))
        if date.year:
            return datetime.date(*date)
        known = [d for s in self._whole_dates if (d := s.dates.get(order) or min(s.dates.values()))]
        if not known:
            return None
        anchor = Counter(known).most_common(1)[0][0]
        year = anchor.year + round((anchor.month - date.month - 1) / 12)
        try:
            return datetime.date(*Date(year, date.month, date.day))
        except ValueError:
            return None

    def _is_usual_term(self, term: Sequence[Sequence[Span]], order: Order) -> bool:
        issued, due = (self.day(spans[0], order) if spans else None for spans in term)
        return bool(issued and due and (due - issued).days in _USUAL_TERMS)

    @cached_property
    def _whole_dates(self) -> list[Span]:
        return [s for s in self._printout.spans if any(date.year for date in s.dates.values())][:20]

    def _signs(self) -> list[Span]:
        priced = {(span.line, span.currency) for span in self._printout.spans if span.currency}
        found = []
        for page in self._printout.pages:
            for line in page.lines:
                for sign in _SIGN.finditer(line.text):
                    # In a name, such as "ACME SDN BHD", three capitals are no currency.
                    key = self._printout.key(line.text)
                    named = "legal_form" in key.concepts or (key.words > 2 and not key.concepts)
                    if not named or (line, sign[0]) in priced:
                        found.append(Span("text", line, page.number, *sign.span()))
        return found

    def _currencies_of_language(self) -> Sequence[str]:
        if self._printout.language in ("en", None):
            return ()
        likeliest = get_global("likely_subtags")[self._printout.language]
        return get_territory_currencies(likeliest.rpartition("_")[2])


def other_order(order: Order) -> Order:
    return ORDERS[1 - ORDERS.index(order)]
