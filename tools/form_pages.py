"""Made-up forms, letters, invoices and receipts, in which each key's value is known."""

from itertools import compress
from textwrap import wrap

from form_sheet import KINDS, Field, Sheet, Type, Words

from moce.evidence.page import EMPTY, MARKED


class Form:
    """Each kind of section takes its left edge, its width and its top, and returns its bottom."""

    def __init__(self, random: Words) -> None:
        self.random, self.sheet = random, Sheet(random)
        self.chance, self.put, self.block = random.chance, self.sheet.put, self.sheet.block
        self.pitch = random.choice([1.05, 1.15, 1.2, 1.3, 1.5, random.uniform(1.1, 2.2)])
        self.filled = self.chance(0.6 if self.sheet.scanned else 0.15)
        self.restyle()

    def restyle(self) -> None:
        random = self.random
        self.colons = random.choice([0, 0, 0, 0.1, 0.5, 0.9, 1, 1, 1, 1])
        self.case = random.choice(["title", "title", "sentence", "sentence", "upper", "upper"])
        self.case = "lower" if self.chance(0.03) else self.case
        self.shouting = self.chance(0.3 if self.case == "upper" else 0.06)
        self.key_type = Type(random.choice([1, 1, 1, 1, 0.85, 0.7]), self.chance(0.35))
        self.value_type = Type(1, not self.key_type.bold and self.chance(0.15), self.filled)
        self.step = self.pitch + random.choice([0, 0, 0, 0.2, 0.5, 1, random.uniform(0, 2)])
        self.blanks = random.choice([0, 0, 0.05, 0.15, 0.4] + [0.2] * self.filled)
        self.drift = random.choice([0, 0.1, 0.3]) * self.filled
        self.numbering = random.pattern("1.|(1)|(a)|a)|*") if self.chance(0.07) else ""

    def page(self) -> Sheet:
        random, y = self.random, 2.0
        width = random.uniform(22, 32) if self.chance(0.12) else random.uniform(42, 85)
        for _ in range(random.choice([1, 2, 3, 4, 4, 5])):
            if self.chance(0.3):
                self.restyle()
            if self.chance(0.3):
                y = self.aside(2, width, y)
            if self.chance(0.35):
                y = self.heading(2, width, y)
            if width > 45 and self.chance(0.4):
                cut, first = width * random.uniform(0.42, 0.58), self.section(wide=False)
                second = first if self.chance(0.5) else self.section(wide=False)
                lower = random.uniform(-0.5, 3) * self.chance(0.35)
                y = max(first(2, cut - 2, y), second(2 + cut, width - cut, y + lower))
            else:
                indent = random.uniform(0, 0.3) * width * self.chance(0.2)
                y = self.section(wide=True)(2 + indent, width - indent, y)
            y += random.choice([0, 0.3, 0.6, 1, 1.5, 2, 4])
        return self.sheet

    def section(self, wide: bool):
        kinds = [self.rows, self.flowing, self.boxes, self.table, self.sums, self.labelled]
        kinds += [self.letterhead, self.paragraph, self.remark, self.options]
        weights = (
            [9, 2.5, 4, 2.5, 1.5, 1, 1, 1.5, 2, 1.6]
            if wide
            else [9, 1, 1.5, 0.4, 1, 4, 2, 0.4, 0.6, 1]
        )
        return self.random.choices(kinds, weights)[0]

    def key(self, most: int = 9, colons: float | None = None) -> str:
        random = self.random
        count = min(random.choices([1, 2, 3, 4, 6, 8], [10, 9, 3.5, 1.2, 0.5, 0.25])[0], most)
        text = random.phrase(count, self.case)
        if self.chance(0.04):
            text = random.pattern("To|Re|CC|cc|By|P.O.|@@@|No.|W/W|W-W|W.-Nr.")
        elif self.chance(0.17):
            tail = random.choice(
                [
                    " No.",
                    " #",
                    ".",
                    " (w)",
                    "(s)",
                    " / W",
                    " ID",
                    " @@@",
                    " (@@)",
                    " !",
                    " !#%",
                    "?",
                ]
            )
            text += tail if tail == " #" else random.pattern(tail)
        elif self.chance(0.06):
            text = random.pattern("@@@ |No. of |W-|W/|Est. |N° |!. ") + text
        text = f"{self.numbering} {text.upper() if self.case == 'upper' else text}".strip()
        closed = self.chance(self.colons if colons is None else colons) and text[-1] != "?"
        return text + (" :" if self.chance(0.06) else ":") * closed

    def value(self, room: float, kind: str = "", tall: float = 0.0) -> list[str]:
        """Its rows. `tall` is how often it is meant to have several."""
        random, letters = self.random, max(int(room / self.sheet.width("e", self.value_type)), 6)
        if not self.chance(tall):
            text = random.value(kind or random.choice(KINDS))
            rows = wrap(text, letters, break_long_words=False)[:3]
        elif self.chance(0.4):
            rows = [row[:letters].strip() for row in random.address()]
        elif self.chance(0.5):
            kind = random.choice(["name", "name", "name", "phone", "phrase", "code"])
            rows = [random.value(kind)[:letters].strip() for _ in range(random.randint(2, 6))]
        else:
            rows = wrap(random.prose(int(letters * random.uniform(0.2, 0.6)) + 2), letters)
        return [row.upper() for row in rows] if self.shouting else rows

    def stack(self, rows, x, y, type: Type, align: float = 0, block: int = 0) -> int:
        block = block or self.block()
        for number, row in enumerate(rows):
            self.put(row, x, y + number * self.pitch * type.size, type, block, align)
        return block

    def fill(self, key: int, rows, x: float, y: float, align: float = 0) -> int:
        """Write a key's value, or leave it blank. Returns the number of its rows."""
        if self.chance(self.blanks):
            self.sheet.fields.append(Field(key, []))
            return 0
        x += abs(self.random.gauss(0, 3 * self.drift))
        y += self.random.gauss(0, self.drift) * min(self.step - 0.7, 1)
        self.sheet.fields.append(Field(key, [self.stack(rows, x, y, self.value_type, align)]))
        return len(rows)

    def rows(self, x: float, width: float, y: float) -> float:
        """Keys one under another, with their values beside them."""
        random, measure = self.random, self.sheet.width
        letters = int(min(random.choice([12, 20, 30, 60, 60, 60]), width * 0.8))
        keys = [
            wrap(self.key(), letters, break_long_words=False) for _ in range(random.randint(1, 8))
        ]
        keys = keys[:2] * 3 if self.chance(0.05) else keys
        widest = max(measure(row, self.key_type) for key in keys for row in key)
        tab = widest + random.choice(
            [0.5, 1, 2, 4, random.uniform(1, max(width * 0.7 - widest, 2))]
        )
        way = random.choices(["tab", "inline", "right", "colon"], [11, 7, 2, 1.5])[0]
        flush = way != "inline" and self.chance(0.17)
        leader = random.choice("._") if self.chance(0.08) else ""
        tall, level = random.choice([0, 0.1, 0.1, 0.3]), random.choice([0, 0, 0.5, 1])
        under = random.choice([0, 0, 0, 0.15, 0.3, 0.7]) * self.colons
        for key in keys:
            if way == "colon":
                key[-1] = key[-1].rstrip(" :")
            block = self.stack(key, x + widest * flush, y, self.key_type, flush)
            end = x + (widest if flush else measure(key[-1], self.key_type))
            drop = (len(key) - 1) * self.pitch * self.key_type.size
            start, at = x + tab, y + drop * level
            if way == "inline" or (way == "tab" and self.chance(0.05)):
                start, at = end + random.choice([0.3, 0.3, 0.3, 0.6, 1.2]), y + drop
            if way in ("tab", "inline") and self.chance(under):
                start = x + random.choice([0, 0, 2, tab, 9])
                at = y + drop + random.choice([self.pitch, self.step, random.uniform(1, 2.8)])
            elif way == "colon":
                start = self.put(":", start, at, self.key_type, block) + 0.4
            elif leader and (count := int((start - end) / measure(leader, Type())) - 2) > 2:
                self.put(leader * count, end + 0.3, y + drop, Type(), 0)
            rows = self.value(x + width - start, tall=tall)
            if len(rows) > 1 and way == "tab" and self.step > 1.6 and self.chance(0.15):
                at -= self.pitch / 2
            right = way == "right"
            count = self.fill(block, rows, max(x + width, start + 8) if right else start, at, right)
            if (
                count > 1
                and x + width > start + 30
                and max(map(len, rows)) < 20
                and self.chance(0.2)
            ):
                names = [random.value("name") for _ in rows]
                self.stack(names, start + 13, at, self.value_type, block=self.sheet.blocks)
            y = max(y + drop, at + (count - 1) * self.pitch) + self.step
            if count and self.chance(0.05):
                # A pair of its own, in the column of the values.
                y = self._contact(start, y - self.step + self.pitch, 0) + self.step - self.pitch
            y += random.uniform(0, 2) * self.chance(0.12)
        return y

    def flowing(self, x: float, width: float, y: float) -> float:
        """Several pairs in each row."""
        random, gaps = self.random, self.random.choice([(0.3, 0.4), (0.5, 2), (2, 8)])
        for _ in range(random.randint(1, 4)):
            at = x
            for _ in range(random.randint(2, 4)):
                key, text = self.key(4), self.value(40)[0]
                length = self.sheet.width(text, self.value_type)
                if at > x and at + self.sheet.width(key, self.key_type) + length > x + width:
                    break
                at = self.put(key, at, y, self.key_type, block := self.block())
                at += random.choice([0.3, 0.3, 0.6, 1.5])
                if not self.fill(block, [text], at, y) and self.chance(0.5):
                    self.put("_" * max(len(text), 4), at, y, Type(), 0)
                at += length + random.uniform(*gaps) + 4 * self.drift
            y += self.step
        return y

    def boxes(self, x: float, width: float, y: float) -> float:
        """Keys over their values, or under them as on a line for a signature."""
        random, captions = self.random, self.chance(0.14)
        size = random.choice([0.65, 0.8, 1, 1]) if captions else self.key_type.size
        type, align = self.key_type._replace(size=size), random.choice([0, 0, 0, 0, 0.5, 1])
        near = random.choice([self.pitch, self.pitch, self.pitch + random.uniform(0, 1.2)])
        indent = random.choice([0, 0, 0, 0.5, 2, 5]) * (not align)
        apart = random.uniform(0, 1.6) + 0.4 * captions
        count, colons = (
            random.randint(1, max(int(width / 13), 1)),
            self.colons * (0.1 if captions else 0.6),
        )
        uneven = self.chance(0.25)
        for _ in range(random.randint(1, 4)):
            count = random.randint(1, max(int(width / 13), 1)) if self.chance(0.35) else count
            cell, bottom = width / count, y
            for column in range(count):
                at = x + cell * column + (cell - 1) * align
                key = wrap(self.key(colons=colons), int(cell * 1.4), break_long_words=False)[:2]
                rows = self.value(cell - 1 - indent, tall=0 if captions else 0.12)[
                    : 1 if captions else 9
                ]
                drop = near + (0 if captions else (len(key) - 1) * self.pitch * size)
                top = y + random.uniform(0, 0.6) * uneven
                block = self.stack(key, at, top + drop * captions, type, align)
                self.fill(block, rows, at + indent, top + drop * (not captions), align)
                bottom = max(bottom, top + drop + len(key if captions else rows) * self.pitch)
            y = bottom + apart
        return y

    def table(self, x: float, width: float, y: float) -> float:
        random, fields = self.random, self.sheet.fields
        count = random.randint(2, max(min(int(width / 9), 6), 2))
        kinds = random.choices(["money", "money", "count", "count", *KINDS], k=count)
        kinds[self.chance(0.25)] = random.choice(["phrase", "phrase", "name", "word"])
        shares = [2.5 if kind in ("phrase", "name", "email") else 1.2 for kind in kinds]
        cells = [width * share / sum(shares) for share in shares]
        centred, boxed = self.chance(0.25), self.chance(0.15)
        aligns = [
            0.5 if boxed else float(k in ("money", "count") and self.chance(0.7)) for k in kinds
        ]
        lefts = [x + sum(cells[:n]) for n in range(count)]
        heads = [wrap(self.key(3, 0.03), int(c * 1.4), break_long_words=False)[:2] for c in cells]
        if count > 2 and self.chance(0.12):
            heads = [[], *([random.pattern("20##")] for _ in heads[1:])]
        deep, level, columns = max(map(len, heads)), random.choice([0, 0.5, 1]), []
        for head, left, cell, align in zip(heads, lefts, cells, aligns, strict=True):
            align, top = 0.5 if centred else align, y + level * (deep - len(head)) * self.pitch
            block = self.stack(head, left + (cell - 1) * align, top, self.key_type, align)
            columns.append(Field(block, []))
        y += (deep - 1) * self.pitch + self.step + random.choice([0, 0, 0.4, 1])
        gaps = [random.choice([0, 0, 0, 0, 0.4, self.blanks * 2.5]) * (n > 0) for n in range(count)]
        gaps = [0, *[1] * count] if self.filled and self.chance(0.08) else gaps
        samples = [random.value(kind) for kind in kinds]
        for _ in range(random.choice([1, 1, 2, 3, 4, 6, 9])):
            row, deep = [], 1
            for n, (kind, cell, align) in enumerate(zip(kinds, cells, aligns, strict=True)):
                if self.chance(gaps[n]):
                    continue
                rows = self.value(cell - 1, kind)
                if kind in ("money", "count", "date", "code", "phone"):
                    rows = ["".join(random.pattern("#") if c.isdigit() else c for c in samples[n])]
                row.append(
                    self.stack(rows, lefts[n] + (cell - 1) * align, y, self.value_type, align)
                )
                columns[n].values.append(row[-1])
                deep = max(deep, len(rows))
            if kinds[0] in ("phrase", "name", "word") and row[1:]:
                # Of several cells, none is the row's only value.
                fields.append(Field(row[0], [random.choice([*row[1:], row[-1]])]))
            y += (deep - 1) * self.pitch + self.step
        fields += compress(columns, (any(map(str.isalpha, "".join(head))) for head in heads))
        return y

    def sums(self, x: float, width: float, y: float) -> float:
        """Items or totals, with their amounts at the right edge."""
        random, items = self.random, self.chance(0.4)
        start = x + (0 if items or width < 33 else width * random.uniform(0, 0.6))
        flush = not items and start > x + 14 and self.chance(0.5)
        sample, sign = random.value("money"), self.chance(0.12)
        for _ in range(random.randint(1, 6)):
            key = self.value(width * 0.6, "phrase") if items else [self.key(3)]
            type = self.key_type._replace(bold=self.chance(0.2))
            block = self.stack(key, start + 4 * flush, y, type, flush)
            amount = "".join(random.pattern("!") if c.isdigit() else c for c in sample)
            value = self.stack([amount], x + width, y, Type(1, type.bold), 1)
            if sign:
                self.put(random.choice(["$", "EUR"]), x + width - 7, y, Type(), value, 1)
            self.sheet.fields.append(Field(block, [value]))
            y += (len(key) - 1) * self.pitch + self.step
        return y

    def labelled(self, x: float, width: float, y: float) -> float:
        """A label over an address or a list."""
        random = self.random
        block = self.stack([self.key(3, max(self.colons * 0.7, 0.3))], x, y, self.key_type)
        rows = random.address() if self.chance(0.7) else self.value(width, tall=1)
        y += self.pitch + random.choice([0, 0, 0.3, 1])
        x += random.choice([0, 0, 0, 0, 1, 4, 8])
        y += self.pitch * self.fill(block, rows, x, y)
        return self._contacts(x, y, 0)

    def letterhead(self, x: float, width: float, y: float) -> float:
        align, rows = self.random.choice([0, 0, 0.5, 1]), self.random.address()
        if self.chance(0.5):
            large = Type(self.random.uniform(1, 1.8), self.chance(0.6))
            self.stack([self.random.value("name")], x + width * align, y, large, align)
            y += self.pitch * large.size
        self.stack(rows, x + width * align, y, Type(), align)
        return self._contacts(x + width * align, y + len(rows) * self.pitch, align)

    def _contacts(self, x: float, y: float, align: float) -> float:
        for _ in range(self.random.choice([0, 0, 0, 1, 2])):
            y = self._contact(x, y, align)
        return y

    def _contact(self, x: float, y: float, align: float) -> float:
        key = self.key(2, 0.85)
        text = self.random.value(self.random.choice(["phone", "email", "code", "name", "mixed"]))
        text = text.upper() if self.shouting else text
        start = x - align * self.sheet.width(f"{key} {text}", Type())
        end = self.put(key, start, y, Type(), block := self.block())
        self.sheet.fields.append(Field(block, [self.stack([text], end + 0.3, y, Type())]))
        return y + self.pitch

    def heading(self, x: float, width: float, y: float) -> float:
        random, align = self.random, self.random.choice([0, 0, 0.5])
        type = Type(random.choice([1, 1, 1.2, 1.5, 2]), self.chance(0.7))
        text = random.phrase(random.choice([1, 1, 2, 3, 5]), random.choice(["upper", self.case]))
        block = self.stack(
            [text + ":" * (closed := self.chance(0.15))], x + width * align, y, type, align
        )
        self.sheet.fields += [Field(block, None)] * closed
        return y + (self.step + random.choice([0, 0.3, 1])) * (1 + type.size) / 2

    def aside(self, x: float, width: float, y: float) -> float:
        """Titles, notes, footers and what a fax machine prints, none of which is a key."""
        random = self.random
        for align in random.sample([0, 0.5, 1], random.choice([1, 1, 2, 3]) if width > 45 else 1):
            text = random.value(random.choice(["mixed", "mixed", "phrase", "name", "code", "date"]))
            text = random.choice([text, text, text.upper(), f"({text})", f"* {text}", f"{text}."])
            type = Type(random.choice([0.8, 1, 1, 1.3]), self.chance(0.2))
            self.stack([text], x + width * align, y, type, align)
        return y + self.step + random.uniform(0, 2)

    def paragraph(self, x: float, width: float, y: float) -> float:
        type = Type(self.random.choice([1, 1, 0.75]))
        letters = int(width / self.sheet.width("e", type))
        rows = wrap(self.random.prose(self.random.choice([5, 9, 15, 30, 50])), letters)
        self.stack([row.upper() for row in rows] if self.chance(0.1) else rows, x, y, type)
        return y + len(rows) * self.pitch

    def remark(self, x: float, width: float, y: float) -> float:
        """A key and running text, which starts after it or under it."""
        random, block = self.random, self.block()
        end = self.put(self.key(colons=max(self.colons, 0.6)), x, y, self.key_type, block) + 0.4
        letter, rest = self.sheet.width("e", self.value_type), self.block()
        text = random.prose(random.choice([5, 9, 15, 25, 40]))
        text = text.upper() if self.shouting else text
        if end < x + width / 2 and self.chance(0.55):
            first = wrap(text, max(int((x + width - end) / letter), 22))[0]
            self.put(first, end, y, self.value_type, rest)
            text, x = text[len(first) :].strip(), random.choice([x, end])
        else:
            x, y = x + random.choice([0, 0, 2, 5]), y + random.choice([0, 0, 0.5, 1, 2])
        for row in wrap(text, int(width / letter)):
            self.put(row, x, y := y + self.pitch, self.value_type, rest)
        self.sheet.fields.append(Field(block, [rest]))
        return y + self.step

    def options(self, x: float, width: float, y: float) -> float:
        """Check boxes. Each label is a key too, whose value is its box."""
        random, way = self.random, self.random.choice(["row", "row", "beside", "under", "grid"])
        gap, tab = random.choice([0.4, 1, 3, 8]), random.choice([0, 0, 0.35 * width])
        for _ in range(random.randint(1, 4)):
            count, group = random.choice([1, 2, 2, 3, 3, 4, 5]), Field(self.block(), [])
            keyed = self.chance(0.85 if count > 1 else 0.5)
            start = x
            if keyed:
                start = max(self.put(self.key(4), x, y, self.key_type, group.key) + 0.5, x + tab)
                self.sheet.fields.append(group)
            if way in ("under", "grid") and count > 1:
                start, y = x + random.choice([0, 1]), y + self.pitch * keyed
            at = start
            for number in range(count):
                label = random.phrase(random.choice([1, 1, 1, 2, 3]))
                if number and (way in ("beside", "under") or at + 0.6 * len(label) > x + width):
                    at, y = start, y + self.pitch
                mark = MARKED if self.chance(0.35) else EMPTY
                end = self.put(mark, at, y, Type(), box := self.block())
                group.values.append(box)
                if count > 1 or not keyed:
                    end = self.put(label, end + 0.3, y, Type(), block := self.block())
                    group.values.append(block)
                    self.sheet.fields.append(Field(block, [box]))
                at = max(end + 1, at + width / 3.1) if way == "grid" else end + gap
            y += self.step
        return y
