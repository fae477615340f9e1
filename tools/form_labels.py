"""Keys and values on real pages, found from the questions about them, and a score for entries."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from statistics import mean

import numpy as np
from form_sheet import Field
from rapidfuzz import fuzz

from moce.benchmarks import metrics
from moce.documents.forms.entries import Entry, entries_of
from moce.documents.forms.graph import Graph
from moce.documents.forms.pieces import Piece
from moce.documents.forms.readings import readings_of
from moce.documents.open import open_file
from moce.evidence.records import TextLine
from moce.evidence.values import squash
from moce.experts.ocr import Ocr, OcrOptions
from moce.schema.expert import Request
from moce.schema.runtime import Runtime

Pages = dict[str, tuple[tuple[TextLine, ...], list[dict]]]
"""Each file's first page, and the questions about the file."""
Labels = tuple[np.ndarray, list[Field]]
"""The block of each piece, or 0 where that is unknown, and the fields that the blocks form."""


@cache
def _ocr() -> Ocr:
    return Ocr(OcrOptions(), Runtime())


def read_pages(folder: Path) -> Pages:
    questions = defaultdict(list)
    for row in map(json.loads, (folder / "questions.jsonl").read_bytes().splitlines()):
        questions[row["image"]].append(row)
    pages = {}
    for name, rows in questions.items():
        page = (file := open_file(name)).page(0)
        lines = page.lines if page else _ocr().run(file.picture(0).image, Request()).items
        pages[name] = lines, rows
    return pages


def quoted_key(question: dict) -> str:
    return re.search('"(.*)"', question["question"])[1]


def question_labels(pieces: Sequence[Piece], graph: Graph, questions: list[dict]) -> Labels:
    """From questions that quote a key: the linked pieces that best spell it and its answer."""
    texts, linked = [squash(piece.text) for piece in pieces], defaultdict(set)
    for a, b in graph.links.tolist():
        linked[a].add(b)
        linked[b].add(a)

    def spelt(wanted: str, seed: int, barred: set[int]) -> tuple[float, set[int]]:
        def likeness(group: set[int]) -> float:
            return fuzz.ratio(wanted, "".join(texts[n] for n in sorted(group)))

        group = {seed}
        while True:
            near = {n for member in group for n in linked[member] if n not in barred | group}
            near = {n for n in near if fuzz.partial_ratio(wanted, texts[n]) > 70}
            best = max((group | {n} for n in sorted(near)), key=likeness, default=group)
            if likeness(best) <= likeness(group):
                return likeness(group), group
            group = best

    blocks, fields = np.zeros(len(pieces), int), []
    for question in questions:
        wanted = squash(quoted_key(question))
        seeds = (n for n, text in enumerate(texts) if fuzz.partial_ratio(wanted, text) > 80)
        keys = [key for fit, key in (spelt(wanted, n, set()) for n in seeds) if fit > 84]
        for answer in filter(None, map(squash, question["answers"])):
            readings = [
                (*spelt(answer, start, key), key)
                for key in keys
                for start in sorted({n for member in key for n in linked[member]} - key)
            ]
            fit, value, key = max(readings, key=lambda one: one[0], default=(0, set(), set()))
            if fit > 80 and not blocks[[*key, *value]].any():
                blocks[[*key]] = number = blocks.max() + 1
                # Lines under a key may be one text or a list, and so each is a block.
                under = graph.neighbours[max(key), 3] in value
                blocks[[*value]] = [number + 1 + under * pieces[n].place[0] for n in value]
                fields.append(Field(number, sorted(set(blocks[[*value]].tolist()))))
    return blocks, fields


def invoice_labels(pieces: Sequence[Piece], graph: Graph, questions: list[dict]) -> Labels:
    """Numbers, dates and sums that have a line of words on their left or over them, not both."""
    lines = defaultdict(list)
    for number, piece in enumerate(pieces):
        lines[piece.place[0]].append(number)

    def text(numbers: Sequence[int]) -> str:
        return " ".join(pieces[n].text for n in numbers)

    def worded(numbers: Sequence[int]) -> bool:
        return 2 < len(text(numbers)) < 35 and squash(text(numbers)).isalpha()

    blocks, fields = np.zeros(len(pieces), int), []
    for question in questions:
        if question["category"] not in ("number", "date", "due", "net", "tax", "total"):
            continue
        right = getattr(metrics, question["metric"])
        for value in lines.values() if None not in question["answers"] else ():
            if re.search(r"[^\W\d]{4} ", text(value)) or not right(
                text(value), question["answers"]
            ):
                continue
            left, _, over, _ = graph.neighbours[value[0]]
            keys = [key for n in (left, over) if worded(key := lines[pieces[n].place[0]])]
            if len(keys) == 1 and not blocks[keys[0] + value].any():
                blocks[keys[0]] = number = blocks.max() + 1
                blocks[value] = number + 1
                fields.append(Field(number, [number + 1]))
    return blocks, fields


def matched(lines: Sequence[TextLine], weights: dict, questions: list[dict]) -> list[list[Entry]]:
    """For each question, the entries of the key that is spelt most like the one that it quotes."""
    weights = {name: array.astype(np.float32) for name, array in weights.items()}
    keys = [list(entries_of(lines, one, ())) for one in readings_of(lines, weights)]
    return [
        max(keys, key=lambda key: (fuzz.ratio(wanted, squash(key[0].key.text)), key[0].probability))
        for wanted in map(squash, map(quoted_key, questions))
    ]


def measured(pages: Pages, weights: dict[str, dict]) -> str:
    """`weights` has those for each file. An answer is right if its ANLS is 0.75 or more."""
    best, among, sure = [], [], []
    for name, (lines, questions) in pages.items():
        for row, entries in zip(questions, matched(lines, weights[name], questions), strict=True):
            scores = [metrics.anls(entry.value.text, row["answers"]) for entry in entries]
            best.append(scores[0])
            among.append(max(scores) >= 0.75)
            sure += [scores[0] >= 0.75] * (entries[0].probability > 0.9)
    return (
        f"{len(best)} questions: ANLS {mean(best):.1%}; right among the readings {mean(among):.1%};"
        f" {sum(sure)} right of {len(sure)} over 0.9"
    )
