"""From an answer to a table's cell, in which a guess would pass for something that was read."""

import re

from pydantic import BaseModel

from moce.documents.layout import transcript
from moce.evidence.geometry import Box, enclose
from moce.evidence.records import Cell
from moce.evidence.verbalize import verbalize
from moce.pipelines.context import QuestionContext
from moce.reasoning.operators.text import Span
from moce.reasoning.planner.candidate import Candidate
from moce.reasoning.planner.matching import found_in, terms_of
from moce.reasoning.planner.text_links import read_sought
from moce.reasoning.replies import same_answer
from moce.reasoning.router import reason_to_read
from moce.schema.answer import Answer, Support

_MAY_BE_ABSENT = 0.1


class Value(BaseModel):
    value: str | None
    support: Support
    page: int | None = None
    bbox: Box | None = None
    alternatives: list[str] = []
    warnings: list[str] = []


def value_of(answer: Answer, context: QuestionContext) -> Value:
    said = Value(
        value=answer.answer,
        support=answer.support,
        alternatives=answer.alternatives,
        warnings=answer.warnings,
    )
    if answer.answer is None:
        return said
    options = (option for option in context.ranked if same_answer(option.answer, answer.answer))
    plan = next((option.candidate for option in options), None)
    boxes = _boxes(plan) if plan else _printed(answer.answer, context)
    if answer.support != "supported" and _may_be_invented(answer.answer, plan, boxes, context):
        others = [text for text in (answer.answer, *answer.alternatives) if _printed(text, context)]
        return said.model_copy(
            update={"value": None, "support": "unsupported", "alternatives": others}
        )
    frame = context.query.pictures[0].frame
    return said.model_copy(
        update={"page": frame.page, "bbox": frame.box(enclose(boxes)) if boxes else None}
    )


def _may_be_invented(
    text: str, plan: Candidate | None, boxes: list[Box], context: QuestionContext
) -> bool:
    """A model names something even when there is nothing, and often something else on the page."""
    question = context.question
    if question.want in ("yesno", "color", "prose") or (plan and plan.domain == "objects"):
        return False
    if context.store.scenes[0].genre == "photo":
        figure = any(map(str.isdigit, text)) and not question.has("many")
        to_read = figure or reason_to_read(question, False) or read_sought(question).field
        return bool(to_read) and not boxes
    if not boxes:
        return True
    terms = terms_of(question)
    terms = [term for term in terms if term.needed] or terms
    printed = found_in(terms, "\n".join(transcript(context.store.scenes[0].lines or ())))
    if len(printed) == len(terms):
        return False
    # A key may be misread or mistyped, and a page names its issuer without any key.
    tied = plan and plan.exact
    absent = sum(option.probability for option in context.ranked if option.answer is None)
    return absent > _MAY_BE_ABSENT or not (tied or 2 * len(printed) > len(terms))


def _boxes(plan: Candidate) -> list[Box]:
    """Of the value itself, or else of all that it was worked out from."""
    items = plan.result.items
    own = [
        item.line if isinstance(item, Span) else item
        for item in items
        if isinstance(item, Span | Cell)
    ]
    return [box for record in own or plan.result.used if (box := verbalize(record).bbox)]


def _printed(text: str, context: QuestionContext) -> list[Box]:
    """The first lines that hold the text, and not just as a part of a longer number."""
    lines, words = context.store.scenes[0].lines or (), re.findall(r"\w+", text)
    pattern = r"(?<!\d)(?<!\d[.,])" + r"\W*".join(words) + r"(?![.,]?\d)"
    page = "\n".join(line.text for line in lines)
    if not words or not (found := re.search(pattern, page, re.IGNORECASE)):
        return []
    first, last = (page.count("\n", 0, at) for at in found.span())
    return [line.box for line in lines[first : last + 1]]
