"""The values in a sentence: dates, figures and names, each with the date that it is for."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from moce.evidence.dates import DATE, is_year
from moce.evidence.values import CURRENCY
from moce.reasoning.language.quantities import scale_word, unit_word

_FIGURE = re.compile(
    rf"(?<![\w.,])(?:(?<!\S)-)?(?P<currency>{CURRENCY.pattern} ?)?(?P<open>\()?"
    r"(?P<digits>\d{1,3}(?:[ \u00a0\u202f]\d{3})+(?:,\d+)?|\d+(?:[.,]\d+)*)(?(open)\))"
    rf"(?P<percent> ?%| percent\b)?(?: ?(?P<word>[^\W\d_]+\b))?(?P<behind> ?{CURRENCY.pattern})?"
)
_NAME = re.compile(r"(?<=[a-z,;:] )[A-ZÀ-Þ][\w'&-]+(?: (?:(?:of|de|van|von|&) )?[A-ZÀ-Þ][\w'&-]*)*")
_OPENING_NAME = re.compile(r"[A-ZÀ-Þ][\w'&-]+(?: [A-ZÀ-Þ][\w'&-]+)+")
_YEAR = re.compile(r"(?<![\d.,$])(?:19|20)\d\d(?![.,]?\d)")
_MOST = 24


class Quotation(NamedTuple):
    start: int
    end: int
    date: str = ""


def quotations(text: str) -> list[Quotation]:
    dates = [Quotation(*found.span()) for found in DATE.finditer(text)]
    years = list(_YEAR.finditer(text))
    kinds: dict[str, list[Quotation]] = {}
    for kind, figure in _figures(text):
        if not any(date.start < figure.end and figure.start < date.end for date in dates):
            kinds.setdefault(kind, []).append(figure)
    found = dates + kinds.pop("year", [])
    for figures in kinds.values():
        found += [one._replace(date=_year(at, figures, years)) for at, one in enumerate(figures)]
    names = [*filter(None, [_OPENING_NAME.match(text)]), *_NAME.finditer(text)]
    others = (
        n.span() for n in names if not any(q.start < n.end() and n.start() < q.end for q in found)
    )
    return [*found, *(Quotation(*span) for span in others)][:_MOST]


def _figures(text: str) -> Iterator[tuple[str, Quotation]]:
    at = 0
    while found := _FIGURE.search(text, at):
        word = found["word"] or ""
        joined = bool(word) and found.start("word") == found.end("digits")
        own = joined or scale_word(word) or unit_word(word) or CURRENCY.fullmatch(word)
        at = found.end() if own or not word else len(text[: found.start("word")].rstrip())
        if is_year(text[found.start() : at]):
            kind = "year"
        else:
            kind = (
                "%" if found["percent"] else "money" if found["currency"] or found["behind"] else ""
            )
        yield kind, Quotation(found.start(), at)


def _year(at: int, figures: list[Quotation], years: list[re.Match[str]]) -> str:
    """The one that follows a figure, or in a list of figures the one at the same place."""
    distinct = list(dict.fromkeys(year[0] for year in years))
    if len(distinct) < 2:
        return "".join(distinct)
    ends = [*(figure.start for figure in figures[1:]), years[-1].end()]
    following = [
        [year[0] for year in years if figure.end <= year.start() < end]
        for figure, end in zip(figures, ends, strict=True)
    ]
    if len(following[at]) != 1 and len(figures) % len(distinct) == 0 and not all(following):
        return distinct[at % len(distinct)]
    earlier = [year[0] for year in years if year.end() <= figures[at].start]
    return following[at][0] if following[at] else "".join(earlier[-1:])
