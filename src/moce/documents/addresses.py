"""Postal addresses, known by their house numbers and postcodes, in any language."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from moce.documents.layout import Neighbours, Place, aligned
from moce.documents.pairs import Pair, is_label, keys_in
from moce.evidence.values import PATTERNS

POSTCODE = re.compile(
    r"(?<![\w./-])\d{5,6},? ?[^\W\d]{2}|[^\W\d][,.]? ?\d{5,6}(?:-\d{4})?(?![\w/-])"
    r"|\b[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}\b|\b[A-Z]{2,3} \d{4}$"
)
_STREET = re.compile(
    r"^\d{1,5}[\w/-]{0,4},? (?:\d+\w\w )?[^\W\d]{2,}\.? [^\W\d]{2}"
    r"|[^\W\d]{3}[.,]? \d{1,4}(?:[-/]\d{1,4}| ?[a-zA-Z])?(?:,|$)"
)
_NUMBERED_TOWN = re.compile(r"(?:[A-Z]{1,2}-)?\d{2,4}(?:[ -]\d{2,4})? ?[^\W\d]{2}")
_OTHER_VALUES = ("date", "amount", "email")
_LONGEST = 7


class Address(NamedTuple):
    lead: tuple[Place, ...]
    """The lines of its block that come before the first number: a label, names, a building."""
    places: tuple[Place, ...]
    key: Place | None
    """The key with a colon whose value the block is."""


def find_addresses(page: Neighbours, pairs: Sequence[Pair]) -> Iterator[Address]:
    seen: set[int] = set()
    keyed = {pair.value[0][0]: pair for pair in pairs if pair.closed and pair.value}
    for number in range(len(page.lines)):
        pair = keyed.get(number)
        first = pair.value[0] if pair else page.whole(number)
        if number in seen or not _postal(page.text(first)):
            continue
        if pair and pair.way != "below":
            rest = [place[0] for place in pair.value[1:]]
        else:
            column = page.column(number, _LONGEST)
            rest = [*takewhile(lambda n: _same_block(page, number, n), column)]  # noqa: B023
        block = [first, *takewhile(lambda p: _postal(page.text(p)), map(page.whole, rest))]
        start, end = _extent([page.text(place).strip() for place in block], bool(pair))
        if start < end:
            seen.update(place[0] for place in block[:end])
            yield Address(tuple(block[:start]), tuple(block[start:end]), pair.key if pair else None)


def _same_block(page: Neighbours, first: int, number: int) -> bool:
    gap = page.gap(page.above[number], number)
    usual = max(page.gap(first, page.below[first]), 0)
    return aligned(page.lines[first], page.lines[number]) and gap < usual + 0.4


def _postal(text: str) -> bool:
    """Whether a line could be part of an address."""
    phone = any(sum(map(str.isdigit, found)) > 7 for found in PATTERNS["phone"].findall(text))
    other = any(PATTERNS[kind].search(text) for kind in _OTHER_VALUES)
    other = other or bool(re.search(r"%|www\.|://", text))
    return len(text) < 100 and not (keys_in(text) or other or (phone and not POSTCODE.search(text)))


def _is_town(text: str, *, after_street: bool) -> bool:
    """A postcode of few digits is known only by its place."""
    return bool(POSTCODE.search(text) or (after_street and _NUMBERED_TOWN.match(text)))


def _extent(texts: Sequence[str], keyed: bool) -> tuple[int, int]:
    """Where in a block the address starts and ends. The two are equal if it has none."""
    numbered = (at for at, text in enumerate(texts) if re.search(r"\d", text) and is_label(text))
    if (start := next(numbered, None)) is None:
        return 0, 0
    street = any(_STREET.search(text) for text in texts[start : start + 2])
    towns = (
        at
        for at, text in enumerate(texts[: start + 4])
        if at >= start and _is_town(text, after_street=street and at > start)
    )
    if (town := next(towns, None)) is None:
        # With no postcode, it takes a street and a town, under a key or a name.
        parts = len(texts) - start + texts[start].count(",")
        fits = street and (keyed or start > 0) and parts > 1 and len(texts) - start <= 3
        fits = fits and all(map(is_label, texts))
        return (start, len(texts)) if fits else (0, 0)
    if town == start and not (street or (start > 1 and is_label(texts[town]))):
        return 0, 0
    # A region or a country may follow the postcode.
    after = " ".join(texts[town + 1 : town + 2])
    region = is_label(after) and len(after.split()) < 5 and not re.search(r"\d", after)
    return start, town + 1 + region
