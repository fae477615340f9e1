"""A record as read from the page, compared with the e-invoice that its PDF carries.

What both give is `supported`. The page is searched for what the reader missed, and a real
difference is a `conflict` that shows both.
"""

import datetime
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from difflib import SequenceMatcher
from functools import cached_property

from moce.documents.layout import lines_below
from moce.documents.pdf.records import AttachedInvoice
from moce.evidence.dates import Date, Order, read_date
from moce.evidence.geometry import Box, centre, enclose, height
from moce.evidence.page import Page
from moce.evidence.records import TextLine
from moce.evidence.values import CURRENCY, currency_sign, squash
from moce.records.checks import run_checks
from moce.records.record import Entry, Operands, Record, Typed
from moce.records.schema import ITEM_ROLES, ROLES, FieldType
from moce.records.text.spans import part_box, spans_in
from moce.records.vocabulary import lexicon

Stated = dict[str, tuple[Typed, ...]]
"""By role, what the XML gives. The page may print any one of these, such as a gross price."""
Row = dict[str, Entry]

_TYPES: dict[str, FieldType] = (
    ROLES | ITEM_ROLES | dict.fromkeys(("charges", "adjustments", "per"), "number")
)
_SIGNED = ("net", "tax", "total", "amount_due", "amount", "charges")
_UNSIGNED = ("quantity", "unit_price", "discount")
"""Whether these are printed with a minus is up to the layout."""
_NAMES = ("vendor", "buyer", "description")
_XML_NUMBER = re.compile(r"[-+]?(?:\d{1,20}(?:\.\d{0,20})?|\.\d{1,20})")
_XML_DATE = re.compile(r"\d{8}$|\d{4}-\d\d-\d\d")
_WORD_EDGE = re.compile(r"(?<!\w)(?<!\w[-/.](?=\d))|(?!\w|[-/.]\d)")
_LONGEST_NOTE = 2_000
_ROW_REACH = 8
"""How far apart the cells of an item may be, in line heights. A text wraps over as many lines."""


def with_einvoice(record: Record, invoice: AttachedInvoice, pages: Sequence[Page]) -> Record:
    """`record` and the result are keyed by role, and have one list, `items`."""
    fields = {**record.others, **record.fields}
    stated, *items = map(_typed, (invoice.fields, *invoice.items))
    # A line may be only a remark.
    items = [item for item in items if item.keys() - {"description"}]
    total = fields.get("total", Entry()).value
    if invoice.credit_note and isinstance(total, Decimal) and -total in stated.get("total", ()):
        # The XML of a credit note has no minus signs, whatever the page prints.
        stated, *items = map(_negated, (stated, *items))
    if "due_date" in stated:
        # Of several terms of payment, the earlier ones come with a discount.
        stated["due_date"] = (max(stated["due_date"], key=str),)
    comparison = _Comparison(pages, invoice)
    for role, values in stated.items():
        if role in ROLES and (role != "discount" or values[0]):
            fields[role] = comparison.entry(role, values, fields.get(role, Entry()))
    rows = comparison.rows(items, record.items) if items else list(map(dict, record.items))
    charges = {"fee": stated["charges"][0]} if any(stated.get("charges", ())) else {}
    operands = Operands(_values(fields) | charges, list(map(_values, rows)), comparison.adjusted)
    checks = run_checks(*operands)
    for check in checks:
        for place in () if check.holds else check.places:
            cells, role = (fields, place) if isinstance(place, str) else (rows[place[0]], place[1])
            if role in cells:
                cells[role] = in_doubt(cells[role], check.text)
    return Record(fields, {"items": tuple(rows)}, checks, "invoice", operands=operands)


def in_doubt(entry: Entry, *doubts: str) -> Entry:
    """The entry with further doubts. With any, it is not `supported`."""
    support = "unsupported" if doubts and entry.support == "supported" else entry.support
    return replace(entry, support=support, doubts=tuple(dict.fromkeys((*entry.doubts, *doubts))))


def _values(entries: Mapping[str, Entry]) -> dict[str, Typed]:
    return {role: entry.value for role, entry in entries.items()}


def _typed(texts: Mapping[str, Sequence[str]]) -> Stated:
    """What is not written as the standard has it counts as not given."""
    found = {
        role: tuple(value for text in own if (value := _value(text, _TYPES[role])) is not None)
        for role, own in texts.items()
    }
    return {role: values for role, values in found.items() if values}


def _value(text: str, kind: FieldType) -> Typed:
    if kind == "number":
        return Decimal(text) if _XML_NUMBER.fullmatch(text) else None
    if kind != "date":
        return text
    if day := _XML_DATE.match(text):
        with suppress(ValueError):
            return datetime.date.fromisoformat(day[0])
    return None


def _negated(stated: Stated) -> Stated:
    return {
        role: tuple(-v if role in _SIGNED and isinstance(v, Decimal) else v for v in values)
        for role, values in stated.items()
    }


class _Comparison:
    def __init__(self, pages: Sequence[Page], invoice: AttachedInvoice) -> None:
        self._search, self._texts = _Search(pages), invoice.texts
        self._taken: set[tuple[int | None, Box | None]] = set()
        """The places of the items' cells so far."""
        self.adjusted: set[int] = set()
        """The indices of the items whose amount is not just quantity times price, by the XML."""

    def entry(
        self, role: str, stated: Sequence[Typed], read: Entry, row: Entry | None = None
    ) -> Entry:
        """From what the XML states and what was read on the page. `row` is a cell beside it."""
        for value in stated:
            if _same(role, read.value, value):
                return _confirmed(replace(read, value=value) if isinstance(value, str) else read)
            if value in _days(read_date(read.text or "")):
                # The XML settles which is the day and which the month.
                return _confirmed(replace(read, value=value))
        found = next(filter(None, (self._find(role, v, read, row) for v in stated)), None)
        if role in _NAMES and _overlap(read.value, stated[0]) and not found:
            doubts = ("the page was read as a part of it, or as more than it",)
            return Entry(stated[0], read.text, read.page, read.box, read.lines, doubts=doubts)
        if self._contradicts(role, read, found):
            return self._conflict(read, stated[0], found)
        if found:
            return _confirmed(found)
        return Entry(stated[0], doubts=("only the attached XML gives it",))

    def rows(self, stated: Sequence[Stated], read: Sequence[Mapping[str, Entry]]) -> list[Row]:
        """A row for each item of the XML, and for each that the page surely has besides."""
        matcher = SequenceMatcher(
            None,
            [row.get("amount", (None,))[0] for row in stated],
            [row.get("amount", Entry()).value for row in read],
            autojunk=False,
        )
        rows: list[Row] = []
        for _, first, last, start, end in matcher.get_opcodes():
            paired = last - first == end - start
            for offset, values in enumerate(stated[first:last]):
                odd = any(values.get("adjustments", ())) or values.get("per", (1,))[0] != 1
                if odd and values.keys() >= {"quantity", "unit_price", "amount"}:
                    self.adjusted.add(len(rows))
                rows.append(self._row(values, read[start + offset] if paired else {}))
            for row in () if paired else read[start:end]:
                amount = row.get("amount", Entry())
                if amount.support == "supported" and not self._mentions(amount.value):
                    extra = in_doubt(amount, "the attached XML has no such item")
                    rows.append({**row, "amount": replace(extra, support="conflict")})
        return rows

    def _row(self, stated: Stated, read: Mapping[str, Entry]) -> Row:
        row, beside = dict(read), read.get("amount")
        for role in ("description", "amount", "unit_price", "quantity"):
            if role in stated:
                cell = row[role] = self.entry(role, stated[role], read.get(role, Entry()), beside)
                self._taken.add((cell.page, cell.box))
                beside = beside if beside and beside.box else cell
        return row

    def _contradicts(self, role: str, read: Entry, found: Entry | None) -> bool:
        """Whether another reading than the XML's is what the page says, and no slip of the reader.

        A doubtful reading of something else that the XML has, such as the day of delivery for
        that of issue, is taken for a slip. So is a name with more or fewer of its lines.
        """
        if read.value is None or (role in _NAMES and found and _overlap(read.value, found.value)):
            return False
        if read.support == "supported":
            return True
        return not (self._mentions(read.value) or (found and isinstance(read.value, str)))

    def _conflict(self, read: Entry, stated: Typed, found: Entry | None) -> Entry:
        """Its value is a printed one: the reading, unless the XML's is printed and likelier."""
        sure = read.support == "supported" and read.text and not self._mentions(read.value)
        entry, other = (found, read.value) if found and not sure else (read, stated)
        said = f"prints {read.text}" if read.text else f"gives {read.value}"
        doubts = (f"the page {said}, but the attached XML has {stated}",)
        return replace(
            entry, support="conflict", confidence=None, doubts=doubts, alternatives=(other,)
        )

    def _mentions(self, value: Typed) -> bool:
        if isinstance(value, str):
            return any(squash(value) in squash(text) for text in self._texts)
        return value in self._figures or (isinstance(value, Decimal) and -value in self._figures)

    @cached_property
    def _figures(self) -> set[Typed]:
        """All dates and numbers of the XML, also those in its notes."""
        whole = {_value(text, kind) for text in self._texts for kind in ("number", "date")}
        notes = (TextLine(text[:_LONGEST_NOTE], (0, 0, 1, 1), 1) for text in self._texts)
        return whole | {value for note in notes for *_, value in _figures_in(note)}

    def _find(self, role: str, value: Typed, read: Entry, row: Entry | None) -> Entry | None:
        """Where the value is printed: as near as can be, or else first, or for a sum last."""
        places = self._search.places(value, _TYPES[role])
        if role not in ROLES:
            places = [place for place in places if (place.page, place.box) not in self._taken]
        near = row or read
        if not (places and near.box):
            return places[-(role in ROLES and _TYPES[role] == "number")] if places else None
        level = centre(near.box)[1]

        def distance(place: Entry) -> tuple[bool, int, int]:
            assert place.box
            steps = round(abs(centre(place.box)[1] - level) / height(place.lines[0].box))
            # A quantity stands to the right of a position number that equals it.
            return place.page != near.page, steps, -place.box[2]

        best = min(places, key=distance)
        return best if not row or distance(best)[:2] <= (False, _ROW_REACH) else None


def _same(role: str, printed: Typed, stated: Typed) -> bool:
    if isinstance(printed, str) and isinstance(stated, str):
        return squash(printed) == squash(stated)
    if role in _UNSIGNED and isinstance(stated, Decimal):
        return printed in (stated, -stated)
    return printed == stated


def _overlap(a: Typed, b: Typed) -> bool:
    """Whether one name is a part of the other."""
    shorter, longer = sorted((squash(str(a or "")), squash(str(b or ""))), key=len)
    return bool(shorter) and shorter in longer


def _confirmed(entry: Entry) -> Entry:
    """Agreement settles every doubt but one: that the page may not show what its text says."""
    agreed = replace(entry, support="supported", confidence=None, doubts=(), alternatives=())
    return in_doubt(agreed, *(f"its line {line.flaw}" for line in entry.lines if line.flaw))


def _days(dates: Mapping[Order, Date]) -> set[datetime.date]:
    return {datetime.date(*day) for day in dates.values() if day.year}


def _figures_in(line: TextLine) -> Iterator[tuple[int, int, Typed]]:
    """The start, end and value of every date and number, in each way that it can be read."""
    for span in spans_in(line, 0, lexicon(None)):
        numbers = set(span.readings.values()) if span.kind == "number" else set()
        values: list[Typed] = [*_days(span.dates), *numbers]
        yield from ((span.start, span.end, value) for value in values)


class _Search:
    """Where the pages print a value."""

    def __init__(self, pages: Sequence[Page]) -> None:
        self._lines = [(page, line) for page in pages for line in page.lines]

    def places(self, value: Typed, kind: FieldType) -> list[Entry]:
        if kind == "text":
            return list(self._text_places(str(value)))
        key = currency_sign(value) if isinstance(value, str) else value
        return [replace(place, value=value) for place in self._figures.get(key, ())]

    @cached_property
    def _figures(self) -> dict[Typed, list[Entry]]:
        """Dates, numbers, and currencies by their signs."""
        found = defaultdict(list)
        for page, line in self._lines:
            signs = ((*m.span(), currency_sign(m[0])) for m in CURRENCY.finditer(line.text))
            for start, end, value in (*_figures_in(line), *signs):
                found[value].append(_entry(value, page, [line], start, end))
        return found

    @cached_property
    def _passages(self) -> list[tuple[Page, list[TextLine], str, str]]:
        """Each line with those after it in its row, and with those below it. Also their text."""
        passages = []
        for page, line in self._lines:
            beside = [o for o in page.lines if o.row == line.row and o.box[0] > line.box[0]]
            for rest in (beside, lines_below(page.lines, line)[:_ROW_REACH]):
                text = " ".join(part.text for part in (line, *rest))
                passages.append((page, [line, *rest], text, squash(text)))
        return passages

    def _text_places(self, value: str) -> Iterator[Entry]:
        """Whole words only, whatever their case, spaces and punctuation."""
        sought = squash(value)
        for page, lines, text, letters in self._passages if sought else ():
            if sought not in letters:
                continue
            offsets = [at for at, letter in enumerate(text) for _ in squash(letter)]
            for found in re.finditer(re.escape(sought), letters):
                start, end = offsets[found.start()], offsets[found.end() - 1] + 1
                whole = _WORD_EDGE.match(text, start) and _WORD_EDGE.match(text, end)
                if whole and start < len(lines[0].text):
                    yield _entry(value, page, lines, start, end)


def _entry(value: Typed, page: Page, lines: Sequence[TextLine], start: int, end: int) -> Entry:
    """For the characters from `start` to `end` in the text of the lines, joined by spaces."""
    boxes, offset = {}, 0
    for line in lines:
        if offset < end and start < offset + len(line.text):
            boxes[line] = part_box(line, max(start - offset, 0), min(end - offset, len(line.text)))
        offset += len(line.text) + 1
    text = " ".join(line.text for line in lines)[start:end]
    return Entry(value, text, page.number, enclose(boxes.values()), tuple(boxes))
