"""Everything observed in one image or page, and the relations that its boxes show."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal

from moce.evidence.geometry import Box, centre, height, width
from moce.evidence.records import (
    Attribute,
    Detection,
    Detections,
    Label,
    Mask,
    Passage,
    Record,
    Relation,
    Table,
    TextLine,
    records_in,
)

Genre = Literal["photo", "chart", "document"]

_AXES = {"left of": (0, 1), "right of": (0, -1), "above": (1, 1), "below": (1, -1)}
OPPOSITE = {"left of": "right of", "right of": "left of", "above": "below", "below": "above"}


@dataclass
class Scene:
    """A field is `None` until an expert has looked, and empty if it looked and found nothing."""

    index: int
    size: tuple[int, int]
    genre: Genre = "photo"
    objects: tuple[Detection, ...] | None = None
    searches: list[tuple[str, Detections]] = field(default_factory=list)
    """Each call of a detector, with its name. `objects` holds the items of them all."""
    lines: tuple[TextLine, ...] | None = None
    table: Table | None = None
    """The one that plans read: a chart's, or the printed one that the question is about."""
    printed_tables: tuple[Table, ...] = ()
    masks: tuple[Mask, ...] = ()
    labels: dict[str, tuple[Label, ...]] = field(default_factory=dict)
    passages: dict[str, tuple[Passage, ...]] = field(default_factory=dict)
    """Like `labels`, by the name of the expert."""
    attributes: tuple[Attribute, ...] = ()
    relations: tuple[Relation, ...] = ()
    """Those that an expert reported. `margin` gives the ones that follow from boxes."""
    file: int | None = 0
    """The index of its file. The table of all the files in a folder has none."""
    shown: bool = True
    """Whether the model and the experts see it. Of a further page only the print is known."""
    relevance: float = 1.0
    """How well it fits the question, as a share of the score of the best page of its search."""
    headings: tuple[str, ...] = ()
    """Those that the page stands under, the outermost first."""

    def records(self) -> Iterator[Record]:
        yield from self.lines or ()
        yield from self.objects or ()
        yield from self.masks
        yield from self.attributes
        for table in filter(None, (self.table, *self.printed_tables)):
            yield from (*records_in(table), *table.stubs)
        yield from chain.from_iterable(self.labels.values())
        yield from chain.from_iterable(self.passages.values())


def margin(a: Box, relation: str, b: Box) -> float:
    """How far `a` is to one side of `b`. From 1 upwards they do not overlap along that axis.

    It is the distance between the centres over the mean extent, and negative on the other side.
    """
    axis, sign = _AXES[relation]
    extent = (width, height)[axis]
    return sign * (centre(b)[axis] - centre(a)[axis]) * 2 / (extent(a) + extent(b))
