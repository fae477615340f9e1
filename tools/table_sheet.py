"""A made-up page that knows the table and cell of every word, and tables set on it.

Nothing is drawn: words are placed by the widths of fonts, then joined into lines as a text layer
or OCR would give them.
"""

from functools import lru_cache
from itertools import accumulate, count
from typing import NamedTuple

from reportlab.pdfbase.pdfmetrics import stringWidth
from table_contents import Content, Contents

from moce.evidence.geometry import clip
from moce.evidence.page import Page
from moce.evidence.records import TextLine

FONTS = [("Helvetica", "Helvetica-Bold"), ("Times-Roman", "Times-Bold"), ("Courier", "Courier")]
LEFT, CENTRE, RIGHT = 0, 0.5, 1


class Label(NamedTuple):
    table: int = 0
    cell: int = 0
    header: bool = False


OUTSIDE = Label()


class Word(NamedTuple):
    y: float
    left: float
    right: float
    size: float
    text: str
    bold: bool
    label: Label


@lru_cache(maxsize=200_000)
def _width(text: str, font: str) -> float:
    return stringWidth(text.encode("cp1252", "replace").decode("cp1252"), font, 1)


class Sheet:
    """Words, rules and fills, placed from the top down. Lengths are in pixels."""

    def __init__(self, contents: Contents, typewriter: float) -> None:
        self.contents, self.chance = contents, contents.chance
        self.pick, self.between = contents.random.choice, contents.random.uniform
        self.font = FONTS[2] if self.chance(typewriter) else self.pick(FONTS[:2])
        self.stretch, self.size = self.between(0.85, 1.18), self.between(15, 23)
        self.leading = self.pick([1.15, 1.2, self.between(1.05, 1.5)])
        self.words: list[Word] = []
        self.rules: list[tuple[float, ...]] = []
        self.fills: list[tuple[float, ...]] = []
        self.turned: list[tuple[str, tuple[float, ...]]] = []
        self.numbers, self.y = count(1), 0.0

    def measure(self, text: str, size: float, bold: bool = False) -> float:
        font, words = self.font[bold], text.split()
        letters = sum(_width(word, font) for word in words)
        return (letters + _width(" ", font) * max(len(words) - 1, 0)) * size * self.stretch

    def wrap(self, text: str, room: float, size: float, bold: bool = False) -> list[str]:
        lines, space = [], _width(" ", self.font[0]) * size * self.stretch
        for paragraph in text.split("\n"):
            used = room
            lines += [""] * (bool(lines) and not paragraph)
            for word in paragraph.split():
                wide = _width(word, self.font[bold]) * size * self.stretch
                if used + space + wide > room + 0.01:
                    lines.append(word)
                    used = wide
                else:
                    lines[-1] += " " + word
                    used += space + wide
        return lines

    def put(self, text, left, right, y, size, align=LEFT, bold=False, label=OUTSIDE) -> None:
        """One line. With no alignment it is justified."""
        words, spare = text.split(), right - left - self.measure(text, size, bold)
        space = _width(" ", self.font[0]) * size * self.stretch
        if align is None:
            space += min(spare / max(len(words) - 1, 1), 1.5 * size)
        x = left + spare * (align or 0)
        for word in words:
            wide = _width(word, self.font[bold]) * size * self.stretch
            self.words.append(Word(y, x, x + wide, size, word, bold, label))
            x += wide + space

    def text(self, text, left, right, size=0.0, align=LEFT, bold=False, leading=0.0) -> None:
        size = size or self.size
        lines = self.wrap(text, right - left, size, bold)
        for number, line in enumerate(lines, 1):
            last = align is None and number == len(lines)
            self.put(line, left, right, self.y, size, LEFT if last else align, bold)
            self.y += size * (leading or self.leading)

    def skip(self, least: float, most: float) -> None:
        self.y += self.size * self.between(least, most)

    def frame(self, left: float, top: float, right: float, bottom: float) -> None:
        self.rules += [(left, y, right, y) for y in (top, bottom)]
        self.rules += [(x, top, x, bottom) for x in (left, right)]

    def page(self, size: tuple[int, int], scanned: bool) -> tuple[Page, dict[int, list[Label]]]:
        """The page, and the labels of each line's words by the `id` of the line."""
        random, between = self.contents.random, self.between
        tall = between(1.05, 1.7) if scanned else self.pick([1.15, 1.15, between(1, 1.3)])
        reach = between(0.6, 1.3) if scanned else 0.8
        slope = random.gauss(0, 0.006) * scanned * self.chance(0.6)
        noise = between(0.02, 0.1) if scanned else self.pick([0, 0, 0.015])
        guessed, plain = scanned and self.chance(0.25), scanned or self.chance(0.15)
        runs: list[list[Word]] = []
        for word in sorted(self.words, key=lambda word: (round(word.y), word.left)):
            last = runs[-1][-1] if runs else None
            if (
                last
                and abs(last.y - word.y) < 1
                and -1 < word.left - last.right < reach * tall * last.size
            ):
                runs[-1].append(word)
            elif 0 < word.y < size[1] - word.size:
                runs.append([word])

        def box(x0: float, y0: float, x1: float, y1: float):
            lean, shift = sorted((slope * x0, slope * x1)), slope * y0
            return clip((x0 - shift, y0 + lean[0], x1 - shift, y1 + lean[1]), size)

        lines, labels = [], {}
        for run in runs:
            first, text = run[0], " ".join(word.text for word in run)
            if scanned and len(text) == 1 and self.chance(0.15):
                continue
            off = [random.gauss(0, noise * first.size) for _ in range(4)]
            middle, half = first.y + first.size * 0.55, first.size * tall / 2
            pad, shift = 0.12 * first.size * scanned, slope * first.y
            left, right = (
                first.left - pad + off[0] * scanned,
                run[-1].right + pad + off[1] * scanned,
            )
            edges = [
                round(x - shift + scanned * random.gauss(0, 1.3 * noise * first.size))
                for word in run
                for x in (word.left, word.right)
            ]
            line = TextLine(
                text,
                box(left, middle - half + off[2], right, middle + half + off[3]),
                0.95 if scanned else 1.0,
                words=() if guessed else tuple(zip(edges[::2], edges[1::2], strict=False)),
                bold=first.bold and not plain,
            )
            lines.append(line)
            labels[id(line)] = [word.label for word in run]
        for text, corners in filter(lambda one: one[1][3] < size[1], self.turned):
            lines.append(TextLine(text, box(*corners), 0.95 if scanned else 1.0))
            labels[id(lines[-1])] = [OUTSIDE] * len(text.split())
        found = 0 if scanned and self.chance(0.2) else 0.95 if scanned else 1
        rules = [box(*rule) for rule in self.rules if rule[1] < size[1] and self.chance(found)]
        fills = [box(*fill) for fill in self.fills if fill[1] < size[1] and not scanned]
        return Page(1, size, tuple(lines), tuple(rules), tuple(fills)), labels


def table(sheet: Sheet, content: Content, left: float, right: float, receipt=False) -> None:
    """Sets a table in a style drawn at random."""
    pick, chance, between = sheet.pick, sheet.chance, sheet.between
    rows, head = content.rows, content.head
    columns, size = len(rows[0]), sheet.size * pick([1, 1, between(0.75, 1)])
    style = pick(["grid"] * 4 + ["book"] * 4 + ["rows", "stripes", "bare"] * 2 + ["upright"])
    style = pick(["bare", "bare", "book"]) if receipt else style
    style = pick(["grid", "grid", "rows", "stripes"]) if content.ruled else style
    ruled = style in ("grid", "rows", "stripes")
    gutter = pick([between(0.5, 1.2), between(1, 3)]) if ruled else between(0.7, 3)
    gutter = between(0.6, 1.2) if receipt else gutter
    padding = pick([between(0.1, 0.6), between(0.1, 1.3)])
    padding *= not chance(0.7 if receipt else 0.1 if ruled else 0.3)
    leading, bold = pick([1.15, 1.2, sheet.leading]), chance(0.7)
    spans = {(a, b): (c, d) for a, b, c, d in content.merged}
    covered = {
        (r, c) for (a, b), (y, x) in spans.items() for r in range(a, y + 1) for c in range(b, x + 1)
    } - spans.keys()
    cells = {
        (r, c): spans.get((r, c), (r, c))
        for r in range(len(rows))
        for c in range(columns)
        if (r, c) not in covered
    }
    sections = {r for r in range(head, len(rows)) if rows[r][0] and not any(rows[r][1:])}
    if chance(0.5):
        cells = {at: end for at, end in cells.items() if at[0] not in sections}
        cells |= {(r, 0): (r, columns - 1) for r in sections}
    indent = pick([0, between(0.5, 2)]) * bool(sections)
    hanging, narrow = pick([0, 0, 0, between(0.4, 1.5)]), chance(0.5)

    least, most = [0.5] * columns, [0.5] * columns
    for (r, c), (_, end) in cells.items():
        if end == c and rows[r][c]:
            extra = (indent + hanging) * (c == 0)
            word = sheet.measure(max(rows[r][c].split(), key=len), 1, True) + extra
            whole = max(sheet.measure(part, 1, True) for part in rows[r][c].split("\n")) + extra
            least[c] = max(least[c], whole if len(rows[r][c]) < 11 and r >= head else word)
            most[c] = max(most[c], least[c], whole / (2.5 if narrow and r < head else 1))
    cap = pick([12, 18, 25, 40])
    most = [max(min(wide, cap), low) for wide, low in zip(most, least, strict=False)]
    size = min(size, (right - left) / (sum(least) + gutter * columns))
    if size < 9:
        return sheet.text(sheet.contents.prose(2), left, right)
    room = (right - left) / size - gutter * columns
    share = min((room - sum(least)) / max(sum(most) - sum(least), 0.01), 1)
    widths = [low + (wide - low) * share for low, wide in zip(least, most, strict=False)]
    spare = (room - sum(widths)) * (1 if receipt else pick([0, 1, between(0, 1)]))
    if receipt or chance(0.4):
        widths[widths.index(max(widths))] += spare
    else:
        widths = [wide + spare / columns for wide in widths]
    left += (room - sum(widths)) * size * pick([0, 0.5])
    xs = list(accumulate(((wide + gutter) * size for wide in widths), initial=left))

    def numeric(c: int) -> bool:
        text = "".join(row[c] for row in rows[head:])
        return sum(map(str.isalpha, text)) < 0.3 * len(text)

    numbers, words = pick([RIGHT] * 4 + [CENTRE, CENTRE, LEFT]), pick([LEFT] * 5 + [CENTRE])
    aligns = [
        LEFT if c == 0 and chance(0.8) else numbers if numeric(c) else words for c in range(columns)
    ]
    head_align, span_align = pick([None] * 4 + [CENTRE] * 2 + [LEFT]), pick([CENTRE] * 4 + [None])
    drop, head_drop = pick([0, 0, 0.5, 1]), pick([None, None, 1, 1, 0.5])
    number_drop = pick([drop, drop, drop, 1])
    signs, by_line = chance(0.4) and numbers == RIGHT, chance(0.3)
    section_gap, section_bold = pick([0, 0, between(0.3, 1.2)]), chance(0.5)
    section_align, total_gap = (
        pick([LEFT] * 5 + [CENTRE]),
        pick([0, between(0, 1.2), between(0, 2.5)]),
    )
    head_gap, every = pick([0, 0, between(0, 1)]), pick([99] * 9 + [5])

    if not ruled and padding < 0.6:
        rows = [[text.replace("\n\n", "\n") for text in row] for row in rows]
    # The share of a line that parts two paragraphs of a cell.
    blank = between(0.2, 1) if ruled else 0.25
    justified, ragged, lead_bold = chance(0.08), pick([0, 0, 0, 0.4]) * size, chance(0.1)
    insets = [min(gutter / 2, pick([9, 9, between(0.2, 1)])) for _ in range(columns)]
    sags = [pick([0] * 9 + [between(-0.15, 0.15)]) * size for _ in range(columns)]
    head_shift = pick([0, 0, 0, between(-0.4, 0.4)]) * gutter * size

    def tall(lines: list[str]) -> float:
        return size * (padding + leading * sum(1 if line else blank for line in lines))

    wrapped, heights = {}, [size * (leading + padding)] * len(rows)
    for (r, c), (bottom, end) in sorted(cells.items(), key=lambda item: item[1][0] - item[0][0]):
        heavy = (bold and r < head) or (section_bold and (r in sections or r == len(rows) - 1))
        inset = indent * (c == 0 and r not in sections and r > min(sections, default=0))
        room = xs[end + 1] - xs[c] - size * (gutter + inset + hanging * (c == 0))
        lines = sheet.wrap(rows[r][c], room, size, heavy)
        wrapped[r, c] = lines, heavy, inset * size
        need = tall(lines)
        heights[bottom] += max(need - sum(heights[r : bottom + 1]), 0)
    first_total = len(rows) - content.totals
    before = [
        size * (section_gap * (r in sections) + total_gap * (r == first_total) * (r > head))
        + size * (head_gap * (r == head) + (r > head and (r - head) % every == 0)) * (not ruled)
        for r in range(len(rows))
    ]
    ys = list(accumulate(map(sum, zip(heights, before, strict=False)), initial=sheet.y))

    number, shaded, phase = next(sheet.numbers), chance(0.3), pick([0, 1])
    underlined, open_totals = chance(0.3), chance(0.7)
    for (r, c), (bottom, end) in cells.items():
        (lines, heavy, inset), label = wrapped[r, c], Label(number, next(sheet.numbers), r < head)
        x0, x1, y0, y1 = xs[c], xs[end + 1], ys[r], ys[bottom + 1]
        align, fall = aligns[c], number_drop if aligns[c] == RIGHT else drop
        if r < head:
            own = span_align if end > c else head_align if c else None
            align, fall = align if own is None else own, drop if head_drop is None else head_drop
        elif end > c:
            align = (RIGHT if c else LEFT) if r >= first_total else CENTRE if c else section_align
        y = y0 + before[r] + size * padding / 2 + sags[c]
        y += fall * (y1 - y0 - before[r] - tall(lines))
        shade = (shaded and r < head) or (style == "stripes" and r >= head and r % 2 == phase)
        for at, line in enumerate(lines):
            shift = head_shift if r < head else 0
            start = x0 + size * insets[c] + inset + hanging * size * (at > 0 and c == 0) + shift
            stop = x1 - size * insets[end] + shift - ragged * (c > 0 and line[-1:].isdigit())
            if signs and c and r >= head and line[:1] == "$" and line[1:].strip():
                sheet.put("$", start, stop, y, size, LEFT, heavy, label)
                line = line[1:]
            full = justified and align == LEFT and at < len(lines) - 1 and len(line) > 20
            first = lead_bold and not at and len(lines) > 1
            sheet.put(line, start, stop, y, size, None if full else align, heavy or first, label)
            if shade and by_line:
                sheet.fills.append((x0 + size / 3, y, x1 - size / 3, y + size * leading))
            y += size * leading * (1 if line else blank)
        if shade:
            sheet.fills.append((x0, y0, x1, y1))
        if r >= first_total and open_totals and not lines:
            continue
        if style == "grid":
            sheet.frame(x0, y0, x1, y1)
        elif style == "upright":
            sheet.rules += [(x, y0, x, y1) for x in (x0, x1)]
        elif style == "rows":
            sheet.rules.append((x0, y1, x1, y1))
        elif lines and c and style == "book" and (r < head or r >= len(rows) - 2):
            ruled_under = underlined or (end > c and r < head)
            sheet.rules += [(x0 + size / 3, y1, x1 - size / 3, y1)] * ruled_under
    if style in ("book", "upright", "rows"):
        levels = {0: 0.75, head: 0.9, len(rows): 0.8, first_total: 0.8, len(rows) - 1: 0.15}
        sheet.rules += [(xs[0], ys[r], xs[-1], ys[r]) for r, p in levels.items() if chance(p)]
    sheet.y = ys[-1]
