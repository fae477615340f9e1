"""The view of an answer as HTML. It needs no script, so it also works in a notebook."""

import re
from functools import cache
from typing import TYPE_CHECKING, Any

from moce.evidence.geometry import area
from moce.evidence.store import Evidence
from moce.report.marks import UNCITED, colours, tinted
from moce.report.subject import Subject, captions, data_url, encoded, fitted
from moce.schema.answer import MEANINGS, Answer, Step, spelt_out

if TYPE_CHECKING:
    from jinja2 import Environment

_MASK_EDGE = 640


def page(subject: Subject, answer: Answer) -> str:
    """A whole document that loads nothing."""
    return render("report.html", title=subject.question, view=view(subject, answer))


def fragment(subject: Subject, answer: Answer) -> str:
    """The view with its styles, to be put into another page."""
    return render("fragment.html", view=view(subject, answer))


def view(subject: Subject, answer: Answer) -> str:
    """The view alone, for a page that includes `view.css`."""
    previews = [*subject.pictures, *subject.option_pictures]
    names = captions([preview.page for preview in subject.pictures], len(subject.option_pictures))
    return render(
        "view.html",
        subject=subject,
        answer=answer,
        said=spelt_out(answer.answer, subject.options),
        meaning=MEANINGS[answer.support],
        colours=colours(answer),
        uncited=UNCITED,
        figures=list(zip(names, previews, strict=True)),
        # Small regions lie on top, where they can be pointed at.
        regions=sorted(
            (item for item in answer.evidence if item.ref.bbox),
            key=lambda item: -area(item.ref.bbox or (0, 0, 0, 0)),
        ),
        by_id={item.id: item for item in answer.evidence},
        pieces=_pieces,
        mask_url=_mask_url,
    )


def render(template: str, **values: Any) -> str:
    """Every value is escaped, but for what another call of this has returned."""
    from markupsafe import Markup

    return Markup(_templates().get_template(template).render(values))


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    return Environment(
        loader=PackageLoader("moce.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _pieces(step: Step) -> list[tuple[str, list[str]]]:
    """Runs of text, each with the ids that follow it. Ids that the text omits come last."""
    parts = re.split(r"\[(E\d+(?:, E\d+)*)\]", step.text)
    named = [group.split(", ") for group in parts[1::2]]
    rest = [cite for cite in step.cites if not any(cite in ids for ids in named)]
    return list(zip(parts[::2], [*named, rest], strict=True))


def _mask_url(item: Evidence, colour: str) -> str:
    assert item.ref.mask is not None
    height, width = item.ref.mask.size
    layer = tinted(item.ref.mask, colour, fitted((width, height), _MASK_EDGE))
    return data_url(encoded(layer, "PNG"), "png")
