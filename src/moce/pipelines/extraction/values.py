"""From an answer to a field's value and place. A guess that is printed nowhere is left out."""

import re

from moce.evidence.geometry import Box, enclose
from moce.evidence.records import Cell
from moce.evidence.verbalize import verbalize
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
    boxes = _boxes(plan) if plan else _printed(answer.answer, context)
    if not (plan or boxes) and _has_to_be_read(context):
        # A model names something even when there is nothing. This leaves the mark as it is.
        others = [text for text in (answer.answer, *answer.alternatives) if _printed(text, context)]
        return said.model_copy(update={"value": None, "alternatives": others})
    frame = context.query.pictures[0].frame
    cells = [item for item in plan.result.items if isinstance(item, Cell)] if plan else []
    if cells and cells[0].page:
        ref = context.store.cite(0, cells[0]).ref
        return said.model_copy(update={"page": ref.page, "bbox": ref.bbox})
    return said.model_copy(
        update={"page": frame.page, "bbox": frame.box(enclose(boxes)) if boxes else None}
    )


def _has_to_be_read(context: QuestionContext) -> bool:
    """Whether the answer is one that the picture would print, unlike a colour or a count."""
    question = context.question
    if question.want in ("yesno", "color", "prose"):
        return False
    if context.store.scenes[0].genre != "photo":
        return True
    to_read = reason_to_read(question, False) or read_sought(question).field
    return bool(to_read) and not question.has("many")


def _boxes(plan: Candidate) -> list[Box]:
    """Of the value itself, or else of all that it was worked out from."""
    items = plan.result.items
    own = [
        item.line if isinstance(item, Span) else item
        for item in items
        if isinstance(item, Span | Cell)
    ]
    statements = [verbalize(record) for record in own or plan.result.used]
    here = [said for said in statements if said.page is None] or statements
    return [said.bbox for said in here if said.bbox]


def _printed(text: str, context: QuestionContext) -> list[Box]:
    """The first lines that hold the text, and not just as a part of a longer number."""
    lines, words = context.store.scenes[0].lines or (), re.findall(r"\w+", text)
    pattern = r"(?<!\d)(?<!\d[.,])" + r"\W*".join(words) + r"(?![.,]?\d)"
    page = "\n".join(line.text for line in lines)
    if not words or not (found := re.search(pattern, page, re.IGNORECASE)):
        return []
    first, last = (page.count("\n", 0, at) for at in found.span())
    return [line.box for line in lines[first : last + 1]]
