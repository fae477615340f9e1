"""How well records are read, against labels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from record_examples import Labelled, is_right

from moce.records.read import Reading
from moce.records.record import Entry


class Outcome(NamedTuple):
    document: Labelled
    role: str
    entry: Entry
    label: Any

    @property
    def right(self) -> bool:
        return is_right(self.role, self.entry.value, self.label)


def outcomes(document: Labelled, reading: Reading) -> Iterator[Outcome]:
    for role, label in document.fields.items():
        yield Outcome(document, role, reading.fields[role], label)


def amounts_matched(document: Labelled, reading: Reading) -> tuple[int, int, int]:
    """How many items' amounts are right, were read, and are labelled."""
    labels = Counter(round(Decimal(str(item["amount"])), 2) for item in document.items or ())
    found = Counter(round(row["amount"].value, 2) for row in reading.rows)
    return (labels & found).total(), found.total(), labels.total()


def summary(readings: Sequence[tuple[Labelled, Reading]]) -> str:
    """A line for each set: fields right, `supported`, right when so, and the items' F1."""
    lines = []
    for name in dict.fromkeys(document.path.parent.parent.name for document, _ in readings):
        own = [pair for pair in readings if pair[0].path.parent.parent.name == name]
        found = [outcome for pair in own for outcome in outcomes(*pair)]
        sure = [outcome for outcome in found if outcome.entry.support == "supported"]
        counts = [amounts_matched(*pair) for pair in own if pair[0].items]
        line = f"{name}: {len(own)} files, {len(found)} fields, {_share(found)}% right;"
        line += f" {100 * len(sure) / len(found):.1f}% supported, {_share(sure)}% of those right"
        if counts:
            right, read, labelled = map(sum, zip(*counts, strict=True))
            line += f"; F1 {200 * right / (read + labelled):.1f} on {labelled} items"
        roles = dict.fromkeys(outcome.role for outcome in found)
        by_role = (f"{role} {_share([o for o in found if o.role == role]):.0f}" for role in roles)
        lines += [line, f"    {', '.join(by_role)}"]
    return "\n".join(lines)


def _share(found: Sequence[Outcome]) -> float:
    return round(100 * sum(outcome.right for outcome in found) / max(len(found), 1), 1)
