"""The evidence store (Eq. 3): every statement, under an id that a draft can cite."""

from collections.abc import Mapping, Sequence
from itertools import repeat
from operator import eq, is_
from typing import Any, NamedTuple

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
    Relation,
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
    """The index of the file."""
    file: str | None = None
    """Its name within the folder, if the question is about one."""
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


class Origin(NamedTuple):
    """What found a record, and where."""

    expert: str
    file: int
    frame: Frame


class EvidenceStore:
    """The evidence for one question. Operators read `scenes`; drafts cite `items`.

    The scenes that are shown come first, and all their records are items. Those of the other
    scenes become items when they are cited.
    """

    def __init__(self, names: Sequence[str] = ()) -> None:
        """`names` are those of a folder's files."""
        self.scenes: list[Scene] = []
        self._names = names
        self._frames: dict[tuple[int, int | None], Frame] = {}
        """By scene: its own under `None`, and by number the other pages that its tables reach."""
        self._items: dict[tuple[int, Record], Evidence] = {}
        self._experts: dict[tuple[int, Kind], str] = {}
        self._origins: dict[tuple[int, Record], Origin] = {}

    @property
    def items(self) -> list[Evidence]:
        return list(self._items.values())

    @property
    def shown(self) -> list[Scene]:
        return [scene for scene in self.scenes if scene.shown]

    def add_scene(self, size: tuple[int, int], frame: Frame, file: int, *, shown: bool) -> Scene:
        self.scenes.append(scene := Scene(len(self.scenes), size, file=file, shown=shown))
        self._frames[scene.index, None] = frame
        return scene

    def add_overview(self, tables: Sequence[Table], origins: Mapping[Record, Origin]) -> None:
        """A scene of tables that no page prints, whose cells come from many files."""
        scene = Scene(len(self.scenes), (1, 1), "document", lines=(), file=None, shown=False)
        scene.table, scene.printed_tables = tables[0], tuple(tables)
        self.scenes.append(scene)
        self._origins |= {(scene.index, record): origin for record, origin in origins.items()}

    def add(self, index: int, expert: str, observation: Observation) -> None:
        """What an expert found in a scene."""
        scene = self.scenes[index]
        self._experts[index, observation.kind] = expert
        records = records_in(observation)
        match observation:
            case Detections():
                scene.objects = (*(scene.objects or ()), *observation.items)
                scene.searches.append((expert, observation))
                scene.masks += observation.masks
                if observation.masks:
                    self._experts[index, "masks"] = expert
            case TextLines():
                scene.lines = observation.items
            case Masks():
                scene.masks += observation.items
            case Table():
                scene.table = observation
            case Document():
                scene.lines = observation.items
                self._experts[index, "text"] = expert
                if observation.tables:
                    self._experts[index, "table"] = expert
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
            if scene.shown:
                self._evidence(index, record)
            else:
                self._origins[index, record] = self._origin(index, record)

    def set_printed(self, index: int, tables: Sequence[Table], frames: Mapping[int, Frame]) -> None:
        """The tables that a scene's lines form. `frames` are of the other pages that they reach."""
        self.scenes[index].printed_tables = tuple(tables)
        self._frames |= {(index, page): frame for page, frame in frames.items()}

    def use_printed(self, index: int, table: Table) -> None:
        """Make one of those the scene's `table`."""
        self.add(index, self._experts[index, "text"], table)

    def cite(self, record: Record, near: int = 0) -> Evidence:
        """The evidence for a record of any scene. It is added if this is its first citation.

        The scene `near` is taken where several hold the record, or none does, as for an absence.
        """
        return self._evidence(self.scene_of(record, near).index, record)

    def add_record(self, index: int, expert: str, record: Record) -> None:
        """A record that is in no observation, such as a measured colour or a weak detection."""
        file, frame = self.scenes[index].file or 0, self._frames[index, None]
        self._origins[index, record] = Origin(expert, file, frame)
        self._evidence(index, record)

    def scene_of(self, record: Record, near: int = 0) -> Scene:
        """Two pages may have equal lines, so the very object is sought before its equal."""
        sought = record.subject if isinstance(record, Relation) else record
        scenes = [self.scenes[near], *self.scenes]
        for same in (is_, eq) if self.scenes[1:] else ():
            for scene in scenes:
                if any(map(same, repeat(sought), scene.records())):
                    return scene
        return scenes[0]

    def _origin(self, index: int, record: Record) -> Origin:
        if origin := self._origins.get((index, record)):
            return origin
        if (file := self.scenes[index].file) is None:
            # What is said of all the files, such as that none has a value, has no place in any.
            return Origin("records", 0, Frame((1, 1)))
        said = verbalize(record)
        source = said.source if (index, said.source) in self._experts else "text"
        return Origin(self._experts[index, source], file, self._frames[index, said.page])

    def _evidence(self, index: int, record: Record) -> Evidence:
        if (index, record) not in self._items:
            said, (expert, file, frame) = verbalize(record), self._origin(index, record)
            placed = self.scenes[index].file is not None or (index, record) in self._origins
            self._items[index, record] = Evidence(
                id=f"E{len(self._items) + 1}",
                type=said.type,
                text=said.text,
                expert=expert,
                score=said.score,
                ref=Ref(
                    image=file,
                    file=self._names[file] if self._names and placed else None,
                    page=frame.page,
                    bbox=said.bbox and frame.box(said.bbox),
                    cell=said.cell,
                    mask=said.mask and frame.mask(said.mask),
                ),
            )
        return self._items[index, record]
