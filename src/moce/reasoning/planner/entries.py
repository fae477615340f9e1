"""Where a key's value may stand: after it, beside it, below it or over it."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile

from rapidfuzz import fuzz

from moce.documents.layout import COLUMN_REACH, Place, aligned, lines_below, lines_beside
from moce.documents.pairs import LONG_LINE
from moce.documents.structure import Structure, structure
from moce.evidence.geometry import distance, height, overlap_y
from moce.evidence.records import TextLine
from moce.evidence.values import squash
from moce.reasoning.language.words import stems, word_set
from moce.reasoning.operators import Plan, PlanRunner
from moce.reasoning.operators.text import Span
from moce.reasoning.planner.candidate import Features
from moce.reasoning.planner.text_links import Key

_LABEL_WORDS = word_set("fields", "key_words")
_ROWS = 12


def labelish(text: str) -> float:
    """How much a text looks like a key of its own and not like a value, from 0 to 1."""
    if re.search(r"[^\W\d]{2}[ .#]*:(?!//)", text):
        return 1.0
    words = stems(text)
    if not words or len(words) > 6 or any(map(str.isdigit, text)):
        return 0.0
    return min(1.0, 2 * sum(word in _LABEL_WORDS for word in words) / len(words))


def place_of(page: Structure, part: Span) -> Place:
    return page.lines.index(part.line), part.start, part.end


def other_key(page: Structure, key: Key, value: Place) -> Place | None:
    """The key whose value this is, if that is another one, or the value if it is itself a key."""
    number, row = key.places[-1][0], page.lines[value[0]].row
    if row == page.lines[number].row:
        return (
            value
            if number != value[0] and page.is_heading(number) and page.is_heading(value[0])
            else None
        )
    if (pair := page.pair_holding(value)) and all(pair.key[0] != n for n, _, _ in key.places):
        # Under a header, each row's first word is no rival key. One in the key's own column is.
        rival = pair.closed or aligned(page.lines[pair.key[0]], page.lines[number])
        return pair.key if rival else None
    pair = page.pair_keyed(value)
    own = page.pair_keyed(key.places[-1])
    listed = page.neighbours.right(number) is None or (own is not None and own.way == "beside")
    return value if pair and pair.way == "beside" and listed else None


def column_under(page: Structure, number: int) -> list[TextLine]:
    """The entries under a line, if it is one of several headers over several rows."""
    near, lines = page.neighbours, page.lines

    def in_table(n: int) -> bool:
        return sum(line.row == lines[n].row for line in lines[max(n - 2, 0) : n + 3]) > 2

    under = near.column(number, _ROWS, reach=3)
    if page.address_lines.intersection(under[:3]):
        return []
    column = (lines[n] for n in takewhile(in_table, under))
    found = list(takewhile(lambda line: labelish(line.text) < 0.5, column))
    found = [line for line in found if aligned(line, found[0])]
    return found if in_table(number) and len(found) > 1 else []


def entries(
    key: Key, runner: PlanRunner, *, whole: bool, name: bool
) -> Iterator[tuple[Plan, Features]]:
    """With `whole`, values that run on are offered too. A `name` ends where an address starts."""
    lines = runner.scene.lines or ()
    page = structure(lines)
    own = page.pair_keyed(key.places[-1])
    anchor = Plan.of("span", *key.places)
    number, _, end = key.places[-1]
    line = lines[number]
    closed = bool(re.match(r"[\s.#)]*:", line.text[end:])) or key.text.rstrip().endswith(":")
    ways = ["after"] if squash(line.text[end:]) else ["beside", "below", "above"]
    for way in ways:
        first = runner.run(plan := Plan.of(way, anchor))
        if first is None or not (text := first.answer):
            continue
        value = first.items[0].line
        place = place_of(page, first.items[0])
        gap = math.log1p(distance(line.box, value.box) / height(line.box))
        features: Features = {
            way: 1,
            f"{way} colon": closed,
            f"{way} gap": gap,
            "own value": bool(own and own.closed and page.pair_holding(place) == own),
            "another's value": other_key(page, key, place) is not None,
            "value is a key": max(
                labelish(text), float(way != "after" and value.text.endswith(":"))
            ),
            "value like its key": fuzz.ratio(squash(text), squash(key.text)) > 55,
            "value styled as key": not closed
            and not re.search(r"\d", text)
            and text.isupper() == key.text.isupper(),
        }
        if way == "beside":
            level = max(overlap_y(line.box, value.box), 0) / min(
                height(line.box), height(value.box)
            )
            features["off the row"] = 1 - level
            features["heads a column"] = not closed and _heads(lines, line) and _heads(lines, value)
        elif way != "after":
            features["aligned"] = aligned(line, value)
            features["entry beside instead"] = any(
                labelish(other.text) < 0.5 and (closed or _style(other.text) != _style(key.text))
                for other in lines_beside(lines, line)[:1]
                if distance(line.box, other.box) < 12 * height(line.box)
            )
        if not whole or way == "above":
            yield plan, features
            continue
        reach = 1.0 if way == "below" else 2.5
        along = (
            len(_running_on(lines, value, reach)) if first.items[0].end == len(value.text) else 0
        )
        following = page.continuation(place[0])
        following = [*takewhile(lambda n: not (name and n in page.address_lines), following)]
        block = list(
            takewhile(lambda other: labelish(other.text) < 0.6, (lines[n] for n in following))
        )
        if len(value.text) <= LONG_LINE and line is not value:
            # A short entry has not run out of room, so only more entries of its kind can follow.
            block = list(takewhile(partial(_alike, value), block))
        down = len(block)
        yield plan, features | {"stops in row": along > 0, "stops in block": down > 0}
        if along:
            yield (
                Plan.of("running_on", plan, along, 0),
                features | {"runs along": 1, "stops in block": down > 0},
            )
        if down:
            extent = {
                "runs down": 1,
                "runs down a column": way == "below",
                "runs down long line": len(value.text) > LONG_LINE,
                "runs down tightly": distance(value.box, block[0].box) < 0.5 * height(value.box),
                "runs down alike": all(_style(other.text) == _style(text) for other in block),
                "runs down into keys": max(labelish(other.text) for other in block),
                "runs down beside entries": way == "below"
                and len(lines_beside(lines, line)) == 0
                and len(lines_beside(lines, block[0])) > 0,
            }
            yield Plan.of("running_on", plan, along, down), features | extent


def _alike(a: TextLine, b: TextLine) -> bool:
    lengths = sorted((len(a.text), len(b.text)))
    return lengths[1] <= 2.5 * lengths[0] + 2 and a.text.isupper() == b.text.isupper()


def _style(text: str) -> tuple[bool, bool]:
    return text.isupper(), sum(map(str.isdigit, text)) > sum(map(str.isalpha, text))


def _heads(lines: Sequence[TextLine], line: TextLine) -> bool:
    return any(labelish(other.text) < 0.5 for other in lines_below(lines, line, COLUMN_REACH)[:1])


def _running_on(lines: Sequence[TextLine], line: TextLine, reach: float) -> list[TextLine]:
    """The pieces into which OCR broke the rest of an entry."""
    pieces = [line]
    for other in lines_beside(lines, line):
        if (
            distance(pieces[-1].box, other.box) > reach * height(line.box)
            or labelish(other.text) > 0.5
        ):
            break
        if height(other.box) > 3 * height(line.box):  # A stamp that runs up the margin.
            break
        pieces.append(other)
    return pieces[1:]
