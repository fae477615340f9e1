"""What the pixels in and around a line of text show that its characters do not."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from statistics import median_low

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from moce.evidence.geometry import (
    Box,
    area,
    clip,
    enclose,
    height,
    overlap_x,
    overlap_y,
    shared_area,
    width,
)
from moce.evidence.records import TextLine

Pixels = NDArray[np.uint8]
"""1 where there is ink, and 0 elsewhere."""

_TALL = 40
"""Each line is scaled to this height in pixels."""
_CONTRAST = 40
DASH = re.compile(r"[-=~_\u2010-\u2015\u2212\u30fc\u4e00\uff0d]")


class Ink:
    """A line's print, with twice its height on either side."""

    def __init__(self, image: Image.Image, line: TextLine, neighbours: Iterable[Box]) -> None:
        import cv2

        x0, y0, x1, y1 = line.box
        tall, self._text = max(y1 - y0, 1), line.text
        around = clip((x0 - 2 * tall, y0 - tall / 4, x1 + 2 * tall, y1 + tall / 4), image.size)
        self._scale = scale = _TALL / tall
        self._left = around[0]

        def moved(box: Box) -> Box:
            corners = np.subtract(box, around[:2] * 2) * scale
            return tuple(corners.round().astype(int).tolist())

        size = [max(side, 1) for side in moved(around)[2:]]
        grey = np.asarray(image.crop(around).convert("L").resize((size[0], size[1])))
        self._box = left, top, right, bottom = clip(moved(line.box), (size[0], size[1]))
        inside = grey[top:bottom, left:right]
        level, _ = cv2.threshold(inside, 0, 1, cv2.THRESH_OTSU)
        ink = (grey > level) if np.median(grey[top:bottom]) <= level else (grey <= level)
        self._grey = grey
        self._pixels = (ink & (np.ptp(inside) > _CONTRAST)).astype(np.uint8)
        rules = cv2.morphologyEx(self._pixels, cv2.MORPH_OPEN, np.ones((1, 2 * _TALL + 1)))
        unruled = self._pixels > cv2.dilate(rules, np.ones((3, 1)))
        marks = [b for b in blots(unruled.astype(np.uint8)) if top < (b[1] + b[3]) / 2 < bottom]
        self._own = [b for b in marks if left <= (b[0] + b[2]) / 2 <= right]
        letters = [b for b in self._own if 0.25 * _TALL < height(b) < 1.2 * _TALL]
        self._letters = sorted(letters)
        self._size = float(np.percentile([height(b) for b in letters] or [_TALL], 80))
        others = [moved(box) for box in neighbours if box != line.box and shared_area(box, around)]
        self._blots = [
            b
            for b in marks
            if b in self._own or all(2 * shared_area(b, o) < area(b) for o in others)
        ]

    @property
    def letter_height(self) -> float:
        return self._size / self._scale

    def spans(self) -> list[tuple[float, float]]:
        """The left and right of each stretch of the line that has ink, in the picture's pixels."""
        columns = np.zeros(self._pixels.shape[1] + 2, int)
        for x0, _, x1, _ in self._own:
            columns[x0 + 1 : x1 + 1] = 1
        edges = (np.flatnonzero(np.diff(columns)) / self._scale + self._left).tolist()
        return list(zip(edges[::2], edges[1::2], strict=True))

    def letters(self, narrow: bool = False) -> list[tuple[float, float]]:
        """The left and right of each mark as tall as a small letter. An "l" counts if `narrow`."""
        tall = [b for b in self._letters if height(b) > 0.55 * self._size]
        return [self._span(b) for b in tall if narrow or width(b) > 0.35 * self._size]

    def broken(self, raised: int = 0) -> bool:
        """Whether its letters have crumbled: more pieces float than `raised` marks explain."""
        foot = median_low([b[3] for b in self._letters] or [0])
        pieces = [b for b in self._own if 0.12 * self._size < foot - b[3] < 0.6 * self._size]
        # The dot in a zero is no piece.
        pieces = [
            b for b in pieces if all(a == b or shared_area(a, b) < area(b) for a in self._letters)
        ]
        return len(pieces) - raised > 0.1 * len(self._letters)

    def crisp(self) -> bool:
        """Whether it is strong print on even paper, as against a photo's texture or a smudge."""
        left, top, right, bottom = self._box
        grey, inked = (plane[top:bottom, left:right] for plane in (self._grey, self._pixels))
        if not 0.05 < inked.mean() < 0.45:
            return False
        ink, paper = grey[inked > 0], grey[inked == 0]
        contrast = abs(np.median(ink) - np.median(paper))
        return bool(
            contrast > 2 * _CONTRAST and np.median(abs(paper - np.median(paper))) < 0.06 * contrast
        )

    def dashes(self) -> list[tuple[float, float]]:
        """The left and right of each dash that is no part of a broken rule or a row of dashes."""
        dashes = self._dashes()
        flat = [b for b in self._blots if height(b) < 0.35 * self._size]
        return [
            self._span(dash)
            for dash in dashes
            if width(dash) > 1.8 * height(dash)
            and all(
                b == dash or -overlap_x(b, dash) > self._size or overlap_y(b, dash) < -2
                for b in flat
            )
        ]

    def raised(self) -> Iterator[tuple[float, float, int]]:
        """The left, right and count of each run of small marks that end a word above its line."""
        size = self._size
        words: list[list[Box]] = []
        for letter in sorted(b for b in self._own if height(b) > 0.35 * size):
            if words and letter[0] - enclose(words[-1])[2] < 0.8 * size:
                words[-1].append(letter)
            else:
                words.append([letter])
        for word in words:
            for at in range(max(len(word) - 4, 1), len(word)):
                body, run = word[max(at - 3, 0) : at], word[at:]
                # A bracket or a letter with a tail hangs below the line.
                foot = median_low(b[3] for b in body)
                tall = max(height(b) for b in body[-2:])
                if (
                    overlap_x(enclose(body), run[0]) < 0.15 * size
                    and all(
                        foot - b[3] > 0.25 * tall
                        and foot - b[1] > 0.95 * tall
                        and height(b) < 0.87 * tall
                        for b in run
                    )
                    and self._blank_below(enclose(run), foot)
                ):
                    # Small digits run together.
                    count = sum(max(round(1.3 * width(b) / height(b)), 1) for b in run)
                    yield *self._span(enclose(run)), count
                    break

    def accents(self) -> list[float]:
        """The middle of each small mark that stands just above a letter."""
        return [
            sum(self._span(mark)) / 2
            for mark in self._own
            if 0.1 * self._size < max(width(mark), height(mark))
            and height(mark) < 0.45 * self._size
            and any(
                overlap_x(mark, letter) > 0.7 * width(mark)
                and -2 <= letter[1] - mark[3] < 0.3 * self._size
                for letter in self._letters
            )
        ]

    def struck(self) -> bool:
        """Whether an unbroken stroke, level or slanted, has print both above and below it."""
        import cv2

        left, top, right, bottom = self._box
        pixels = self._pixels[top:bottom, left:right]
        tall, wide = pixels.shape
        length = int(np.clip(0.65 * wide, 0.7 * _TALL, 2.2 * _TALL))
        for slope in np.linspace(-1, 1, 21) * min(0.8 * tall / wide, 0.3):
            shear = np.array([[1, 0, 0], [slope, 1, (tall - slope * wide) / 2]])
            level = cv2.warpAffine(pixels, shear, (wide, 2 * tall), flags=cv2.INTER_NEAREST)
            strokes = cv2.morphologyEx(level, cv2.MORPH_OPEN, np.ones((1, length)), borderValue=0)
            for x0, y0, x1, y1 in blots(strokes) if strokes.any() else ():
                sides = level[max(y0 - 6, 0) : max(y0 - 2, 0), x0:x1], level[y1 + 2 : y1 + 6, x0:x1]
                above, below = (np.convolve(side.any(0), np.ones(9), "same") > 0 for side in sides)
                middle = abs((y0 + y1) / 2 - tall) < 0.25 * tall
                if middle and y1 - y0 < 0.25 * _TALL and (above & below).mean() > 0.4:
                    return True
        return False

    def check_boxes(self, within: bool) -> int:
        """How many hollow squares or circles stand by themselves, in the line or also beside it."""
        import cv2

        count = 0
        spaced = re.search(r"(?<!\S)\w \w \w(?!\S)", self._text)
        for blot in set(self._own if within else self._blots) - set(
            self._own if spaced or count_wide(self._text) else ()
        ):
            x0, y0, x1, y1 = blot
            if not (0.75 * self._size < height(blot) < 1.45 * _TALL and self._apart(blot, 0.25)):
                continue
            pixels = self._pixels[y0:y1, x0:x1]
            outlines, _ = cv2.findContours(pixels, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            filled = cv2.drawContours(np.zeros_like(pixels), outlines, -1, 1, cv2.FILLED)
            # A tick may stick out of its box.
            body = cv2.morphologyEx(filled, cv2.MORPH_OPEN, np.ones((7, 7)), borderValue=0)
            *_, wide, tall = cv2.boundingRect(body)
            even = tall > 0.75 * self._size and 0.89 < wide / tall < 1.13
            hollow = body.sum() > max(0.74 * wide * tall, 1.25 * (pixels & body).sum())
            # A circle needs more room than a square to differ from a letter.
            if even and hollow and (body.sum() > 0.9 * wide * tall or self._apart(blot, 0.45)):
                count += 1
        return count

    def lost_minus(self) -> bool:
        """Whether a number's line has more dashes in print than in its text."""
        return bool(re.search(r"\d", self._text)) and len(self._dashes()) > len(
            DASH.findall(self._text)
        )

    def raised_digit(self) -> bool:
        """Whether the last digit of the text may be raised. `raised` asks for clearer print."""
        if len(self._letters) < 2 or not re.search(r"\d\d$", self._text):
            return False
        before, last = self._letters[-2:]
        rise = np.subtract(before, last) / height(before)
        return bool(rise[3] > 0.3 and rise[1] > 0.05 and overlap_x(before, last) <= 1)

    def exceeds_text(self) -> bool:
        """Whether there are more letters in print, or wider ones, than the text could have."""
        columns = np.zeros(self._pixels.shape[1] + 1, int)
        for x0, _, x1, _ in self._letters:
            columns[x0 + 1 : x1] = 1
        count = len(self._text.replace(" ", "")) + 2 * count_wide(self._text)
        printed = int((np.diff(columns) > 0).sum())
        return bool(printed > 1.15 * count + 0.9 or columns.sum() > (count + 1) * 1.1 * self._size)

    def _dashes(self) -> list[Box]:
        """Flat marks beside a letter, at about half its height."""
        return [
            b
            for b in self._blots
            if 0.25 * self._size < width(b) < 1.5 * self._size
            and height(b) < min(0.7 * width(b), 0.3 * self._size)
            and self._apart(b, 0)
            and any(
                -overlap_x(b, letter) < 0.8 * self._size
                and 0.3 < ((b[1] + b[3]) / 2 - letter[1]) / height(letter) < 0.75
                for letter in self._letters
            )
        ]

    def _blank_below(self, mark: Box, foot: int) -> bool:
        """Whether there is only paper down to `foot`. Faded print loses the feet of its letters."""
        x0, y0, x1, y1 = mark
        inset = (x1 - x0) // 4
        below = self._grey[(y1 + foot) // 2 : foot, x0 + inset : x1]
        contrast = np.ptp(self._grey[y0:foot, x0:x1])
        return bool(below.size and np.ptp(below) < 0.2 * contrast)

    def _span(self, blot: Box) -> tuple[float, float]:
        return self._left + blot[0] / self._scale, self._left + blot[2] / self._scale

    def _apart(self, blot: Box, gap: float) -> bool:
        """Whether nothing else, outside it, is within so many letter heights along the line."""
        return all(
            shared_area(blot, other) == area(other) or -overlap_x(blot, other) >= gap * self._size
            for other in self._blots
            if height(other) < 1.4 * _TALL
        )


def stray_words(image: Image.Image, lines: Sequence[TextLine]) -> int:
    """How many runs of three or more marks of a letter's size lie outside all the lines."""
    import cv2

    sizes = [min(height(line.box), width(line.box)) for line in lines]
    tall = float(np.median(sizes or [image.height // 50 + 1]))
    scale = min(20 / max(tall, 1), 2)
    size = max(round(image.width * scale), 1), max(round(image.height * scale), 1)
    grey, tall = np.asarray(image.convert("L").resize(size)), tall * scale
    pixels = (cv2.absdiff(grey, cv2.medianBlur(grey, 41)) > 1.5 * _CONTRAST).astype(np.uint8)
    for line in lines:
        x0, y0, x1, y1 = clip(np.multiply(line.box, scale).tolist(), size)
        pixels[y0:y1, x0:x1] = 0
    letters = [
        b
        for b in blots(pixels)
        if 0.3 * tall < height(b) < 2.5 * tall and height(b) / 5 < width(b) < 4 * height(b)
    ]
    runs = np.zeros_like(pixels)
    for x0, y0, x1, y1 in letters:
        runs[(3 * y0 + y1) // 4 : (y0 + 3 * y1) // 4, x0 : x1 + (y1 - y0) // 2] = 1
    _, words = cv2.connectedComponents(runs)
    counts = Counter(words[(y0 + y1) // 2 - 1, x0] for x0, y0, _, y1 in letters)
    return sum(count > 2 for word, count in counts.items() if word)


def ink_of(grey: NDArray[np.uint8], sharp: bool = False) -> Pixels:
    """What is darker than the paper around it. Shading and shadows are not.

    With `sharp`, the blurred edges of strokes are left out, so that small marks keep their shape.
    """
    import cv2

    depth = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, np.ones((31, 31) if sharp else (11, 11)))
    inked = depth > (_CONTRAST if sharp else _CONTRAST // 2)
    if sharp:
        inked &= depth > cv2.dilate(depth, np.ones((3, 3))) // 2
    return np.asarray(inked, np.uint8)


def blots(pixels: np.ndarray) -> list[Box]:
    """The box of each connected mark."""
    import cv2

    found = cv2.connectedComponentsWithStats(pixels)[2][1:].tolist()
    return [(x, y, x + wide, y + tall) for x, y, wide, tall, count in found if count > 3]


def count_wide(text: str) -> int:
    """How many of its characters are East Asian, and so square and made of several marks."""
    return sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
