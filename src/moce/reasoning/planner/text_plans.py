"""Candidate plans over lines of text: by key, by kind of value, or by place on the page."""

from collections.abc import Iterator, Sequence

from rapidfuzz import fuzz

from moce.evidence.pages.prose import prose_lines
from moce.evidence.records import TextLine
from moce.evidence.scene import Scene
from moce.evidence.values import PATTERNS, parse_number, squash
from moce.reasoning.language.question import Question
from moce.reasoning.operators import Plan, Result, Runner
from moce.reasoning.planner.amounts import key_fit, total_features
from moce.reasoning.planner.candidate import Candidate, Features, unexplained
from moce.reasoning.planner.entries import entries
from moce.reasoning.planner.letterhead import addresses, headings
from moce.reasoning.planner.sentence_plans import discussed, sentence_candidates
from moce.reasoning.planner.text_links import Key, Sought, find_keys, read_sought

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
    candidates = []

    def offer(plan: Plan, features: Features, doubts: list[str]) -> None:
        if result := runner.run(plan):
            features = features | (_value_features(result, sought, lines) if result.answer else {})
            candidates.append(Candidate("text", scene.index, plan, result, features, doubts))

    if page:
        keys = find_keys(question, sought, lines)
        by_key = (
            found
            for key in _standing_out(keys, sought, lines)
            for found in _by_key(question, sought, key, runner)
        )
        for plan, features, words in (*by_key, *_by_kind(sought, lines)):
            left = set(sought.words) - words
            features |= {
                "unexplained": len(left) / max(len(sought.words), 1),
                "all explained": not left,
                "modifier dropped": any(at + 1 in words for at in left),
            }
            offer(plan, features, [unexplained(question.quote(left))] if left else [])
        printed = any(key.words >= set(sought.words) and key.likeness > 0.85 for key in keys)
        spelt = [question.typed[at].text for at in sought.words]
        page_text = squash(" ".join(line.text for line in lines))
        printed |= (
            all(fuzz.partial_ratio(squash(word), page_text) > 85 for word in spelt)
            and len(spelt) > 1
            and sought.quoted
        )
        features = {
            "absent": 1,
            "absent but printed": printed,
            "absent but offered": any(not c.doubts for c in candidates),
            "absent named field": sought.named and not printed,
        }
        doubts = ["the key is printed, but no value was tied to it"] if printed else []
        if sought.quoted or not discussed(question, scene):
            offer(Plan.of("no_text", sought.text), features, doubts)
        if not any(c.result.answer and not c.doubts for c in candidates):
            candidates += sentence_candidates(question, scene, heard)
    if quote := _quote(heard, lines):
        plan, features = quote
        echo = squash(heard) in squash(question.text)
        features |= {"quote on a page": page, "quote of the question": echo}
        offer(plan, features, ["the text is in the picture, but nothing ties it to the question"])
    return candidates


def _standing_out(keys: list[Key], sought: Sought, lines: tuple[TextLine, ...]) -> Iterator[Key]:
    """Words in the middle of a sentence are no key, and what follows them is no value."""
    prose = prose_lines(lines)
    for key in keys:
        number, _, end = key.places[-1]
        closed = ":" in lines[number].text[end - 1 : end + 2]
        alone = squash(key.text) == squash(lines[number].text) and len(key.text.split()) < 4
        if sought.quoted or closed or alone or number not in prose:
            yield key


def _by_key(question: Question, sought: Sought, key: Key, runner: Runner) -> Iterator[Offer]:
    field = sought.field
    kind = field.value if field and field.value in PATTERNS else None
    shared: Features = {
        "key": 1,
        "key likeness": 5 * (key.likeness - 1),
        "key mid line": key.places[0][1] > 1,
        "key depth": key.places[0][0] / len(runner.scene.lines or ()),
    }
    if field and kind == "amount":
        shared = {
            "amount key fit": key_fit(question.embedder, field, key.text),
            "amount depth": shared["key depth"],
        }
    else:
        shared["key extra"] = key.extra
        shared["key case differs"] = sought.quoted and sought.text.isupper() != key.text.isupper()
    for plan, features in entries(key, runner, whole=kind != "amount"):
        if kind == "amount":
            features = {"amount": 1, "amount not in row": plan.operator in ("below", "above")}
        first = plan.arguments[0] if plan.operator == "running_on" else plan
        typed = Plan.of("only", first, kind) if kind else None
        if typed and first is plan:
            yield typed, shared | features | {"typed": 1}, key.words
        if sought.quoted or not (kind == "amount" or (typed and runner.run(typed))):
            yield plan, shared | features, key.words


def _by_kind(sought: Sought, lines: Sequence[TextLine]) -> Iterator[Offer]:
    """Values that are known by their form or their place, with no key."""
    kind = sought.field.value if sought.field else None
    if kind in ("heading", "address"):
        for places, features in (headings if kind == "heading" else addresses)(lines):
            yield Plan.of("block", Plan.of("span", *places), kind), features, sought.field_words
    elif kind in ("date", "time", "email"):
        found = [at for at, line in enumerate(lines) if PATTERNS[kind].search(line.text)]
        for rank, at in enumerate(found[:_MOST_VALUES]):
            features = {"unkeyed": 1, "unkeyed later": rank > 0, "unkeyed quoted": sought.quoted}
            plan = Plan.of("only", Plan.of("span", (at, 0, len(lines[at].text))), kind)
            yield plan, features, sought.field_words


def _quote(heard: str, lines: Sequence[TextLine]) -> tuple[Plan, Features] | None:
    """The text that the model's answer was copied from, perhaps with slips."""
    wanted = heard.lower()
    matches = []
    for at, line in enumerate(lines if len(squash(wanted)) > 1 else ()):
        text = line.text.lower()
        near = fuzz.partial_ratio_alignment(wanted, text, score_cutoff=_QUOTE_LIKENESS)
        if near and len(text) == len(line.text) and len(text) >= 0.8 * len(wanted):
            start, end = near.dest_start, near.dest_end
            if not text[start - 1 : start].isalnum() and not text[end : end + 1].isalnum():
                matches.append((near.score, -at, start, end))
    if not matches:
        return None
    score, at, start, end = max(matches)
    return Plan.of("span", (-at, start, end)), {"quote": 1, "quote mended": score < 100}


def _value_features(result: Result, sought: Sought, lines: Sequence[TextLine]) -> Features:
    text = result.answer or ""
    field = sought.field
    features: Features = {
        "value unsure": 5 * (1 - min(part.line.score for part in result.items)),
        "value in brackets": text.startswith("(") and text.endswith(")"),
        "value one letter": len(squash(text)) == 1 and not text.isdigit(),
        "value has digits": any(map(str.isdigit, text)),
    }
    if field and field.value in PATTERNS:
        features["value of another kind"] = not PATTERNS[field.value].search(text)
    if (
        field
        and field.name == "total"
        and PATTERNS["amount"].fullmatch(text)
        and (number := parse_number(text)) is not None
    ):
        features |= total_features(number, result.items[0].line, lines)
    return features
