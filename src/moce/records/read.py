"""From a document's pages to its record."""

import re
from collections.abc import Sequence
from decimal import Decimal

from moce.evidence.page import Page
from moce.evidence.values import PATTERNS, parse_number
from moce.records.record import Entry, Record
from moce.records.schema import Schema
from moce.schema.backend import Embedder


def read_record(schema: Schema, pages: Sequence[Page], embedder: Embedder) -> Record:
    """The schema's fields and columns that have a role, read from all pages of one document."""
    amounts = [
        Entry(Decimal(f"{number:.2f}"), found[0], page.number, line.box, (line,))
        for page in pages
        for line in page.lines
        for found in re.finditer(PATTERNS["amount"], line.text)
        if (number := parse_number(found[0])) is not None
    ]
    read = {"total": max(amounts, key=lambda entry: Decimal(str(entry.value)), default=Entry())}
    fields = {field.name: read.get(field.role, Entry()) for field in schema.fields if field.role}
    return Record(fields, {rows.name: () for rows in schema.lists}, kind=schema.kind)
