"""A made-up form's texts, and its lines as a text layer or OCR would give them.

The network sees only the shapes of characters, so the words here are nonsense of a usual length.
"""

import re
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from moce.documents.layout import reading_order
from moce.evidence.records import TextLine

_VALUES = {
    "date": "##.##.201#|##/##/202#|201#-##-##|!# Mar 201#|May !, 202#|!/!#/9#|October !#, 198#"
    "|!#-Jan-0#|!/!#/9# !:## PM|##/##/2# - ##/##/2#|!#. März 202#|March 202#|!# w 202#"
    "|##:##|!:## P.M.",
    "code": "@@-####|######|@#####@|#############|@@@/##/###|####|@@####-##|##-##-##|@@ !|!##"
    "|@@## #### #### #### ##|@###|#####-###|@@#########|@@@|#@-### @@",
    "count": "!|!|!#|!##|!.0|!,###|!#%|!# / !|!#.# mm|!# days|! pcs|!,000 kg|N/A|!# Wo|!##.# g|-",
    "money": "!#.##|!,###.##|$!##.##|$ !,###|!##,## €|!.###,##|€ ! ###,00|!##.## EUR|!.##|(!,###)"
    "|USD !#.##|-!#.##|!#,##|$!.## each|RM !#.##|£!##.00",
    "phone": "(###) ###-####|###-###-####|+## ### ######|0### ### ####|0# ## ## ## ##|###-####",
}
_STREETS = "!## W Wo|!# W W Wo.|W !#|W W !|!# w w W|P.O. Box !###|!### W W, W !##|W !, W W"
_TOWNS = "W, @@ #####|##### W|W W, @@ #####-####|W @@# #@@|@@ ##### W|#### @@ W|W, W #####"
KINDS = [*_VALUES, "name", "name", "phrase", "phrase", "word", "date", "money", "code", "email"]
KINDS += ["mixed", "mixed"]
_DRAWN = {"#": "0123456789", "@": "ABCDEFGHKLMNPRST", "!": "123456789"}
_WIDTHS = dict.fromkeys(" .,:;-/()il", 0.56) | dict.fromkeys(_DRAWN["@"] + "OUIMJW", 1.33)


class Words(Random):
    long_words = False

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def word(self, least: int = 3) -> str:
        length = least + int(self.expovariate(0.24 if self.long_words else 0.36))
        return "".join(self.choices("aeioulnrstdhkb", k=min(length, 20)))

    def pattern(self, patterns: str) -> str:
        """One of the alternatives. # is a digit, @ a capital, W a name and w a word."""

        def drawn(found: re.Match) -> str:
            if found[0] in _DRAWN:
                return self.choice(_DRAWN[found[0]])
            return self.word().title() if found[0] == "W" else self.word(2)

        return re.sub(r"[#@!]|\b[Ww]\b", drawn, self.choice(patterns.split("|")))

    def phrase(self, count: int, case: str = "") -> str:
        words = [self.word(2 if 0 < n < count - 1 else 3) for n in range(count)]
        case = case or self.choice(["title", "title", "sentence"])
        if case == "title":
            return " ".join(word.title() if len(word) > 2 else word for word in words)
        text = " ".join(words)
        return {"upper": text.upper(), "lower": text}.get(case, text.capitalize())

    def prose(self, count: int) -> str:
        odd = "W|W|w,|w,|w. W|!#|W W|201#|@@@|(w)|$!##|!#%"
        words = [self.pattern(odd) if self.chance(0.2) else self.word(1) for _ in range(count - 1)]
        return " ".join([self.word().title(), *words]) + "." * self.chance(0.85)

    def address(self) -> list[str]:
        names = [self.value("name") for _ in range(self.choice([0, 1, 1, 1, 2]))]
        country = [self.pattern("W|W W")] * self.chance(0.25)
        return [*names, self.pattern(_STREETS), self.pattern(_TOWNS), *country]

    def value(self, kind: str) -> str:
        if kind == "name":
            return self.pattern(
                "W W|W W|W W|@. @. W|W @. W|Mr. W W|W W Ltd|W & W|W W W|W W, Inc.|W"
            )
        if kind == "mixed":
            parts = "W|W|W|w|w|w|@@@|@@|!#|!.#|(W)|W,|w,|W-w|-|&|@@####|w.|201#|W/W|!#%|W's"
            return " ".join(self.pattern(parts) for _ in range(self.randint(2, 8)))
        if kind == "phrase":
            tail = self.pattern(" !#| (w)| - W W| @@-###|, W, @@| !# w| & w") * self.chance(0.3)
            return self.phrase(self.choice([1, 2, 2, 3, 3, 4, 5, 7])) + tail
        if kind in _VALUES:
            return self.pattern(_VALUES[kind])
        return self.pattern(
            {"word": "W|W|W|w|Yes|@@@", "email": "w.w\0w.com|www.w.org"}[kind]
        ).replace("\0", "@")


class Type(NamedTuple):
    size: float = 1.0
    bold: bool = False
    typed: bool = False
    """Whether it was filled in afterwards, in letters of one width."""


class Chunk(NamedTuple):
    """A part of one text, in one row. Lengths are in ems, and `y` is its middle."""

    text: str
    x: float
    y: float
    type: Type
    block: int


@dataclass
class Field:
    key: int
    values: list[int] | None
    """Blocks. Empty for a blank field, and `None` if the value is not to be seen."""


class Sheet:
    def __init__(self, random: Words) -> None:
        self.random, self.scanned = random, random.chance(0.55)
        self.chunks: list[Chunk] = []
        self.fields: list[Field] = []
        self.blocks = 0
        self._letter, self._even = random.uniform(0.42, 0.6), random.chance(0.25)
        random.long_words = random.chance(0.25)

    def width(self, text: str, type: Type) -> float:
        if self._even or type.typed:
            return len(text) * self._letter * 1.15 * type.size
        return sum(_WIDTHS.get(letter, 1.05) for letter in text) * self._letter * type.size

    def block(self) -> int:
        self.blocks += 1
        return self.blocks

    def put(self, text: str, x: float, y: float, type: Type, block: int, align: float = 0) -> float:
        """Returns where the text ends. `align` is the share of it that lies left of `x`."""
        width = self.width(text, type)
        if text:
            self.chunks.append(Chunk(text, x - align * width, y, type, block))
        return x + (1 - align) * width

    def lines(self) -> tuple[tuple[TextLine, ...], list[list[int]]]:
        """Also the block of each character of each line."""
        random, scanned = self.random, self.scanned
        reach = random.uniform(0.7, 2.2) if scanned else random.uniform(0.6, 1.1)
        runs: list[list[Chunk]] = []
        ends: list[float] = []
        for chunk in sorted(self._pieces() if scanned else self.chunks, key=lambda c: c.x):
            near = reach * (random.uniform(0.3, 1.3) if scanned else 1)
            level = (n for n, run in enumerate(runs) if abs(run[-1].y - chunk.y) < 0.35)
            at = next((n for n in level if chunk.x - ends[n] < near), len(runs))
            if at == len(runs):
                runs.append([])
                ends.append(0)
            runs[at].append(chunk)
            ends[at] = chunk.x + self.width(chunk.text, chunk.type)
        self._scale, self._tall = random.uniform(11, 30), random.uniform(1, 1.25)
        self._slope, self._noise = 0.0, 0.0
        if scanned:
            self._tall, self._slope = random.uniform(1.1, 1.6), random.gauss(0, 0.004)
            self._noise = random.choice([0.01, 0.4, 1, 1, 1.4])
        caseless = random.chance(0.05)
        made = [self._line(run, caseless) for run in runs]
        blocks = {(line.box, line.text): own for line, own in made}
        lines = reading_order([line for line, _ in made], self._slope)
        return lines, [blocks[line.box, line.text] for line in lines]

    def _pieces(self) -> list[Chunk]:
        """The chunks that OCR finds, with some lost and with specks and stamps added."""
        random = self.random
        kept = [
            chunk
            for chunk in self.chunks
            if not random.chance(0.9 if chunk.text[0] in "_.:" else 0.03 * chunk.type.typed + 0.005)
        ]
        for at, chunk in enumerate(kept[:]):
            words = chunk.text.split(" ")
            if len(words) > 1 and random.chance(0.1 if chunk.type.typed else 0.03):
                # Typists leave wide spaces, at which OCR may break a line.
                cut = random.randrange(1, len(words))
                first, rest = " ".join(words[:cut]), " ".join(words[cut:])
                x = chunk.x + self.width(first, chunk.type) + random.uniform(0.5, 1.5)
                kept[at] = chunk._replace(text=first)
                kept.append(chunk._replace(text=rest, x=x))
        for near in random.choices(kept, k=random.choice([0, 0, 1, 3]) if kept else 0):
            text = random.pattern("#|########|\ufffd|@|w|@@@|#####")
            x, y = near.x + random.uniform(12, 45), near.y + random.uniform(-3, 3)
            speck = Chunk(text, x, y, Type(random.choice([0.8, 1, 1.4, 2.5])), self.block())
            if all(abs(c.y - y) > 1.5 or c.x + self.width(c.text, c.type) < x for c in kept):
                kept.append(speck)
        return kept

    def _line(self, run: list[Chunk], caseless: bool) -> tuple[TextLine, list[int]]:
        random, scale, noise = self.random, self._scale, self._noise
        text, blocks, words = "", [], []
        for chunk in run:
            start, step = 0, self.width(chunk.text, chunk.type) / len(chunk.text)
            for word in chunk.text.split(" "):
                left = (chunk.x + start * step + 0.1 * noise * (random.random() - 0.5)) * scale
                right, start = left + len(word) * step * scale, start + len(word) + 1
                if random.chance(0.1 * noise):
                    word = self._misread(word)
                if not word:
                    continue
                gap = (left - words[-1][1]) / scale if words else 9
                if gap < 0.1 or (gap < 0.8 and random.chance(0.04 * noise)):
                    left = words.pop()[0]
                elif words:
                    word = " " + word
                words.append((int(left), int(right)))
                text += word
                blocks += [chunk.block] * len(word)
        if caseless:
            text = re.sub("[A-Za-z]", "あ", text)
        size = max(chunk.type.size for chunk in run)
        half = size * self._tall * (1 + random.gauss(0, 0.1) * noise) / 2
        x0, x1 = run[0].x, run[-1].x + self.width(run[-1].text, run[-1].type)
        y = run[0].y + self._slope * (x0 + x1) / 2 + random.gauss(0, 0.07) * noise
        half += abs(self._slope) * (x1 - x0) / 2
        pads = [noise * random.uniform(0, 0.35) for _ in range(2)]
        box = [round(scale * v) for v in (x0 - pads[0], y - half, x1 + pads[1], y + half)]
        box[2] = max(box[2], box[0] + 1)
        bold = not self.scanned and all(chunk.type.bold for chunk in run)
        known = tuple(words) if random.chance(0.9) else ()
        score = 0.97 if self.scanned else 1.0
        return TextLine(text, tuple(box), score, words=known, bold=bold), blocks

    def _misread(self, word: str) -> str:
        random = self.random
        if word.endswith(":") and random.chance(0.7):
            return word[:-1] + random.choice(["", ".", ";"])
        at = random.randrange(len(word) + 1)
        return word[:at] + random.choice("..,:1lIa0S-") + word[at + (at < len(word) - 1) :]
