"""Making a model's reply bare, and telling whether two answers say the same."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from string import ascii_uppercase

from babel import Locale

from moce.evidence.dates import read_date, unaccented
from moce.evidence.values import NUMBER_WORDS, SIGNS, Amount, currency_sign, read_amount

_CITATION = re.compile(r" ?\[E\d+(?:, ?E\d+)*\]")
_LEAD = re.compile(r"^(?:final(?: answer)?|answer)\s*:\s*", re.IGNORECASE)
_STATED = re.compile(
    r"(?i:\banswer\b(?:\s+(?:is|would be|should be|must be))?(?:\s+(?:\w+ly|option|letter)){0,4})"
    r"[\s:*(\[]*([A-Z](?![\w'])|[a-z](?=[\s.)]*$))"
)
_SEVERAL = re.compile(r"\b[A-Z]\)?(?:,| or| and|/) ?\(?(?!I [a-z]|I')[A-Z]\b")
_DENIAL = re.compile(r"(?i)\b(?:not|cannot|neither|wrong|incorrect|unsure)\b|n't\b")
# "A" and "I" are also words, as in "A bird" and "I think".
_LONE_LETTER = re.compile(r"(?<![\w'-])(?![AI] (?!is\b)[a-z])[A-Z](?![\w'-])")
_IDENTIFIER = re.compile(r"\d+[AC-JLN-Z]|\d{16,}")
# A hyphen joins words, but at the edge of one it is a sign, as in "A-" and "at -5".
_SIGN = re.compile(rf"[<>≤≥%{SIGNS}]|\+(?!\d)|(?<![\w.)])-(?=\d)|(?<=\b\w)[-#]$")


def bare(reply: str) -> str:
    """A short answer without its lead-in, citations or full stop."""
    text = _LEAD.sub("", _CITATION.sub("", " ".join(reply.split())).strip())
    if not re.search(r"(?:\b[A-Za-z]\.){2}$", text):
        text = text.removesuffix(".")
    if len(text) > 2 and text[0] == text[-1] == '"':
        text = text[1:-1].removesuffix(".")
    if closed := re.fullmatch(r"(?:(?:to|on) the )?(yes|no|left|right)(?: side)?", text.lower()):
        return closed[1]
    return str(NUMBER_WORDS.get(text.lower(), text))


def read_letter(reply: str, options: Sequence[str]) -> str | None:
    """The option that a reply names, or `None` if it names none or several. Never a guess."""
    by_letter = dict(zip(ascii_uppercase, (option.strip(" .") for option in options), strict=False))
    text = reply.strip()
    plain = _LEAD.sub("", text).strip(" .()[]*:")
    quoted = {
        a
        for a, option in by_letter.items()
        if option and option.lower() == text.lower().strip(" .")
    }
    opening = re.match(r"[(*\[]*([A-Z])(?:[.):\]*]|\n)", text)
    readings = [{plain}, quoted, {plain.upper()}]
    if not _SEVERAL.search(text.split(". ")[0]):
        readings += [
            {letter.upper() for letter in _STATED.findall(text)},
            {opening[1] if opening else ""},
        ]
        if not _DENIAL.search(text):
            within = {
                letter
                for letter, option in by_letter.items()
                if len(option) > 1
                and re.search(rf"(?<![\w.]){re.escape(option)}(?!\w|\.\d)", text, re.IGNORECASE)
            }
            readings.append(within | set(_LONE_LETTER.findall(text)))
    found = next(
        (letters for reading in readings if (letters := reading & by_letter.keys())), set()
    )
    return found.pop() if len(found) == 1 else None


@lru_cache(maxsize=4096)
def same_answer(a: str | None, b: str | None) -> bool:
    """Equal but for case, punctuation, notation, rounding, or a unit that only one gives."""
    if a is None or b is None or a == b:
        return a == b
    if (first := read_date(a)) and (second := read_date(b)):
        # "04/03/18" and "03/04/18" are the same day only if they are read in different orders.
        settled = len(first) == 1 or len(second) == 1
        shared = first.items() & second.items()
        return bool(shared or (settled and {*first.values()} & {*second.values()}))
    x, y = (None if _IDENTIFIER.fullmatch(text) else read_amount(text) for text in (a, b))
    if x and y:
        return _same_size(x.value(), y.value()) and _same_unit(x, y)
    return _essentials(a) == _essentials(b)


def _same_size(x: float, y: float) -> bool:
    rounded = not x.is_integer() and not y.is_integer() and round(y, 2) in (x, round(x, 2))
    return x == y or (rounded and abs(x - y) <= 0.02 * abs(x)) or (round(x, 2) == y != 0)


def _same_unit(x: Amount, y: Amount) -> bool:
    if x.currency and y.currency:
        if x.currency != y.currency:
            return False
        a, b = x.unit, y.unit
    else:
        a, b = x.currency or x.unit, y.currency or y.unit
    a, b = _unit_key(a), _unit_key(b)
    return not a or not b or a == b or any({a, b} <= names for names in _unit_names())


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
