"""The headings that a part of a page stands under."""

from moce.documents.structure import structure
from moce.evidence.geometry import Box, centre, overlap_x, width
from moce.evidence.records import TextLine


def headings_over(lines: tuple[TextLine, ...], box: Box) -> tuple[str, ...]:
    """The nearest heading above a box, after those that it stands under in turn."""
    if not lines:
        return ()
    outline = structure(lines)
    above = [h.line for h in outline.headings if centre(lines[h.line].box)[1] < box[1]]
    # A heading in another column of the page is none of its own.
    alone = box[0] - min(line.box[0] for line in lines) < width(box)
    own = [
        n for n in above if overlap_x(lines[n].box, box) > 0 or (alone and lines[n].box[0] < box[0])
    ]
    if not own:
        return ()
    path = [own[-1], *outline.headings_above(own[-1])]
    # A title is often set in several lines, such as a company's name and the statement's.
    while path[-1] - 1 in above:
        path.append(path[-1] - 1)
    return tuple(lines[number].text for number in reversed(path))
