"""Labelled documents, real and drawn, as the targets that the records' network is fitted to."""

import datetime
import json
import pickle
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from drawn_records import Drawn
from rapidfuzz import fuzz
from scipy.sparse import csr_matrix

from moce import Pipeline
from moce.documents.open import open_file
from moce.evidence.dates import read_date
from moce.evidence.page import Page
from moce.evidence.values import squash
from moce.records.schema import KINDS, ROLES, Kind
from moce.records.scorer.features import Graph, graph_of
from moce.records.scorer.network import ALLOWED, FIELDS, TAGS
from moce.records.text.printout import Printout
from moce.records.text.spans import SPAN_KINDS, Span
from moce.schema.backend import Embedder
from moce.schema.progress import Progress

_SROIE = {"company": "vendor", "date": "date", "total": "total", "address": "address"}
_OTHER_KINDS = {"tables/tatqa": 90, "tables/wtq": 50, "documents/reports": 16, "vqa/funsd": 16}
"""Sets that hold no records, and how many files of each are used."""


@dataclass
class Labelled:
    """A real document. A field that is missing is unknown, and one that is `None` is absent."""

    path: Path
    kind: Kind | None
    layout: str
    fields: dict[str, Any]
    items: list[dict[str, Any]] | None
    pages: list[Page]


@dataclass
class Example:
    graph: Graph
    """Its nodes are a sparse matrix."""
    rivals: np.ndarray
    """By span and field, whether the span competes. The last row stands for none."""
    right: np.ndarray
    """In that shape, whether it is right. A field with no right span is not fitted."""
    tags: np.ndarray
    """By span and tag, whether the span may have the tag."""
    kind: int


def rows(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def labelled(data: Path, split: Path, part: str, cache: Path) -> Iterator[Labelled]:
    """The invoices and receipts of one part of the split. Statements count as `develop`."""
    for kind in KINDS:
        folder, chosen = f"documents/{kind}s", None
        if kind != "statement":
            chosen = {
                Path(r["image"]).name for r in rows(split / part / folder / "questions.jsonl")
            }
        for row in rows(data / folder / "records.jsonl"):
            path = data / folder / row["file"]
            if path.name in chosen if chosen else part == "develop":
                fields = {role: row[role] for role in ROLES if role in row}
                items = row.get("items", row.get("transactions"))
                layout = row.get("layout") or re.sub(r"-\d+$", "", path.stem)
                yield Labelled(path, kind, layout, fields, items, pages_of(path, cache))
    by_file: dict[str, dict[str, Any]] = {}
    for row in rows(split / part / "vqa/sroie/questions.jsonl"):
        by_file.setdefault(row["image"], {})[_SROIE[row["category"]]] = row["answers"][0]
    for name, fields in by_file.items():
        fields["total"] = float(re.sub(r"[^\d.]", "", fields["total"]))
        days = read_date(fields.pop("date"))
        if days:
            fields["date"] = str(datetime.date(*next(iter(days.values()))))
        path = Path(name)
        yield Labelled(path, "receipt", fields["vendor"], fields, None, pages_of(path, cache))


def other_documents(split: Path, cache: Path) -> Iterator[Labelled]:
    for folder, count in _OTHER_KINDS.items():
        names = dict.fromkeys(
            r["image"] for r in rows(split / "develop" / folder / "questions.jsonl")
        )
        for path in map(Path, list(names)[:count]):
            for page in pages_of(path, cache, most=3):
                if page.lines:
                    yield Labelled(path, None, path.name, {}, None, [page])


def pages_of(path: Path, cache: Path, most: int | None = None) -> list[Page]:
    kept = cache / f"{path.name}.pkl"
    if not kept.exists():
        gatherer, file = _pipeline().gatherer, open_file(path)
        document, read = gatherer.document(file), gatherer.reader(Progress())
        pages = [document.page(index, read) for index in range(file.count)[:most]]
        kept.write_bytes(pickle.dumps(pages))
    return pickle.loads(kept.read_bytes())


@cache
def _pipeline() -> Pipeline:
    return Pipeline()


def is_right(role: str, value: Any, label: Any) -> bool:
    """Numbers to the cent, codes by their letters and digits, and names nearly so."""
    if value is None or label is None:
        return value is label
    if isinstance(value, Decimal):
        return abs(float(value) - label) < 0.0051
    if role in ("vendor", "buyer", "address", "description"):
        return fuzz.ratio(squash(value), squash(label)) >= 80
    return squash(str(value)) == squash(label)


def drawn_example(drawn: Drawn) -> Example:
    printout = Printout(drawn.pages)
    example, by_line = _blank(printout, drawn.kind), {}
    for at, span in enumerate(printout.spans):
        by_line.setdefault((span.page, span.line.box), []).append((at, span))
    example.right[-1] = drawn.kind is not None
    example.tags[:, 1:] = False
    for label in drawn.labels:
        worded = label.role in ("address", "description", "more_description", "more_name")
        column = FIELDS.index(label.role) if label.role in FIELDS else None
        for at, span in by_line.get((label.page, label.box), ()):
            shared = min(span.end, label.end) - max(span.start, label.start)
            fits = 2 * shared > min(span.end - span.start, label.end - label.start)
            if fits and column is not None and example.rivals[at, column]:
                example.right[at, column] = 2 * shared > label.end - label.start
            elif fits and column is None and (span.kind == "text") == worded:
                example.tags[at] = [tag == label.role for tag in TAGS]
        if column is not None:
            example.right[-1, column] = False
    # Another print of the right value is neither right nor a rival.
    same = example.graph.groups[:, 2]
    for column in range(len(FIELDS)):
        right = example.right[:-1, column]
        example.rivals[:-1, column] &= right | ~np.isin(same, same[right])
    return example


def real_example(document: Labelled, embedder: Embedder | None) -> Example:
    printout = Printout(document.pages, embedder if document.kind else None)
    example, spans = _blank(printout, document.kind), printout.spans
    for role, label in document.fields.items():
        if role in FIELDS:
            found = [any(is_right(role, v, label) for v in _values(span, role)) for span in spans]
            example.right[:, FIELDS.index(role)] = [*found, label is None]
    example.right &= example.rivals
    if address := squash(document.fields.get("address", "")):
        for tags, span in zip(example.tags, spans, strict=True):
            inside = (
                len(squash(span.text)) > 4 and fuzz.partial_ratio(squash(span.text), address) > 85
            )
            tags[:] = (np.array(TAGS) == "address") == (inside and span.kind == "text")
    if document.items and (places := _item_amounts(spans, printout, document.items)):
        priced = np.isin(TAGS, ("amount", "money_in", "money_out"))
        example.tags[:, priced] = False
        for at, item in zip(places, document.items, strict=True):
            side = "money_in" if item["amount"] > 0 else "money_out"
            example.tags[at] = np.array(TAGS) == (
                side if document.kind == "statement" else "amount"
            )
    return example


def _blank(printout: Printout, kind: str | None) -> Example:
    graph = graph_of(printout)
    allowed = ALLOWED[[SPAN_KINDS.index(span.kind) for span in printout.spans]]
    rivals = np.vstack([allowed, np.ones(len(FIELDS), bool)])
    return Example(
        graph._replace(nodes=csr_matrix(graph.nodes)),
        rivals,
        np.zeros_like(rivals),
        np.ones((len(printout.spans), len(TAGS)), bool),
        KINDS.index(kind) if kind else len(KINDS),
    )


def _values(span: Span, role: str) -> list[Any]:
    if ROLES[role] == "date":
        return [datetime.date(*date) for date in span.dates.values() if date.year]
    return [span.number if ROLES[role] == "number" else span.text]


def _item_amounts(
    spans: Sequence[Span], printout: Printout, items: list[dict[str, Any]]
) -> list[int]:
    """The span of each item's amount, in order and each in a row of its own, or none at all."""
    found, row = [], -1
    for item in items:
        places = [
            at
            for at, span in enumerate(spans)
            if span.kind == "number"
            and printout.row(span) > row
            and (span.decimals or span.text == span.line.text)
            and is_right("amount", abs(span.number), abs(item["amount"]))
        ]
        if not places:
            return []
        row = printout.row(spans[places[0]])
        found.append(max(at for at in places if printout.row(spans[at]) == row))
    return found
