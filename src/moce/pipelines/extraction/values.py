"""From an answer to a field's value and place. A guess that is printed nowhere is left out."""

import re
from collections.abc import Sequence

from moce.evidence.geometry import enclose
from moce.evidence.records import Cell, Record
from moce.pipelines.context import QuestionContext
from moce.reasoning.operators.text import Span
from moce.reasoning.planner.candidate import Candidate
from moce.reasoning.planner.text_links import read_sought
from moce.reasoning.replies import same_answer
from moce.reasoning.router import reason_to_read
from moce.schema.answer import Answer
from moce.schema.extraction import FieldValue


def value_of(answer: Answer, context: QuestionContext) -> FieldValue:
    said = FieldValue(
        value=answer.answer,
        support=answer.support,
        alternatives=list(answer.alternatives),
        warnings=answer.warnings,
    )
    if answer.answer is None:
        return said
    options = (option for option in context.ranked if same_answer(option.answer, answer.answer))
    plan = next((option.candidate for option in options), None)
    records = _records(plan) if plan else _printed(answer.answer, context)
    if not (plan or records) and _has_to_be_read(context):
        # A model names something even when there is nothing. This leaves the mark as it is.
        others = [text for text in (answer.answer, *answer.alternatives) if _printed(text, context)]
        return said.model_copy(update={"value": None, "alternatives": others})
    refs = [context.store.cite(record, plan.image if plan else 0).ref for record in records]
    page = refs[0].page if refs else context.query.pictures[0].frame.page
    boxes = [ref.bbox for ref in refs if ref.bbox and ref.page == page]
    return said.model_copy(update={"page": page, "bbox": enclose(boxes) if boxes else None})


def _has_to_be_read(context: QuestionContext) -> bool:
    """Whether the answer is one that the picture would print, unlike a colour or a count."""
    question = context.question
    if question.want in ("yesno", "color", "prose"):
        return False
    if context.store.scenes[0].genre != "photo":
        return True
    to_read = reason_to_read(question, False) or read_sought(question).field
    return bool(to_read) and not question.has("many")


def _records(plan: Candidate) -> Sequence[Record]:
    """The value itself, or else all that it was worked out from."""
    items = plan.result.items
    own = [
        item.line if isinstance(item, Span) else item
        for item in items
        if isinstance(item, Span | Cell)
    ]
    return own or plan.result.used


def _printed(text: str, context: QuestionContext) -> Sequence[Record]:
    """The first lines that hold the text, and not just as a part of a longer number."""
    words = re.findall(r"\w+", text)
    pattern = r"(?<!\d)(?<!\d[.,])" + r"\W*".join(words) + r"(?![.,]?\d)"
    for lines in (scene.lines or () for scene in context.store.shown if words):
        page = "\n".join(line.text for line in lines)
        if found := re.search(pattern, page, re.IGNORECASE):
            first, last = (page.count("\n", 0, at) for at in found.span())
            return lines[first : last + 1]
    return []
