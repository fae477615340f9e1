"""Marking questions one by one, which is all that most benchmarks need."""

from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from unicodedata import normalize

from moce.benchmarks.items import Answers, Item, Mark, Scoring
from moce.benchmarks.metrics import METRICS, read_yes_no
from moce.reasoning.replies import read_letter
from moce.schema.backend import untagged


def reading(item: Item, answer: str) -> str | None:
    """A reply as its metric sees it, or `None` if it names no option, or neither yes nor no."""
    answer = untagged(answer)
    if item.metric == "choice":
        return read_letter(answer, item.job.options or [""] * len(item.job.option_images))
    return read_yes_no(answer) if item.metric == "yesno" else answer


def grade(item: Item, answer: str | None, metric: str | None = None) -> float:
    """A `null` answer is right only where the label is `null` too."""
    golds = [normalize("NFC", gold) for gold in item.answers if gold is not None]
    if answer is None or not golds:
        return float(answer is None and None in item.answers)
    read = reading(item, normalize("NFC", answer))
    return 0.0 if read is None else METRICS[metric or item.metric](read, golds)


def mark(item: Item, answers: Answers, metric: str | None = None) -> Mark:
    return Mark(
        item.id, item.image, grade(item, answers[item.id], metric) if item.id in answers else 0.0
    )


def grouped(pairs: Iterable[tuple[str, Mark]]) -> dict[str, list[Mark]]:
    groups: dict[str, list[Mark]] = {}
    for name, one in pairs:
        if name:
            groups.setdefault(name, []).append(one)
    return dict(sorted(groups.items()))


def unreadable(items: Sequence[Item], answers: Answers) -> list[str]:
    closed = (item for item in items if item.metric in ("choice", "yesno") and item.id in answers)
    return [item.id for item in closed if reading(item, answers[item.id] or "") is None]


def mean_of(name: str | None = None) -> Callable[[Sequence[Item], Answers], Scoring]:
    """The mean over questions, in all and by category."""

    def score(items: Sequence[Item], answers: Answers) -> Scoring:
        labelled = [item for item in items if item.answers]
        marks = [mark(item, answers) for item in labelled]
        return Scoring(
            name or ", ".join(sorted({item.metric for item in items})),
            marks,
            grouped((item.category, one) for item, one in zip(labelled, marks, strict=True)),
            unreadable=unreadable(items, answers),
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
