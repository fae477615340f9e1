"""From an answer to a field's value and place. A guess that is printed nowhere is left out."""

from collections.abc import Sequence

from moce.evidence.geometry import enclose
from moce.evidence.records import Record
from moce.pipelines.context import QuestionContext
from moce.reasoning.proposals.propose import lines_printing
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
    plan = next((plan for plan in context.ranked if plan.result.says(answer.answer)), None)
    records = (
        (plan.result.printing or plan.result.used) if plan else _printed(answer.answer, context)
    )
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
    if question.want != "any" or question.has("color"):
        return False
    photo = context.store.scenes[0].genre == "photo"
    return not photo or (bool(reason_to_read(question, False)) and not question.has("many"))


def _printed(text: str, context: QuestionContext) -> Sequence[Record]:
    found = (lines_printing(text, scene.lines or ()) for scene in context.store.shown)
    return next(filter(None, found), [])
