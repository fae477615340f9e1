"""Making a model's reply bare, and telling whether two answers say the same."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from rapidfuzz import fuzz

from moce.evidence.values import parse_number

_NUMBER_WORDS = (
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
)
_CITATION = re.compile(r"\s*\[E\d+(?:,\s*E\d+)*\]")
_LEAD = re.compile(r"^(?:final(?: answer)?|answer)\s*:\s*", re.IGNORECASE)
_STATED = re.compile(
    r"(?i:\b(?:answer|option|choice)\b(?:\s+(?:is|would be|should be|must be))?"
    r"(?:\s+(?:\w+ly|option|letter))*)[\s:*(\[]*([A-Z])(?![\w'])"
)


def bare(reply: str) -> str:
    """A short answer without its lead-in, citations or full stop."""
    text = _LEAD.sub("", " ".join(_CITATION.sub("", reply).split()))
    if not re.search(r"(?:\b[A-Za-z]\.){2}$", text):
        text = text.removesuffix(".")
    if len(text) > 2 and text[0] == text[-1] == '"':
        text = text[1:-1].removesuffix(".")
    if text.lower() in ("yes", "no", "left", "right"):
        return text.lower()
    return str(_NUMBER_WORDS.index(text.lower())) if text.lower() in _NUMBER_WORDS else text


def read_letter(reply: str, options: Sequence[str]) -> str | None:
    """The option that a reply names, or `None` if it names none or several. Never a guess."""
    letters = set(ascii_uppercase[: len(options)])
    text = reply.strip()
    plain = _LEAD.sub("", text).strip(" .()[]*:")
    if plain in letters:
        return plain
    quoted = [
        a for a, option in zip(ascii_uppercase, options, strict=False) if _equal(option, plain)
    ]
    if len(quoted) == 1:
        return quoted[0]
    if plain.upper() in letters:
        return plain.upper()
    if re.search(r"\b[A-Z]\)?(?:,| or| and|/) ?\(?[A-Z]\b", text):
        return None
    stated = set(_STATED.findall(text)) & letters
    if re.search(r"(?i)\b(?:not|isn't|wrong|incorrect)\b", text.split(".")[0]):
        stated = set(re.findall(r"(?i:answer is):? \(?([A-Z])\b", text)) & letters
    if not stated and (opening := re.match(r"[(*\[]*([A-Z])(?:[.):\]*]|\n)", text)):
        stated = {opening[1]} & letters
    return stated.pop() if len(stated) == 1 else None


def _equal(a: str, b: str) -> bool:
    return bool(squash(a)) and a.lower().strip(" .") == b.lower().strip(" .")


def squash(text: str) -> str:
    return "".join(letter for letter in text.lower() if letter.isalnum())


def same_answer(a: str | None, b: str | None) -> bool:
    """Equal but for case, punctuation, units or rounding."""
    if a is None or b is None:
        return a is b
    x, y = parse_number(a), parse_number(b)
    if x is not None and y is not None:
        rounded = not x.is_integer() and not y.is_integer() and round(y, 2) in (x, round(x, 2))
        return x == y or (rounded and abs(x - y) <= 0.02 * abs(x)) or (round(x, 2) == y != 0)
    digits = [re.sub(r"\D", "", text) for text in (a, b)]
    a, b = squash(a) or a, squash(b) or b
    return a == b or (digits[0] == digits[1] and min(len(a), len(b)) > 7 and fuzz.ratio(a, b) >= 92)
