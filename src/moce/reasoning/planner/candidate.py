"""A plan that ran, with what the ranker and the rule for support need to know about it."""

from dataclasses import dataclass, field
from functools import cached_property

from moce.reasoning.language.question import Question
from moce.reasoning.operators import Plan, Result
from moce.reasoning.planner.coverage import Links, near_names, unexplained

Features = dict[str, float]


@dataclass
class Candidate:
    domain: str
    """The planner that proposed it: `table`, `objects` or `text`."""
    image: int
    question: Question
    plan: Plan
    result: Result
    links: Links
    features: Features = field(default_factory=dict)
    caveats: list[str] = field(default_factory=list)
    """What its planner had to assume, such as which of several values was meant."""
    prior: float | None = None
    """Its log-odds against the model's own answer, if the ranker was fitted on no such plans."""

    @cached_property
    def unexplained(self) -> list[str]:
        return unexplained(self.question, self.links)

    @cached_property
    def near_names(self) -> list[str]:
        return near_names(self.question, self.links)

    @property
    def exact(self) -> bool:
        """Whether it accounts for every word of the question, by the very things that are named."""
        return not self.unexplained and not self.near_names

    @property
    def sound(self) -> bool:
        """Whether it is exact, and neither its planner nor its operators have any doubt."""
        return not self.caveats and not self.result.doubts and self.exact

    @property
    def quotes(self) -> bool:
        """Whether it only finds the model's own answer in the printed text."""
        return self.plan.operator == "span"
