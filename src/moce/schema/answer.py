"""The result of a question, and the draft that led to it."""

from typing import Literal, get_args

from pydantic import BaseModel, Field

from moce.evidence.store import Evidence

Level = Literal["LIST", "EXPLAIN", "ILLUSTRATE", "COMPARE", "HYPOTHESIZE", "FINAL"]
LEVELS: tuple[Level, ...] = get_args(Level)
Support = Literal["supported", "conflict", "unsupported"]


class Step(BaseModel):
    level: Level
    text: str
    cites: list[str] = Field(default_factory=list)


class Draft(BaseModel):
    """A Bloom verbalizer's output (Eq. 4)."""

    text: str
    """A line `LEVEL: text` for each step, if it is well formed."""
    steps: list[Step]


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
    timings: dict[str, float] = Field(default_factory=dict)

    @property
    def cited(self) -> list[Evidence]:
        """The evidence that the steps cite."""
        ids = {cite for step in self.steps for cite in step.cites}
        return [item for item in self.evidence if item.id in ids]


class Trace(BaseModel):
    """How an answer came about, beyond what `Answer` promises."""

    routing: list[str] = Field(default_factory=list)
    """Why each expert was called."""
    plan: str | None = None
    worked: Step | None = None
    """The plan's result, as a model that writes the draft is told of it."""
    draft: str | None = None
    """As the verbalizer wrote it, before the verdict."""
    rationale: str = ""
    """The answerer's own latest reasoning, if it is a CogSense model."""
    generated_tokens: int = 0
    """By the vision-language model, over all its calls."""
    cached: list[str] = Field(default_factory=list)
    """Experts whose output came from the disk cache, and so cost no time."""
