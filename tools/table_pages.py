"""Made-up pages to fit the finder of tables to, with the table and cell of every word.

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
                words=() if guessed else tuple(zip(edges[::2], edges[1::2])),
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
    most = [max(min(wide, cap), low) for wide, low in zip(most, least)]
    size = min(size, (right - left) / (sum(least) + gutter * columns))
    if size < 9:
        return sheet.text(sheet.contents.prose(2), left, right)
    room = (right - left) / size - gutter * columns
    share = min((room - sum(least)) / max(sum(most) - sum(least), 0.01), 1)
    widths = [low + (wide - low) * share for low, wide in zip(least, most)]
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
    ys = list(accumulate(map(sum, zip(heights, before)), initial=sheet.y))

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
        elif lines and c and (end > c or underlined) and style == "book":
            if r < head or (r >= len(rows) - 2 and underlined):
                sheet.rules.append((x0 + size / 3, y1, x1 - size / 3, y1))
    if style in ("book", "upright", "rows"):
        levels = {0: 0.75, head: 0.9, len(rows): 0.8, first_total: 0.8, len(rows) - 1: 0.15}
        sheet.rules += [(xs[0], ys[r], xs[-1], ys[r]) for r, p in levels.items() if chance(p)]
    sheet.y = ys[-1]


def captioned(sheet: Sheet, left: float, right: float) -> None:
    contents, pick, chance = sheet.contents, sheet.pick, sheet.chance
    top, align = sheet.y, pick([LEFT, LEFT, CENTRE])
    if chance(0.7):
        number = contents.digits("Table !.|Table !.!:|Exhibit @-!") * chance(0.5)
        title = pick([contents.name(5), contents.name(14), contents.prose(1)[:-1] + ":"])
        start = left
        if number and align == LEFT and chance(0.4):
            sheet.put(number, left, right, sheet.y, sheet.size)
            number, start = "", left + sheet.measure(number, sheet.size) + sheet.size * 1.5
        sheet.text(f"{number} {title}", start, right, align=align, bold=chance(0.5))
        if chance(0.2):
            unit = f"({contents.name(4).lower()})"
            sheet.text(unit, left, right, sheet.size * 0.9, pick([align, align, RIGHT]))
        sheet.skip(0.1, 1.4)
    content = contents.table()
    if chance(0.06):
        content = _rows_from(content, content.head)
    table(sheet, content, left, right)
    if chance(0.4):
        sheet.skip(0.1, 0.9)
        size = sheet.size * sheet.between(0.7, 1)
        for _ in range(pick([1, 1, 2, 3])):
            mark, start = contents.digits("Source:|Note:|*|(!)|!|a|NOTE:"), left
            if chance(0.3):
                sheet.put(mark, left, right, sheet.y, size)
                mark, start = "", left + sheet.measure(mark, size) + size * sheet.between(0.5, 2)
            note = pick([contents.name(5), contents.prose(pick([1, 2]))])
            sheet.text(f"{mark} {note}", start, right, size)
    if chance(0.06):
        sheet.frame(left - 6, top - 6, right + 6, sheet.y + 6)


def _rows_from(content: Content, first: int) -> Content:
    first = min(first, len(content.rows) - 1)
    merged = [[a - first, b, c - first, d] for a, b, c, d in content.merged if a >= first]
    return Content(content.rows[first:], 0, merged, min(content.totals, len(content.rows) - first))


def paragraph(sheet: Sheet, left: float, right: float) -> None:
    if sheet.chance(0.3):
        number, size = sheet.contents.digits("||!.|!.!"), sheet.size * sheet.between(1, 1.5)
        sheet.put(number, left, right, sheet.y, size, bold=True)
        sheet.text(sheet.contents.name(5), left + 2.6 * size * bool(number), right, size, bold=True)
        sheet.skip(0, 1)
    text, leading = sheet.contents.prose(sheet.pick([1, 2, 4, 7])), sheet.pick([0] * 6 + [1.9])
    sheet.text(text, left, right, align=sheet.pick([LEFT, LEFT, None]), leading=leading)


def newspaper(sheet: Sheet, left: float, right: float) -> None:
    """Columns of prose whose lines are level with each other."""
    top, columns, size = sheet.y, sheet.pick([2, 2, 3]), sheet.size
    gap, align = size * sheet.between(0.9, 3.5), sheet.pick([LEFT, None])
    wide, bottom = (right - left + gap) / columns, top + size * sheet.between(6, 32)
    indent, apart = sheet.pick([(1.2, 0), (0, 1), (0, 0.5), (2, 1)])
    for x in (left + column * wide for column in range(columns)):
        sheet.y, end = top, x + wide - gap
        if x > left and sheet.chance(0.15):
            sheet.rules.append((x - gap / 2, top, x - gap / 2, bottom))
        while sheet.y < bottom:
            if sheet.chance(0.15):
                sheet.pick([bullets, bullets, address, captioned])(sheet, x, end)
                sheet.skip(1, 1)
            if sheet.chance(0.2):
                sheet.text(sheet.contents.name(4), x, end, bold=True)
            text = sheet.contents.prose(sheet.pick([1, 2, 4]))
            first = sheet.wrap(text, end - x - indent * size, size)[0]
            sheet.text(first, x + indent * size, end)
            sheet.text(text[len(first) :], x, end, align=align)
            sheet.skip(apart * sheet.leading, apart * sheet.leading)
    sheet.y = max(sheet.y, bottom + 8 * size)


def diagram(sheet: Sheet, left: float, right: float) -> None:
    """Boxes of text joined by lines."""
    across, top, size = sheet.pick([2, 3, 4]), sheet.y, sheet.size * 0.85
    wide, tall = (right - left) / across, size * sheet.between(5, 8)
    for row in range(sheet.pick([2, 3, 4])):
        for column in filter(lambda _: sheet.chance(0.7), range(across)):
            x, y = left + wide * (column + sheet.between(0, 0.1)), top + row * tall
            sheet.y = y + size * sheet.pick([0.5, sheet.between(0.3, 1.5)])
            sheet.text(sheet.contents.name(4), x + 4, x + 0.7 * wide - 4, size, CENTRE)
            sheet.frame(x, y, x + 0.7 * wide, sheet.y + size / 2)
            sheet.rules += [(x + 0.7 * wide, y + size, x + wide, y + size)] * sheet.chance(0.5)
    sheet.y = top + (row + 1) * tall


def till_lines(sheet: Sheet, left: float, right: float) -> None:
    """What a till prints around its items: codes, dates and greetings."""
    contents, pick = sheet.contents, sheet.pick
    codes = "####|##:##|##.##.201#|@@# ####|###/##|Nr. ######|****|#### ####|@@: !#"
    for _ in range(pick([1, 2, 4, 6])):
        parts = [pick([contents.name(2), contents.digits(codes)]) for _ in range(pick([1, 2, 3]))]
        if sum(sheet.measure(part, sheet.size) for part in parts) < 0.6 * (right - left):
            for part, align in zip(parts, [LEFT, RIGHT, sheet.between(0.4, 0.6)]):
                sheet.put(part.upper(), left, right, sheet.y, sheet.size, align)
            sheet.skip(sheet.leading, sheet.leading)
        if sheet.chance(0.4):
            text = f"{contents.name(3)} {contents.digits(codes)}"
            sheet.text(text, left, right, align=pick([LEFT, CENTRE]))


def bullets(sheet: Sheet, left: float, right: float) -> None:
    mark = sheet.pick(["•", "•", "-", "o", "!.", "(!)", "a)", "!#.", "!.!", "[!]", "!"])
    left += sheet.size * sheet.pick([0, 1, 3])
    inset, gap = sheet.size * sheet.between(1.2, 4), sheet.pick([0, 0.4, 1, 1.5])
    short, contents = sheet.chance(0.4), sheet.contents
    for _ in range(sheet.pick([2, 3, 4, 7])):
        sheet.put(contents.digits(mark), left, right, sheet.y, sheet.size)
        text = contents.name(6) if short else contents.prose(sheet.pick([1, 1, 3]))
        sheet.text(text, left + max(inset, sheet.measure(mark, sheet.size) + 6), right)
        sheet.skip(gap, gap)


def address(sheet: Sheet, left: float, right: float) -> None:
    name, digits = sheet.contents.name, sheet.contents.digits
    align, size = sheet.pick([LEFT] * 4 + [RIGHT, CENTRE]), sheet.size * sheet.pick([1, 1, 0.8])
    if sheet.chance(0.5):
        sheet.text(name(2) + ":" * sheet.chance(0.6), left, right, size, align, True)
    lines = [name(3), name(2), digits("!#|!##") + " " + name(2), digits("##### ") + name(1)]
    lines += [name(1) + digits(": ### ### ####| (###) ###-####|: @@## #### #### ####"), name(1)]
    sheet.text("\n".join(line for line in lines if sheet.chance(0.7)), left, right, size, align)


def fields(sheet: Sheet, left: float, right: float) -> None:
    """Labels with their values, as at the head of an invoice."""
    contents, pick = sheet.contents, sheet.pick
    colon, bold, step = pick([":", ":", "", " :"]), sheet.chance(0.4), sheet.between(0, 0.6)
    labels = [contents.name(2) + colon for _ in range(pick([1, 2, 3, 4, 6]))]
    middle = left + max(sheet.measure(label, sheet.size, True) for label in labels)
    start = middle + sheet.size * sheet.between(0.6, 6)
    aligns = pick([LEFT, LEFT, RIGHT]), pick([LEFT, LEFT, RIGHT])
    for label in labels:
        kind = pick(["date", "code", "code", "amount", "", ""])
        value = contents.digits(contents.kind_of(kind)) if kind else contents.name(3)
        sheet.put(label, left, middle, sheet.y, sheet.size, aligns[0], bold)
        sheet.text(
            value, start, max(min(right, start + 18 * sheet.size), start + 1), align=aligns[1]
        )
        sheet.skip(step, step)


def chart(sheet: Sheet, left: float, right: float) -> None:
    contents, pick, between, chance = sheet.contents, sheet.pick, sheet.between, sheet.chance
    size, tall = sheet.size * between(0.7, 1), between(160, 420)
    sheet.text(contents.name(8), left, right, bold=True)
    top, x0 = sheet.y + size, left + size * 4
    x1, bottom = x0 + (right - x0) * between(0.6, 0.95), sheet.y + size + tall
    pattern, kind = (
        pick(["!0", "!0%", "!,000", "!.#", "!#"]),
        pick(["bars", "lines", "lying", "pie"]),
    )
    ticks, marks, grid, values = pick([4, 6, 9]), pick([3, 5, 8, 12]), chance(0.5), chance(0.6)

    def label(text: str, x: float, y: float, align: float = CENTRE) -> None:
        sheet.put(text, x, x, y - size / 2, size, align)

    for at in range(ticks + 1):
        y = bottom - tall * at / ticks
        if kind == "pie":
            text = pick([contents.name(2), contents.digits(pattern)])
            label(text, between(x0, x1), between(top, bottom))
        elif kind == "lying":
            end = between(x0 + 6 * size, x1)
            label(contents.name(2), x0 + 4 * size, y, RIGHT)
            sheet.fills.append((x0 + 5 * size, y - size / 2, end, y + size / 2))
            label(contents.digits(pattern) * values, end + size / 2, y, LEFT)
        else:
            label(contents.digits(pattern), x0 - size / 2, y, RIGHT)
            label(contents.digits(pattern) * (marks == 5 and grid), x1 + size / 2, y, LEFT)
            sheet.rules.append((x0 - 4, y, x1 if grid or not at else x0, y))
    names, series, step = pick(["20##", "20##", "Q!", ""]), pick([1, 2, 3]), (x1 - x0) / marks
    for at in range(marks * (kind != "pie")):
        x, y = x0 + step * (at + 0.5), bottom
        label(
            contents.digits(names) or contents.name(1)[: int(step / size * 1.5)], x, y + size * 1.5
        )
        for _ in range(series * (kind != "lying")):
            rise = between(0.1, 1) * tall / series
            if kind == "bars":
                sheet.fills.append((x - step / 3, y - rise, x + step / 3, y))
            label(
                contents.digits(pattern) * values,
                x,
                y - rise / 2 if series > 1 else y - rise - size,
            )
            y -= rise
    keys, key_rows = pick([0, 2, 3, 4]), pick([1, 1, 2, 3])
    for at in range(keys * key_rows - chance(0.3)):
        x, y = x0 + (x1 - x0) * (at % keys) / keys, bottom + size * (3.3 + 1.4 * (at // keys))
        label(contents.name(2)[: int((x1 - x0) / keys / size)], x, y, LEFT)
        swatch = (x - 1.3 * size, y - size / 3, x - size / 2, y + size / 3)
        sheet.fills += [swatch] * (kind != "lines")
        sheet.rules += [(x - 2 * size, y, x - size / 2, y)] * (kind == "lines")
    if chance(0.4):
        sheet.turned.append(
            (contents.name(3), (left, top + tall / 4, left + size, bottom - tall / 4))
        )
    bottom += 1.4 * size * (key_rows - 1)
    if chance(0.5):
        sheet.frame(*pick([(x0, top, x1, bottom), (left, top - size, right, bottom + 4.2 * size)]))
    sheet.y = bottom + 4.5 * size


def side_by_side(sheet: Sheet, left: float, right: float, *columns) -> None:
    """Each of `columns` is the blocks to set in it."""
    top, bottom, gap = sheet.y, sheet.y, sheet.size * sheet.between(1.5, 4)
    wide = (right - left + gap) / len(columns)
    for number, blocks in enumerate(columns):
        sheet.y = top + sheet.pick([0, 0, sheet.between(0, 30)])
        for block in blocks:
            block(sheet, left + number * wide, left + (number + 1) * wide - gap)
            sheet.skip(0.8, 2.5)
        bottom = max(bottom, sheet.y)
    sheet.y = bottom


def made_up(contents: Contents) -> tuple[Page, dict[int, list[Label]]]:
    random, chance = contents.random, contents.chance
    kind = random.choices(["report", "columns", "invoice", "receipt"], [11, 3, 5, 2.5])[0]
    sheet = Sheet(contents, 0.6 if kind == "receipt" else 0.06)
    across, down = sheet.pick([(1190, 1684), (1224, 1584), (1224, 1584), (1684, 1190)])
    left = sheet.between(60, 170)
    if kind == "receipt":
        across, left = round(sheet.size * sheet.between(22, 34)), 20
    right, sheet.y = across - left, sheet.between(50, 140)

    def blocks(number: int) -> list:
        return random.choices(
            [captioned, paragraph, bullets, chart, fields, diagram],
            [10, 6, 2, 2, 0.4, 0.5],
            k=number,
        )

    def running(y: float) -> None:
        for align in random.sample([LEFT, CENTRE, RIGHT], sheet.pick([1, 1, 2, 3])):
            text = sheet.pick(
                [contents.name(4), contents.digits("!#|Page ! of !|- ! -|##/##/202#")]
            )
            sheet.put(text, left, right, y, sheet.size * 0.85, align)

    if kind != "receipt" and chance(0.4):
        running(sheet.y)
        sheet.skip(2.5, 5)
    if kind == "report":
        if chance(0.12):
            # The end of a table from the page before.
            content = contents.table()
            rest = _rows_from(
                content, max(len(content.rows) - sheet.pick([1, 1, 2, 5]), content.head)
            )
            table(sheet, rest, left, right)
            sheet.skip(0.8, 2.5)
        side_by_side(sheet, left, right, blocks(sheet.pick([1, 2, 3, 4])))
        if chance(0.04):
            # A header whose rows are overleaf.
            content = contents.listing()
            table(sheet, Content(content.rows[:1], 1), left, right)
            down = round(sheet.y + sheet.between(80, 160))
    elif kind == "columns" and chance(0.5):
        side_by_side(sheet, left, right, [*blocks(sheet.pick([0, 0, 1])), newspaper])
    elif kind == "columns":
        side_by_side(sheet, left, right, blocks(sheet.pick([0, 0, 1])))
        side_by_side(sheet, left, right, *(blocks(sheet.pick([1, 2, 3])) for _ in range(2)))
    elif kind == "invoice":
        for _ in range(sheet.pick([1, 2])):
            parts = random.choices([[address], [fields], []], [3, 3, 1], k=sheet.pick([2, 2, 3]))
            side_by_side(sheet, left, right, *parts)
        if chance(0.2):
            table(sheet, contents.summary(), left, right)
            sheet.skip(1, 3)
        table(sheet, contents.bill(), left, right)
        sheet.skip(0.8, 4)
        if chance(0.3):
            table(sheet, contents.summary(), left, right)
            sheet.skip(0.8, 3)
        parts = random.choices([[paragraph], [fields], [address]], k=sheet.pick([1, 1, 2]))
        side_by_side(sheet, left, right, *parts)
        sheet.y = max(sheet.y, down - 200)
        side_by_side(sheet, left, right, *[[address]] * sheet.pick([1, 3, 4]))
    else:
        others = [fields, till_lines, till_lines, paragraph]
        parts = [address, sheet.pick(others[:3]), contents.bill(receipt=True)]
        parts += random.sample([*others, contents.summary(3)], 2)
        for part in parts:
            if isinstance(part, Content):
                table(sheet, part, left, right, receipt=True)
            else:
                part(sheet, left, right)
            sheet.skip(*sheet.pick([(0, 0), (0.5, 2), (1, 1.3)]))
        down = round(sheet.y + 40)
    if kind in ("report", "columns") and sheet.y < down - 60 and chance(0.5):
        running(down - 60)
    return sheet.page((across, down), chance({"receipt": 0.9, "invoice": 0.4}.get(kind, 0.15)))
