"""A question's words, and whether it wants prose, a yes or a no, or something else."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal

from moce.reasoning.language.words import phrase_list, split_words, word_set
from moce.schema.backend import Embedder

Want = Literal["yesno", "prose", "any"]

_AUXILIARIES = word_set("questions", "auxiliaries")
_ASKING = word_set("questions", "question_words")
PICTURE = word_set("questions", "picture")
FILLER = _AUXILIARIES | _ASKING | PICTURE | word_set("questions", "filler")
"""Words that set no condition on an answer."""
_EITHER_WAY = phrase_list("questions", "either_way")
_REPLY_FORM = word_set("questions", "reply_form")
_CLOSING = re.compile(r"(?<=[?.])\s+[^?]{1,80}$")
_REQUEST = re.compile(
    r"\W*(?:(?:can|could|would|will|do) you (?:please )?"
    r"(?:tell|give|say|count|read|find out|know|list|state|provide|extract|identify|describe)\b)",
    re.IGNORECASE,
)


class Question:
    def __init__(self, text: str, embedder: Embedder, *, prose: bool = False) -> None:
        """`prose` marks an open request, whose words on how to reply are part of it."""
        self.text = text if prose else _CLOSING.sub(_unless_on_form, text)
        self._prose = prose
        self.embedder = embedder
        self.words = split_words(self.text)
        self.stems = [word.stem for word in self.words]

    def find(self, wordings: Iterable[tuple[str, ...]]) -> Iterator[frozenset[int]]:
        """The positions of the words of each occurrence."""
        for wording in filter(None, wordings):
            for at in range(len(self.stems)):
                if tuple(self.stems[at : at + len(wording)]) == wording:
                    yield frozenset(range(at, at + len(wording)))

    def without(self, start: int, end: int) -> "Question":
        """With some characters of its text cut out."""
        rest = f"{self.text[:start].rstrip()} {self.text[end:].lstrip()}"
        text = re.sub(r" (?=[?.,]$)", "", rest).strip() or self.text
        return Question(text, self.embedder, prose=self._prose)

    def has(self, *stems: str) -> bool:
        return any(stem in self.stems for stem in stems)

    def quote(self, positions: Iterable[int]) -> str:
        return " ".join(self.words[at].text for at in sorted(positions))

    @cached_property
    def want(self) -> Want:
        return "prose" if self._prose else "yesno" if self._is_closed() else "any"

    def _is_closed(self) -> bool:
        choice = self.has("or") and not self.has("no", "not", "false", "more", "fewer", "less")
        if any(self.find(_EITHER_WAY)):
            return not choice
        clauses = map(split_words, re.split(r"[,.:;?]\s", self.text))
        leads = {clause[0].stem for clause in clauses if clause}
        # "Was is the total?" is a slip for "what", and "Was ist" is German.
        slip = self.stems[1:2] in (["is"], ["ist"], ["war"], ["sind"])
        opened = leads & _AUXILIARIES and not leads & _ASKING and not _REQUEST.match(self.text)
        return bool(opened) and not slip and not choice


def _unless_on_form(closing: re.Match[str]) -> str:
    """ "Answer in one word" says nothing about the picture, and "Answer in millions" does."""
    said = {word.stem for word in split_words(closing[0])}
    return "" if said & _REPLY_FORM and said <= _REPLY_FORM | FILLER else closing[0]
