"""The result of a question, and the draft that led to it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import Literal, Self, get_args

from pydantic import BaseModel, Field, PrivateAttr

from moce.evidence.records import Check, Table
from moce.evidence.scene import Scene
from moce.evidence.store import Evidence, EvidenceStore

Level = Literal["LIST", "EXPLAIN", "ILLUSTRATE", "COMPARE", "HYPOTHESIZE", "FINAL"]
LEVELS: tuple[Level, ...] = get_args(Level)
Support = Literal["supported", "conflict", "unsupported"]
SUPPORT_MEANINGS: dict[Support, str] = {
    "supported": "it follows from the cited evidence",
    "conflict": "the evidence and the model disagree",
    "unsupported": "the evidence does not confirm it",
}


_CLAIM_MEANINGS: dict[Support, str] = {
    "supported": "the cited evidence confirms all of it",
    "conflict": "the evidence refutes a part of it",
    "unsupported": "the evidence does not confirm all of it",
}


def answer_text(answer: str | None, options: Sequence[str] = ()) -> str:
    """An answer for a person to read: a letter comes with its option."""
    if answer is None:
        return "(not in the picture)"
    option = dict(zip(ascii_uppercase, options, strict=False)).get(answer)
    return f"{answer}. {option}" if option else answer


class Step(BaseModel):
    level: Level
    text: str
    cites: list[str] = Field(default_factory=list)


class Draft(BaseModel):
    """A Bloom verbalizer's output (Eq. 4)."""

    text: str
    """A line `LEVEL: text` for each step, if it is well formed."""
    steps: list[Step]


@dataclass(frozen=True)
class _Display:
    """A notebook's renderer. Equality ignores it, so an answer equals its copy from JSON."""

    html: Callable[["Answer"], str] | None = field(default=None, compare=False)


class Answer(BaseModel):
    version: Literal[1] = 1
    answer: str | None
    support: Support
    confidence: float | None = None
    alternatives: list[str] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    steps: list[Step] = Field(default_factory=list)
    evidence: list[Evidence] = Field(default_factory=list)
    experts: list[str] = Field(default_factory=list)
    models: dict[str, str] = Field(default_factory=dict)
    engines: dict[str, str] = Field(default_factory=dict)
    """What runs each of `models` that is loaded in this process, such as `lean`."""
    timings: dict[str, float] = Field(default_factory=dict)
    _display: _Display = PrivateAttr(_Display())

    @property
    def cited(self) -> list[Evidence]:
        """The evidence that the steps cite."""
        ids = {cite for step in self.steps for cite in step.cites}
        return [item for item in self.evidence if item.id in ids]

    @property
    def decisive_first(self) -> list[Evidence]:
        """`cited`, beginning with what the last step cites."""
        last = {cite for step in self.steps[-1:] for cite in step.cites}
        return sorted(self.cited, key=lambda item: item.id not in last)

    @property
    def meaning(self) -> str:
        """What its `support` means."""
        return SUPPORT_MEANINGS[self.support]

    @property
    def support_text(self) -> str:
        """The support and the confidence, in words."""
        confidence = "" if self.confidence is None else f" (confidence {self.confidence:.2f})"
        return f"{self.support}: {self.meaning}{confidence}"

    def display_as(self, html: Callable[["Answer"], str]) -> None:
        """Set the function that renders this answer in a notebook."""
        self._display = _Display(html)

    def _repr_html_(self) -> str | None:
        return self._display.html(self) if self._display.html else None


class CheckedClaim(BaseModel):
    """One small claim, and what the evidence says of it."""

    text: str
    support: Support
    probability: float | None = None
    """That it is true, where a calibration gives that."""
    cites: list[str] = Field(default_factory=list)
    reason: str = ""
    """Why it is unconfirmed, or what refutes it."""
    found: str | None = None
    """The value that the evidence gives in its place."""


class CheckedAnswer(Answer):
    """The result of a check. `answer` is the claim, and `support` is that of the whole of it."""

    claims: list[CheckedClaim]

    @property
    def meaning(self) -> str:
        return _CLAIM_MEANINGS[self.support]


class ParsedCell(BaseModel):
    id: str
    """The id of the cell's evidence."""
    text: str
    check: Check


class ParsedTable(BaseModel):
    """The table that operators read, laid out in rows."""

    image: int
    title: str
    header: list[str]
    rows: list[tuple[str, list[ParsedCell | None]]]
    complete: bool

    @classmethod
    def of(cls, table: Table, scene: Scene, store: EvidenceStore) -> Self:
        cells = {
            (c.row, c.column): ParsedCell(
                id=store.cite(c, scene.index).id, text=c.text, check=c.check
            )
            for c in table.items
        }
        return cls(
            image=scene.file or 0,
            title=table.title,
            header=[table.corner, *table.series],
            rows=[
                (label, [cells.get((row, column)) for column in range(len(table.series))])
                for row, label in enumerate(table.labels)
            ],
            complete=table.complete,
        )


class Trace(BaseModel):
    """How an answer came about. Unlike those of `Answer`, these fields are for diagnosis."""

    routing: list[str] = Field(default_factory=list)
    """Why each expert was called."""
    plan: str | None = None
    worked: Step | None = None
    """The plan's result, as it is shown to a model that writes the draft."""
    draft: str | None = None
    """The draft as the verbalizer wrote it, before the verdict changed any step."""
    rationale: str = ""
    """The answerer's own latest reasoning, if it is a CogSense model."""
    generated_tokens: int = 0
    """The tokens that the vision-language model wrote, over all its calls."""
    cached: list[str] = Field(default_factory=list)
    """Experts whose output came from the disk cache, and so cost no time."""
    pages: list[int | None] = Field(default_factory=list)
    """For each file with pages, the first that the answer cites, or else the one shown."""
    tables: list[ParsedTable] = Field(default_factory=list)
