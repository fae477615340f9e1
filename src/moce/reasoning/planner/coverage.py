"""Whether a plan answers the whole question, and whether what it names is the thing asked for.

Planners link words loosely, so that there is a plan to rank. The rule here is strict: two words
match only if they differ by inflection, abbreviation or a slip of one letter.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import OSA

from moce.evidence.dates import is_year, moment, read_date
from moce.evidence.values import (
    CURRENCY,
    HEADING_SCALE,
    PATTERNS,
    SIGNS,
    currency_sign,
    read_amount,
    same_unit,
)
from moce.reasoning.language import lexicon
from moce.reasoning.language.question import Question, find_phrases
from moce.reasoning.language.words import Word, root, split_words

_QUOTED = re.compile(r"""["\u201c`](.+)["\u201d`]|(?<!\w)['\u2018](.+)['\u2019](?!\w)""")
_ASIDE = re.compile(r"\([^()]*\)")
_SCALE = HEADING_SCALE.pattern
_UNIT = re.compile(rf"\([^()]*?{_SCALE}[^()]*\)|{_SCALE}[^,;()]*")
"""A scale with the unit that it applies to, as in "(in thousands of euros)"."""


class Links(NamedTuple):
    """What ties a plan to the words of the question."""

    operations: frozenset[int] = frozenset()
    """The positions of the words that its operators account for."""
    names: tuple[str, ...] = ()
    """The printed keys, labels and headers by which it chose its evidence."""
    context: tuple[str, ...] = ()
    """The headings above that evidence, or the sentence around it."""
    value: str = ""
    """Its result with the printed unit, which shows whether that is a date, a share or a name."""


def unexplained(question: Question, links: Links) -> list[str]:
    """The words and signs of the question that nothing in the plan accounts for."""
    explained = set(links.operations)
    for text in (*links.names, *links.context):
        explained |= _match(question, _usable(question, text))[0]
    left = [
        question.typed[at].text
        for at in content_words(question)
        if at not in explained and not _describes(question.typed, at, links.value)
    ]
    left += [
        word.text
        for word in question.typed
        if word.stem in ("when", "who", "where", "much") and not _answers(word.stem, links.value)
    ]
    shown = " ".join(_usable(question, t) for t in (links.value, *links.names, *links.context))
    signs = {currency_sign(found[0]) for found in CURRENCY.finditer(shown)} | set(shown)
    return left + [sign for sign in re.findall(f"[{SIGNS}%]", question.text) if sign not in signs]


def near_names(question: Question, links: Links) -> list[str]:
    """The names that say more than the question does, as "Order date" does beside "date"."""
    return [name for name in links.names if _match(question, _without_asides(name))[1]]


def unit_words(question: Question, texts: Sequence[str]) -> frozenset[int]:
    """The question's words that name a unit in some headings, or a currency that they show."""
    units = [found[0] for text in texts for found in _UNIT.finditer(text)]
    signs = {currency_sign(found[0]) for text in texts for found in CURRENCY.finditer(text)}
    named = (at for at, w in enumerate(question.typed) if any(same_unit(w.text, s) for s in signs))
    return frozenset(named).union(*(_match(question, unit)[0] for unit in units))


def quoted_key(question: Question) -> re.Match[str] | None:
    return _QUOTED.search(question.text)


@lru_cache(maxsize=64)
def content_words(question: Question) -> tuple[int, ...]:
    """The positions of the words that set a condition on the answer."""
    quoted = quoted_key(question)
    return tuple(
        at
        for at, word in enumerate(question.typed)
        if (quoted and quoted.start() < word.start < quoted.end())
        or (word.text.isupper() and len(word.text) > 1 and not question.text.isupper())
        or _is_content(question.words, at)
    )


def gist(text: str) -> frozenset[str]:
    """The roots of a text's content words, which two wordings of one phrase share."""
    words = split_words(text)
    kept = (at for at in range(len(words)) if _is_content(words, at) or words[at].stem == "where")
    return frozenset(_root(words[at].stem) for at in kept if not _describes(words, at, "1"))


def _is_content(words: Sequence[Word], at: int) -> bool:
    """ "Line" points at the page in "which line", and is part of a name in "line total"."""
    word, following = words[at], words[at + 1 : at + 2]
    if word.stem == "per":
        # Unlike other prepositions, it asks for a division.
        return at == 0 or words[at - 1].stem != "as"
    if word.stem in lexicon.FUNCTION_WORDS | lexicon.KINDS_OF_DOCUMENT:
        # In "who made it", a light verb is all that is asked.
        return at > 0 and words[at - 1].stem == "who" and word.stem not in lexicon.GRAMMAR
    if word.stem not in lexicon.POINTING:
        return True
    adjacent = bool(following) and following[0].start - word.end == 1
    noun = adjacent and following[0].stem not in lexicon.POINTING | lexicon.FILLER
    return noun and at > 0 and words[at - 1].stem not in lexicon.POLITE | lexicon.AUXILIARIES


def _describes(words: Sequence[Word], at: int, value: str) -> bool:
    """Whether a word only says what type of value is wanted, and this value is of that type."""
    word, around = words[at].stem, words[max(at - 1, 0) : at + 2]
    amount = read_amount(value)
    if word in lexicon.VALUE_WORDS or (word == "number" and around[-1].stem == "of"):
        return amount is not None
    if word in lexicon.SHARE_WORDS:
        return "%" in value
    if word in lexicon.YEAR_WORDS:
        return any(is_year(other.number) for other in words[max(at - 1, 0) : at + 3])
    return word == "name" and amount is None


def _answers(asking: str, value: str) -> bool:
    """Whether a value is of the type that "when", "who", "where" or "how much" asks for."""
    if asking == "when":
        return bool(moment(value) or read_date(value) or PATTERNS["time"].search(value))
    if asking in ("who", "where"):
        return 2 * sum(map(str.isalpha, value)) > len(value)
    return any(map(str.isdigit, value)) and not PATTERNS["date"].search(value)


def _usable(question: Question, text: str) -> str:
    """ "In thousands of euros" explains "euros" only if the question says "thousands" too."""

    def unit(found: re.Match[str]) -> str:
        scale = re.search(_SCALE, found[0])
        return found[0] if scale and _match(question, scale[0])[0] else " "

    return _UNIT.sub(unit, text)


def _without_asides(name: str) -> str:
    """A unit, a rate or a footnote beside a name does not make it another name."""
    plain = re.sub(r"[\d.,]+ ?%", " ", CURRENCY.sub(" ", _ASIDE.sub(" ", name)))
    return plain if split_words(plain) else name


@lru_cache(maxsize=4096)
def _match(question: Question, text: str) -> tuple[frozenset[int], bool]:
    """The question's words that a text has, and whether it has content words besides."""
    printed = split_words(text)
    asked, found = set[int](), set[int]()
    for ours, theirs in _pairs(question, printed):
        asked |= ours
        found |= theirs
    extra = any(
        at not in found
        and word.stem not in lexicon.FUNCTION_WORDS | {"total"}
        and not _describes(printed, at, "1")
        and (word.stem not in lexicon.KINDS_OF_DOCUMENT or question.has(*lexicon.KINDS_OF_DOCUMENT))
        for at, word in enumerate(printed)
    )
    return frozenset(asked), extra


def _pairs(
    question: Question, printed: Sequence[Word]
) -> Iterator[tuple[frozenset[int], frozenset[int]]]:
    """Words of the question, each with printed words that are the same."""
    ours, theirs = ([word.stem for word in words] for words in (question.typed, printed))
    for at, word in enumerate(question.typed):
        name = at > 0 and word.text.istitle()
        for place, other in enumerate(theirs):
            if _root(word.stem) == _root(other) or (not name and _slip(question, word.stem, other)):
                yield frozenset([at]), frozenset([place])
    for short, wordings in (*lexicon.ALIASES.items(), ("date", [("when",)])):
        for a, b in (([(short,)], wordings), (wordings, [(short,)])):
            yield from ((x, y) for x in find_phrases(ours, a) for y in find_phrases(theirs, b))
    # OCR loses spaces, and people write "sub total" for "subtotal".
    yield from _run_together(question.typed, printed)
    yield from ((a, b) for b, a in _run_together(printed, question.typed))


def _run_together(
    apart: Sequence[Word], joined: Sequence[Word]
) -> Iterator[tuple[frozenset[int], frozenset[int]]]:
    places = {word.text.lower(): at for at, word in enumerate(joined) if word.text.isalpha()}
    for size in (2, 3, 4):
        for at in range(len(apart) - size + 1):
            if (text := "".join(word.text for word in apart[at : at + size]).lower()) in places:
                yield frozenset(range(at, at + size)), frozenset([places[text]])


def _root(stem: str) -> str:
    """Only inflections are undone: an employer is not employment."""
    return root(stem) if stem.endswith(("ed", "ing", "e")) else stem


def _slip(question: Question, a: str, b: str) -> bool:
    """Two real words, such as "shipping" and "shopping", are not one word mistyped."""
    return (
        min(len(a), len(b)) > 4
        and (a + b).isalpha()
        and OSA.distance(a, b, score_cutoff=1) == 1
        and not (question.embedder.knows(a) and question.embedder.knows(b))
    )
