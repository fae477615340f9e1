"""The evidence store (Eq. 3): every statement, under an id that a draft can cite."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, SerializerFunctionWrapHandler, model_serializer

from moce.evidence.frame import Frame
from moce.evidence.geometry import Box
from moce.evidence.records import (
    Absence,
    Attributes,
    Detections,
    Document,
    Kind,
    Labels,
    Masks,
    Observation,
    Passages,
    Record,
    Relations,
    RunLengths,
    Table,
    TextLines,
    records_in,
)
from moce.evidence.scene import Scene
from moce.evidence.verbalize import EvidenceType, verbalize

_NOTHING = {
    "objects": Absence("objects", "object of a known class"),
    "text": Absence("text", "text"),
    "document": Absence("text", "text"),
    "table": Absence("table", "values"),
}


class Ref(BaseModel):
    """Where a piece of evidence comes from."""

    model_config = ConfigDict(frozen=True)

    image: int
    page: int | None = None
    bbox: Box | None = None
    cell: tuple[int, int] | None = None
    mask: RunLengths | None = None

    @model_serializer(mode="wrap")
    def _omit_unused(self, handler: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {k: v for k, v in handler(self).items() if v is not None or k == "bbox"}


class Evidence(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    type: EvidenceType
    text: str
    expert: str
    score: float | None
    ref: Ref


class EvidenceStore:
    """The evidence for one question. Operators read `scenes`; drafts cite `items`."""

    def __init__(self, sizes: Sequence[tuple[int, int]], frames: Sequence[Frame]) -> None:
        self.scenes = [Scene(index, size) for index, size in enumerate(sizes)]
        self._frames = frames
        self._other_frames: dict[tuple[int, int], Frame] = {}
        self._items: dict[tuple[int, Record], Evidence] = {}
        self._experts: dict[tuple[int, Kind], str] = {}

    @property
    def items(self) -> list[Evidence]:
        return list(self._items.values())

    def add(self, image: int, expert: str, observation: Observation) -> None:
        scene = self.scenes[image]
        self._experts[image, observation.kind] = expert
        records = records_in(observation)
        match observation:
            case Detections():
                scene.objects = (*(scene.objects or ()), *observation.items)
                scene.searches.append((expert, observation))
                scene.masks += observation.masks
                if observation.masks:
                    self._experts[image, "masks"] = expert
            case TextLines():
                scene.lines = observation.items
            case Masks():
                scene.masks += observation.items
            case Table():
                scene.table = observation
            case Document():
                scene.lines = observation.items
                self._experts[image, "text"] = expert
                if observation.tables:
                    self._experts[image, "table"] = expert
                # Among several tables, nothing says which one a total should run over.
                if len(observation.tables) == 1:
                    scene.table = observation.tables[0]
            case Labels():
                scene.labels[expert] = observation.items
            case Passages():
                scene.passages[expert] = observation.items
            case Attributes():
                scene.attributes += observation.items
            case Relations():
                scene.relations += observation.items
        if isinstance(observation, Detections) and observation.prompted:
            found = {one.label for one in observation.items}
            records += [Absence("objects", n) for n in observation.classes if n not in found]
        elif not records and observation.kind in _NOTHING:
            records.append(_NOTHING[observation.kind])
        for record in records:
            self.cite(image, record)

    def add_printed(self, image: int, table: Table, frames: Mapping[int, Frame]) -> None:
        """A table that the lines form. `frames` are those of the other pages that it is on."""
        self._other_frames |= {(image, page): frame for page, frame in frames.items()}
        self.add(image, self._experts[image, "text"], table)

    def cite(self, image: int, record: Record, expert: str = "") -> Evidence:
        """The evidence for a record. One that was worked out is added when first cited.

        It is put down to `expert`, or else to the last one that gave its kind of evidence.
        """
        if (image, record) not in self._items:
            said = verbalize(record)
            frame = self._other_frames[image, said.page] if said.page else self._frames[image]
            self._items[image, record] = Evidence(
                id=f"E{len(self._items) + 1}",
                type=said.type,
                text=said.text,
                expert=expert or self._experts[image, said.source],
                score=said.score,
                ref=Ref(
                    image=image,
                    page=frame.page,
                    bbox=said.bbox and frame.box(said.bbox),
                    cell=said.cell,
                    mask=said.mask and frame.mask(said.mask),
                ),
            )
        return self._items[image, record]
