"""Groups of check boxes and radio buttons, from the marks that start their labels."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from moce.documents.layout import COLUMN_REACH, Neighbours, Place, aligned
from moce.documents.pairs import keys_in
from moce.evidence.page import EMPTY, MARKED

MARK = re.compile(f"[{MARKED}{EMPTY}]")
_KEY_REACH = 3
"""In line heights, from a key down to its first option."""


class Option(NamedTuple):
    label: Place
    """For a box that stands alone after a key, this is that key."""
    marked: bool
    line: int
    """The line that has its box."""


class OptionGroup(NamedTuple):
    key: Place | None
    options: list[Option]
    """A single option is a yes or a no."""


def find_options(page: Neighbours) -> list[OptionGroup]:
    groups: list[OptionGroup] = []
    group_of: dict[int, OptionGroup] = {}
    for number in range(len(page.lines)):
        for key, options in _runs(page, number):
            group = OptionGroup(key, []) if key else _group_for(page, number, group_of)
            if any(option.label[1] == option.label[2] for option in options):
                # Of several boxes without labels, nothing here says what each one means.
                if len(options) > 1 or group.options or not group.key or _in_grid(page, number):
                    continue
                groups.append(OptionGroup(None, [options[0]._replace(label=group.key)]))
                continue
            if not group.options:
                groups.append(group)
            group.options.extend(options)
            group_of[number] = group
    return groups


def _in_grid(page: Neighbours, number: int) -> bool:
    """Whether a box without a label has another such box beside it."""
    beside = (n for n in (page.left[number], page.right(number)) if n is not None)
    return any(MARK.fullmatch(page.lines[n].text.strip()) for n in beside)


def _runs(page: Neighbours, number: int) -> Iterator[tuple[Place | None, list[Option]]]:
    """The options of a line, split at its keys, each run with the key that leads up to it."""
    text = page.lines[number].text
    marks = [found.start() for found in MARK.finditer(text)]
    key = _trimmed(text, (number, 0, marks[0])) if marks and text[: marks[0]].strip() else None
    options: list[Option] = []
    for start, stop in zip(marks, [*marks[1:], len(text)], strict=False):
        label = text[start + 1 : stop].rstrip()
        ending = [at for at, end in keys_in(f":{label}") if end > len(label) and at > 2]
        end = start + ending[0] if ending and stop < len(text) else stop
        options.append(
            Option(_trimmed(text, (number, start + 1, end)), text[start] == MARKED, number)
        )
        if end < stop:
            yield key, options
            key, options = _trimmed(text, (number, end, stop)), []
    if options:
        yield key, options


def _trimmed(text: str, place: Place) -> Place:
    number, start, end = place
    start = end - len(text[start:end].lstrip())
    return number, start, start + len(text[start:end].rstrip())


def _group_for(page: Neighbours, number: int, group_of: dict[int, OptionGroup]) -> OptionGroup:
    """The group that a line's options carry on, or a new one with the key that stands nearest."""
    lines, left, above = page.lines, page.left[number], page.above[number]
    gap = page.gap(above, number)
    stacked = above is not None and gap <= COLUMN_REACH and aligned(lines[above], lines[number])
    over = group_of.get(above) if above is not None and stacked else None
    caption = None
    if above is not None and gap <= _KEY_REACH and not MARK.search(lines[above].text):
        keys = keys_in(lines[above].text)
        if not keys or keys[-1][1] == len(lines[above].text):
            caption = page.whole(above)
    if left is None:
        return over or OptionGroup(caption, [])
    if left not in group_of:
        keys, text = keys_in(lines[left].text), lines[left].text
        if MARK.search(text) or (keys and keys[-1][1] < len(text)):
            return over or OptionGroup(caption, [])
        return OptionGroup((left, keys[-1][0] if keys else 0, len(text)), [])
    # Lists may stand side by side, each under a key of its own.
    beside = group_of[left]
    if beside.key and lines[beside.key[0]].row < lines[left].row:
        if caption and caption != beside.key and lines[caption[0]].row == lines[beside.key[0]].row:
            return OptionGroup(caption, [])
        if over and over.key and lines[over.key[0]].row == lines[beside.key[0]].row:
            return over
    return beside
