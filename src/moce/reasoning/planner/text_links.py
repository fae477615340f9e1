"""Linking a question to the keys printed on a page."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

from rapidfuzz import fuzz
from rapidfuzz.distance import Hamming

from moce.documents.layout import Place, lines_below, lines_beside
from moce.documents.structure import Structure
from moce.evidence.records import TextLine
from moce.evidence.values import CURRENCY, squash
from moce.reasoning.language import lexicon
from moce.reasoning.language.fields import ASKED_BY, FIELDS, Field
from moce.reasoning.language.lexicon import DOCUMENT
from moce.reasoning.language.question import Question
from moce.reasoning.language.words import stems, word_set
from moce.reasoning.operators import Plan
from moce.reasoning.planner.coverage import Links, gist, quoted_key, unexplained

_CONTRASTS = word_set("fields", "contrasts")
_GENERAL = word_set("fields", "general")
_SIGNS_BEFORE = re.compile(
    rf"(?:(?<!\S)[-(\u2212])?(?:{CURRENCY.pattern} ?)?(?:(?<![^\W\d])[-(])?$"
)
"""What stands before a number's digits and belongs to it, not to its key."""
_RELATED = 0.55
_ALIKE = 78
_FIELD_LIKENESS = 0.5
_SAME_MEANING = 0.68
_MOST_EXTRA = 0.85
_MOST_KEYS = 16
_MOST_WORDS = 24


class Sought(NamedTuple):
    """What a question seeks on a page."""

    text: str
    words: tuple[int, ...]
    quoted: bool
    named: bool
    """Whether it asks for a field by name, so that a page without that name lacks it."""
    field: Field | None
    field_words: frozenset[int]
    """The words of the question that the field may account for."""
    exact_field: bool = False
    """Whether the question asks for that field, and for nothing more or other."""


class Key(NamedTuple):
    places: tuple[Place, ...]
    text: str
    likeness: float
    """Between the phrase that was sought and the text that matched it."""
    words: frozenset[int]
    """The words of the question that it explains."""
    extra: float
    """The share of the key that the phrase does not account for."""


def read_sought(question: Question) -> Sought:
    quoted = quoted_key(question)
    if quoted and squash(text := quoted[1] or quoted[2]):
        words = [
            at for at, w in enumerate(question.words) if quoted.start() < w.start < quoted.end()
        ]
        field = next((f for f in FIELDS if squash(text) in map(squash, f.keys)), None)
        return Sought(text, tuple(words), True, True, field, frozenset(words if field else ()))
    shouting = question.text.isupper()
    words = [
        at
        for at, word in enumerate(question.words)
        if word.stem not in lexicon.FILLER | DOCUMENT
        or (word.text.isupper() and len(word.text) > 1 and not shouting)
        or (word.text.istitle() and len(word.text) > 1 and _mid_sentence(question, at))
        or question.text[word.end : word.end + 1] == ":"
    ]
    # "What is entered under from?" has only small words, and the last is the key.
    words = words[:_MOST_WORDS] or list(range(len(question.words))[-1:])
    asked = {question.stems[at] for at in words}

    def fit(field: Field) -> float:
        share = len(asked & field.words) / len(asked) if asked else 0.5
        return 0.6 * question.likeness(field.questions) + 0.4 * share

    kinds = next((kinds for word, kinds in ASKED_BY.items() if question.has(word)), None)
    possible = [
        f
        for f in FIELDS
        if (not f.needs or question.has(*f.needs)) and (not kinds or f.value in kinds)
    ]
    said = gist(question.mended)
    best = max(possible, key=lambda field: (said in wordings(field), fit(field)))
    field = best if said in wordings(best) or fit(best) > _FIELD_LIKENESS else None
    exact = field is not None and _only_asks_for(said, field)
    known = frozenset(at for at in words if field and (exact or _belongs(question, at, field)))
    text = _between(question, words) if words else question.text
    brief = 0 < len(words) <= 3 and words[-1] - words[0] <= 3
    named = (
        brief
        and not asked & (_GENERAL | lexicon.FILLER | DOCUMENT)
        and not question.has("who", "whom", "how", "why", "which", "where", "did")
    )
    return Sought(text, tuple(words), False, named, field, known, exact)


@cache
def wordings(field: Field) -> set[frozenset[str]]:
    """The gist of each key that documents print for a field, and of each way to ask for it."""
    return {gist(text) for text in (*field.keys, *field.questions)} - {frozenset()}


def _only_asks_for(said: frozenset[str], field: Field) -> bool:
    """ "Total tax" has only words that go with the total, but one of them names another field."""
    others = (gist(key) for other in FIELDS if other is not field for key in other.keys)
    return said in wordings(field) or (
        frozenset() < said <= frozenset().union(*wordings(field))
        and not any(frozenset() < key <= said for key in others)
    )


def _mid_sentence(question: Question, at: int) -> bool:
    before = question.text[: question.words[at].start].rstrip()
    return bool(before) and before[-1] not in ".?!" and not question.text.istitle()


def _belongs(question: Question, at: int, field: Field) -> bool:
    word = question.stems[at]
    if word in field.words or word in _CONTRASTS:
        # The customer in "what did the customer pay" modifies nothing.
        return word in field.words or bool(
            {"did", "does"} & set(question.stems[max(at - 2, 0) : at])
        )
    vectors = question.embedder.embed([word, *sorted(field.words - lexicon.FILLER)])
    other_field = any(word in map(squash, other.keys) for other in FIELDS)
    return not other_field and float((vectors[1:] @ vectors[0]).max()) > _RELATED


def under_headings(
    question: Question, links: Links, page: Structure, over: Sequence[Place], *, sole: bool = True
) -> tuple[Links, list[Place]]:
    """The links of a value with the headings `over` it, nearest first, and those that it needs.

    A heading that says whose the value is counts as a name, so it has to be the one asked for.
    `sole` says that the page prints the value's key only once.
    """
    texts = [page.neighbours.text(place) for place in over]
    needed, asked = [], gist(question.text)
    for at, text in enumerate(texts):
        wider = links._replace(context=(*links.context, text))
        if len(unexplained(question, wider)) < len(unexplained(question, links)):
            needed.append(at)
        links = wider
    if needed:
        naming = texts[: needed[-1] + 1]
    else:
        # Where keys under several headings fit, none may be ruled out, or the last would be proved.
        naming = [text for text in texts[:1] if sole and gist(text) <= gist(" ".join(_CONTRASTS))]
    others = (text for text in naming if gist(text) - asked)
    return links._replace(names=(*links.names, *others)), [over[at] for at in needed]


def headings_over(page: Structure, number: int) -> list[Place]:
    return [page.neighbours.whole(line) for line in page.headings_above(number)]


def with_headings(plan: Plan, headings: Sequence[Place]) -> Plan:
    """A plan that cites the headings which it relies on."""
    for place in headings:
        plan = Plan.of("under", plan, Plan.of("span", place))
    return plan


def find_keys(question: Question, sought: Sought, lines: Sequence[TextLine]) -> list[Key]:
    keys: dict[tuple[Place, ...], Key] = {}

    def add(found: Iterable[Key]) -> None:
        for key in found:
            if key.likeness < 1 and _other_word(question, key):
                continue
            if key.places not in keys or _merit(key) > _merit(keys[key.places]):
                keys[key.places] = key

    for phrase, words in _phrases(question, sought):
        add(_matches(phrase, words, lines))
    if sought.field and not (sought.quoted and keys):
        for phrase in sought.field.keys:
            add(_matches(phrase, sought.field_words, lines))
    if not any(key.words >= set(sought.words) for key in keys.values()) and not sought.quoted:
        add(_alike_in_meaning(question, sought, lines))
    return sorted(keys.values(), key=_merit, reverse=True)[:_MOST_KEYS]


def _other_word(question: Question, key: Key) -> bool:
    """Two real words, such as "shipping" and "shopping", are not one word misread."""
    printed, asked = set(stems(key.text)), {question.stems[at] for at in key.words}
    return any(
        len(ours) == len(theirs) > 4
        and Hamming.distance(ours[:-1], theirs[:-1]) == Hamming.distance(ours, theirs) == 1
        and question.embedder.knows(ours)
        and question.embedder.knows(theirs)
        for ours in asked - printed
        for theirs in printed
    )


def _alike_in_meaning(
    question: Question, sought: Sought, lines: Sequence[TextLine]
) -> Iterator[Key]:
    """Keys such as "Occupation:" for a question about the job."""
    found = [(n, m) for n, line in enumerate(lines) if (m := re.match(r"[^\d:]{3,40}:", line.text))]
    vectors = question.embedder.embed([sought.text, *(match[0][:-1] for _, match in found)])
    for (number, match), cosine in zip(found, (vectors[1:] @ vectors[0]).tolist(), strict=True):
        if cosine > _SAME_MEANING and not _CONTRASTS & set(stems(sought.text)) - set(
            stems(match[0])
        ):
            yield Key(((number, 0, match.end()),), match[0], cosine, frozenset(sought.words), 0)


def _merit(key: Key) -> float:
    return key.likeness * (len(key.words) + 0.5) * (1 - 0.5 * key.extra)


def _between(question: Question, words: Sequence[int]) -> str:
    return question.text[question.words[words[0]].start : question.words[words[-1]].end]


def _phrases(question: Question, sought: Sought) -> Iterator[tuple[str, frozenset[int]]]:
    yield sought.text, frozenset(sought.words)
    if not sought.quoted:
        runs = [
            [at for _, at in run]
            for _, run in groupby(enumerate(sought.words), lambda p: p[1] - p[0])
        ]
        for run in [*runs, *([at] for at in sought.words)]:
            yield _between(question, run), frozenset(run)
        if any(question.words[at] != question.typed[at] for at in sought.words):
            yield " ".join(question.stems[at] for at in sought.words), frozenset(sought.words)
        if item := [at for at in sought.words if question.stems[at] not in ("price", "cost")]:
            # An item's price is the number beside its name.
            yield _between(question, item), frozenset(sought.words)
        if sought.words:
            # A key may itself begin or end with a word such as "value" or "by".
            first, last = sought.words[0], sought.words[-1]
            for start, end in ((first - 1, last), (first, last + 1), (first - 2, last)):
                if start >= 0 and end < len(question.words):
                    yield _between(question, [start, end]), frozenset(sought.words)


def _matches(phrase: str, words: frozenset[int], lines: Sequence[TextLine]) -> Iterator[Key]:
    wanted = squash(phrase)
    for number, line in enumerate(lines if wanted else ()):
        offsets = [
            at for at, letter in enumerate(line.text) if letter.isalnum() for _ in letter.lower()
        ]
        text = squash(line.text)
        if len(text) != len(offsets) or not text:
            continue
        if len(text) < len(wanted):
            yield from _wrapped_matches(wanted, words, lines, number)
            continue
        exact = [(100.0, m.start(), m.end()) for m in re.finditer(re.escape(wanted), text)]
        if (
            not exact
            and len(wanted) > 4
            and (near := fuzz.partial_ratio_alignment(wanted, text, score_cutoff=_ALIKE))
        ):
            exact = [(near.score, near.dest_start, near.dest_end)]
        for score, first, last in exact:
            start, end = offsets[first], offsets[last - 1] + 1
            inside_word = (
                line.text[start - 1 : start].isalpha() or line.text[end : end + 1].isalpha()
            )
            if len(wanted) > 4 or not inside_word:
                yield from _keys_around(line, number, start, end, score / 100, words)


def _keys_around(
    line: TextLine, number: int, start: int, end: int, score: float, words: frozenset[int]
) -> Iterator[Key]:
    """The match as a key, and the match with the words that lead up to a colon or a number."""
    lead = re.search(r"[^\W\d][^\d:]*$", line.text[:start])
    begin = lead.start() if lead and ":" not in line.text[:start] else start
    ending = re.match(r"[^\W\d_]{1,2}\b", line.text[end:])
    finish = end + len(ending[0]) if ending else end
    tail = re.match(r"[^:]{0,40}?:(?!\d\d)|(?:\D|\d+ ?%)*", line.text[finish:])
    longer = finish + len(tail[0]) if tail else finish
    if line.text[longer : longer + 1].isdigit():
        longer = finish + len(_SIGNS_BEFORE.sub("", line.text[finish:longer]))
    for stop in [finish, longer] if squash(line.text[finish:longer]) else [longer]:
        text = line.text[begin:stop]
        extra = 1 - len(squash(line.text[start:end])) / len(squash(text))
        if extra < _MOST_EXTRA:
            yield Key(((number, begin, stop),), text, score, words, extra)


def _wrapped_matches(
    wanted: str, words: frozenset[int], lines: Sequence[TextLine], number: int
) -> Iterator[Key]:
    """A key that is printed in several pieces, or that is a little shorter than the phrase."""
    first = lines[number]
    start = squash(first.text)
    if fuzz.ratio(start, wanted[: len(start)]) < _ALIKE and fuzz.ratio(start, wanted) < _ALIKE:
        return
    for rest in (
        [],
        lines_below(lines, first)[:1],
        lines_below(lines, first)[:2],
        lines_beside(lines, first)[:1],
    ):
        pieces = [first, *rest]
        text = " ".join(piece.text for piece in pieces)
        if (score := fuzz.ratio(wanted, squash(text))) >= _ALIKE:
            yield Key(
                tuple((lines.index(p), 0, len(p.text)) for p in pieces), text, score / 100, words, 0
            )
