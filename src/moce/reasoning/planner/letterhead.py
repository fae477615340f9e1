"""Where a page names its issuer and gives an address, which it does without a key."""

import re
from collections.abc import Iterator, Sequence

from moce.documents.addresses import POSTCODE, Address
from moce.documents.layout import Place
from moce.documents.structure import Structure, structure
from moce.evidence.geometry import height
from moce.evidence.records import TextLine
from moce.evidence.values import PATTERNS, squash
from moce.reasoning.language.words import stems, word_set
from moce.reasoning.planner.candidate import Features

_LEGAL_FORMS = word_set("fields", "legal_forms")
_STREET = word_set("fields", "street")
_PAPERWORK = word_set("fields", "paperwork")
_TOP = 14
_LONGEST = 6


def _marks(line: TextLine) -> Features:
    words = set(stems(line.text))
    letters = sum(map(str.isalpha, line.text))
    paperwork = words & _PAPERWORK or any(
        PATTERNS[k].search(line.text) for k in ("phone", "date", "email")
    )
    registered = re.search(r"\d{5,} ?-? ?[A-Z]\b(?! ?\w)|\d{7,}", line.text)
    return {
        "legal form": bool(words & _LEGAL_FORMS) and not paperwork,
        "street": bool(words & _STREET),
        "postcode": bool(POSTCODE.search(line.text)) and not registered and not paperwork,
        "paperwork": bool(paperwork or (registered and letters < 12)),
        "digits": any(map(str.isdigit, _without_number(line.text))),
        "comma": "," in line.text,
        "few letters": letters < 4,
    }


def names_several_parties(page: Structure) -> bool:
    """Whether a page has two companies or two addresses, as an invoice does and a receipt not."""
    firms = (line for line in page.lines if _marks(line)["legal form"])
    # A postcode or a state may end like a company, as "Denver CO 80202" does.
    names = (_without_number(line.text) for line in firms if not POSTCODE.search(line.text))
    companies = {squash(name) for name in names if _LEGAL_FORMS & set(stems(name)[-2:])}
    printed = ([*map(page.neighbours.text, address.places)] for address in page.addresses)
    # A numbered line may be an item, unless a postcode, a comma or a country goes with it.
    places = {
        squash(lines[0])
        for lines in printed
        if len(lines) > 2 or any("," in text or POSTCODE.search(text) for text in lines)
    }
    return len(companies) > 1 or len(places) > 1


def address_lines(page: Structure, address: Address) -> tuple[Place, ...]:
    """An address from its first line on, which may be a building or a street with no number."""
    lead = [set(stems(page.neighbours.text(place))) for place in address.lead]
    streets = (at for at, words in enumerate(lead) if words & _STREET and not words & _LEGAL_FORMS)
    first = next((at for at in streets if at > 0 or address.key), len(lead))
    *places, last = (*address.lead[first:], *address.places)
    return (*places,) if places and _marks(page.lines[last[0]])["paperwork"] else (*places, last)


def _without_number(text: str) -> str:
    """A name without the registration number that may follow it."""
    return re.sub(r"\s*\(?\b[A-Z]{0,2}\d{5,}[- ]?[A-Z]?\)?$", "", text) or text


def headings(lines: tuple[TextLine, ...]) -> Iterator[tuple[tuple[Place, ...], Features]]:
    top = lines[:_TOP]
    marks = [_marks(line) for line in top]
    tallest = max((height(line.box) for line in top), default=1)
    for first in range(len(top)):
        for last in range(first, min(first + 2, len(top))):
            if last > first and last in structure(lines).address_lines:
                continue
            run = range(first, last + 1)
            features = {f"heading {name}": max(marks[at][name] for at in run) for name in marks[0]}
            wordy_before = sum(not (m["few letters"] or m["paperwork"]) for m in marks[:first])
            yield (
                tuple((at, 0, len(_without_number(top[at].text))) for at in run),
                features
                | {
                    "heading": 1,
                    "heading lines before": min(wordy_before, 4),
                    "heading height": height(top[first].box) / tallest,
                    "heading two lines": last - first,
                    "heading ends in legal form": marks[last]["legal form"],
                    "heading short": len(" ".join(top[at].text for at in run)) < 12,
                    "heading wraps": last > first
                    and (len(top[last].text) < 12 or top[first].text.endswith("&")),
                },
            )


def addresses(lines: Sequence[TextLine]) -> Iterator[tuple[tuple[Place, ...], Features]]:
    top = lines[: 2 * _TOP]
    marks = [_marks(line) for line in top]

    def postal(at: int) -> bool:
        inside = 0 <= at < len(top) and not marks[at]["paperwork"] and not marks[at]["legal form"]
        return inside and any(marks[at][name] for name in ("street", "postcode", "comma"))

    for first in range(len(top)):
        for last in range(first, min(first + _LONGEST, len(top))):
            run = marks[first : last + 1]
            if not any(m["street"] or m["postcode"] for m in run) or any(
                m["few letters"] and not m["postcode"] for m in run
            ):
                continue
            yield (
                tuple((at, 0, len(top[at].text)) for at in range(first, last + 1)),
                {
                    "address": 1,
                    "address street": any(m["street"] for m in run),
                    "address postcode": any(m["postcode"] for m in run),
                    "address other lines": sum(m["paperwork"] or m["legal form"] for m in run),
                    "address plain lines": sum(not postal(at) for at in range(first, last + 1)),
                    "address starts well": postal(first) and (run[0]["digits"] or run[0]["street"]),
                    "address starts late": postal(first - 1),
                    "address ends early": postal(last + 1) or top[last].text.endswith(","),
                    "address ends at paperwork": last + 1 < len(top)
                    and marks[last + 1]["paperwork"],
                    "address depth": first / _TOP,
                    "address takes the name": all(
                        m["few letters"] or m["paperwork"] for m in marks[:first]
                    ),
                    "address one line": first == last,
                    "address after another": any(m["postcode"] for m in marks[:first]),
                    "address before its postcode": any(
                        m["postcode"] for m in marks[last + 1 : last + 3]
                    ),
                },
            )
