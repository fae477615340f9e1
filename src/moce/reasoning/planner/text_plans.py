"""Candidate plans over lines of text: by key, by kind of value, or by place on the page."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from rapidfuzz import fuzz

from moce.documents.layout import COLUMN_REACH, Place, lines_below, lines_beside, prose_lines
from moce.documents.pairs import is_label
from moce.documents.structure import structure
from moce.evidence.dates import read_date
from moce.evidence.records import TextLine
from moce.evidence.scene import Scene
from moce.evidence.values import PATTERNS, parse_number, squash
from moce.reasoning.language import lexicon
from moce.reasoning.language.fields import FIELDS
from moce.reasoning.language.question import Question
from moce.reasoning.language.words import stems
from moce.reasoning.operators import Plan, PlanRunner, Result
from moce.reasoning.planner.absence import key_before, lacks_field
from moce.reasoning.planner.amounts import key_fit, larger_below, spelt_out, total_features
from moce.reasoning.planner.candidate import Candidate, Features
from moce.reasoning.planner.coverage import Links, gist, unexplained
from moce.reasoning.planner.entries import column_under, entries, labelish, other_key, place_of
from moce.reasoning.planner.letterhead import (
    address_lines,
    addresses,
    headings,
    names_several_parties,
)
from moce.reasoning.planner.option_plans import option_candidates, reads_an_option
from moce.reasoning.planner.sentence_plans import discussed, sentence_candidates
from moce.reasoning.planner.text_links import (
    Key,
    Sought,
    find_keys,
    headings_over,
    read_sought,
    under_headings,
    with_headings,
)
from moce.reasoning.replies import same_answer

(_ADDRESS,) = (field for field in FIELDS if field.value == "address")
_MOST_VALUES = 20
_QUOTE_LIKENESS = 80

_Offer = tuple[Plan, Features, frozenset[int], Key | None]
"""A plan, its features, the words of the question that it may explain, and its key."""


def text_candidates(question: Question, scene: Scene, direct: str) -> list[Candidate]:
    """`direct` is the model's own answer. Only a page has keys, and can lack a field."""
    if not scene.lines or question.want == "color":
        return []
    is_page = scene.genre != "photo"
    chosen = option_candidates(question, scene) if is_page else []
    if question.want == "yesno":
        return chosen
    search = _Search(question, scene)
    candidates = [*search.entries(), *search.addresses()] if is_page else []
    if is_page and not any(c.sound for c in (*chosen, *candidates)):
        candidates += sentence_candidates(question, scene, direct)
        if not discussed(question, scene) and lacks_field(
            question, search.sought, scene.lines, direct
        ):
            plan, everything = Plan.of("no_text", search.sought.text), range(len(question.words))
            features: Features = {"absent": 1, "absent named field": 1}
            candidates += search.offer(plan, features, Links(frozenset(everything)))
    if quote := _quote(direct, scene.lines):
        plan, features = quote
        echo = squash(direct) in squash(question.text)
        features |= {"quote on a page": is_page, "quote of the question": echo}
        untied = "the text is in the picture, but nothing ties it to the question"
        candidates += search.offer(plan, features, Links(value=direct), [untied])
    return chosen + [c for c in candidates if not reads_an_option(search.page, c.result)]


class _Search:
    """One question against one page."""

    def __init__(self, question: Question, scene: Scene) -> None:
        self._question, self._scene, self._runner = question, scene, PlanRunner(scene)
        self.sought, self.page = read_sought(question), structure(scene.lines or ())
        self._key_counts = Counter(
            squash(self.page.neighbours.text(p.key)) for p in self.page.pairs
        )

    def offer(
        self, plan: Plan, features: Features, links: Links, caveats: Iterable[str] = ()
    ) -> Iterator[Candidate]:
        if result := self._runner.run(plan):
            if result.answer:
                features = features | _value_features(result, self.sought, self.page.lines)
            index, question = self._scene.index, self._question
            yield Candidate("text", index, question, plan, result, links, features, [*caveats])

    def entries(self) -> Iterator[Candidate]:
        """Values by their keys or their form, and keys that are left blank."""
        question, sought, page, lines = self._question, self.sought, self.page, self.page.lines
        keys = list(_standing_out(find_keys(question, sought, lines), sought, lines))
        by_key = (found for key in keys for found in _by_key(question, sought, key, self._runner))
        for plan, features, words, key in (*by_key, *_by_kind(sought, lines)):
            if (result := self._runner.run(plan)) is None:
                continue
            first = result.items[0]
            name = key.text if key else ""
            if key is None and plan.operator == "only":
                name = key_before(lines, first.line, first.start)
            links = _links(question, sought, name, result.answer or "", keyed=key is not None)
            caveats = [*_caveats(question, sought, key, plan, result, self._scene)]
            if (
                features.get("own value")
                and features.get("stops in block")
                and "below" not in features
            ):
                caveats.append("the entry goes on in the next line")
            number = key.places[0][0] if key else place_of(page, first)[0]
            # A total is the page's own, whichever heading came last.
            over = (
                [] if "amount" in features and sought.exact_field else headings_over(page, number)
            )
            yield from self._placed(plan, features, links, words, over, caveats)
        for key in keys:
            if (pair := page.pair_keyed(key.places[-1])) and page.is_blank(pair):
                plan = Plan.of("blank", Plan.of("span", pair.key))
                links = _links(question, sought, page.neighbours.text(pair.key), "", keyed=True)
                over = headings_over(page, pair.key[0])
                yield from self._placed(plan, {"blank": 1}, links, key.words, over)

    def addresses(self) -> Iterator[Candidate]:
        """Whole addresses, by the key, the label or the name that each stands under."""
        question, sought, page = self._question, self.sought, self.page
        asking = frozenset(at for at, stem in enumerate(question.stems) if stem in _ADDRESS.needs)
        if sought.quoted or not asking:
            return
        for address in page.addresses:
            places = address_lines(page, address)
            lead = [place for place in address.lead if place not in places]
            # Either the label or the name under it says enough.
            for label in filter(None, (address.key, *lead)):
                name = page.neighbours.text(label)
                value = " ".join(map(page.neighbours.text, places))
                links = Links(asking, (name,), value=value)
                named = {at for at in sought.words if gist(question.words[at].text) & gist(name)}
                named |= self._explained(Links(asking, value=value), links)
                if named:
                    block = Plan.of("block", Plan.of("span", *places), "address")
                    plan, over = with_headings(block, [label]), headings_over(page, label[0])
                    over = [place for place in over if place != address.key and place not in lead]
                    yield from self._placed(plan, {"whole address": 1}, links, asking | named, over)

    def _placed(
        self,
        plan: Plan,
        features: Features,
        links: Links,
        words: frozenset[int],
        over: Sequence[Place],
        caveats: Iterable[str] = (),
    ) -> Iterator[Candidate]:
        """A plan under its headings. `words` are those of the question that it explains itself."""
        sole = all(self._key_counts[squash(name)] < 2 for name in (*links.names, *links.context))
        linked, needed = under_headings(self._question, links, self.page, over, sole=sole)
        words |= self._explained(links, linked) if needed else set()
        left = set(self.sought.words) - words
        features = features | {
            "unexplained": len(left) / max(len(self.sought.words), 1),
            "all explained": not left,
            "modifier dropped": any(at + 1 in words for at in left),
        }
        yield from self.offer(with_headings(plan, needed), features, linked, caveats)

    def _explained(self, before: Links, after: Links) -> set[int]:
        """The words of the question that only the second links account for."""
        question = self._question
        gained = {*unexplained(question, before)} - {*unexplained(question, after)}
        return {at for at, word in enumerate(question.typed) if word.text in gained}


def _links(question: Question, sought: Sought, name: str, value: str, *, keyed: bool) -> Links:
    """A field's own key explains any wording of that field. Another key explains what it says."""
    links = Links(names=(name,) if name else (), value=value)
    if sought.exact_field and (field := sought.field):
        printed = gist(spelt_out(name))
        kinds = [set(stems(text)) & lexicon.KINDS_OF_DOCUMENT for text in (name, question.text)]
        own = printed in map(gist, map(spelt_out, field.keys)) and (printed or not keyed)
        own = own or not name or squash(name) in map(squash, field.keys)
        if own and not (all(kinds) and kinds[0] != kinds[1]):
            return Links(frozenset(range(len(question.words))), context=links.names, value=value)
    # The type of a value explains the noun for that type, as in "the due date" beside "Due".
    typed = {kind for kind, pattern in PATTERNS.items() if pattern.fullmatch(value)}
    if typed <= {"phone"} and re.fullmatch(r"[^%.,]*\d{3}[^%.,]*", value):
        typed.add("code")
    heads = [at for at, stem in enumerate(question.stems) if lexicon.HEADS.get(stem) in typed]
    nouns = (at for at in heads if lexicon.HEADS[question.stems[at]] != "phone")
    return links._replace(operations=frozenset(nouns))


def _caveats(
    question: Question, sought: Sought, key: Key | None, plan: Plan, result: Result, scene: Scene
) -> Iterator[str]:
    """Where a page offers more than one value, and the plan took the first."""
    lines, first, last = scene.lines or (), result.items[0].line, result.items[-1]
    number = parse_number(result.answer or "")
    if scene.genre == "chart":
        yield "a chart's labels are not keys with entries"
    total = sought.exact_field and sought.field is not None and sought.field.name == "total"
    if total and number and larger_below(question.embedder, number, first, lines):
        yield "a larger amount stands under this total"
    if PATTERNS["date"].fullmatch(result.answer or "") and not read_date(result.answer or ""):
        yield f'"{result.answer}" is no day of the calendar'
    if plan.operator == "block" and names_several_parties(structure(lines)):
        yield "the page names several parties, and no key says which is meant"
    if key is None:
        return
    keyed = lines[key.places[-1][0]]
    page, answer, name = structure(lines), result.answer or "", key.text.strip(" :")
    place = place_of(page, result.items[0])
    other = other_key(page, key, place)
    after_colon = first is keyed and ":" not in answer and page.pair_holding(place)
    if other == place or answer.endswith(":") or (labelish(answer) == 1 and not after_colon):
        yield f'"{answer}" looks like another key'
    elif other:
        yield f'"{answer}" goes with "{page.neighbours.text(other).strip(" :")}"'
    pair = page.pair_keyed(key.places[-1])
    if pair and pair.closed and pair.value and pair.way != "below" and first.row != keyed.row:
        yield f'"{name}" has an entry beside it'
    if plan.operator == "above":
        yield f'"{name}" may be a caption of what stands over it, or a key with no entry'
    if (
        answer.startswith("(")
        and parse_number(answer) is None
        and not PATTERNS["phone"].match(answer)
    ):
        yield f'what is in brackets may belong to "{name}"'
    column = column_under(page, key.places[-1][0])
    beside = first.row == keyed.row and first is not keyed and is_label(answer)
    if (first in column and last.line != column[-1]) or (
        beside and column and not is_label(column[0].text)
    ):
        yield f'"{name}" heads a column of several values'
    if number is not None:
        if first.row == keyed.row:
            row = (line.text for line in lines_beside(lines, last.line))
            rest = [*takewhile(lambda text: not re.search(r"[^\W\d]{3}", text), row)]
            rest += [last.line.text[last.end :]]
            rest += PATTERNS["amount"].findall(first.text, 0, result.items[0].start)
        else:
            rest = [line.text for line in lines_below(lines, last.line, COLUMN_REACH)[:1]]
            rest = [text for text in rest if parse_number(text) is not None]
        if any(re.search(r"\d", text) and not same_answer(text, result.answer) for text in rest):
            yield f'several values go with "{name}"'


def _standing_out(keys: list[Key], sought: Sought, lines: tuple[TextLine, ...]) -> Iterator[Key]:
    """Words in the middle of a sentence are no key, and what follows them is no value."""
    prose = prose_lines(lines)
    for key in keys:
        number, _, end = key.places[-1]
        closed = ":" in lines[number].text[end - 1 : end + 2]
        alone = squash(key.text) == squash(lines[number].text) and len(key.text.split()) < 4
        if sought.quoted or closed or alone or number not in prose:
            yield key


def _by_key(question: Question, sought: Sought, key: Key, runner: PlanRunner) -> Iterator[_Offer]:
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
    name = question.has("who", "whom", "name")
    for plan, features in entries(key, runner, whole=kind != "amount", name=name):
        if kind == "amount":
            features = {"amount": 1, "amount not in row": plan.operator in ("below", "above")}
        first = plan.arguments[0] if plan.operator == "running_on" else plan
        typed = Plan.of("only", first, kind) if kind else None
        if typed and first is plan:
            yield typed, shared | features | {"typed": 1}, key.words, key
        if sought.quoted or not (kind == "amount" or (typed and runner.run(typed))):
            yield plan, shared | features, key.words, key


def _by_kind(sought: Sought, lines: tuple[TextLine, ...]) -> Iterator[_Offer]:
    """Values that are known by their form or their place, with no key."""
    kind = sought.field.value if sought.field else None
    if kind in ("heading", "address"):
        for places, features in (headings if kind == "heading" else addresses)(lines):
            yield (
                Plan.of("block", Plan.of("span", *places), kind),
                features,
                sought.field_words,
                None,
            )
    elif kind in ("date", "time", "email"):
        found = [at for at, line in enumerate(lines) if PATTERNS[kind].search(line.text)]
        for rank, at in enumerate(found[:_MOST_VALUES]):
            features = {"unkeyed": 1, "unkeyed later": rank > 0, "unkeyed quoted": sought.quoted}
            plan = Plan.of("only", Plan.of("span", (at, 0, len(lines[at].text))), kind)
            yield plan, features, sought.field_words, None


def _quote(direct: str, lines: Sequence[TextLine]) -> tuple[Plan, Features] | None:
    """The text that the model's answer was copied from, perhaps with slips."""
    wanted = direct.lower()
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
