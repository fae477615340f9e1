"""Where a key's value may stand: after it, beside it, below it or over it."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile

from rapidfuzz import fuzz

from moce.documents.layout import lines_below, lines_beside
from moce.evidence.geometry import centre, distance, height, overlap_x, overlap_y
from moce.evidence.records import TextLine
from moce.evidence.values import squash
from moce.reasoning.language.words import stems, word_set
from moce.reasoning.operators import Plan, PlanRunner
from moce.reasoning.operators.text import COLUMN_REACH
from moce.reasoning.planner.candidate import Features
from moce.reasoning.planner.text_links import Key

_LABEL_WORDS = word_set("fields", "key_words")
_LONGEST_BLOCK = 12
_PROSE = 30


def labelish(text: str) -> float:
    """How much a text looks like a key of its own and not like a value, from 0 to 1."""
    if re.search(r"[^\W\d]{2}[ .#]*:(?!//)", text):
        return 1.0
    words = stems(text)
    if not words or len(words) > 6 or any(map(str.isdigit, text)):
        return 0.0
    return min(1.0, 2 * sum(word in _LABEL_WORDS for word in words) / len(words))


def entries(key: Key, runner: PlanRunner, *, whole: bool) -> Iterator[tuple[Plan, Features]]:
    """With `whole`, values that run on into further lines are offered too."""
    lines = runner.scene.lines or ()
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
        gap = math.log1p(distance(line.box, value.box) / height(line.box))
        features: Features = {
            way: 1,
            f"{way} colon": closed,
            f"{way} gap": gap,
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
            features["aligned"] = _aligned(line, value)
            features["has its own key"] = _keyed(lines, value, line)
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
        block = _block(lines, value, line)
        if len(value.text) <= _PROSE and line is not value:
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
                "runs down long line": len(value.text) > _PROSE,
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


def _aligned(a: TextLine, b: TextLine) -> bool:
    slack = min(height(a.box), height(b.box))
    offsets = (a.box[0] - b.box[0], a.box[2] - b.box[2], centre(a.box)[0] - centre(b.box)[0])
    return min(map(abs, offsets)) <= slack


def _heads(lines: Sequence[TextLine], line: TextLine) -> bool:
    return any(labelish(other.text) < 0.5 for other in lines_below(lines, line, COLUMN_REACH)[:1])


def _keyed(lines: Sequence[TextLine], line: TextLine, key: TextLine) -> bool:
    """Whether another key, and not the entry of a neighbouring column, stands to a line's left."""
    left = [other for other in lines if other.row == line.row and other.box[0] < line.box[0]]
    if not left or left[-1] is key:
        return False
    under_key = key.box[2] < line.box[0] and _aligned(left[-1], key)
    return under_key or labelish(left[-1].text) >= 0.9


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


def _block(lines: Sequence[TextLine], line: TextLine, key: TextLine) -> list[TextLine]:
    """The lines that carry an entry on downwards."""

    def continues(other: TextLine) -> bool:
        # Prose that starts beside its key may wrap round to the key's own margin.
        wraps = (
            len(line.text) > _PROSE
            and other.box[0] < key.box[2]
            and overlap_x(line.box, other.box) > 0
        )
        if wraps and line is not key:
            return labelish(other.text) < 0.6
        in_line = _aligned(line, other)
        if line is key:
            # Under a key's own line, only an indented line or running prose belongs to its value.
            indented = other.box[0] > line.box[0] + height(line.box)
            in_line = (indented and other.box[0] < line.box[2]) or (
                in_line and len(line.text) > _PROSE
            )
            in_line &= not any(o.row == other.row and o.box[0] < other.box[0] for o in lines)
        return in_line and labelish(other.text) < 0.6 and not _keyed(lines, other, key)

    return list(takewhile(continues, lines_below(lines, line, COLUMN_REACH)[:_LONGEST_BLOCK]))
