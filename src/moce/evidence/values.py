"""Numbers, amounts, dates and other values as they are printed: one parser, and one equality."""

import re
import unicodedata
from collections.abc import Mapping
from decimal import Decimal
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from babel import Locale
from babel.core import get_global

from moce.evidence.dates import DATE, ORDINAL, Date, Order, is_year, read_date, unaccented

Mark = Literal[".", ","]
"""The decimal mark. The other of the two may group thousands."""

_ENGLISH = {"thousand": 3, "lakh": 5, "million": 6, "mn": 6, "mln": 6, "crore": 7}
_ENGLISH |= {"billion": 9, "bn": 9, "bln": 9, "mil": 6, "bil": 9, "trillion": 12, "tn": 12}
_CONTINENTAL = {"tsd": 3, "mio": 6, "millionen": 6, "mrd": 9, "milliarden": 9, "milliard": 9}
_LETTERS = {"k": 3, "K": 3, "M": 6, "B": 9}
MAYBE_SCALES = {"m": 6, "mm": 6, "b": 9, "t": 12}
"""Scales after a currency, and otherwise metres, bytes and tonnes."""
_GAP = "[ \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}]"

SIGNS = "".join(sign for sign in map(chr, range(0x10000)) if unicodedata.category(sign) == "Sc")
"""Every character that is a currency's sign."""
_SIGN_OF: dict[str, str] = dict(Locale("en").currency_symbols)
_LOCAL = {"US$": "USD", "RM": "MYR", "RMB": "CNY", "zł": "PLN", "Kč": "CZK", "Rp": "IDR"}
_WORDS = "ALL AMD BAM BOB COP CUP GEL KGS MAD MOP PEN PHP RUB SOS TOP TRY"
_IN_USE = {
    code
    for history in get_global("territory_currencies").values()
    for code, _, withdrawn, tender in history
    if tender and not withdrawn and code not in _WORDS.split()
}
# A code that is withdrawn or is also a word counts only in brackets or beside decimals.
_DOUBTFUL = "|".join(sorted(get_global("all_currencies").keys() - _IN_USE))
CURRENCY = re.compile(
    rf"(?:[A-Z]{{0,2}}[{SIGNS}]|(?<![^\W\d])(?:RMB?|zł|Kč|(?:Rs|Rp|Fr|kr)\.?|(?=[A-Z]{{3}})(?:"
    rf"{'|'.join(sorted(_IN_USE))}|(?:(?<=\()(?=...\))|(?<=[.,]\d\d{_GAP})|(?=...{_GAP}?\d+[.,]\d))"
    rf"(?:{_DOUBTFUL})))(?![^\W\d]))"
)
_DASHES = "\N{MINUS SIGN}\N{EN DASH}\N{FIGURE DASH}\N{NON-BREAKING HYPHEN}\N{HYPHEN}"
_APOSTROPHES = "'\N{RIGHT SINGLE QUOTATION MARK}"
_ASCII = str.maketrans(dict.fromkeys(_DASHES, "-") | dict.fromkeys(_APOSTROPHES, "'"))
_QUANTITY = re.compile(
    # OCR may misspell a currency, as in "RH 37.80".
    rf"(?P<sign>[-+(]?) ?(?P<currency>{CURRENCY.pattern}|[A-Z]{{2,3}}(?= \d+[.,]\d))? ?"
    r"(?P<late>[-(]?) ?(?P<digits>\d+(?:[.,' ]\d+)*|\.\d+)(?:[.,]-{0,2})? ?"
    r"(?P<unit>[^\d¼-¾⅐-⅞]{0,24})"
)
# A rank, an hour, or a number with a name after it, as in "12 High Street".
_NO_QUANTITY = re.compile(
    rf"\d+(?:(?i:{ORDINAL}| ?[ap]\.?m)\b|\. [^\W\d]{{4}}|,? (?P<name>[A-Z][a-z]+)\.? [A-Z][a-z])"
)
_SPACED = r"[1-9]\d{0,2}(?:[' ]\d{3})+|\d{0,30}"
_NOTATIONS: dict[Mark, re.Pattern[str]] = {
    ".": re.compile(rf"([1-9]\d{{0,2}}(?:,\d{{2,3}})*,\d{{3}}|{_SPACED})(?:\.(\d{{1,30}}))?"),
    ",": re.compile(rf"([1-9]\d{{0,2}}(?:\.\d{{3}})+|{_SPACED})(?:,(\d{{1,30}}))?"),
}
_LONGEST = 100

NUMBER_WORDS = {
    word: number
    for number, word in enumerate(
        re.findall(r"\w+", "zero one two three four five six seven eight nine ten")
    )
}
_WHOLE = rf"(?:\d{{1,3}}(?:,\d\d){{0,4}}(?:(?:[.,{_APOSTROPHES}]|{_GAP})\d{{3}}){{1,6}}|\d+)"
# A letter after a space is a receipt's tax code, as in "12,99 B".
_SCALE = rf"(?:[kKmB]|{_GAP}?(?:M|(?i:{'|'.join(_ENGLISH | _CONTINENTAL)})s?))\b"
_SUM = rf"(?:(?:{_WHOLE}(?:[.,]\d+)?|(?<![\w.])\.\d+){_SCALE}|{_WHOLE}[.,]\d\d(?![\d/%]|[.,]\d))"
_MONEY = rf"(?:{CURRENCY.pattern}{_GAP}?)?"
_ROUND = rf"(?!0\d)(?>{_WHOLE}(?:[.,]\d(?!\d))?)(?![.,]\w| ?\. ?\d|{_SCALE}|[\d/%])"
# Only its currency makes a whole number an amount, and in "2 EUR 5" that may be either's.
_PRICE = (
    rf"(?<!\d)(?:(?<!\d{_GAP})|(?=[$£¥]|\S{{1,3}}\d))"
    rf"{CURRENCY.pattern}{_GAP}?[-{_DASHES}]?{_ROUND}"
    rf"|(?<!\w)(?<!\d[-.,/:{_APOSTROPHES}]){_ROUND}(?:[.,]--?)?"
    rf"(?:{_GAP}(?!\S+{_GAP}[-(]?\d))?{CURRENCY.pattern}(?![-(]?\d)"
)

PATTERNS = {
    "date": DATE,
    "time": re.compile(r"(?<![\d:])[012]?\d:[0-5]\d(?::[0-5]\d)?(?: ?[ap]\.?m\b)?", re.IGNORECASE),
    # With all that bears on its value: brackets, a sign at either end, every group, the scale.
    "amount": re.compile(
        rf"\( ?{_MONEY}{_SUM}{_GAP}?{_MONEY}\)(?:{_SCALE})?"
        rf"|(?<![\d,/])(?<!\d[.{_APOSTROPHES}])(?:(?<!-)[-{_DASHES}]{_MONEY})?"
        rf"{_SUM}(?:[-{_DASHES}](?![\w-])| ?[CD]R\b)?"
        rf"|(?:(?<![\w-])[-{_DASHES}])?"
        rf"(?:{_PRICE})"
        rf"|\((?:{_PRICE})\)|[{SIGNS}] ?\({_ROUND}\)"
    ),
    "phone": re.compile(r"(?<![\w.])\+?\(?\d(?=(?:[-.() /]{0,2}\d){6})[-.() /\d]{5,18}\d(?!\w)"),
    "email": re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+"),
}
HEADING_SCALE = re.compile(
    rf"(?<![\d,.])(?<!\d )(?i:\b(?:{'|'.join(_ENGLISH | _CONTINENTAL)}|000)s?"
    rf"|(?<=[{SIGNS}])(?:[km]|mm))\b"
)
_IDENTIFIER = re.compile(r"\d+[AC-JLN-Z]|\d{16,}")
# A hyphen joins words, but at the edge of one it is a sign, as in "A-" and "at -5".
_SIGN = re.compile(rf"[<>≤≥%{SIGNS}]|\+(?!\d)|(?<![\w.)])-(?=\d)|(?<=\b\w)[-#]$")


def squash(text: str) -> str:
    """Only the letters and digits, in lower case: OCR is unsure of spaces and punctuation."""
    return "".join(letter for letter in text.lower() if letter.isalnum())


class Amount(NamedTuple):
    readings: dict[Mark, Decimal]
    """Its size under each decimal mark that it may have been written with."""
    negative: bool
    scale: int
    """The power of ten that a word or a letter after it stands for."""
    currency: str
    unit: str

    @property
    def open(self) -> bool:
        """Whether, like "1.234", it is a thousand or a fraction according to who wrote it."""
        return len(set(self.readings.values())) > 1

    def value(self, mark: Mark = ".") -> float:
        """`mark` counts only where the amount itself leaves it open."""
        size = self.readings.get(mark, next(iter(self.readings.values())))
        return float(size.scaleb(self.scale)) * (-1 if self.negative and size else 1)


@lru_cache(maxsize=4096)
def read_amount(text: str) -> Amount | None:
    """A text that is one number, with or without a sign, a currency, a scale or a unit."""
    text = " ".join(text.translate(_ASCII).split())
    if len(text) > _LONGEST or not (found := _QUANTITY.fullmatch(text)):
        return None
    other = _NO_QUANTITY.match(text)
    if other and (other["name"] or "").lower().removesuffix("s") not in _ENGLISH | _CONTINENTAL:
        return None
    if read_date(text) or (text.endswith("0s") and is_year(text[:-1])):
        return None
    readings = {
        mark: Decimal(re.sub(r"\D", "", parts[1]) + "." + (parts[2] or ""))
        for mark, notation in _NOTATIONS.items()
        if (parts := notation.fullmatch(found["digits"]))
    }
    if not readings:
        return None
    signs, after = found["sign"] + found["late"], found["unit"]
    behind = CURRENCY.search(text, found.start("unit"))
    currency = found["currency"] or (behind[0] if behind else "")
    unit = after.replace(behind[0] if behind else "", "").strip(" )*†")
    # Without its cents, "12 Cr" is more likely crores.
    if re.fullmatch(r"(?i)[cd]r\.?", unit) and re.search(r"[.,]\d\d$", found["digits"]):
        unit = unit[:2].upper()
    negative = "-" in signs or ("(" in signs and ")" in after) or unit in ("-", "CR")
    word = re.split(r"\W", unit)[0]
    name = word.lower().removesuffix("s")
    scale = _LETTERS.get(word) or _ENGLISH.get(name) or _CONTINENTAL.get(name, 0)
    if not scale and word.lower() in MAYBE_SCALES and unit.partition(" ")[0] == word:
        scale, unit = (MAYBE_SCALES[word.lower()], unit) if currency else (0, word.lower())
    if len(set(readings.values())) > 1:
        if name in _CONTINENTAL:
            del readings["."]
        # Nobody writes a thousand percent with a point.
        elif unit == "%" and "." in found["digits"]:
            del readings[","]
    unit = unit.removeprefix(word) if scale else unit
    return Amount(readings, negative, scale, currency_sign(currency), unit.strip(" ).-"))


def currency_sign(currency: str) -> str:
    """One spelling for each currency: "€" for "EUR", and "CA$" for "CAD"."""
    currency = unicodedata.normalize("NFKC", currency).rstrip(".")
    code = _LOCAL.get(currency, currency)
    return _SIGN_OF.get(code, code)


@lru_cache(maxsize=256)
def currency_code(currency: str) -> str | None:
    """The ISO code for a code or a sign. A sign that several share gives the best known."""
    sign = currency_sign(currency)
    codes = (code for code in sorted(get_global("all_currencies")) if currency_sign(code) == sign)
    return next(codes, None)


def parse_number(text: str, mark: Mark = ".") -> float | None:
    amount = read_amount(text)
    return amount.value(mark) if amount else None


def format_number(number: float, places: int = 4) -> str:
    """To so many decimals or to four significant digits, whichever is finer."""
    while 0 < abs(number) < 10 ** (3 - places) and places < 12:
        places += 1
    text = f"{Decimal(repr(float(number))):.{places}f}".rstrip("0").rstrip(".")
    return "0" if text == "-0" else text


def scale_named(word: str) -> int | None:
    """The power of ten that a word such as "millions" stands for."""
    return (_ENGLISH | _CONTINENTAL).get(word.lower().removesuffix("s"))


@lru_cache(maxsize=4096)
def stated_scale(heading: str) -> int:
    """The power of ten in a heading such as "(in thousands)", "$m" or "EUR '000", or else 0."""
    if not (found := HEADING_SCALE.search(heading)):
        return 0
    word = found[0].lower().removesuffix("s")
    return 3 if word in ("000", "k") else scale_named(word) or MAYBE_SCALES[word]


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
