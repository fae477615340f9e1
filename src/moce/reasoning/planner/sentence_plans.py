"""Candidate plans over running text: a value in the sentence that has the question's words."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from rapidfuzz.distance import Prefix

from moce.documents.layout import Place, paragraphs, prose_lines
from moce.evidence.dates import is_year
from moce.evidence.records import TextLine
from moce.evidence.scene import Scene
from moce.evidence.values import PATTERNS, SIGNS, squash
from moce.reasoning.language import lexicon
from moce.reasoning.language.lexicon import CATEGORIES, DOCUMENT, QUANTITIES
from moce.reasoning.language.question import Question
from moce.reasoning.language.words import root, stems
from moce.reasoning.operators import Plan, PlanRunner
from moce.reasoning.planner.candidate import Candidate
from moce.reasoning.planner.coverage import Links
from moce.reasoning.planner.text_links import read_sought

_SENTENCE = re.compile(r"\S.*?(?:(?<!\b[A-Z])[.!?](?= [A-Z\u201c\"(])|(?<=[a-z]{4})\.(?= )|$)")
_NUMBER = re.compile(
    rf"(?<![\w.,/-])[{SIGNS}]?\d+(?:[.,]\d+)*(?: ?%| (?:thousand|[mb]illion)\b|[kKMB]\b|bn\b|m\b)?"
    r"(?![\w/]|[.,-]\d)"
)
_NAME = re.compile(r"(?<= )[A-Z][^\W\d]+(?:(?: and| of)? [A-Z][^\W\d]*\b)*")
# With any of these, a sentence may have all the words and still not say that it is so.
_HEDGE = re.compile(
    r"\b(?:not|no|never|nor|neither|without|except|unless|if|assuming|instead)\b|n't"
    r"|\b(?:would|might|could|should|will|(?-i:may))\b",
    re.IGNORECASE,
)
_MOST = 3
_LONGEST = 250
_SOUND, _DOUBTFUL = 3.0, 0.5
"""Log-odds against the model's own answer."""


class Term(NamedTuple):
    pattern: re.Pattern[str]
    word: str
    needed: bool
    """False for a word such as "value" or "highest", which a text need not print."""


def terms_of(question: Question) -> list[Term]:
    sought = read_sought(question)
    hinting = {at for hint in question.hints for at in hint.words}
    terms: dict[str, tuple[str, bool]] = {}
    field = sought.field if sought.field and not sought.quoted else None
    for at in sorted({*question.content, *sought.words}):
        typed, stem = question.typed[at].text.lower(), question.stems[at]
        spellings = list(map(_pattern, (typed, stem)))
        if field and at in sought.field_words and stem not in QUANTITIES - {"total"}:
            # A document may have its own word for what is asked.
            spellings += [rf"{_spaced(key)}\b" for key in field.keys if len(key) > 4]
        loose = at in hinting or stem in DOCUMENT | QUANTITIES | CATEGORIES
        # A rare word, such as "dividend", may have been taken for a slip.
        loose &= question.typed[at] == question.words[at]
        terms["|".join(dict.fromkeys(spellings))] = typed, not loose
    return [Term(re.compile(text), *rest) for text, rest in terms.items()]


def found_in(terms: Sequence[Term], text: str) -> set[Term]:
    return {terms[number] for _, _, number in _hits(terms, text.lower())}


def _spaced(phrase: str) -> str:
    return r"\s*".join(map(re.escape, phrase.split()))


def _pattern(word: str) -> str:
    if word[-1].isdigit():
        return rf"{re.escape(word)}(?![.,]?\d)"
    start = word[: Prefix.similarity(word, root(word))]
    start = start if len(start) > 3 else word.removesuffix("s") or word
    return re.escape(start) + ("s?" if len(start) < 4 else "[a-z]{0,6}") + "(?![a-z])"


def _hits(terms: Sequence[Term], text: str) -> list[tuple[int, int, int]]:
    """A pattern that opens with its letters is sought far faster than one that opens with `\\b`."""
    return sorted(
        (*found.span(), number)
        for number, term in enumerate(terms)
        for found in term.pattern.finditer(text)
        if not _inside_word(text, found.start())
    )


def _inside_word(text: str, at: int) -> bool:
    before = text[max(at - 2, 0) : at]
    if text[at].isdigit():
        return bool(re.search(r"\d[.,]?$", before))
    return before[-1:].isalpha()


def sentence_candidates(question: Question, scene: Scene, direct: str) -> list[Candidate]:
    """`direct` is the model's own answer. Sharing words proves little, so it has to agree."""
    terms = terms_of(question)
    ranked = sorted(_sentences(scene.lines or (), terms), key=lambda sentence: len(sentence[0]))
    runner, candidates = PlanRunner(scene), []
    for missing, text, place in ranked[:_MOST]:
        values, quote = _values(question, text), _quote(question, text, direct)
        agreed = [v for v in values if quote and v[0] < quote[1] and quote[0] < v[1]]
        offered = agreed if len(agreed) == 1 else [quote] if quote else values
        if len(offered) != 1 or len(missing) > len(ranked[0][0]):
            continue
        settled = agreed and len(values) == 1 and _plain(question, text, offered[0][1])
        caveats = [] if settled else [f'the nearest sentence does not settle it: "{text}"']
        spans = (Plan.of("span", *place(*part)) for part in ((0, len(text)), offered[0]))
        if result := runner.run(plan := Plan.of("stated", *spans)):
            # What leads up to the value says whose it is, and so may add nothing to the question.
            links = Links(frozenset(), (text[: offered[0][0]],), (text,), result.answer or "")
            prior = _SOUND if settled and not missing else _DOUBTFUL - len(missing) / len(terms)
            candidates.append(
                Candidate("text", scene.index, question, plan, result, links, {}, caveats, prior)
            )
    return candidates


def _quote(question: Question, text: str, direct: str) -> tuple[int, int] | None:
    found = re.search(rf"(?<!\w){re.escape(direct)}(?!\w)", text, re.IGNORECASE)
    return found.span() if found and squash(direct) not in squash(question.text) else None


def _plain(question: Question, text: str, end: int) -> bool:
    """Whether a sentence says outright what is asked. Its value ends at `end`."""
    words = stems(text)
    # The text has to speak of the highest or the average itself, since nothing is worked out.
    hinted = (at for hint in question.hints if hint.kind != "count" for at in hint.words)
    asked = [question.typed[at].stem for at in hinted]
    counted = [question.stems[at] for at in question.content if question.stems[at - 1] == "many"]
    return (
        len(text) <= _LONGEST
        and not _HEDGE.search(text)
        and lexicon.AUXILIARIES.isdisjoint(stems(text[end:]))
        and set(asked) <= set(words)
        and set(counted) <= set(stems(text[end:])[:3])
    )


def discussed(question: Question, scene: Scene) -> bool:
    """Whether a page's running text has most of the question's words."""
    lines = scene.lines or ()
    prose = " ".join(lines[number].text for number in sorted(prose_lines(lines)))
    return _lacking(terms_of(question), prose) is not None


def _lacking(terms: Sequence[Term], text: str) -> list[Term] | None:
    """The needed terms that a text lacks, or `None` if it has too few to be about them."""
    present = found_in(terms, text)
    needed = [term for term in terms if term.needed]
    missing = [term for term in needed if term not in present]
    return missing if len(present) > 1 and len(missing) < len(needed) / 2 else None


class _Placer:
    """From a stretch of a sentence to the parts of lines that print it."""

    def __init__(self, lines: Sequence[tuple[int, TextLine]], offset: int) -> None:
        self._lines, self._offset = lines, offset

    def __call__(self, start: int, end: int) -> list[Place]:
        starts = accumulate((len(line.text) + 1 for _, line in self._lines), initial=-self._offset)
        return [
            (number, max(start - at, 0), min(end - at, len(line.text)))
            for (number, line), at in zip(self._lines, starts, strict=False)
            if at < end and start < at + len(line.text)
        ]


def _sentences(
    lines: tuple[TextLine, ...], terms: Sequence[Term]
) -> Iterator[tuple[list[Term], str, _Placer]]:
    """Those that have enough of the terms, each with the ones that it lacks."""
    for numbers in paragraphs(lines):
        for sentence in _SENTENCE.finditer(" ".join(lines[n].text for n in numbers)):
            if (missing := _lacking(terms, sentence[0])) is not None:
                yield (
                    missing,
                    sentence[0],
                    _Placer([(n, lines[n]) for n in numbers], sentence.start()),
                )


def _values(question: Question, text: str) -> list[tuple[int, int]]:
    """Where a sentence has values of the kind asked for, other than the question's own."""
    dates = [found.span() for found in PATTERNS["date"].finditer(text)]
    if question.has("who", "whom", "where"):
        spans = [found.span() for found in _NAME.finditer(text)]
    elif dates and question.has("when", "date"):
        spans = dates
    elif question.want in ("number", "any") or question.has("when", "year"):
        spans = [
            found.span()
            for found in _NUMBER.finditer(text)
            if not any(start <= found.start() < end for start, end in dates)
            and is_year(found[0]) == question.has("when", "year")
        ]
    else:
        spans = []
    own = {squash(word.text) for word in question.typed}
    return [(a, b) for a, b in spans if not set(map(squash, text[a:b].split())) <= own]
