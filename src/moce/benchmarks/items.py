"""A benchmark's questions with their labels, and the scoring of answers one by one."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple
from unicodedata import normalize

from moce.benchmarks.metrics import METRICS, read_yes_no
from moce.benchmarks.sources import ImageStore
from moce.pipelines.jobs import Job
from moce.reasoning.replies import read_letter
from moce.schema.backend import untagged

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
    extra: Mapping[str, Any] = field(default_factory=dict)
    """What only its own benchmark's scoring or export needs."""

    @property
    def id(self) -> str:
        return str(self.job.id)

    @property
    def image(self) -> str:
        """Questions on one image are not independent, so intervals count images."""
        return "|".join(map(str, self.job.images))

    def read(self, answer: str | None) -> str | None:
        """A reply as the metric sees it: `None` if it names no option, or neither yes nor no."""
        answer = untagged(answer or "")
        if self.metric == "choice":
            return read_letter(answer, self.job.options or [""] * len(self.job.option_images))
        return read_yes_no(answer) if self.metric == "yesno" else answer

    def score(self, answers: Answers, metric: str | None = None) -> "ItemScore":
        earned = grade(self, answers[self.id], metric) if self.id in answers else 0.0
        return ItemScore(self.id, self.image, earned)


class ItemScore(NamedTuple):
    """One question's share of a score, which is the sum of `earned` over the sum of `possible`."""

    id: str
    image: str
    earned: float
    possible: float = 1.0
    right: float | None = None
    """How right the answer is, if `earned` does not say: a right "no" adds nothing to an F1."""


@dataclass
class Scoring:
    metric: str
    marks: list[ItemScore]
    categories: dict[str, list[ItemScore]] = field(default_factory=dict)
    """The abilities of a profile."""
    others: dict[str, list[ItemScore]] = field(default_factory=dict)
    ungraded: list[str] = field(default_factory=list)
    """Ids to which a judge gave no grade."""
    chance: dict[str, float] = field(default_factory=dict)
    """What guessing scores, under the name of the metric and of each category."""
    totals: dict[str, float] = field(default_factory=dict)
    """Figures that are no share of anything, and so have no interval."""


class Suite(NamedTuple):
    read: Callable[[Path, ImageStore], Iterator[Item]]
    score: Callable[[Sequence[Item], Answers], Scoring]
    hub_files: tuple[str, ...] = ()
    """Where a Hugging Face copy keeps the split that is scored."""
    export: Callable[[Sequence[Item], Answers, Path], Path] | None = None
    small_images: bool = False
    """Its questions have many, so even the bare model is not to split each into tiles."""


def grade(item: Item, answer: str | None, metric: str | None = None) -> float:
    """A `null` answer is right only where the label is `null` too."""
    golds = [normalize("NFC", gold) for gold in item.answers if gold is not None]
    if answer is None or not golds:
        return float(answer is None and None in item.answers)
    read = item.read(normalize("NFC", answer))
    return 0.0 if read is None else METRICS[metric or item.metric](read, golds)


def grouped(pairs: Iterable[tuple[str, ItemScore]]) -> dict[str, list[ItemScore]]:
    groups: dict[str, list[ItemScore]] = {}
    for name, one in pairs:
        if name:
            groups.setdefault(name, []).append(one)
    return dict(sorted(groups.items()))


def mean_of(name: str | None = None) -> Callable[[Sequence[Item], Answers], Scoring]:
    """The mean over questions, in all and by category."""

    def score(items: Sequence[Item], answers: Answers) -> Scoring:
        labelled = [item for item in items if item.answers]
        marks = [item.score(answers) for item in labelled]
        return Scoring(
            name or ", ".join(sorted({item.metric for item in items})),
            marks,
            grouped((item.category, one) for item, one in zip(labelled, marks, strict=True)),
        )

    return score


def against_chance(items: Sequence[Item], answers: Answers, order: Sequence[str]) -> Scoring:
    """Accuracy by category, those in `order` first, beside what guessing among options scores."""
    scoring = mean_of("accuracy")(items, answers)
    parts = scoring.categories
    scoring.categories = {name: parts[name] for name in (*order, *parts) if name in parts}
    counts = {item.id: len(item.job.options or item.job.option_images) for item in items}
    scoring.chance = {
        name: round(fmean(100 / counts[m.id] if counts[m.id] else 0 for m in marks), 4)
        for name, marks in {scoring.metric: scoring.marks, **scoring.categories}.items()
    }
    return scoring
