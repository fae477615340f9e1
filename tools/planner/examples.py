"""Labelled questions, each with what the planner sees of its file."""

import json
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from moce.documents.tables.meaning import table_of
from moce.evidence.notation import settled
from moce.evidence.page import Grid, GridCell
from moce.evidence.records import Cell, Swatch, Table, TextLine
from moce.evidence.scene import Scene

Row = dict[str, Any]
_LINE, _LETTER, _WIDTH = 24, 9, 90
"""A line's height and a letter's width in pixels, and a line's length in letters."""


class Example(NamedTuple):
    set: str
    group: str
    """Its file or table. All of a group is fitted to, or none of it."""
    question: str
    answers: tuple[str | None, ...]
    metric: str
    scenes: tuple[Scene, ...]
    category: str = ""
    part: str = "fit"
    """`fit` teaches the networks, `tune` sets how far to trust them, and `test` is only scored."""


def chance(text: str) -> float:
    """A number from 0 to 1 that depends on nothing else."""
    return int.from_bytes(sha256(text.encode()).digest()[:4]) / 2**32


def read_lines(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def from_data(name: str, pages: Iterable[Row]) -> Iterator[Example]:
    """From tables, forms and text that are given as data, each with its questions."""
    for page in pages:
        scenes = (_scene(page),)
        for asked in page["questions"]:
            answers = tuple(asked.get("answers") or [asked["answer"]])
            metric, category = asked.get("metric", "anls"), asked.get("category", "")
            yield Example(name, page["id"], asked["question"], answers, metric, scenes, category)


def _scene(page: Row) -> Scene:
    if page.get("kind") == "chart":
        return Scene(0, (0, 0), "chart", table=_chart(page))
    # The published tables have their title as their only text.
    title, text = (
        (page["title"], page.get("text", [])) if "title" in page else (" ".join(page["text"]), [])
    )
    tables = (table_of(_grid(page, title)),) if page.get("rows") else ()
    return Scene(
        0, (0, 0), "document", lines=_lines(page.get("entries", []), text), printed_tables=tables
    )


def _grid(page: Row, title: str) -> Grid:
    spans = {(r, c): (last - r + 1, end - c + 1) for r, c, last, end in page.get("merged", [])}
    cells = [
        GridCell(
            " ".join(text.split()), r, c, 1, (c, r, c + 1, r + 1), (), *spans.get((r, c), (1, 1))
        )
        for r, row in enumerate(page["rows"])
        for c, text in enumerate(row)
        if text.strip()
    ]
    return Grid(tuple(cells), (len(page["rows"]), max(map(len, page["rows"]))), page["head"], title)


def _chart(page: Row) -> Table:
    """As a chart's reader gives it: often with no title."""
    (corner, *series), *rows = page["rows"]
    labels = [row[0] for row in rows]
    cells = [
        Cell(r, c, row[0], series[c], text, None)
        for r, row in enumerate(rows)
        for c, text in enumerate(row[1:])
        if text
    ]
    swatches = [
        Swatch(axis, names.index(name), name, colour, (0, 0, 0), None)
        for name, colour in page.get("colours", {}).items()
        for axis, names in (("row", labels), ("column", series))
        if name in names
    ]
    title = page["title"] if chance(page["id"]) < 0.6 else ""
    boxes = tuple((10 * r, 0, 10 * r + 5, 5) for r in range(len(rows)))
    return Table(
        settled(cells), title, corner, tuple(labels), tuple(series), True, tuple(swatches), boxes
    )


def _lines(entries: list[Row], paragraphs: list[str]) -> tuple[TextLine, ...]:
    from textwrap import wrap

    rows: list[tuple[str, bool]] = []
    heading = ""
    for entry in entries:
        if entry.get("heading") and entry["heading"] != heading:
            rows += [("", False), (heading := entry["heading"], True)]
        rows.append((f"{entry['key'].rstrip(':')}: {entry['value'] or ''}".strip(), False))
    rows += [(line, False) for text in paragraphs for line in ("", *wrap(text, _WIDTH))]
    return tuple(
        TextLine(text, (20, _LINE * n, 20 + _LETTER * len(text), _LINE * n + 18), 1.0, n, bold=bold)
        for n, (text, bold) in enumerate(rows)
        if text
    )
