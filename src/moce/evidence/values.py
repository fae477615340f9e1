"""Numbers, amounts, dates and other values as they are printed."""

import re
from decimal import Decimal

_SCALES = {"k": 1e3, "thousand": 1e3, "M": 1e6, "mn": 1e6, "million": 1e6}
_SCALES |= {"K": 1e3, "B": 1e9, "bn": 1e9, "billion": 1e9, "tn": 1e12, "trillion": 1e12}
_QUANTITY = re.compile(
    r"(?P<sign>[-+(]?)\s*(?:[A-Z]{0,2}[$€£¥₹]|[A-Z]{2,3}(?=\s))?\s*(?P<late>-?)"
    r"(?P<digits>\d(?:[\d.,']|\s(?=\d{3}\b))*|\.\d+)\s*(?P<unit>[^\d]{0,24})"
)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d+)?")
_CONTINENTAL = re.compile(r"(?:\d{1,3}(?:\.\d{3})+|\d+),\d+|\d{1,3}(?:\.\d{3}){2,}")

NUMBER_WORDS = {
    word: number
    for number, word in enumerate(
        re.findall(r"\w+", "zero one two three four five six seven eight nine ten")
    )
}
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MONTH = "(?:" + "|".join(f"{m[:3]}(?:{m[3:]})?" for m in MONTHS) + r"|sept)\.?"
_DAY = r"(?:[12]\d|3[01]|0?[1-9])"
_YEAR = r"(?:(?:19|20)\d\d|\d\d(?![\d:])|\d\d(?=\d\d:))"

PATTERNS = {
    "date": re.compile(
        rf"(?<![\d/])(?:(?:19|20)\d\d([-/.]){_DAY}\1{_DAY}(?!\d)"
        rf"|{_DAY} ?([-/.]) ?{_DAY} ?\2 ?{_YEAR}"
        rf"|{_DAY}(?:st|nd|rd|th)?[-/ ]?{_MONTH}[-/, ]*{_YEAR}"
        rf"|\b{_MONTH} ?{_DAY}(?:st|nd|rd|th)?[,. ]+(?:19|20)\d\d)",
        re.IGNORECASE,
    ),
    "time": re.compile(r"(?<![\d:])[012]?\d:[0-5]\d(?::[0-5]\d)?(?: ?[ap]\.?m\b)?", re.IGNORECASE),
    "amount": re.compile(r"(?<![\d.,/])-?(?:\d{1,3}(?:[.,]\d{3})+|\d+)[.,]\d\d(?![\d/%]|[.,]\d)"),
    "phone": re.compile(r"(?<![\w.])\+?\(?\d(?=(?:[-.() /]{0,2}\d){6})[-.() /\d]{5,18}\d(?!\w)"),
    "email": re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+"),
}


def squash(text: str) -> str:
    """Only the letters and digits, in lower case: OCR is unsure of spaces and punctuation."""
    return "".join(letter for letter in text.lower() if letter.isalnum())


def parse_number(text: str) -> float | None:
    """The value of a text that is one number, with or without a currency, a unit or a scale."""
    found = _QUANTITY.fullmatch(text.strip().replace("\N{MINUS SIGN}", "-"))
    if not found:
        return None
    digits = re.sub(r"[\s']", "", found["digits"]).rstrip(".,")
    if _GROUPED.fullmatch(digits):
        digits = digits.replace(",", "")
    elif _CONTINENTAL.fullmatch(digits):
        digits = digits.replace(".", "").replace(",", ".")
    if not re.fullmatch(r"\d{0,30}\.?\d{1,30}", digits):
        return None
    negative = "-" in (found["sign"], found["late"]) or (found["sign"] == "(" and ")" in text)
    scale = _SCALES.get(re.split(r"\W", found["unit"])[0], 1)
    return float(digits) * scale * (-1 if negative else 1)


def format_number(number: float, places: int = 4) -> str:
    """To so many decimals or to four significant digits, whichever is finer."""
    while 0 < abs(number) < 10 ** (3 - places) and places < 12:
        places += 1
    text = f"{Decimal(repr(float(number))):.{places}f}".rstrip("0").rstrip(".")
    return "0" if text == "-0" else text
