"""Atomic verbalization (Eq. 2): one literal statement, with its grounding, for each record."""

from typing import Literal, NamedTuple, assert_never

from moce.evidence.geometry import Box, enclose
from moce.evidence.records import (
    Absence,
    Cell,
    Detection,
    Kind,
    Label,
    Mask,
    Passage,
    Record,
    Relation,
    RunLengths,
    Swatch,
    TextLine,
)

EvidenceType = Literal["TEXT", "ENTITY", "REGION", "TABLE", "CHART"]

LIKELY = 0.7
"""Below this score a detection is worded as a possibility."""

_SEARCHED: dict[Kind, tuple[EvidenceType, str]] = {
    "objects": ("ENTITY", "No {} was detected"),
    "text": ("TEXT", "No {} was read"),
    "table": ("TABLE", "The table has no {}"),
}
_PASSAGES = {
    "content": 'The content is "{}"',
    "answer": 'The reader\'s answer is "{}"',
    "summary": 'The reader\'s summary is "{}"',
}


class Statement(NamedTuple):
    source: Kind
    type: EvidenceType
    text: str
    bbox: Box | None = None
    score: float | None = None
    cell: tuple[int, int] | None = None
    mask: RunLengths | None = None
    page: int | None = None


def verbalize(record: Record) -> Statement:
    match record:
        case Detection(label, box, score, reported):
            text = f"There {'is' if score >= LIKELY else 'may be'} {with_article(label)}"
            return Statement("objects", "ENTITY", text, box, reported or score)
        case Label(name, sureness, region):
            verb = "is" if sureness is None or sureness >= LIKELY else "may be"
            text = f'The {"region" if region else "picture"} {verb} of the class "{name}"'
            return Statement("labels", "ENTITY", text, region, sureness)
        case Passage():
            text = _PASSAGES[record.role].format(record.text)
            return Statement("passages", "TEXT", text, record.box, record.score)
        case TextLine(text, box, score):
            return Statement("text", "TEXT", text, box, score)
        case Cell():
            name, *rest = [part for part in (record.label, record.series) if part] or ["The value"]
            text = f"{name} is {record.text}" + "".join(f" ({series})" for series in rest)
            # The published column index counts the labels as column 0.
            place = record.row, max(record.column + 1, 0)
            return Statement("table", "TABLE", text, record.box, cell=place, page=record.page)
        case Swatch():
            return Statement(
                "table", "CHART", f"{record.name} is drawn in {record.colour}", record.box
            )
        case Mask():
            shares = ", ".join(f"{share:.0%} {name}" for name, share in record.colours[:3])
            text = f"The region is {shares}"
            return Statement("masks", "REGION", text, record.box, record.score, mask=record.runs)
        case Relation(subject, name, other):
            text = f"The {subject.label} is {name} the {other.label}"
            return Statement("objects", "REGION", text, enclose([subject.box, other.box]))
        case Absence(kind, sought):
            evidence_type, wording = _SEARCHED[kind]
            return Statement(kind, evidence_type, wording.format(sought))
        case _:
            assert_never(record)


def with_article(noun: str) -> str:
    return f"{'an' if noun[:1] in 'aeiou' else 'a'} {noun}"
