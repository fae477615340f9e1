"""What both verbalizers are given, and what they return."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from moce.evidence.store import EvidenceStore
from moce.reasoning.candidate import Candidate
from moce.reasoning.language.question import Question
from moce.reasoning.language.words import phrase_table
from moce.schema.answer import LEVELS, Draft, Level, Step
from moce.schema.backend import Prompt

_OPENINGS = phrase_table("questions", "levels")


def levels_for(question: Question) -> tuple[Level, ...]:
    """The first level and all that follow it. Recall, the commonest demand, starts at `LIST`."""
    asked = (level for level, wordings in _OPENINGS.items() if any(question.find(wordings)))
    return LEVELS[LEVELS.index(next(asked, "LIST")) :]


@dataclass(frozen=True)
class DraftRequest:
    question: str
    levels: tuple[Level, ...]
    store: EvidenceStore
    view: Prompt
    """The pictures, as the answerer has already seen them."""
    candidate: Candidate | None
    """The best plan, if there is one."""
    rivals: Sequence[str]
    warnings: list[str]
    options: Sequence[str] = ()
    """Those of a multiple choice. Eq. 4 drafts from the same query that Eq. 5 answers."""


class Verbalizer(Protocol):
    def draft(self, request: DraftRequest) -> Draft | None:
        """`None` if there is nothing to tell the answerer."""


def as_text(steps: Sequence[Step]) -> str:
    return "\n".join(f"{step.level}: {step.text}" for step in steps)
