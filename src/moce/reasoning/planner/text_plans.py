"""Candidate plans over lines of text: by key, by kind of value, or by place on the page."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from rapidfuzz import fuzz

from moce.evidence.geometry import distance, height, overlap_y
from moce.evidence.layout import lines_below
from moce.evidence.records import TextLine
from moce.evidence.scene import Scene
from moce.evidence.values import PATTERNS, parse_number
from moce.reasoning.language.fields import FIELDS
from moce.reasoning.language.question import Question
from moce.reasoning.operators import Plan, Result, Runner
from moce.reasoning.planner.candidate import Candidate, Features, unexplained
from moce.reasoning.planner.letterhead import addresses, headings
from moce.reasoning.planner.text_links import Key, Sought, field_words, find_keys, read_sought
from moce.reasoning.replies import squash

_MOST_WRAPPED = 6
_MOST_VALUES = 20
_QUOTE_LIKENESS = 80

Offer = tuple[Plan, Features, frozenset[int]]
"""A plan, its features, and the words of the question that it explains."""


def text_candidates(question: Question, scene: Scene, heard: str, *, page: bool) -> list[Candidate]:
    """`heard` is the model's own answer. Only a `page` has keys, and can lack a field."""
    if not scene.lines or question.want in ("yesno", "color"):
        return []
    lines, runner = scene.lines, Runner(scene)
    sought = read_sought(question)
    keys = find_keys(question, sought, lines) if page else []
    offers = [offer for key in keys for offer in _by_key(question, sought, key, runner)]
    if page:
        offers += _by_kind(question, sought, lines)
    offers += _quotes(heard, lines)
    amounts = _amounts(lines) if sought.field and sought.field.value == "amount" else Counter()
    candidates = []
    for plan, features, words in offers:
        if result := runner.run(plan):
            left = set(sought.words) - words
            if "quote" in features:
                doubts = ["the text is on the page, but nothing ties it to the question"]
            else:
                doubts = [unexplained(question.quote(left))] if left else []
                features |= {
                    "unexplained": len(left) / max(len(sought.words), 1),
                    "all explained": not left,
                }
            features |= _value_features(result, sought, amounts)
            candidates.append(Candidate("text", scene.index, plan, result, features, doubts))
    if page and (result := runner.run(plan := Plan.of("no_text", sought.text))):
        found = max(
            (k.likeness * len(k.words) / max(len(sought.words), 1) for k in keys), default=0
        )
        features = {"absent": 1, "absent key found": found, "absent quoted": sought.quoted}
        features["absent but open question"] = (
            not sought.quoted and not sought.field and len(sought.words) > 2
        )
        doubts = (
            ["something like the key is printed, but no value was tied to it"]
            if found > 0.7
            else []
        )
        candidates.append(Candidate("text", scene.index, plan, result, features, doubts))
    return candidates


def _by_key(question: Question, sought: Sought, key: Key, runner: Runner) -> Iterator[Offer]:
    lines = runner.scene.lines or ()
    anchor = Plan.of("span", *key.places)
    number, start, end = key.places[-1]
    line = lines[number]
    closed = bool(re.match(r"[\s.#)]*:", line.text[end:])) or key.text.rstrip().endswith(":")
    rest = bool(squash(line.text[end:]))
    shared = {
        "key": 1,
        "key likeness": 5 * (key.likeness - 1),
        "key extra": key.extra,
        "key colon": closed,
        "key mid line": key.places[0][1] > 0,
        "key depth": number / len(lines),
        "key case differs": sought.quoted and sought.text.isupper() != key.text.isupper(),
    }
    kind = sought.field.value if sought.field and sought.field.value in PATTERNS else None
    if kind == "amount":
        shared = {
            "amount key": 1,
            "amount depth": number / len(lines),
            "amount key fit": _field_fit(question, sought, key),
        }
    ways = [("after", ()), ("beside", (1,)), ("beside", (2,)), ("beside", (3,)), ("below", ())]
    for way, arguments in [*ways, ("above", ())]:
        first = runner.run(plan := Plan.of(way, anchor, *arguments))
        if first is None:
            continue
        value = first.items[0].line
        features = shared | {
            way: 1,
            "skips rest of line": way != "after" and rest,
            "after without colon": way == "after" and not closed,
            "more pieces": len(first.items) - 1,
            f"{'beside' if way == 'beside' else 'vertical'} gap": math.log1p(
                distance(line.box, value.box) / height(line.box)
            ),
            "off the row": way == "beside"
            and 1
            - max(overlap_y(line.box, value.box), 0) / min(height(line.box), height(value.box)),
        }
        if kind:
            yield Plan.of("only", plan, kind), features | {"typed": 1}, key.words
        if kind == "amount":
            continue
        block = _block_size(lines, value) if way != "above" and len(first.items) == 1 else 0
        for count in range(block + 1):
            wrapped = Plan.of(way, anchor, *arguments, count) if count else plan
            extent = {
                "wrapped": count > 0,
                "stops inside block": count < block,
                "long line wraps": count > 0 and len(value.text) > 35,
            }
            yield wrapped, features | extent, key.words


def _block_size(lines: Sequence[TextLine], line: TextLine) -> int:
    """How many lines run on under a value before a gap or another key."""
    for count, other in enumerate(below := lines_below(lines, line)[:_MOST_WRAPPED]):
        keyed = any(
            k.row == other.row and k.box[0] < other.box[0] and k.text.endswith(":") for k in lines
        )
        if keyed or re.search(r"\D:", other.text):
            return count
    return len(below)


def _field_fit(question: Question, sought: Sought, key: Key) -> float:
    """How much more a key is like this field's keys than like any other field's."""
    text = " ".join(re.findall(r"[^\W\d_]+", key.text.lower()))

    def likeness(keys: Sequence[str]) -> float:
        vectors = question.embedder.embed([text, *keys])
        spelt = max(fuzz.ratio(squash(text), squash(other)) for other in keys) / 100
        return float((vectors[1:] @ vectors[0]).max()) + spelt

    assert sought.field is not None
    others = [name for field in FIELDS if field is not sought.field for name in field.keys]
    return 2 * (likeness(sought.field.keys) - likeness(others))


def _by_kind(question: Question, sought: Sought, lines: Sequence[TextLine]) -> Iterator[Offer]:
    """Values that are known by their form or their place, with no key."""
    kind = sought.field.value if sought.field else None
    words = field_words(question, sought)
    if kind in ("heading", "address"):
        for places, features in (headings if kind == "heading" else addresses)(lines):
            yield Plan.of("block", Plan.of("span", *places), kind), features, words
    elif kind in ("date", "time", "email"):
        found = [at for at, line in enumerate(lines) if PATTERNS[kind].search(line.text)]
        for rank, at in enumerate(found[:_MOST_VALUES]):
            features = {"unkeyed": 1, "unkeyed later": rank > 0, "unkeyed quoted": sought.quoted}
            features["unkeyed with time"] = bool(PATTERNS["time"].search(lines[at].text))
            yield (
                Plan.of("only", Plan.of("span", (at, 0, len(lines[at].text))), kind),
                features,
                words,
            )


def _quotes(heard: str, lines: Sequence[TextLine]) -> Iterator[Offer]:
    """The text on the page that the model's answer was copied from, perhaps with slips."""
    wanted = heard.lower()
    if len(squash(wanted)) < 2:
        return
    matches = []
    for at, line in enumerate(lines):
        text = line.text.lower()
        near = fuzz.partial_ratio_alignment(wanted, text, score_cutoff=_QUOTE_LIKENESS)
        if near and len(text) == len(line.text) and len(text) >= 0.8 * len(wanted):
            start, end = near.dest_start, near.dest_end
            whole_words = (
                not text[start - 1 : start].isalnum() and not text[end : end + 1].isalnum()
            )
            matches += [(near.score, -at, start, end)] if whole_words else []
    if matches:
        score, at, start, end = max(matches)
        yield (
            Plan.of("span", (-at, start, end)),
            {"quote": 1, "quote mended": score < 100},
            frozenset(),
        )


def _amounts(lines: Sequence[TextLine]) -> Counter[float]:
    found = (
        parse_number(match[0]) for line in lines for match in PATTERNS["amount"].finditer(line.text)
    )
    return Counter(abs(number) for number in found if number is not None)


def _value_features(result: Result, sought: Sought, amounts: Counter[float]) -> Features:
    text = result.answer or ""
    last = result.items[-1]
    features: Features = {
        "value is a key": last.line.text[last.start : last.end + 1].rstrip().endswith(":")
        or bool(re.search(r"[^\W\d]:", text)),
        "value unsure": 5 * (1 - min(part.line.score for part in result.items)),
        "value in brackets": text.startswith("(") and text.endswith(")"),
        "value one letter": len(squash(text)) == 1 and not text.isdigit(),
        "value has digits": any(map(str.isdigit, text)),
    }
    if (
        amounts
        and sought.field
        and sought.field.name == "total"
        and (number := parse_number(text)) is not None
    ):
        largest = max(amounts)
        features |= {
            "total repeated": math.log(max(amounts[number], 1)),
            "total size": number / (largest or 1),
            "total zero": number == 0,
            # What was handed over is the largest amount, and the change makes up the rest.
            "total leaves change": 0 < number < largest and round(largest - number, 2) in amounts,
        }
    return features
