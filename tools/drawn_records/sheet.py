"""Blocks of text, and the pages that a text layer or OCR would make of them."""

import re
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from moce.documents.layout import reading_order
from moce.evidence.page import Page
from moce.evidence.records import TextLine

_MARKED = re.compile("⟦([^|]*)\\|([^⟧]*)⟧")
_SLIPS = dict(zip("lIoOSBeaint.,:", "11005Bcolmf,.;", strict=True))


def mark(roles: str, text: str) -> str:
    """The text, labelled with roles that are divided by spaces."""
    return f"⟦{roles}|{text}⟧" if roles and text else text


def bare(text: str) -> str:
    return _MARKED.sub(r"\2", text)


class Text(NamedTuple):
    """`x` is in characters and `y` in lines."""

    x: float
    y: float
    text: str
    size: float = 1.0

    @property
    def width(self) -> float:
        return len(bare(self.text)) * self.size


@dataclass
class Block:
    texts: list[Text] = field(default_factory=list)
    height: float = 0

    @property
    def width(self) -> float:
        return max((text.x + text.width for text in self.texts), default=0)

    def put(self, text: str, x: float = 0, align: float = 0, size: float = 1) -> "Block":
        """On the present line. `align` is 0 if `x` is the left edge, and 1 if it is the right."""
        if bare(text).strip():
            new = Text(x, self.height, text, size)
            self.texts.append(new._replace(x=x - align * new.width))
        return self

    def line(self, text: str = "", x: float = 0, align: float = 0, size: float = 1) -> "Block":
        return self.put(text, x, align, size).skip(size)

    def skip(self, lines: float) -> "Block":
        self.height += lines
        return self

    def place(self, other: "Block", x: float, y: float) -> "Block":
        self.texts += [text._replace(x=text.x + x, y=text.y + y) for text in other.texts]
        self.height = max(self.height, y + other.height)
        return self

    def add(self, other: "Block", x: float = 0, gap: float = 0) -> "Block":
        return self.place(other, x, self.height + gap) if other.texts else self


def lines(texts: list[str], align: float = 0) -> Block:
    block, width = Block(), max((len(bare(text)) for text in texts), default=0)
    for text in filter(None, texts):
        block.line(text, align * width, align)
    return block


def grid(
    rows: list[list[str]], aligns: list[float], width: float = 0, pitch: float = 1, sag: float = 0
) -> Block:
    """Columns spread over `width`. A line feed wraps a cell, and `sag` lowers the last column."""
    cells = [[cell.split("\n") for cell in row] for row in rows]
    widths = [
        max((len(bare(part)) for row in cells for part in row[at]), default=0)
        for at in range(len(aligns))
    ]
    gap = max((width - sum(widths)) / max(len(widths) - 1, 1), 1.5)
    block = Block()
    for row in cells:
        x, top = 0.0, block.height
        for parts, wide, align in zip(row, widths, aligns, strict=True):
            for at, part in enumerate(parts):
                block.height = top + at + sag * (parts is row[-1])
                block.put(part, x + align * wide, align)
            x += wide + gap
        block.height = top + max(map(len, row)) - 1 + pitch
    return block


class Label(NamedTuple):
    page: int
    box: tuple[int, int, int, int]
    """Of the line."""
    start: int
    end: int
    role: str


class Drawn(NamedTuple):
    kind: str | None
    pages: list[Page]
    labels: list[Label]


def printed(kind: str | None, blocks: list[Block], chance: Random, scanned: bool) -> Drawn:
    """A page for each block."""
    tall = 20 * (chance.uniform(1, 1.3) if scanned else 1)
    wide, pitch = chance.uniform(8, 12), chance.uniform(22, 31)
    slips = chance.choice([0, 0.003, 0.01, 0.03]) * scanned
    slope = chance.gauss(0, 0.006) * scanned
    pages, labels = [], []
    for number, block in enumerate(blocks, 1):
        found = []
        for text in _joined(block.texts, chance.uniform(1, 2.6 if scanned else 1.6)):
            if chance.random() < slips / 3:
                continue
            x, y = 60 + text.x * wide, 60 + text.y * pitch + slope * text.x * wide
            x, y = x + chance.gauss(0, 2) * scanned, y + chance.gauss(0, 1.5) * scanned
            high = tall * text.size * (chance.uniform(0.85, 1.15) if scanned else 1)
            box = round(x), round(y), round(x + text.width * wide) + 1, round(y + high)
            read, glued = "", chance.random() < 3 * slips
            for roles, part in _parts(text.text):
                start, read = (
                    len(read),
                    read + _misread(part.replace(" ", " " * (not glued)), slips, chance),
                )
                labels += [Label(number, box, start, len(read), role) for role in roles.split()]
            found.append(TextLine(read, box, 1 - min(chance.expovariate(25), 0.5) * scanned))
        size = round(120 + block.width * wide), round(120 + block.height * pitch)
        pages.append(Page(number, size, reading_order(found, slope / 2)))
    return Drawn(kind, pages, labels)


def _parts(text: str) -> list[tuple[str, str]]:
    """Each stretch of a text, with its roles."""
    first, *rest = _MARKED.split(text)
    parts = [("", first)]
    for roles, marked, plain in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        parts += [(roles, marked), ("", plain)]
    return parts


def _joined(texts: list[Text], reach: float) -> list[Text]:
    """Texts that nearly touch are read as one line."""
    found: list[Text] = []
    for text in sorted(texts, key=lambda text: (round(text.y, 1), text.x)):
        last = found[-1] if found else None
        if last and abs(last.y - text.y) < 0.1 and text.x - last.x - last.width < reach:
            found[-1] = last._replace(text=f"{last.text} {text.text}")
        else:
            found.append(text)
    return found


def _misread(text: str, rate: float, chance: Random) -> str:
    if not rate:
        return text

    def read(character: str) -> str:
        if character == " ":
            return " " * (chance.random() > 2 * rate)
        if character.isdigit():
            return chance.choice("0368") if chance.random() < rate / 6 else character
        return _SLIPS.get(character, character) if chance.random() < 2 * rate else character

    return "".join(map(read, text))
