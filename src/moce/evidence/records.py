"""What experts observe. An observation holds records, and each record is one citeable fact."""

from dataclasses import dataclass, field
from typing import Literal

from moce.evidence.geometry import Box


@dataclass(frozen=True)
class Detection:
    label: str
    box: Box
    score: float
    """On DETR's scale, which the planner was fitted to: from 0.9 up, a detection is sure."""
    reported: float | None = None
    """The detector's own score, if it has another scale. Evidence shows this one."""


@dataclass(frozen=True)
class RunLengths:
    """A mask as in uncompressed COCO RLE: runs down the columns, background first."""

    size: tuple[int, int]
    """Height and width of the image."""
    counts: tuple[int, ...]


@dataclass(frozen=True)
class Mask:
    prompt: Box
    """The box that the segmenter was asked about."""
    box: Box
    runs: RunLengths
    score: float
    colours: tuple[tuple[str, float], ...]
    """Colour names with their share of the mask's pixels, largest first."""


@dataclass(frozen=True)
class TextLine:
    text: str
    box: Box
    score: float
    row: int = 0
    """Lines that stand side by side share a row. Rows count from the top."""
    flaw: str = ""
    """Why a text layer's line may differ from what the page shows, as in "is partly hidden"."""
    words: tuple[tuple[int, int], ...] = field(default=(), compare=False, repr=False)
    """The left and right edge of each word of `text.split()`, if the reader knows them."""
    bold: bool = field(default=False, compare=False, repr=False)


Check = Literal["unchecked", "confirmed", "repaired", "contradicted", "derived"]


@dataclass(frozen=True)
class Cell:
    """One value of a table. `row` and `column` count values, not labels or headers."""

    row: int
    column: int
    label: str
    series: str
    text: str
    number: float | None
    box: Box | None = None
    check: Check = "unchecked"
    """How the value compares with the text printed in the picture."""
    page: int | None = None
    """Only if it is on another page than the picture. `box` is then in that page's pixels."""


@dataclass(frozen=True)
class Swatch:
    """The colour in which a chart draws one row or one column of its table."""

    axis: Literal["row", "column"]
    index: int
    name: str
    colour: str
    rgb: tuple[int, int, int]
    box: Box | None


@dataclass(frozen=True)
class Label:
    """What a classifier takes the picture for, or the region in `box`."""

    name: str
    score: float | None = None
    box: Box | None = None


@dataclass(frozen=True)
class Passage:
    """Text that is no printed line: what a code holds, or a reader's answer or summary."""

    text: str
    box: Box | None = None
    score: float | None = None
    role: Literal["content", "answer", "summary"] = "content"


@dataclass(frozen=True)
class Relation:
    subject: Detection
    name: str
    object: Detection


@dataclass(frozen=True)
class Absence:
    """A search that found nothing."""

    kind: Literal["objects", "text", "table"]
    sought: str


@dataclass(frozen=True)
class Detections:
    items: tuple[Detection, ...]
    classes: tuple[str, ...]
    """Every label that the detector could have given."""
    guesses: tuple[Detection, ...] = ()
    """The best box for each class that has no item. Too weak to be evidence unless asked about."""
    masks: tuple[Mask, ...] = ()
    """From a detector that also segments. A mask's `prompt` is its item's box."""
    prompted: bool = False
    """Whether the classes are the question's own words. Such a search proves no absence."""
    kind: Literal["objects"] = "objects"


@dataclass(frozen=True)
class Masks:
    items: tuple[Mask, ...]
    kind: Literal["masks"] = "masks"


@dataclass(frozen=True)
class TextLines:
    items: tuple[TextLine, ...]
    """In reading order."""
    kind: Literal["text"] = "text"
    tilt: float = 0.0
    """Degrees by which to turn the picture anticlockwise before it is read."""


@dataclass(frozen=True)
class Table:
    """Values by row and column, whether a chart draws them or a page prints them."""

    items: tuple[Cell, ...]
    title: str
    corner: str
    """The header of the labels, such as "Year"."""
    labels: tuple[str, ...]
    """A name for each row. One that several rows share is given with its section."""
    series: tuple[str, ...]
    """A name for each column: its headers, from the top."""
    complete: bool
    """False if a row or a cell may be lost."""
    swatches: tuple[Swatch, ...] = ()
    label_boxes: tuple[Box | None, ...] = ()
    """Where each row's label is printed, once the table has been tied to the picture's text."""
    kind: Literal["table"] = "table"
    sound: bool = True
    """False if even one cell may have the wrong label or heading, or only a part of it."""
    sections: tuple[str, ...] = ()
    """In a printed table, the subheadings and outer rows that each row stands under, if any."""
    printed: tuple[tuple[str, ...], ...] = ()
    """A printed table's rows as they stand, headers first."""
    headers: tuple[tuple[str, ...], ...] = ()
    """In a printed table, the path of headers over each column, from the top."""
    outline: tuple[tuple[str, ...], ...] = ()
    """The parts of each of `sections`, outermost first."""
    stubs: tuple[Cell, ...] = ()
    """The printed cells that name the rows. Their columns count back from -1."""


@dataclass(frozen=True)
class Document:
    """A page's lines in reading order, and the tables that some of them form."""

    items: tuple[TextLine, ...]
    tables: tuple[Table, ...] = ()
    warnings: tuple[str, ...] = ()
    kind: Literal["document"] = "document"


@dataclass(frozen=True)
class Labels:
    items: tuple[Label, ...]
    """Best first."""
    kind: Literal["labels"] = "labels"


@dataclass(frozen=True)
class Passages:
    items: tuple[Passage, ...]
    warnings: tuple[str, ...] = ()
    kind: Literal["passages"] = "passages"


Kind = Literal["objects", "masks", "text", "table", "document", "labels", "passages"]
Observation = Detections | Masks | TextLines | Table | Document | Labels | Passages
Record = Detection | Mask | TextLine | Cell | Swatch | Label | Passage | Relation | Absence


def records_in(observation: Observation) -> list[Record]:
    records: list[Record] = list(observation.items)
    match observation:
        case Detections():
            records += observation.masks
        case Table():
            records += observation.swatches
        case Document():
            records += [cell for table in observation.tables for cell in table.items]
    return records
