"""From the characters that OCR recognised to lines of text, corrected against the ink."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import median

import numpy as np
from PIL import Image

from moce.documents.characters import Character, RawLine
from moce.documents.checkboxes import EMPTY, MARKED, CheckBox, check_boxes
from moce.documents.ink import DASH, Ink, count_wide
from moce.documents.scripts import signs_of_other_script, with_unknown_letters
from moce.evidence.geometry import Box, centre, enclose, height, overlap_x, overlap_y, width
from moce.evidence.records import TextLine
from moce.evidence.values import SIGNS

_RAISED = str.maketrans("0123456789()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁽⁾")
_LOWERED = {raised: plain for plain, raised in _RAISED.items()}
_NOTE = re.compile(r"(?<=[^\s⁻⁰¹²³⁴-⁹⁽])[⁰¹²³⁴-⁹⁽⁾]+(?![\w/])")
_BASE = re.compile(r"(?<![^\W\d])[^\W\d]{1,2}$|[x\u00d7·*] ?10$")
"""What a power may follow: a unit, a variable, or the ten of scientific notation."""
_SURE = 0.9
_LABEL_GAP = 3.0
"""How many of its own heights a check box may stand from its label."""
_LOOKALIKE = re.compile(r"[^\w©®@]|[口ロ回区凶図☒]")


def proofread(image: Image.Image, lines: Sequence[RawLine], threshold: float) -> list[TextLine]:
    """The lines with their words' edges, minus signs and check boxes, and no footnote marks.

    Those read with less confidence than `threshold` are dropped, unless they are in another script.
    """
    if level := [line for line in lines if line.level and line.text]:
        boxes = check_boxes(image, median(height(line.box) for line in level))
        others = [line for line in lines if not (line.level and line.text)]
        lines = _with_check_boxes(level, _not_letters(boxes, level)) + others
    corners = np.array([line.box for line in lines]).reshape(-1, 4)
    done, signs = [], []
    for line in lines:
        near = (corners[:, 1] < line.box[3] + height(line.box)) & (corners[:, 3] > line.box[1])
        ink = Ink(image, _plain(line), [lines[at].box for at in np.flatnonzero(near).tolist()])
        signs.append(signs_of_other_script(line, ink))
        done.append(_mended(line, ink) if line.level and line.text else _plain(line))
    return with_unknown_letters(done, signs, threshold)


def _mended(line: RawLine, ink: Ink) -> TextLine:
    line = _without_footnote_marks(_with_superscripts(_with_minus_signs(line, ink), ink), ink)
    if _lost_accent(line, ink):
        line = line._replace(flaw="may have lost an accent")
    return replace(_plain(line), words=_word_edges(line, ink.spans()))


def _plain(line: RawLine) -> TextLine:
    return TextLine(line.text, line.box, round(line.score, 3), flaw=line.flaw)


def _word_edges(line: RawLine, spans: Sequence[tuple[float, float]]) -> tuple[tuple[int, int], ...]:
    """Words part at the widest blank between their characters, and end where their ink does."""
    words, reach = line.words, 0.6 * height(line.box)
    blanks = [(a[1], b[0]) for a, b in pairwise(spans)]
    edges = [max(line.box[0], words[0][0].x - reach), min(line.box[2], words[-1][-1].x + reach)]
    if inked := [span for span in spans if span[1] > edges[0] and span[0] < edges[1]]:
        edges = [max(edges[0], inked[0][0]), min(edges[1], inked[-1][1])]
    for before, after in pairwise(words):
        left, right = before[-1].x, after[0].x
        between = [(a, b) for a, b in blanks if b > left and a < right]
        middle = ((left + right) / 2,) * 2
        edges[-1:-1] = max(between, key=lambda blank: blank[1] - blank[0], default=middle)
    ordered = np.clip(np.maximum.accumulate(edges), line.box[0], line.box[2]).round().astype(int)
    return tuple(zip(ordered[::2].tolist(), ordered[1::2].tolist(), strict=True))


def _with_minus_signs(line: RawLine, ink: Ink) -> RawLine:
    """Put back each dash that is printed directly before or after a number and was not read."""
    for left, right in ink.dashes() if re.search(r"\d", line.text) else ():
        x, size = (left + right) / 2, ink.letter_height
        printed = [character for character in line.characters if not character.text.isspace()]
        if any(DASH.match(c.text) and left - size < c.x < right + size for c in printed):
            continue
        before = [c for c in printed if left - 0.9 * size < c.x <= x]
        after = [c for c in printed if x < c.x < right + 1.3 * size]
        ends = bool(before) and before[-1].text.isdigit()
        if ends and not after:
            at = line.characters.index(before[-1]) + 1
        elif not ends and after and (after[0].text.isdigit() or after[0].text in SIGNS):
            at = line.characters.index(after[0])
        else:
            continue
        characters = (*line.characters[:at], Character("-", x, line.score), *line.characters[at:])
        x0, y0, x1, y1 = line.box
        line = line._replace(
            box=(min(x0, int(left)), y0, max(x1, round(right)), y1), characters=characters
        )
    return line


def _with_superscripts(line: RawLine, ink: Ink) -> RawLine:
    """Write the digits that are small and raised at the end of a word as superscripts."""
    characters, slack = list(line.characters), 0.2 * ink.letter_height
    # These float above the baseline too, and are no sign of crumbled print.
    floating = line.text.count("%") + line.text.count("-")
    for left, right, count in ink.raised() if re.search(r"\d", line.text) else ():
        under = [
            at
            for at, c in enumerate(characters)
            if left - slack < c.x < right + 2 * slack and not c.text.isspace()
        ]
        if len(under) < count or ink.broken(count + floating):
            continue
        rest = "".join(c.text for c in characters[under[-count] :]).translate(_LOWERED)
        mark = re.match(r"(\d{1,2}|\(\d{1,2}\))(?![.,:/-]?\w)", rest)
        if mark and len(mark[0]) == count:
            for at, letter in enumerate(mark[0].translate(_RAISED), under[-count]):
                characters[at] = characters[at]._replace(text=letter)
    return line._replace(characters=tuple(characters))


def _without_footnote_marks(line: RawLine, ink: Ink) -> RawLine:
    """Take out superscripts that end a word, so that 318 with note 1 is 318.

    Powers stay. So do what may be cents, and the line gets a flaw.
    """
    text = "".join(character.text for character in line.characters)
    for mark in reversed(list(_NOTE.finditer(text))):
        before, (start, end) = text[: mark.start()], mark.span()
        if end - start == 2 and re.search(rf"[{SIGNS}] ?[\d,]+$", before):
            line = line._replace(flaw="ends in raised digits, which may be cents")
        elif not _BASE.search(before):
            x0, y0, x1, y1 = line.box
            if not text[end:].strip():
                last, first = line.characters[start - 1 : start + 1]
                middle, ends = (last.x + first.x) / 2, [right for _, right in ink.spans()]
                x1 = max(round(min(ends, key=lambda x: abs(x - middle), default=middle)), x0 + 1)
            kept = line.characters[:start] + line.characters[end:]
            line = line._replace(box=(x0, y0, x1, y1), characters=kept)
    return line


def _lost_accent(line: RawLine, ink: Ink) -> bool:
    """Whether a mark is printed over a plain letter that the recogniser was unsure of."""
    unsure = [c for c in line.characters if c.score < _SURE and c.text.lower() in "acegnorsuyz"]
    dotted = [c for c in line.characters if c.text in "ij" or not c.text.isascii()]
    return any(
        min(unsure + dotted, key=lambda c: abs(c.x - x)) in unsure
        and any(abs(c.x - x) < 0.4 * ink.letter_height for c in unsure)
        for x in (ink.accents() if unsure and not ink.broken() else ())
    )


def _same_row(a: Box, b: Box) -> bool:
    return overlap_y(a, b) > 0.6 * min(height(a), height(b))


def _on(box: Box, character: Character) -> bool:
    return box[0] - 0.2 * width(box) <= character.x <= box[2] + 0.2 * width(box)


def _not_letters(boxes: Sequence[CheckBox], lines: Sequence[RawLine]) -> list[CheckBox]:
    """Those of a known state that are neither a letter nor a frame around one."""
    read: dict[CheckBox, str] = {}
    for one in boxes:
        row = [line for line in lines if _same_row(line.box, one.box)]
        text = "".join(c.text for line in row for c in line.characters if _on(one.box, c)).strip()
        # East Asian letters are square.
        script = (
            text
            and sum(count_wide(line.text) for line in row if overlap_x(line.box, one.box) > 0)
            > 2 + len(text)
            and text.isalpha()
        )
        mark = re.fullmatch(r"[xXvV]?" if one.marked else r"[oO0]?", _LOOKALIKE.sub("", text))
        if one.marked is not None and row and mark and not script:
            read[one] = text

    def in_group(one: CheckBox) -> bool:
        """Radio buttons come in rows or columns, of which not all can be taken for an O."""
        group = [
            other
            for other in read
            if other.round
            and abs(height(other.box) - height(one.box)) <= max(0.1 * height(one.box), 1)
            and (_same_row(one.box, other.box) or overlap_x(one.box, other.box) > 0)
        ]
        return len(group) > 1 and any(other.marked for other in group)

    return [one for one in read if not one.round or in_group(one)]


def _with_check_boxes(lines: Sequence[RawLine], boxes: Sequence[CheckBox]) -> list[RawLine]:
    """Cut the lines at the boxes, and start each box's label with its state.

    A box without a label, as in a grid of choices, is a line of its own.
    """
    pieces = [piece for line in lines for piece in _cut(line, [one.box for one in boxes])]
    rows: list[list[CheckBox]] = []
    for one in sorted(boxes, key=lambda one: centre(one.box)[1]):
        if rows and _same_row(rows[-1][0].box, one.box):
            rows[-1].append(one)
        else:
            rows.append([one])
    for row in rows:
        # Labels stand on the same side of all the boxes in a row.
        sides = [[_label(one.box, pieces, right) for one in row] for right in (True, False)]
        gaps = np.array([[gap for gap, _ in side] for side in sides])
        side = int(gaps[0].sum() > gaps[1].sum() + 0.2 * len(row))
        for one, (gap, label), other in zip(row, sides[side], gaps[1 - side], strict=True):
            state = Character(MARKED if one.marked else EMPTY, centre(one.box)[0], 1.0)
            if label and label in pieces:
                pieces.remove(label)
                x = min(state.x, label.box[0])
                characters = state._replace(x=x), Character(" ", x, 1.0), *label.characters
                flaw = "has a check box that may be its neighbour's" if other < gap - 0.3 else ""
                pieces.append(RawLine(enclose([one.box, label.box]), characters, flaw=flaw))
            else:
                pieces.append(RawLine(one.box, (state,)))
    return pieces


def _cut(line: RawLine, boxes: Sequence[Box]) -> Iterator[RawLine]:
    """The parts of a line between the boxes, less what the boxes themselves were read as."""
    x0, y0, x1, y1 = line.box
    met = sorted(box for box in boxes if _same_row(line.box, box) and overlap_x(line.box, box) > 0)
    rest = [c for c in line.characters if not any(_on(box, c) for box in met)]
    if not met:
        yield line
        return
    for left, right in zip([x0, *(b[2] for b in met)], [*(b[0] for b in met), x1], strict=True):
        part = RawLine((left, y0, right, y1), tuple(c for c in rest if left <= c.x < right))
        if any(map(str.isalnum, part.text)):
            words, margin = part.words, 0.5 * (y1 - y0)
            left, right = (
                max(left, int(words[0][0].x - margin)),
                min(right, round(words[-1][-1].x + margin)),
            )
            yield part._replace(box=(left, y0, right, y1))


def _label(box: Box, lines: Sequence[RawLine], right: bool) -> tuple[float, RawLine | None]:
    """The gap, in box heights, to the nearest line on one side, and that line if it is in reach."""
    found: tuple[float, RawLine | None] = _LABEL_GAP, None
    for line in lines:
        if _same_row(line.box, box) and (centre(line.box)[0] > centre(box)[0]) == right:
            words = line.words
            gap = (words[0][0].x - box[2] if right else box[0] - words[-1][-1].x) / height(box)
            if gap < found[0]:
                found = gap, line
    return found
