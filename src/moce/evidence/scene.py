"""Everything observed in one image or page, and the graph of relations between its objects."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import permutations
from typing import TYPE_CHECKING, Literal

from moce.evidence.geometry import Box, centre, height, width
from moce.evidence.records import (
    Detection,
    Label,
    Mask,
    Passage,
    Record,
    Table,
    TextLine,
    records_in,
)

if TYPE_CHECKING:
    import networkx as nx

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
    guesses: tuple[Detection, ...] = ()
    classes: tuple[str, ...] = ()
    prompted: bool = False
    lines: tuple[TextLine, ...] | None = None
    table: Table | None = None
    """The one that plans read: a chart's, or the printed one that the question is about."""
    printed_tables: tuple[Table, ...] = ()
    masks: tuple[Mask, ...] = ()
    labels: dict[str, tuple[Label, ...]] = field(default_factory=dict)
    passages: dict[str, tuple[Passage, ...]] = field(default_factory=dict)
    """Like `labels`, by the name of the expert."""
    file: int | None = 0
    """The index of its file. The table of all the files in a folder has none."""
    shown: bool = True
    """Whether the model and the experts see it. Of a further page only the print is known."""
    relevance: float = 1.0
    """How well it fits the question, as a share of the score of the best page of its search."""
    headings: tuple[str, ...] = ()
    """Those that the page stands under, the outermost first."""

    def records(self) -> Iterator[Record]:
        yield from (*(self.lines or ()), *(self.objects or ()), *self.guesses, *self.masks)
        for table in filter(None, (self.table, *self.printed_tables)):
            yield from records_in(table)
        for found in (*self.labels.values(), *self.passages.values()):
            yield from found

    @cached_property
    def graph(self) -> "nx.MultiDiGraph":
        """Edges are keyed by the relations that boxes can show: never depth, facing or contact.

        An edge's `margin` is the distance between the centres over the boxes' mean extent, so
        from 1 upwards the boxes do not overlap along that axis.
        """
        import networkx as nx

        graph = nx.MultiDiGraph()
        graph.add_nodes_from(nodes := (*(self.objects or ()), *self.guesses))
        for a, b in permutations(nodes, 2):
            for name in _AXES:
                if (margin := _margin(a.box, name, b.box)) > 0:
                    graph.add_edge(a, b, key=name, margin=margin)
        return graph


def _margin(a: Box, relation: str, b: Box) -> float:
    axis, sign = _AXES[relation]
    extent = (width, height)[axis]
    return sign * (centre(b)[axis] - centre(a)[axis]) * 2 / (extent(a) + extent(b))
