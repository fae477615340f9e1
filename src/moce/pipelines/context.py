"""The state of one question, which each stage adds to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from moce.evidence.store import EvidenceStore
from moce.reasoning.answerer import Answerer
from moce.reasoning.candidate import Candidate
from moce.reasoning.language.question import Question
from moce.schema.answer import CheckedClaim
from moce.schema.expert import Request
from moce.schema.progress import Progress
from moce.schema.query import Pages, Picture, Query


@dataclass(frozen=True)
class ChosenPage:
    """What retrieval hands on for one scene."""

    file: int
    index: int
    """Of the page in its file."""
    picture: Picture | None = None
    """Only of a page that is shown to the model and the experts."""
    relevance: float = 1.0
    headings: tuple[str, ...] = ()
    with_ocr: bool = False
    """Whether the search had OCR read it, or the images on it."""


@dataclass(kw_only=True)
class QuestionContext(Progress):
    files: Sequence[Pages]
    names: Sequence[str]
    """Of the files, if they are a folder's. They are for the user, and no stage reads them."""
    unopened: int
    """How many more files the folder has, which could not be opened."""
    chosen: Sequence[ChosenPage]
    """Those that are shown come first, in the order of their scenes."""
    query: Query
    question: Question
    answerer: Answerer
    store: EvidenceStore
    drawn: dict[int, Callable[[], Picture]] = field(default_factory=dict)
    """By scene, what gives the picture of a page that is not shown."""
    routes: set[tuple[int, str, Request]] = field(default_factory=set)
    """By picture and expert, those that have been followed."""
    recorded: Candidate | None = None
    """What the document's record gives, if it has one and the question asks for a part of it."""
    ranked: list[Candidate] = field(default_factory=list)
    """The answers that were weighed, likeliest first."""
    claims: list[CheckedClaim] = field(default_factory=list)
    """The small claims, if a claim was checked."""
