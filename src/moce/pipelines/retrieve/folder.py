"""A folder as one table, with a row for each file, for questions about all of them.

A file's name must not steer a plan, so its row has a label that means nothing. The answer is
given the names afterwards.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import product
from string import ascii_uppercase
from typing import NamedTuple

from cachetools import LRUCache

from moce.evidence.frame import Frame
from moce.evidence.records import Cell, Record, Table
from moce.evidence.store import Origin
from moce.pipelines.context import QuestionContext
from moce.pipelines.gather import Gatherer
from moce.pipelines.inputs import MAX_FILES
from moce.reasoning.bloom.parse import inert
from moce.records.read import read_record
from moce.records.record import Entry
from moce.records.schema import Schema, built_in
from moce.schema.answer import Answer
from moce.schema.backend import Embedder
from moce.schema.errors import InputError
from moce.schema.progress import Progress
from moce.schema.query import TEXT_LAYER, Pages

_MOST_PAGES = 20
"""A longer file is no invoice or receipt."""
_LABELS = [f"DOC{a}{b}X" for a, b in product(ascii_uppercase, repeat=2)]
_LABEL = re.compile(r"\bDOC[A-Z]{2}X\b", re.IGNORECASE)


class _Row(NamedTuple):
    fields: Mapping[str, Entry]
    pages: Mapping[int, tuple[str, Frame]]
    """By number, what read each page, and its frame."""
    experts: Mapping[str, str]


class FolderTable:
    def __init__(self, gatherer: Gatherer, embedder: Embedder) -> None:
        self._gatherer, self._embedder = gatherer, embedder
        self._rows = LRUCache[str, _Row](MAX_FILES)

    def add_scene(self, context: QuestionContext) -> None:
        rows = {n: row for n, file in enumerate(context.files) if (row := self._row(context, file))}
        if not any(e.value is not None for row in rows.values() for e in row.fields.values()):
            return
        if left := len(context.files) - len(rows):
            context.warnings.append(
                f"{left} files are left out of sums and counts over the folder: "
                f"they have more than {_MOST_PAGES} pages, or could not be read"
            )
        whole = not (left or context.unopened)
        names = [field.name for field in _schema().fields]
        currencies = {row.fields["currency"].value for row in rows.values()} - {None}
        mixed = [f.name for f in _schema().fields if f.type == "number" and len(currencies) > 1]
        if mixed:
            context.warnings.append(f"the files are in {', '.join(sorted(map(str, currencies)))}")
        sure = [
            name
            for name in names
            if name not in mixed
            and all(r.fields[name].support == "supported" for r in rows.values())
        ]
        origins: dict[Record, Origin] = {}
        tables = [_table(rows, names, origins, whole and sure == names)]
        if whole and sure and sure != names:
            # A doubtful due date says nothing against a sum of totals.
            tables.append(_table(rows, sure, origins, True))
        context.store.add_overview([table for table in tables if table.items], origins)

    def _row(self, progress: Progress, file: Pages) -> _Row | None:
        if file.count > _MOST_PAGES:
            return None
        if file.digest not in self._rows:
            try:
                with progress.timed("records"):
                    if (row := self._read(progress, file)) is None:
                        return None
            except InputError as error:
                progress.warnings.append(str(error))
                return None
            self._rows[file.digest] = row
        progress.experts |= self._rows[file.digest].experts
        return self._rows[file.digest]

    def _read(self, progress: Progress, file: Pages) -> _Row | None:
        document, pages, readers, experts = self._gatherer.document(file), [], {}, {}
        for index in range(file.count):
            if layer := file.layer(index):
                page, frame, reader, identity = layer.page, layer.frame, TEXT_LAYER, layer.identity
            elif (picture := document.picture(index, self._gatherer.reader(progress))).text:
                page, frame = document.page_of(picture), picture.frame
                reader, identity, _ = picture.text[-1]
            else:
                return None
            pages.append(page)
            readers[page.number], experts[reader] = (reader, frame), identity
        return _Row(read_record(_schema(), pages, self._embedder).fields, readers, experts)


def _schema() -> Schema:
    """Each file shows for itself whether it is an invoice or a receipt."""
    return replace(built_in("invoice"), kind=None)


def _table(
    rows: Mapping[int, _Row], names: Sequence[str], origins: dict[Record, Origin], sure: bool
) -> Table:
    """Values are in one notation, whatever each file prints. Adds their cells to `origins`."""
    names = [n for n in names if any(row.fields[n].value is not None for row in rows.values())]
    series = tuple(name.replace("_", " ").capitalize() for name in names)
    printed, cells = [("Document", *series)], []
    for r, (file, row) in enumerate(rows.items()):
        entries = [row.fields[name] for name in names]
        printed.append((_LABELS[file], *("" if e.value is None else str(e.value) for e in entries)))
        for c, entry in enumerate(entries):
            if text := printed[-1][c + 1]:
                number = float(entry.value) if isinstance(entry.value, Decimal) else None
                cell = Cell(r, c, _LABELS[file], series[c], text, number, entry.box)
                cells.append(
                    replace(cell, check="confirmed") if entry.support == "supported" else cell
                )
                reader, frame = row.pages[entry.page or 1]
                origins[cells[-1]] = Origin(reader, file, frame)
    labels = tuple(_LABELS[file] for file in rows)
    title = "Files: invoices and receipts"
    return Table(
        tuple(cells), title, "Document", labels, series, sure, sound=sure, printed=tuple(printed)
    )


def with_names(answer: Answer, names: Sequence[str]) -> Answer:
    """The answer with each file's name in the place of its row's label."""
    by_label = dict(zip(_LABELS, names, strict=False))
    harmless = {label: inert(name) for label, name in by_label.items()}

    def named(text: str, known: Mapping[str, str] = by_label) -> str:
        return _LABEL.sub(lambda found: known.get(found[0].upper(), found[0]), text)

    return answer.model_copy(
        update={
            "answer": answer.answer and named(answer.answer),
            "alternatives": list(map(named, answer.alternatives)),
            "steps": [s.model_copy(update={"text": named(s.text, harmless)}) for s in answer.steps],
            "evidence": [e.model_copy(update={"text": named(e.text)}) for e in answer.evidence],
        }
    )
