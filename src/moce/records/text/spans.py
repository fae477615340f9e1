"""Cuts printed lines into spans: pieces of text, and the numbers, dates and codes in them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import takewhile
from typing import Literal, get_args

from moce.evidence.dates import DATE, YEARLESS, Date, Order, is_year, read_date, read_day_and_month
from moce.evidence.geometry import Box
from moce.evidence.records import TextLine
from moce.evidence.values import CURRENCY, PATTERNS, Mark, read_amount
from moce.records.vocabulary import Lexicon

SpanKind = Literal["text", "number", "percent", "date", "time", "code", "link"]
SPAN_KINDS: tuple[SpanKind, ...] = get_args(SpanKind)

_MINUS = "-\N{MINUS SIGN}\N{EN DASH}"
_APOSTROPHE = "'\N{RIGHT SINGLE QUOTATION MARK}"
_LINK = re.compile(rf"{PATTERNS['email'].pattern}|(?i:https?://|www\.)\S+")
_IBAN = re.compile(r"(?<![A-Z\d])[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){3,7}(?: ?\d{1,3})?(?!\w)")
_DAY_AND_MONTH = re.compile(
    rf"^\d\d?/\d\d(?![\d/.,-])|(?<![\w.,])\d\d\.\d\d\.(?!\d)|(?<= )\d\d/\d\d(?= |$)"
    rf"|(?<!\w)(?i:{YEARLESS.pattern})(?![\w:]|[.,]\d)"
)
_END = r"(?![\d/]|[.,-]\d)"
_FRACTION = re.compile(
    rf"(?<![\d/])(?<!\d[.,-])(?:[1-9]\d{{0,2}}(?:\s\d{{3}})+,\d{{1,4}}"
    rf"|(?<![\w)]\s)[1-9]\d{{0,2}}(?:\s\d{{3}})+(?:\.\d\d|(?=\s?[^\d\s]{{0,3}}$))"
    rf"|\d+(?:[.,{_APOSTROPHE}]\d{{2,3}})*(?:[.,{_APOSTROPHE}]\d{{1,5}}|(?: [.,]|\. )\d\d(?![\w%]))"
    rf"|(?<![\w.])\.\d\d){_END}"
)
_GROUPED_DIGITS = re.compile(
    r"(?<![\w/.-])(?:[A-Z]{2} ?|\+ ?)?\(?\d{1,5}\)?(?:(?:[ .-]| ?[/-] ?| ?\(|\) ?)\d{1,11}){1,6}"
    r"(?![\w/%-]|[.,]\d)"
)
_TOKEN = re.compile(r"(?<![A-Za-z\d])[A-Za-z\d]+(?:(?:[-/._]| / (?=\d))[A-Za-z\d]+)*")
_GLUED_KEY = re.compile(
    r"(?i)[a-z./-]*?(?:n[or]?|num)\.(?=\S*\d)|(?:[a-z]{5,}\.?|(?-i:[Nn][or]))(?=\d)"
)
_MISREAD_WORD = re.compile(r"[^\d]+(?:[01]{1,2}[a-z][^\d]*)+|[A-Z]{5,}[01]|[01][a-z]{4,}")
_MISREAD_DATE = re.compile(r"(?<![\d.,])\d\d[.,]\d\d[.,]20\d\d(?!\d)")
_COUNT = re.compile(
    rf"(?:{CURRENCY.pattern}|[xX])?(\d{{1,12}})(?:{CURRENCY.pattern}|[xX]|[a-z]{{2,3}})?"
)
_PREFIX = re.compile(r"(?<![\w.-])[A-Z]{1,4} $")
_BEFORE = re.compile(
    rf"(?:\(|(?:^|(?<=[ :]))[{_MINUS}]|^[{_MINUS}+] |\+)?"
    rf"(?:(?P<currency>{CURRENCY.pattern}) ?(?:[{_MINUS}(] ?)?)?$"
)
_AFTER = re.compile(
    rf"(?P<percent> ?%)|(?:[.,]--?)?(?: ?(?P<currency>{CURRENCY.pattern}|[円元원])(?! ?\d))?"
    rf"(?:\)|[{_MINUS}](?!\w)| ?[CD][Rr]\b)?"
)
_BREAK = re.compile(r"(?:(?<!\d)[:\uff1a]|:(?!\d))(?!//)|\s[-|·•*\u2013\u2014]\s|[|·•]")
_NAME_THEN_ADDRESS = re.compile(r"[^\d,]{4,},(?= [^,]*\d)")
_LETTER = re.compile(r"[^\W\d_]|[#@]")
_LEADS = {"bill_to", "ship_to", "seller", "customer", "greeting", "name"}


@dataclass(eq=False)
class Span:
    kind: SpanKind
    line: TextLine
    page: int
    start: int
    end: int
    readings: Mapping[Mark, Decimal] = field(default_factory=dict)
    """A number's value under each decimal mark that it may have been written with."""
    number: Decimal | None = None
    """Its value under the document's mark."""
    dates: Mapping[Order, Date] = field(default_factory=dict)
    currency: str = ""
    """As printed."""

    @property
    def text(self) -> str:
        return self.line.text[self.start : self.end]

    @property
    def box(self) -> Box:
        return part_box(self.line, self.start, self.end)

    @property
    def size(self) -> Decimal:
        """Its number without the sign, or zero."""
        return abs(self.number or Decimal(0))

    @property
    def decimals(self) -> int:
        return -int(self.number.as_tuple().exponent) if self.number is not None else 0


def part_box(line: TextLine, start: int, end: int) -> Box:
    """Of some of a line's characters, by its words' edges where those are known."""
    left, top, right, bottom = line.box
    if start == 0 and end >= len(line.text):
        return line.box
    words = [found.span() for found in re.finditer(r"\S+", line.text)] if line.words else []
    parts = [*zip(words, line.words, strict=True)] if len(words) == len(line.words) else []
    parts = parts or [((0, len(line.text)), (left, right))]

    def edge(at: int) -> int:
        (first, last), (x0, x1) = next((part for part in parts if at <= part[0][1]), parts[-1])
        return round(x0 + (x1 - x0) * max(at - first, 0) / (last - first))

    return edge(start), top, max(edge(end), edge(start) + 1), bottom


def spans_in(line: TextLine, page: int, words: Lexicon) -> list[Span]:
    """From left to right. A piece of text includes the values that are printed within it."""
    values = sorted(_values(line, page, words), key=lambda span: span.start)
    rest = blanked(line.text, values)
    texts = [
        Span("text", line, page, start, end)
        for start, end in _pieces(line.text, rest, words)
        if _LETTER.search(CURRENCY.sub("", rest[start:end]))
    ]
    return sorted(texts + values, key=lambda span: span.start)


def blanked(text: str, spans: Sequence[Span]) -> str:
    """The text with line feeds in the place of these spans."""
    for span in spans:
        text = text[: span.start] + "\n" * (span.end - span.start) + text[span.end :]
    return text


def settle_numbers(spans: Sequence[Span]) -> Mark | None:
    """Gives each number its value, and returns the decimal mark if the document shows one."""
    votes = Counter(
        mark
        for span in spans
        if span.kind == "number" and len(span.readings) == 1
        for mark, number in span.readings.items()
        if number.as_tuple().exponent == -2
    )
    unsure = sum(len(set(span.readings.values())) > 1 for span in spans)
    # Among prices like "25.000", a quantity of "1.00" does not show how money is written.
    rounded = sum(bool(re.search(r"[.,]\d[05]0\D*$", s.text)) for s in spans if s.kind == "number")
    mark = max(votes, key=votes.__getitem__) if votes else None
    both = any(
        "." in s.text and "," in s.text for s in spans if len(s.readings) == 1 and not s.currency
    )
    if min(unsure, rounded) > 2 * votes.total() and not both:
        mark = None
    for span in spans:
        if span.readings:
            pick = min if span.kind == "percent" else max
            likeliest = pick(span.readings.values(), key=abs)
            span.number = span.readings.get(mark, likeliest) if mark else likeliest
    return mark


def _values(line: TextLine, page: int, words: Lexicon) -> Iterator[Span]:
    """Each pattern takes its matches out of the text before the next one is tried."""
    rest = _MISREAD_DATE.sub(lambda found: found[0].replace(",", "."), line.text)
    if not re.search(r"[\d@]|www", rest):
        return
    patterns: tuple[tuple[SpanKind, re.Pattern[str]], ...] = (
        ("link", _LINK),
        ("code", _IBAN),
        ("date", DATE),
        ("time", PATTERNS["time"]),
        ("date", _DAY_AND_MONTH),
        ("number", _FRACTION),
        ("code", _GROUPED_DIGITS),
    )
    for kind, pattern in patterns:
        for found in pattern.finditer(rest.replace("\n", "\0")):
            span = Span(kind, line, page, *found.span())
            if _completed(span, rest):
                rest = blanked(rest, [span])
                yield span
    for found in _TOKEN.finditer(rest):
        if re.search(r"\d", found[0]) and not _MISREAD_WORD.fullmatch(found[0]):
            span = _token(Span("code", line, page, *found.span()), rest, words)
            rest = blanked(rest, [span])
            yield span


def _completed(span: Span, rest: str) -> bool:
    """Reads a span's value. False if it has none of its kind."""
    if span.kind == "date":
        text = rest[span.start : span.end]
        span.dates = (
            read_date(text)
            or (len(re.findall(r"\d+", text)) < 3 and read_day_and_month(text))
            or {}
        )
        # A date may be a part of a number, as in "INV-2024-03-15-07".
        before, after = rest[: span.start], rest[span.end :]
        within = re.search(r"[A-Z\d][-/]$", before) or re.match(r"[-/]\d{1,6}(?![\d.:/])", after)
        return bool(span.dates) and not within
    if span.kind == "code":
        return sum(map(str.isdigit, span.text)) >= 7
    return span.kind != "number" or _read_number(span, rest)


def _token(span: Span, rest: str, words: Lexicon) -> Span:
    if glued := _GLUED_KEY.match(span.text):
        span.start += glued.end() if words.key(glued[0]).concepts else 0
    prefix = _PREFIX.search(rest[: span.start])
    if prefix and len(span.text) > 2 and not CURRENCY.match(prefix[0]):
        alone = not rest[span.end :].strip() and not re.search(r"[A-Z] $", rest[: prefix.start()])
        keyed = "number" in words.key(rest[: prefix.start()]).concepts
        if alone and not is_year(span.text) and (keyed or not words.key(prefix[0]).concepts):
            span.start = prefix.start()
    count = _COUNT.fullmatch(span.text)
    if count and not re.match(r"0\d\d", count[1]):
        start, end = (span.start + at for at in count.span(1))
        number = Span("number", span.line, span.page, start, end)
        if _read_number(number, rest):
            return number
    return span


def _read_number(span: Span, rest: str) -> bool:
    """Widens a span of digits by its sign and its currency."""
    digits = re.sub(r" ?([.,]) ?", r"\1", span.text)
    # OCR takes a point for a comma, so "1.234.56" has cents.
    slip = re.fullmatch(r"(\d{1,3}(?:[.,]\d{3})+)[.,](\d\d)", digits)
    amount = read_amount(digits) or (
        slip and read_amount(re.sub(r"\D", "", slip[1]) + "." + slip[2])
    )
    if not amount:
        return False
    reach = max(span.start - 8, 0)
    before = _BEFORE.search(rest, reach, span.start)
    after = _AFTER.match(rest, span.end)
    assert before is not None and after is not None
    lead, tail = before[0], after[0]
    if ("(" in lead) != (")" in tail):
        lead, tail = lead.removeprefix("("), tail.removesuffix(")")
    negative = re.search(rf"[{_MINUS}(]", lead) or re.search(rf"(?<![.,-])[{_MINUS}]$", tail)
    span.start, span.end = span.start - len(lead), span.end + len(tail)
    span.kind = "percent" if after["percent"] else "number"
    span.currency = before["currency"] or after["currency"] or ""
    span.readings = {
        mark: -size if negative and size else size for mark, size in amount.readings.items()
    }
    return True


def _pieces(text: str, rest: str, words: Lexicon) -> Iterator[tuple[int, int]]:
    """A line is cut after a key, and between the parts of a sender's line."""
    cuts = [found.span() for found in _BREAK.finditer(rest)]
    starts, ends = [0, *(end for _, end in cuts)], [*(start for start, _ in cuts), len(text)]
    for start, end in zip(starts, ends, strict=True):
        piece = text[start:end]
        terms = list(words.terms(piece)) if " " in piece.strip() else []
        name = _NAME_THEN_ADDRESS.match(piece)
        lead = list(takewhile(lambda term: term.known == 1, terms))
        if 0 < len(lead) < min(len(terms), 4) and lead[-1].concepts & _LEADS:
            following = piece[lead[-1].end :].lstrip(" .")
            cut = lead[-1].end if following[0].isupper() and not terms[len(lead)].concepts else 0
        else:
            cut = name.end() if name else 0
        for first, last in ((start, start + cut), (start + cut, end)):
            if found := re.search(r"[^\s*=_~,<>-](?:.*[^\s*=_~,<>-])?", text[first:last]):
                yield first + found.start(), first + found.end()
