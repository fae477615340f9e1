"""Tying a transcript to the lines that a text detector found, and dropping what has no place.

A printed line takes one run of words at most, so neither inventions nor repetitions get through.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from rapidfuzz import fuzz, process

from moce.documents.charts.parse import is_header
from moce.documents.tables.meaning import table_of
from moce.evidence.geometry import Box, enclose, overlap_x, overlap_y
from moce.evidence.page import Grid, GridCell
from moce.evidence.records import Document, Table, TextLine
from moce.experts.got_ocr.markup import Row

_ALIKE = 70
_SURE = 0.9
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)*")


@dataclass
class _Word:
    text: str
    row: int
    column: int
    taken: bool = False
    box: Box | None = None
    """Of its printed line, unless that contradicts it."""


def tie_to_print(rows: Sequence[Row], printed: Sequence[TextLine], *, finished: bool) -> Document:
    """Each printed line in the transcript's spelling, or in the detector's if it has none."""
    words = [
        _Word(text, r, c)
        for r, row in enumerate(rows)
        for c, cell in enumerate(row.cells)
        for text in cell.split()
    ]
    spelt: dict[TextLine, TextLine] = {}
    # Exact matches choose first and long lines before short, so "Total" leaves "Total tax" alone.
    for least in (100, _ALIKE):
        for line in sorted(printed, key=lambda line: -len(line.text)):
            if line not in spelt and (run := _best_run(line.text, words, least)):
                spelt[line] = _respelt(line, run)
    skipped = [line for line in printed if line not in spelt]
    warnings = [] if finished else ["it looped or ran out of tokens, and was stopped"]
    if dropped := sum(word.box is None and any(map(str.isalnum, word.text)) for word in words):
        warnings.append(
            f"{dropped} of its {len(words)} words are not in the picture, and are left out"
        )
    if skipped:
        warnings.append(
            f"it missed {len(skipped)} of {len(printed)} lines, which are as RapidOCR read them"
        )
    cells = {key: list(run) for key, run in groupby(words, lambda word: (word.row, word.column))}
    tables = []
    for number, group in groupby(enumerate(rows), lambda entry: entry[1].table):
        grid = [[cells.get((r, c), []) for c in range(len(row.cells))] for r, row in group]
        cut = not finished and number == rows[-1].table
        if number is not None and (table := _table(grid, skipped, cut=cut)) and table.items:
            tables.append(table)
    return Document(
        tuple(spelt.get(line, line) for line in printed), tuple(tables), tuple(warnings)
    )


def _key(text: str) -> str:
    return "".join(text.lower().split())


def _runs(words: Sequence[_Word], length: int) -> Iterator[Sequence[_Word]]:
    """Free words in a row that have about this many characters."""
    for start in range(len(words)):
        size = 0
        for end in range(start, len(words)):
            size += len(words[end].text)
            if words[end].taken or size > 1.3 * length + 1:
                break
            if size >= 0.7 * length:
                yield words[start : end + 1]


def _best_run(text: str, words: Sequence[_Word], least: int) -> Sequence[_Word] | None:
    runs = list(_runs(words, len(_key(text))))
    keys = [_key("".join(word.text for word in run)) for run in runs]
    best = process.extractOne(_key(text), keys, scorer=fuzz.ratio, score_cutoff=least)
    return runs[best[2]] if best else None


def _respelt(line: TextLine, run: Sequence[_Word]) -> TextLine:
    """A language model is the better speller, but its figures do not overrule a clear print."""
    text = " ".join(word.text for word in run)
    contradicted = line.score >= _SURE and _NUMBER.findall(_key(text)) != _NUMBER.findall(
        _key(line.text)
    )
    for word in run:
        word.taken, word.box = True, None if contradicted else line.box
    if contradicted:
        return line
    agreement = fuzz.ratio(_key(text), _key(line.text)) / 100
    return replace(line, text=text, score=round(line.score * agreement, 3))


def _table(
    grid: list[list[list[_Word]]], skipped: Sequence[TextLine], *, cut: bool
) -> Table | None:
    """Only the cells that are in print. A table that loses any is not complete."""

    def text(cell: list[_Word]) -> str:
        whole = all(word.box for word in cell)
        return " ".join(word.text for word in cell) if whole else ""

    def box(cell: list[_Word]) -> Box:
        return enclose(word.box for word in cell if word.box)

    kept = [row for row in grid if any(map(text, row)) and (text(row[0]) or not row[0])]
    cells = tuple(
        GridCell(text(cell), r, c, 1, box(cell))
        for r, row in enumerate(kept)
        for c, cell in enumerate(row)
        if text(cell)
    )
    if not cells:
        return None
    x0, y0, x1, y1 = frame = enclose(box(cell) for row in kept for cell in row if text(cell))
    pitch = (y1 - y0) // len(kept)
    # A row that the transcript skipped lies within the table, or just over or under it.
    missed = any(
        overlap_x(line.box, frame) > 0 and overlap_y(line.box, (x0, y0 - pitch, x1, y1 + pitch)) > 0
        for line in skipped
    )
    lost = any(cell and not text(cell) for row in grid for cell in row)
    widths, head = {len(row) for row in kept}, int(is_header([text(cell) for cell in kept[0]]))
    complete = not (cut or lost or missed or len(widths) > 1)
    return table_of(Grid(cells, (len(kept), max(widths)), head, complete=complete))
