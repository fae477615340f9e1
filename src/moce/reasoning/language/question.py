"""A question's words with typing errors mended, its hints, and the type of answer that it wants."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from moce.reasoning import vocabulary
from moce.reasoning.language import lexicon
from moce.reasoning.language.fields import FIELD_WORDS
from moce.reasoning.language.words import Word, phrases, split_words, stem, word_set
from moce.schema.backend import Embedder

Want = Literal["yesno", "number", "label", "color", "prose", "any"]

_VOCABULARY = frozenset(
    {word for hints in lexicon.HINTS.values() for hint in hints for word in hint}
    | lexicon.FILLER
    | lexicon.QUANTITIES
    | FIELD_WORDS
)
_SPELLINGS = sorted(
    _VOCABULARY
    | {word + ("es" if word.endswith(("s", "ch", "sh")) else "s") for word in lexicon.QUANTITIES}
    | set(vocabulary.load("questions.en")["spellings"])
)
_CLOSING = re.compile(r"(?<=[?.])\s+[^?]{1,80}$")
_REPLY_FORM = word_set("questions", "reply_form")
_REQUEST = re.compile(
    r"\W*(?:(?:can|could|would|will|do) you (?:please )?"
    r"(?:tell|give|say|count|read|find out|know|list|state|provide|extract|identify|describe)\b)",
    re.IGNORECASE,
)


class Mention(NamedTuple):
    """Some words of the question, and what they may stand for."""

    kind: str
    value: Any
    words: frozenset[int]
    quality: float = 1.0

    @property
    def start(self) -> int:
        return min(self.words)


class Question:
    def __init__(self, text: str, embedder: Embedder, *, prose: bool = False) -> None:
        """`prose` marks an open request, whose words on how to reply are part of it."""
        self.text = text = text if prose else _CLOSING.sub(_unless_on_form, text)
        self._prose = prose
        self.embedder = embedder
        self.typed = split_words(text)
        """The words as they were typed, for matching names that no dictionary has."""
        self.words = [self._mended(word) for word in self.typed]
        self.stems = [word.stem for word in self.words]

    def _mended(self, word: Word) -> Word:
        typed = word.text.lower()
        if len(typed) < 3 or not typed.isalpha() or word.stem in _VOCABULARY:
            return word
        if self.embedder.knows(typed) or self.embedder.knows(word.stem):
            return word
        edits = 1 + (len(typed) > 8)
        close = [
            (distance, sorted(spelling) != sorted(typed), -len(spelling), spelling)
            for spelling, distance, _ in process.extract(
                typed, _SPELLINGS, scorer=OSA.distance, score_cutoff=edits
            )
            # A short word is one changed letter from too many others.
            if len(typed) > 4 or set(typed) <= set(spelling) or set(spelling) <= set(typed)
        ]
        return word._replace(stem=stem(min(close)[-1])) if close else word

    @cached_property
    def mended(self) -> str:
        return " ".join(
            word.text if word == typed else word.stem
            for word, typed in zip(self.words, self.typed, strict=True)
        )

    def find(self, wordings: Iterable[tuple[str, ...]]) -> Iterator[frozenset[int]]:
        return find_phrases(self.stems, wordings)

    def without(self, start: int, end: int) -> "Question":
        """With some characters of its text cut out."""
        rest = f"{self.text[:start].rstrip()} {self.text[end:].lstrip()}"
        text = re.sub(r" (?=[?.,]$)", "", rest).strip() or self.text
        return Question(text, self.embedder, prose=self._prose)

    def has(self, *stems: str) -> bool:
        return any(stem in self.stems for stem in stems)

    def mentions(self, table: Mapping[Any, Sequence[tuple[str, ...]]]) -> list[Mention]:
        return find_mentions(self.stems, table)

    @cached_property
    def hints(self) -> list[Mention]:
        return self.mentions(lexicon.HINTS)

    def hinted(self, *concepts: str) -> list[Mention]:
        return [hint for hint in self.hints if hint.kind in concepts]

    @cached_property
    def content(self) -> list[int]:
        """The positions of the words that say what is asked about."""
        return [at for at, stem in enumerate(self.stems) if stem not in lexicon.FILLER]

    def quote(self, positions: Iterable[int]) -> str:
        return " ".join(self.words[at].text for at in sorted(positions))

    def likeness(self, examples: Sequence[str]) -> float:
        """The cosine between the question and the nearest of some example phrasings."""
        vectors = self.embedder.embed([self.mended, *examples])
        return float((vectors[1:] @ vectors[0]).max())

    @cached_property
    def want(self) -> Want:
        return "prose" if self._prose else _want(self)


def _unless_on_form(closing: re.Match[str]) -> str:
    """ "Answer in one word" says nothing about the picture, and "Answer in millions" does."""
    said = {word.stem for word in split_words(closing[0])}
    return "" if said & _REPLY_FORM and said <= _REPLY_FORM | lexicon.FILLER else closing[0]


def find_phrases(
    stems: Sequence[str], wordings: Iterable[tuple[str, ...]]
) -> Iterator[frozenset[int]]:
    for wording in wordings:
        for at, word in enumerate(stems):
            if (word,) == wording[:1] and tuple(stems[at : at + len(wording)]) == wording:
                yield frozenset(range(at, at + len(wording)))


def find_mentions(
    stems: Sequence[str], table: Mapping[Any, Sequence[tuple[str, ...]]]
) -> list[Mention]:
    """Occurrences of each entry's wordings, but for those that lie inside a longer one."""
    found = {
        Mention(kind, None, words): None
        for kind, wordings in table.items()
        for words in find_phrases(stems, wordings)
    }
    longest = [m for m in found if not any(m.words < other.words for other in found)]
    return sorted(longest, key=lambda mention: mention.start)


def _want(question: Question) -> Want:
    stems = question.stems
    if question.has("whether") or any(question.find(phrases("yes or no, true or false, me if"))):
        return "label" if question.has("or") and not question.has("no", "not", "false") else "yesno"
    clauses = [split_words(clause) for clause in re.split(r"[,.:;?]\s", question.text)]
    leads = [clause[0].stem for clause in clauses if clause]
    asked = next((at for at, stem in enumerate(stems) if stem in lexicon.ASKING), None)
    if (
        (set(leads) | set(stems[:1])) & lexicon.AUXILIARIES
        and not _REQUEST.match(question.text)
        and not set(leads) & lexicon.ASKING
    ):
        either = (
            question.has("or") and not question.hinted("at least", "at most") and stems[-1] != "not"
        )
        # "Was is the total?" is a slip for "what".
        slip = len(stems) > 1 and stems[1] in lexicon.AUXILIARIES
        return "any" if slip else "label" if either else "yesno"
    after = stems[asked + 1 :] if asked is not None else stems
    if asked is not None and stems[asked] == "how":
        return "number" if after and after[0] not in lexicon.AUXILIARIES else "any"
    # In "which is the highest value", the thing asked for comes after the superlative.
    heads = [stem for stem in after if stem not in lexicon.FILLER]
    ranked = bool(after) and after[0] in lexicon.AUXILIARIES - {"has", "had", "have"}
    ranked &= len(heads) > 1 and (heads[0],) in lexicon.HINTS["max"] + lexicon.HINTS["min"]
    head = heads[ranked] if heads else ""
    if head in ("color", "colored", "coloured"):
        return "color"
    if head == "product" and not any(question.find(phrases("product of"))):
        return "label"
    if head in lexicon.QUANTITIES:
        return "number"
    if head in lexicon.CATEGORIES or (asked is not None and stems[asked] != "what"):
        return "label"
    return "any"
