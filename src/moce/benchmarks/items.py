"""A benchmark's question with its labels, and the scores made from many of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from moce.benchmarks.sources import ImageStore
from moce.pipelines.jobs import Job

Answers = Mapping[str, str | None]
"""By id. A question that failed or was never answered has no entry."""


@dataclass(frozen=True)
class Item:
    job: Job
    answers: tuple[str | None, ...]
    """Empty where the benchmark withholds them."""
    metric: str
    category: str = ""
    group: str | None = None
    """Shared by the rotations of one question."""
    notes: Mapping[str, Any] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return str(self.job.id)

    @property
    def image(self) -> str:
        """Questions on one image are not independent, so intervals count images."""
        return "|".join(map(str, self.job.images))


class Mark(NamedTuple):
    """One question's share of a score, which is the sum of `earned` over the sum of `possible`."""

    id: str
    image: str
    earned: float
    possible: float = 1.0
    right: float | None = None
    """How right the answer is, if `earned` does not say: a right "no" adds nothing to an F1."""


class Figure(BaseModel):
    score: float | None
    count: int
    interval: tuple[float, float] | None
    """95%. `None` if there is no score."""


@dataclass
class Scoring:
    metric: str
    marks: list[Mark]
    categories: dict[str, list[Mark]] = field(default_factory=dict)
    """The abilities of a profile."""
    others: dict[str, list[Mark]] = field(default_factory=dict)
    unreadable: list[str] = field(default_factory=list)
    chance: dict[str, float] = field(default_factory=dict)
    """What guessing scores, under the name of the metric and of each category."""


class Suite(NamedTuple):
    read: Callable[[Path, ImageStore], Iterator[Item]]
    score: Callable[[Sequence[Item], Answers], Scoring]
    hub_files: tuple[str, ...] = ()
    """Where a Hugging Face copy keeps the split that is scored."""
    export: Callable[[Sequence[Item], Answers, Path], Path] | None = None
    small_images: bool = False
    """Its questions have many, so even the bare model is not to split each into tiles."""
