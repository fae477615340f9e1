"""Lines, cut wherever a key or a value might start or end. Only the shapes of characters count."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from moce.documents.layout import Place
from moce.evidence.page import EMPTY, MARKED
from moce.evidence.records import TextLine

SHAPES = "Aax9:.,-()/#$?_M*"
"""A capital, a small letter, a letter without case, a digit, ten signs, a blank, a box, others."""

_SIGNS = {":": ":\uff1a", ".": ".。", ",": ",;、\uff0c", "/": "/", "#": "#°º№", "$": "%"}
_SIGNS |= {"?": "?\uff1f؟", "_": "_…", "M": MARKED + EMPTY}
_CATEGORIES = {"Lu": "A", "Ll": "a", "Lo": "x", "Lm": "x", "Mn": "x", "Mc": "x", "Nd": "9"}
_CATEGORIES |= {"Pd": "-", "Ps": "(", "Pe": ")", "Sc": "$"}
_FILLER = re.compile(r"[_.]{3,}|(?: \.){3,}|_+(?![Aa9])|(?<![Aa9])_+|_(?=A[Aa]+ ?\w*:)")
_SURE_CUT = re.compile(r"(?<!9):(?!//)|:(?!9|//)|\?(?= )|M|(?=M)")
_GLUED = re.compile(r"(?<!\S)(?:[Aa]a{2,}|[Aa]+[.#]+|x{2,})(?=[$9])|(?<!\S)9+(?=Aaa)")
_WORD = re.compile(r"\S+")
_PROSE_WORDS = 10


class _Shapes(dict[int, str]):
    def __missing__(self, code: int) -> str:
        letter = chr(code)
        sign = next((shape for shape, signs in _SIGNS.items() if letter in signs), None)
        shape = sign or _CATEGORIES.get(unicodedata.category(letter), "*")
        self[code] = " " if letter.isspace() else shape
        return self[code]


_SHAPE_OF = _Shapes()


class Piece(NamedTuple):
    place: Place
    text: str
    shape: str
    box: tuple[float, float, float, float]
    """Mirrored on a page that reads from right to left."""
    before: str
    after: str
    """The shapes of what its line prints on either side of it, up to three of each."""


def pieces_of(lines: Sequence[TextLine]) -> list[Piece]:
    """In reading order."""
    directions = [
        unicodedata.bidirectional(line.text[len(line.text) // 2 :][:1] or " ") for line in lines
    ]
    mirrored = directions.count("R") + directions.count("AL") > directions.count("L")
    pieces = [piece for n, line in enumerate(lines) for piece in _cut(n, line, mirrored)]
    if mirrored:
        pieces.sort(key=lambda piece: (lines[piece.place[0]].row, piece.box[0]))
    return pieces


def _cut(number: int, line: TextLine, mirrored: bool) -> Iterator[Piece]:
    shape = line.text.translate(_SHAPE_OF)
    left, top, right, bottom = line.box
    left, right = (-right, -left) if mirrored else (left, right)
    words = [word.span() for word in _WORD.finditer(shape)]
    step = (right - left) / max(len(shape), 1)
    edges: Sequence[tuple[float, float]] = line.words
    if len(edges) != len(words) or mirrored or any(a[0] > b[0] for a, b in pairwise(edges)):
        edges = [(left + start * step, left + end * step) for start, end in words]
    xs = [float(left)] * (len(shape) + 1)
    for (start, end), (x0, x1) in zip(words, edges, strict=True):
        xs[start : end + 1] = [x0 + (x1 - x0) * at / (end - start) for at in range(end - start + 1)]

    cuts = {0, len(shape), *(found.end() for found in _SURE_CUT.finditer(shape))}
    gaps = [b[0] - a[1] for a, b in pairwise(edges)]
    wide = min(1.3 * step, min(gaps, default=0) + 0.7 * step) if len(gaps) > 1 else 1.3 * step
    cuts.update(
        word[0] for word, gap in zip(words[1:], gaps, strict=True) if gap > max(wide, 1.05 * step)
    )
    cuts.update(_likely_cuts(shape, words))
    fillers = dict(found.span() for found in _FILLER.finditer(shape))
    blanked = _FILLER.sub(lambda found: " " * len(found[0]), shape)
    for start, end in pairwise(sorted({*cuts, *fillers, *fillers.values()})):
        if part := blanked[start:end].strip():
            start = blanked.index(part, start)
            end = start + len(part)
            box = xs[start], top, max(xs[end], xs[start] + 1), bottom
            sides = shape[max(start - 3, 0) : start], shape[end : end + 3]
            yield Piece((number, start, end), line.text[start:end], part, box, *sides)


def _likely_cuts(shape: str, words: Sequence[tuple[int, int]]) -> Iterator[int]:
    """Before the words that lead up to a colon, and where the kind of word changes."""
    parts = [shape[start:end] for start, end in words]
    for at, part in enumerate(parts):
        if ":" in part and "9:9" not in part and (at > 3 or ":" in shape[: words[at][0]]):
            yield from (start for start, _ in words[max(at - 2, 1) : at + 1])
    if len(parts) >= _PROSE_WORDS and 2 * sum(part[0] in "ax" for part in parts) > len(parts):
        return
    yield from (found.end() for found in _GLUED.finditer(shape))
    for (start, _), (last, part) in zip(words[1:], pairwise(parts), strict=False):
        kinds = _kind(last), _kind(part)
        closed = last[-1] in ".#)-" and kinds[0] != "initial" and part[0] != "a"
        changed = kinds[0] != kinds[1] and kinds[0] != "initial" and kinds != ("title", "small")
        if (closed or changed) and part[0] not in ":#":
            yield start


def _kind(word: str) -> str:
    if "9" in word or "$" in word:
        return "number"
    if word in ("A.", "A.A.", "A.A.A."):
        return "initial"
    if "A" in word:
        return "title" if "a" in word else "capitals"
    return "small"
