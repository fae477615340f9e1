"""Several receipts or other documents in one picture."""

from collections.abc import Sequence
from itertools import permutations
from statistics import median

import numpy as np
from PIL import Image

from moce.documents.layout import prose_lines, reading_order, within
from moce.evidence.geometry import Box, centre, clip, enclose, height
from moce.evidence.records import TextLine
from moce.evidence.values import PATTERNS, parse_number

Lines = Sequence[TextLine]

_FEWEST_LINES = 5
_SIDE = 400
"""Paper is told from its background in a picture of about this size."""
_CONTRAST = 25
_GAPS = (1.0, 2.5)
"""The least blank between documents side by side, and between stacked ones, in line heights."""


def sheets(image: Image.Image, lines: Lines) -> list[Box]:
    """A box for each document, in reading order. Empty unless there are several.

    They are separate pieces of paper, or else blocks of print that each read as a whole receipt.
    """
    if len(lines) < 2 * _FEWEST_LINES:
        return []
    unit = median(height(line.box) for line in lines)
    parts = _by_paper(image, lines, unit) or _by_print(lines, unit)
    margin = np.array([-1, -1, 1, 1]) * _GAPS[0] * unit / 2
    boxes = [
        clip((enclose(line.box for line in part) + margin).tolist(), image.size) for part in parts
    ]
    found = reading_order([TextLine("", box, 1) for box in boxes])
    return [line.box for line in found] if len(found) > 1 else []


def _by_paper(image: Image.Image, lines: Lines, unit: float) -> list[Lines]:
    """The lines on each light area, if a darker background parts them."""
    import cv2

    step = -(-max(image.size) // _SIDE)
    brush = np.ones((round(0.7 * unit / step) | 1,) * 2, np.uint8)
    paper = cv2.morphologyEx(np.asarray(image.convert("L").reduce(step)), cv2.MORPH_CLOSE, brush)
    level, light = cv2.threshold(paper, 0, 1, cv2.THRESH_OTSU)
    if (
        light.all()
        or not light.any()
        or paper[paper > level].mean() - paper[paper <= level].mean() < _CONTRAST
    ):
        return []
    _, areas = cv2.connectedComponents(cv2.morphologyEx(light, cv2.MORPH_OPEN, brush))
    groups: dict[int, list[TextLine]] = {}
    for line in lines:
        x, y = centre(line.box)
        groups.setdefault(int(areas[int(y // step), int(x // step)]), []).append(line)
    parts: list[Lines] = [g for area, g in groups.items() if area and len(g) >= _FEWEST_LINES]
    if len(parts) < 2:
        return []
    # Print on a dark band or in a shadow shows that it lies on the same paper.
    between = within(groups.get(0, []), enclose(line.box for part in parts for line in part))
    whole = all(_count_dates(part) or len(_amounts(part)) > 1 for part in parts)
    if len(between) > 0.02 * len(lines) or not whole or not _unrelated(parts):
        return []
    return parts


def _by_print(lines: Lines, unit: float) -> list[Lines]:
    """Cut along the widest blank that leaves whole receipts on both sides, and then cut those."""
    cuts = []
    for axis in (0, 1):
        ordered = sorted(lines, key=lambda line: line.box[axis])
        ends = np.maximum.accumulate([line.box[axis + 2] for line in ordered])
        for at in range(_FEWEST_LINES, len(lines) - _FEWEST_LINES + 1):
            if (gap := (ordered[at].box[axis] - ends[at - 1]) / unit) >= _GAPS[axis]:
                cuts.append((gap, ordered, at))
    for _, ordered, at in sorted(cuts, key=lambda cut: -cut[0])[:12]:
        parts = [reading_order(ordered[:at]), reading_order(ordered[at:])]
        if all(map(_is_receipt, parts)) and _unrelated(parts):
            return [piece for part in parts for piece in _by_print(part, unit)]
    return [lines]


def _is_receipt(lines: tuple[TextLine, ...]) -> bool:
    """Whether it opens with a name, and has amounts and a date or a few of its own."""
    heading = [line for line in lines if line.row == 0]
    named = len(heading) <= 2 and any(map(str.isalpha, heading[0].text)) and not _amounts(heading)
    # A column of bare amounts on the left belongs to the neighbour.
    margin = min(line.box[0] for line in lines) + 4 * height(heading[0].box)
    named &= any(line.box[0] < margin and any(map(str.isalpha, line.text)) for line in lines)
    prose = len(prose_lines(lines)) > 0.4 * len(lines)
    return named and not prose and 0 < _count_dates(lines) <= 4 and len(_amounts(lines)) > 1


def _unrelated(parts: Sequence[Lines]) -> bool:
    """Whether none repeats another's largest amount, as a card slip or a payment stub does."""
    return not any(
        ours and max(ours) in theirs and 2 * max(ours) >= max(theirs)
        for ours, theirs in permutations(map(_amounts, parts), 2)
    )


def _count_dates(lines: Lines) -> int:
    return len({found[0] for line in lines for found in PATTERNS["date"].finditer(line.text)})


def _amounts(lines: Lines) -> list[float]:
    texts = (PATTERNS["date"].sub("", line.text) for line in lines)
    found = (parse_number(one[0]) for text in texts for one in PATTERNS["amount"].finditer(text))
    return [abs(number) for number in found if number]
