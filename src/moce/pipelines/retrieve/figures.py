"""The pages that a report of an answer shows."""

from dataclasses import replace
from functools import partial

from moce.pipelines.context import QuestionContext
from moce.schema.answer import Answer
from moce.schema.query import Figure


def note_cited_pages(context: QuestionContext, answer: Answer) -> None:
    """Gives the query its figures, and the trace its pages. No page is drawn yet."""
    shown = {
        (page.file, picture.frame.page): picture
        for page, picture in zip(context.chosen, context.query.pictures, strict=False)
    }
    boxed = {item.id: item.ref for item in answer.cited if item.ref.bbox}
    cited = [boxed[id_] for step in answer.steps for id_ in step.cites if id_ in boxed]
    places = dict.fromkeys([*((ref.image, ref.page) for ref in cited), *shown])
    first = dict(reversed(places))
    context.trace.pages = [first.get(file) for file in range(len(context.files))]
    figures = tuple(
        Figure(
            file,
            context.names[file] if context.names else "",
            shown.get((file, page)) or partial(context.files[file].picture, (page or 1) - 1),
            answer.decisive_first,
        )
        # The images that a user gave keep their order.
        for file, page in (places if context.names else sorted(places, key=lambda place: place[0]))
    )
    context.query = replace(context.query, figures=figures)
