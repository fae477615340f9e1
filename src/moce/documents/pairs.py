"""A page's keys and their values, known by colons, type and place, in any language."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Literal, NamedTuple

from moce.documents.layout import Neighbours, Place, aligned
from moce.evidence.geometry import height, overlap_x

LONG_LINE = 30
"""From so many characters on, a line may have ended only because it ran out of room."""

_COLON = re.compile(r"(?:(?<!\d)|(?!.\d))[:\N{FULLWIDTH COLON}](?!//)")
_LETTER = re.compile(r"[^\W\d_]")
_LAST_WORDS = re.compile(r"(?<!\S)(?:[A-ZÀ-ÞА-Я][^\W\d]*(?: [a-zß-ÿа-я]+){1,2}|\S+) ?\W*$")
_FILLER = " _.…"
_KEY_WORDS = 8
_LONGEST_VALUE = 12
_FAR, _BELOW = 8, 3
"""In line heights."""


class Pair(NamedTuple):
    key: Place
    value: tuple[Place, ...]
    """Empty if nothing stands by the key."""
    way: Literal["after", "beside", "below"]
    closed: bool
    """Whether a colon says that the key is one. Without it, only its type or its place does."""


def is_label(text: str) -> bool:
    """Whether a text is a few words, with more letters than digits."""
    letters = len(_LETTER.findall(text))
    return letters > max(sum(map(str.isdigit, text)), 1) and len(text.split()) <= _KEY_WORDS


def keys_in(text: str) -> list[tuple[int, int]]:
    """The start and end of each key that a colon closes."""
    keys: list[tuple[int, int]] = []
    done = 0
    for colon in _COLON.finditer(text):
        start = max(done, colon.start() - 100)
        before = text[start : colon.start()]
        if (done or not is_label(before)) and (last := _LAST_WORDS.search(before)):
            start += last.start()
        in_sentence = not done and len(before.split()) > _KEY_WORDS
        if _LETTER.search(text, start, colon.start()) and not in_sentence:
            keys.append((start, colon.end()))
        done = colon.end()
    return keys


class PairFinder:
    def __init__(self, page: Neighbours) -> None:
        self._page, self._lines = page, page.lines
        self.keys = [keys_in(line.text) for line in page.lines]
        """The closed keys of each line."""
        self._beside: dict[int, int] = {}
        """The line of each value that stands beside its key, and the line of that key."""
        self._captions: set[int] = set()
        """The lines without a colon whose values stand under them."""
        starts = [start for number in range(len(self._lines)) for start in self._starts(number)]
        self._keyed = {key[0] for key, *_ in starts}
        self.pairs = [self._pair(*start) for start in starts]

    def _starts(self, number: int) -> Iterator[tuple[Place, Place | None, bool]]:
        """Each key of a line, the start of its value if that is in its row, and its closure."""
        page, text, keys = self._page, self._lines[number].text, self.keys[number]
        for (start, end), (stop, _) in zip(keys, [*keys[1:], (len(text), 0)], strict=False):
            if text[end:stop].strip(_FILLER):
                yield (number, start, end), (number, end, stop), True
            else:
                last = stop == len(text)
                yield (number, start, end), self._value_beside(number) if last else None, True
        if not keys and number not in self._beside and is_label(text):
            if self._labels_next(number) and (value := self._value_beside(number)):
                yield page.whole(number), value, False
            elif self._labels_below(number):
                self._captions.add(number)
                yield page.whole(number), None, False

    def _value_beside(self, key: int) -> Place | None:
        right = self._page.right(key)
        if right is not None and self._lines[right].text.strip() == ":":
            right = self._page.right(right)
        if right is None or self.keys[right] or self._heads_block(key, right):
            return None
        self._beside[right] = key
        return self._page.whole(right)

    def _heads_block(self, key: int, right: int) -> bool:
        """Whether a key goes with the lines under it, and not with far text in another column."""
        page, under = self._page, self._page.column(key, 2)
        if not page.opens_block(key) or not is_label(self._lines[right].text):
            return False
        if under and self.keys[under[0]] and any(self.keys[n] for n in page.column(right, 1)):
            return True
        plain = [n for n in under if not self.keys[n] and aligned(self._lines[key], self._lines[n])]
        return len(plain) == 2 and page.across(key, right) > _FAR

    def _labels_next(self, number: int) -> bool:
        """Whether a line without a colon stands out from the next, or is alone with it."""
        lines, left = self._lines, self._page.left
        if number + 1 == len(lines) or left[number + 1] is None:
            return False
        line, following = lines[number], lines[number + 1]
        if line.bold != following.bold:
            return line.bold
        last = number + 2 == len(lines) or left[number + 2] is None
        paired = last or is_label(lines[number + 2].text)
        two = last and left[number] is None and not line.bold
        two = two and not (self._labels_below(number) and self._labels_below(number + 1))
        two = two and self._page.above[number] not in self._captions
        return paired and (two or not is_label(following.text))

    def _labels_below(self, number: int) -> bool:
        """Whether a line without a colon stands out from the one under it, as a form's label."""
        under = self._page.column(number, 1)
        if not under:
            return False
        line, value = self._lines[number], self._lines[under[0]]
        smaller = height(line.box) < 0.8 * height(value.box) and self._page.exact
        return aligned(line, value) and not value.bold and (line.bold or smaller)

    def _pair(self, key: Place, first: Place | None, closed: bool) -> Pair:
        page, number = self._page, key[0]
        way: Literal["after", "beside", "below"] = "below"
        if first:
            way = "after" if first[0] == number else "beside"
        elif (below := page.below[number]) is not None and page.gap(number, below) < _BELOW:
            last = not closed or key[1:] == self.keys[number][-1]
            # Where keys have colons, a line without one is more likely a value than a key.
            keyed = self.keys[below] if closed else below in self._keyed
            free = not keyed and below not in self._beside
            first = page.whole(below) if free and last else None
        if first is None:
            return Pair(key, (), way, closed)
        ended = first[2] < len(self._lines[first[0]].text)
        rest = (
            self.continuation(first[0], number) if not ended and is_label(page.text(first)) else []
        )
        rest = [*takewhile(lambda n: page.gap(page.above[n], n) < page.spacing + 0.5, rest)]
        return Pair(key, (first, *map(page.whole, rest)), way, closed)

    def continuation(self, first: int, key: int) -> list[int]:
        """The lines that carry a value on downwards. `first` and `key` are the lines of both."""
        page, lines = self._page, self._lines
        line, keyed = lines[first], lines[key]
        long = len(line.text) > LONG_LINE

        def continues(number: int) -> bool:
            other = lines[number]
            if self.keys[number] or self._beside.get(number, key) != key:
                return False
            if other.bold and not line.bold:
                return False
            if first == key:
                # Under a key's own line, only an indented line or running prose is its value.
                indented = line.box[0] + height(line.box) < other.box[0] < line.box[2]
                return page.left[number] is None and (indented or (long and aligned(line, other)))
            # Prose that starts beside its key may wrap round to the key's own margin.
            wraps = long and other.box[0] < keyed.box[2] and overlap_x(line.box, other.box) > 0
            left = page.left[number]
            labelled = (
                left is not None and keyed.box[2] < other.box[0] and aligned(lines[left], keyed)
            )
            return wraps or (aligned(line, other) and not labelled)

        return list(takewhile(continues, page.column(first, _LONGEST_VALUE)))
