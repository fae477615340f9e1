"""Claims about charts and pages, turned into questions that a planner can answer."""

import re
from typing import NamedTuple

from moce.evidence.dates import DATE
from moce.evidence.values import CURRENCY, read_value
from moce.reasoning.replies import bare, same_answer

_FIGURE = re.compile(
    rf"(?<![\w.,])(?:{CURRENCY.pattern}\s?)?-?\d+(?:[.,]\d+)*(?![\w-])"
    r"(?:\s?(?:%|percent\b|thousand\b|million\b|billion\b))?"
)
_YEAR = re.compile(r"(?:19|20)\d\d")
_SHORT = 4


class Put(NamedTuple):
    """A claim as a question, and the answer that would bear it out."""

    question: str
    answer: str


def as_question(sentence: str) -> Put:
    """With its last figure taken out. A year or a date is taken only if there is no other."""
    dates = list(DATE.finditer(sentence))
    figures = [
        found
        for found in _FIGURE.finditer(sentence)
        if not any(date.start() <= found.start() < date.end() for date in dates)
    ]
    amounts = [found for found in figures if not _YEAR.fullmatch(found[0])]
    stated = [one for one in (*figures, *dates) if not sentence[one.end() :].strip(" .")]
    if not (taken := amounts or stated):
        return Put(f"Is it true that {sentence.rstrip('.')}?", "yes")
    before, after = sentence[: taken[-1].start()].strip(), sentence[taken[-1].end() :].strip(" .")
    if copula := re.fullmatch(r"(.+) (is|are|was|were)(?: about| around)?", before):
        return Put(f"What {copula[2]} {copula[1]} {after}".strip() + "?", taken[-1][0])
    return Put(f"{before} what {after}".strip() + "?", taken[-1][0])


def as_answer(claim: str, question: str) -> str:
    """The value in a reply such as "The total is 10.80.", or else the whole reply."""
    new = [found[0] for found in _FIGURE.finditer(claim) if found[0] not in question]
    restates = len(claim.split()) >= _SHORT and re.search(r"\b(?:is|are|was|were)\b", claim)
    return new[0] if restates and len(new) == 1 else bare(claim)


def agrees(claimed: str, found: str | None) -> bool:
    """Whether they are one value. A claim may be rounded, to no fewer than two digits."""
    if found is None or same_answer(claimed, found):
        return found is not None
    ours, theirs = read_value(claimed).amount, read_value(found).amount
    digits = re.search(r"(\d+)(?:\.(\d+))?", claimed)
    if not (ours and theirs and digits) or len("".join(digits.groups("")).lstrip("0")) < 2:
        return False
    rounded = f"{theirs.value():.{len(digits[2] or '')}f}"
    return same_answer(claimed, rounded) and same_answer(
        claimed.replace(digits[0], "1"), re.sub(r"\d+(?:[.,]\d+)*", "1", found)
    )
