"""The state of one question, which each stage adds to."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from moce.evidence.store import EvidenceStore
from moce.reasoning.answerer import Answerer
from moce.reasoning.language.question import Question
from moce.reasoning.planner.ranker import RankedAnswer
from moce.schema.answer import CheckedClaim
from moce.schema.expert import Request
from moce.schema.progress import Progress
from moce.schema.query import Pages, Query


@dataclass(kw_only=True)
class QuestionContext(Progress):
    files: Sequence[Pages]
    query: Query
    question: Question
    answerer: Answerer
    store: EvidenceStore
    routes: set[tuple[int, str, Request]] = field(default_factory=set)
    """By picture and expert, those that have been followed."""
    ranked: list[RankedAnswer] = field(default_factory=list)
    """The answers that were weighed, likeliest first."""
    claims: list[CheckedClaim] = field(default_factory=list)
    """The small claims, if a claim was checked."""
