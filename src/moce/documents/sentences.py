"""A page's running text as sentences, in any language."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from moce.documents.layout import Passage
from moce.evidence.geometry import height, overlap_x, overlap_y
from moce.evidence.records import TextLine

_WORD = re.compile(r"[^\W\d_]+")
_BROKEN = re.compile(r"([^\W\d_]+)[-\N{SOFT HYPHEN}\N{HYPHEN}]$")
_STOP = re.compile(r"""[.!?…؟।]["'\u201c\u201d\u2019»)\]]* +|[。\uff01\uff1f]」? *""")
_ENDED = re.compile(r"""[.!?:؟।。\uff01\uff1f]["'\u201c\u201d\u2019»)\]]*$""")
_BULLET = re.compile(r"[•·▪●◦‣■*\uf0b7\uf0a7]|[-\u2013] |\(?(?:\d{1,2}|[a-z])\) |\d{1,2}\. [A-Z]")
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
_OPENING = re.compile(r"\W{0,2}(\w+)")
_INITIALS = re.compile(r"[^\W\d]|[^\W\d]{1,2}(?:\.[^\W\d]{1,2})+")
_VOWEL = re.compile(r"[aeiouy]|[^\x00-\x7f]", re.IGNORECASE)
_FULL_LINE, _FEWEST_WORDS = 7, 4
"""In words."""


@dataclass(frozen=True)
class Sentence(Passage):
    headings: tuple[Passage, ...] = ()
    """The nearest first."""


def find_sentences(
    lines: Sequence[TextLine],
    is_heading: Callable[[int], bool],
    headings: Callable[[int], tuple[Passage, ...]],
) -> Iterator[Sentence]:
    """Paragraph by paragraph. The functions take a line's number."""
    printed = " ".join(line.text for line in lines)
    words = Counter(re.findall(r"\w+(?:-\w+)*", printed) + re.findall(r"\b\w+\.", printed))
    for numbers in _paragraphs(lines, is_heading):
        whole = _joined(lines, numbers, words)
        cuts = [0, *(s.end() for s in _STOP.finditer(whole.text) if _ends(whole.text, s, words))]
        for start, stop in pairwise([*cuts, len(whole.text)]):
            text = whole.text[start:stop].rstrip()
            if _WORD.search(text):
                places = whole.within(start, start + len(text))
                first = bisect(whole.starts, start) - 1
                starts = (max(at - start, 0) for at in whole.starts[first : first + len(places)])
                yield Sentence(text, places, tuple(starts), headings(places[0][0]))


def _count_words(text: str) -> float:
    return len(_WORD.findall(text)) + len(_UNSPACED.findall(text)) / 2


def _is_running(texts: Sequence[str]) -> bool:
    """Whether lines read as prose: mostly words, and either long or ended by a stop."""
    text = " ".join(texts)
    count, ended = _count_words(text), bool(_ENDED.search(text)) and not text.endswith(":")
    small = sum(not word.istitle() for word in _WORD.findall(text))
    if count < 0.5 * len(text.split()) or small < 0.25 * len(_WORD.findall(text)):
        return False
    full = max(map(_count_words, texts)) >= _FULL_LINE and not (len(texts) == 1 and text.isupper())
    return full or (count >= _FEWEST_WORDS and ended)


def _paragraphs(lines: Sequence[TextLine], is_heading: Callable[[int], bool]) -> list[list[int]]:
    blocks: list[list[int]] = []
    recent: list[list[int]] = []
    for number, line in enumerate(lines):
        if not line.text.strip() or (is_heading(number) and not _is_running([line.text])):
            continue
        recent = [one for one in recent[-20:] if lines[one[-1]].row >= line.row - 4]
        block = next((one for one in reversed(recent) if _runs_on(lines, one, line)), None)
        if block is None:
            blocks.append(block := [])
            recent.append(block)
        block.append(number)
    return [
        block
        for block in blocks
        if _is_running([lines[n].text.strip() for n in block]) and not _in_row(lines, block)
    ]


def _in_row(lines: Sequence[TextLine], block: Sequence[int]) -> bool:
    """Whether a block is a cell: it has no stop, and a figure stands on its right."""
    return not _ENDED.search(lines[block[-1]].text.strip()) and any(
        other.row == lines[n].row and not _count_words(other.text) > 1 and len(block) < 4
        for n in block
        for other in lines[n + 1 : n + 2]
    )


def _runs_on(lines: Sequence[TextLine], block: Sequence[int], line: TextLine) -> bool:
    last = lines[block[-1]]
    tall = min(height(last.box), height(line.box))
    if last.row == line.row:
        return -overlap_x(last.box, line.box) < tall
    first = next(lines[n] for n in block[-6:] if lines[n].row == last.row)
    text, gap = last.text.strip(), -overlap_y(last.box, line.box) / tall
    midway = line.text[:1].islower() and not _ENDED.search(text)
    if line.box[0] >= last.box[2] or line.box[2] <= first.box[0] or gap > (1.4 if midway else 0.8):
        return False
    if _BULLET.match(line.text) and not (line.text[0].isdigit() and text[-1:].islower()):
        return False
    # A line that left room for the next one's first word was ended on purpose.
    edge = max(line.box[2], *(lines[n].box[2] for n in block[-3:]))
    word = len(line.text.split(" ")[0]) / max(len(line.text), 1) * (line.box[2] - line.box[0])
    full = edge - last.box[2] < word + 4 * tall and _count_words(first.text + " " + text) > 6
    return midway or (full and (last.bold == line.bold or len(block) > 1))


def _joined(lines: Sequence[TextLine], numbers: Sequence[int], words: Counter[str]) -> Passage:
    """A hyphen at a line's end is dropped, unless the page shows that it belongs to the word."""
    whole, places, starts = "", [], []
    for number, following in zip(numbers, [*numbers[1:], None], strict=True):
        text = lines[number].text.strip()
        start = lines[number].text.index(text)
        rest = lines[following].text.lstrip() if following else ""
        head, tail = _BROKEN.search(text[-60:]), _WORD.match(rest)
        if head and tail and tail[0].islower() and not head[1].isupper():
            both = min(words[head[1]], words[tail[0]]) > 1 and not words[head[1] + tail[0]]
            text = text if both or words[f"{head[1]}-{tail[0]}"] else text[:-1]
        places.append((number, start, start + len(text)))
        starts.append(len(whole))
        whole += text + ("" if (head and tail) or _UNSPACED.match(rest) else " ")
    return Passage(whole.rstrip(), tuple(places), tuple(starts))


def _ends(text: str, stop: re.Match[str], words: Counter[str]) -> bool:
    """Whether a stop ends a sentence, and is not that of an initial, a title or an ordinal."""
    following = _OPENING.match(text, stop.end())
    if not following or (after := following[1]).islower():
        return False
    before = text[max(stop.start() - 40, 0) : stop.start()].rpartition(" ")[2].lstrip("(")
    # A word that is elsewhere in lower case has its capital from starting a sentence.
    if stop[0][0] != "." or (len(after) > 1 and after.istitle() and words[after.lower()]):
        return stop.start() > 2
    if before.isdigit():
        return len(before) > 2 or (len(after) < 4 and after.isalpha() and stop.start() > 2)
    if _INITIALS.fullmatch(before):
        return False
    clipped = len(before) <= 4 and not before.isupper() and not _VOWEL.search(before)
    clipped |= before.istitle() and len(before) <= 3
    clipped |= after[0].isdigit() and len(before) <= 6 and not before.isupper()
    # A word that the page also prints with no stop is no abbreviation.
    return not (clipped and before.isalpha()) or words[before] > words[f"{before}."]
