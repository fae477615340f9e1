"""What both verbalizers are given, and what they return."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from moce.evidence.store import EvidenceStore
from moce.reasoning.planner.candidate import Candidate
from moce.schema.answer import Draft, Level, Step
from moce.schema.backend import Prompt


@dataclass(frozen=True)
class Brief:
    question: str
    levels: tuple[Level, ...]
    store: EvidenceStore
    view: Prompt
    """The pictures, as the answerer has already seen them."""
    candidate: Candidate | None
    """The best plan, if there is one."""
    rivals: Sequence[str]
    warnings: list[str]


class Verbalizer(Protocol):
    def draft(self, brief: Brief) -> Draft | None:
        """`None` if there is nothing to tell the answerer."""


def as_text(steps: Sequence[Step]) -> str:
    return "\n".join(f"{step.level}: {step.text}" for step in steps)
