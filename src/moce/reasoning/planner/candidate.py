"""A plan that ran, with what the ranker needs to know about it."""

from dataclasses import dataclass, field

from moce.reasoning.operators import Plan, Result

Features = dict[str, float]


@dataclass
class Candidate:
    domain: str
    """The planner that proposed it: `table`, `objects` or `text`."""
    image: int
    plan: Plan
    result: Result
    features: Features
    doubts: list[str] = field(default_factory=list)
    """Why it may not be what was asked, or may not be proved. It is sound if there are none."""
    prior: float | None = None
    """Its log-odds against the model's own answer, if the ranker was fitted on no such plans."""

    def __post_init__(self) -> None:
        self.doubts += self.result.doubts


def unexplained(words: str) -> str:
    return f'no evidence covers "{words}"'
