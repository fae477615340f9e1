"""The view of an answer as HTML. It needs no script, so it also works in a notebook."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from threading import Lock
from typing import TYPE_CHECKING, Any, NamedTuple

from cachetools import LRUCache, cached

from moce.evidence.geometry import area
from moce.evidence.store import Evidence
from moce.report.closeups import of_cited
from moce.report.images import (
    UNCITED,
    captions,
    colours,
    data_url,
    encoded,
    figures_of,
    is_print,
    size_within,
    tinted,
)
from moce.report.tables import excerpt
from moce.schema.answer import Answer, CheckedAnswer, ParsedTable, Step, Trace, answer_text
from moce.schema.query import Figure, Picture, Query

_PIXELS, _EDGE = 2_500_000, 8000
"""Enough to read a page, or a long receipt, once it is enlarged."""
_MASK_EDGE = 640
_CACHED_PREVIEWS = 8


class CloseUpPreview(NamedTuple):
    url: str
    width: int
    ids: list[str]


@dataclass(frozen=True)
class PicturePreview:
    url: str
    size: tuple[int, int]
    """The size of the original picture, in whose pixels boxes are given."""
    page: int | None = None
    file: int = 0
    name: str = ""
    pixels: int = 0
    """The width of the copy at `url`."""
    close_ups: Sequence[CloseUpPreview] = ()


@dataclass(frozen=True)
class QueryPreview:
    """What is shown beside an answer: the question, small copies of its pictures, and tables."""

    question: str
    options: Sequence[str] = ()
    pictures: Sequence[PicturePreview] = ()
    option_pictures: Sequence[PicturePreview] = ()
    tables: Sequence[ParsedTable] = ()


def preview_query(query: Query, trace: Trace) -> QueryPreview:
    return QueryPreview(
        query.question,
        query.options,
        [preview_figure(figure, _jpeg_url) for figure in figures_of(query)],
        [preview_figure(Figure(0, "", picture), _jpeg_url) for picture in query.option_pictures],
        trace.tables,
    )


def preview_figure(figure: Figure, url_of: Callable[[Picture], str]) -> PicturePreview:
    """`url_of` gives the address of a picture's `small_jpeg`."""
    picture = figure.draw()
    shown = picture.shown
    return PicturePreview(
        url_of(shown),
        shown.frame.size,
        shown.frame.page,
        figure.file,
        figure.name,
        _small_size(shown)[0],
        [
            CloseUpPreview(one.url, one.width, [mark.name for mark in one.marks])
            for one in of_cited(picture, figure.file, figure.cited)
        ],
    )


@cached(LRUCache(_CACHED_PREVIEWS), key=lambda picture: picture.digest, lock=Lock())
def _jpeg_url(picture: Picture) -> str:
    return data_url(small_jpeg(picture), "jpeg")


def small_jpeg(picture: Picture) -> bytes:
    small = picture.image.resize(_small_size(picture), reducing_gap=1.5)
    return encoded(small, "JPEG", quality=80, subsampling=0)


def _small_size(picture: Picture) -> tuple[int, int]:
    size = picture.image.size
    return size_within(size, min(math.isqrt(_PIXELS * max(size) // min(size)), _EDGE))


if TYPE_CHECKING:
    from jinja2 import Environment


def page(query: QueryPreview, answer: Answer) -> str:
    """A whole HTML document that needs no other file."""
    return render("report.html", title=query.question, view=view(query, answer))


def fragment(query: QueryPreview, answer: Answer) -> str:
    """The view with its styles, to be put into another page."""
    return render("fragment.html", view=view(query, answer))


def view(query: QueryPreview, answer: Answer) -> str:
    """The view alone, for a page that includes `view.css`."""
    previews = [*query.pictures, *query.option_pictures]
    names = captions([(p.file, p.name, p.page) for p in query.pictures], len(query.option_pictures))
    figures, palette = list(zip(names, previews, strict=True)), colours(answer.cited)
    rank = {item.id: at for at, item in enumerate(answer.decisive_first)}
    return render(
        "view.html",
        query=query,
        several=len({preview.file for preview in query.pictures}) > 1,
        undrawn=len(
            {(item.ref.image, item.ref.page) for item in answer.cited if item.ref.bbox}
            - {(preview.file, preview.page) for preview in query.pictures}
        ),
        answer=answer,
        said=answer_text(answer.answer, query.options),
        meaning=answer.meaning,
        claims=answer.claims if isinstance(answer, CheckedAnswer) else [],
        colours=palette,
        uncited=UNCITED,
        figures=figures,
        close_ups=sorted(
            ((name, one) for name, preview in figures for one in preview.close_ups),
            key=lambda pair: rank[pair[1].ids[0]],
        ),
        # Small regions lie on top, where they can be pointed at.
        regions=sorted(
            (item for item in answer.evidence if item.ref.bbox),
            key=lambda item: -area(item.ref.bbox or (0, 0, 0, 0)),
        ),
        by_id={item.id: item for item in answer.evidence},
        tables=[(table, excerpt(table, palette)) for table in query.tables],
        is_print=is_print,
        pieces=_pieces,
        mask_url=_mask_url,
    )


def render(template: str, **values: Any) -> str:
    """The filled template. Every value is escaped, except HTML that this function returned."""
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
    layer = tinted(item.ref.mask, colour, size_within((width, height), _MASK_EDGE))
    return data_url(encoded(layer, "PNG"), "png")
