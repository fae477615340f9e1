"""An answer that the evidence gives, with what the rule for support needs to know about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from moce.evidence.records import Record
from moce.reasoning.replies import same_answer

Phrase = tuple[str | Record, ...]
"""Wording in which each record stands for its citation."""


def listed(phrases: Sequence[Phrase], last: str = "and") -> Phrase:
    """As in "a, b and c"."""
    joints = ["", *[", "] * (len(phrases) - 2), f" {last} "]
    return tuple(
        p for joint, phrase in zip(joints, phrases, strict=False) for p in (joint, *phrase)
    )


def in_words(names: Sequence[str], last: str = "and") -> str:
    return "".join(map(str, listed([(name,) for name in names], last)))


class Result(NamedTuple):
    answer: str | None
    work: tuple[Phrase, ...] = ()
    """The sentences that lead from the evidence to the answer."""
    used: tuple[Record, ...] = ()
    printing: tuple[Record, ...] = ()
    """Those of them that print the answer itself, unless it was worked out."""
    spellings: tuple[str | None, ...] = ()
    """Other ways to give the answer, such as without its scale."""

    def says(self, answer: str | None) -> bool:
        return any(same_answer(own, answer) for own in (self.answer, *self.spellings))


@dataclass
class Candidate:
    domain: Literal["table", "text", "objects"]
    image: int
    """The scene that it mainly reads."""
    plan: str
    result: Result
    probability: float
    """That its answer is right, before the model has been asked."""
    unexplained: Sequence[str] = ()
    """The words of the question that set a condition which it does not meet."""
    near_names: Sequence[str] = ()
    """The names in it that are only like those in the question."""
    doubts: Sequence[str] = ()
    """Why its evidence falls short of proving it."""
    ranked: bool = False
    """Whether the planner's ranker gave it, which the fitted `confidence` presumes."""
    named: bool = False
    """Whether the question names something that it reads."""

    @property
    def sound(self) -> bool:
        return not (self.unexplained or self.near_names or self.doubts)
