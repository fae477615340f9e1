"""Making a model's reply bare, and telling whether two answers say the same."""

import re
from collections.abc import Sequence
from functools import lru_cache
from string import ascii_uppercase

from moce.evidence.values import NUMBER_WORDS, read_value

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
    """Whether they are the same value. `None` is the answer that there is none."""
    return a == b or (a is not None and b is not None and read_value(a).same(read_value(b)))
