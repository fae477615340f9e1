"""What the delivered answers cite, and whether a cited box is the object that it is said to be."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic import BaseModel, ValidationError

from moce.benchmarks.suites.coco import class_of, read_instances
from moce.claims.english.classes import link
from moce.claims.english.words import is_open, singular, tokens
from moce.evidence.geometry import iou
from moce.evidence.store import Evidence
from moce.io.rows import Row
from moce.schema.answer import Answer

_DETECTED = re.compile(r"There (?:is|may be) an? (.+)")
_SAME_OBJECT = 0.5


class Delivered(BaseModel):
    """Counts over the answers as users got them, whatever their drafts said."""

    answers: int = 0
    citing: int = 0
    """Those whose steps cite an expert. The answerer's own word does not count."""
    relevant: int = 0
    """Those that cite evidence which shares a word or a class with the question or the answer."""
    relevant_box: int = 0
    """Those where such evidence has a box, and so is more than a search that found nothing."""
    boxes: int = 0
    """Cited detections of a class and in a photo that the annotations cover."""
    right_boxes: int = 0
    """Those that overlap a true box of their class by half or more."""


def delivered(
    rows: Iterable[tuple[str, Row]],
    questions: Mapping[str, str],
    images: Mapping[str, str],
    instances: Path | None,
) -> Delivered | None:
    """`questions` and `images` are by id. `None` if no row is an answer."""
    photos, classes = read_instances(instances) if instances else ({}, [])
    counts = Delivered()
    for key, row in rows:
        try:
            answer = Answer.model_validate(dict(row))
        except ValidationError:
            continue
        cited = [item for item in answer.cited if item.expert != "answerer"]
        said = _words(f"{questions.get(key) or row.text('question')} {answer.answer or ''}")
        relevant = [item for item in cited if _is_about(item, said)]
        counts.answers += 1
        counts.citing += bool(cited)
        counts.relevant += bool(relevant)
        counts.relevant_box += any(item.ref.bbox for item in relevant)
        labelled = photos.get(Path(images.get(key) or row.text("image")).name)
        for item in cited if labelled is not None else ():
            named = _DETECTED.fullmatch(item.text)
            if named and item.ref.bbox and (label := class_of(named[1], classes)):
                true = (labelled or {}).get(label, [])
                hit = any(box and iou(box, item.ref.bbox) >= _SAME_OBJECT for box in true)
                # A crowd has no boxes to compare with.
                counts.boxes += hit or None not in true
                counts.right_boxes += hit
    return counts if counts.answers else None


def _words(text: str) -> set[str]:
    return {singular(word) for word in tokens(text) if is_open(word) or word[0].isdigit()}


def _is_about(item: Evidence, said: set[str]) -> bool:
    named = _DETECTED.fullmatch(item.text)
    return bool(said & _words(item.text)) or bool(named and any(link(w, [named[1]]) for w in said))
