"""Tables and text for made-up pages: published tables, and invoices, receipts and ledgers."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from random import Random


@dataclass
class Content:
    rows: list[list[str]]
    head: int
    merged: list[list[int]] = field(default_factory=list)
    totals: int = 0
    """So many rows at the end are an invoice's totals."""
    ruled: bool = False
    """Whether it takes rules or stripes to make it a table."""


def read(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


class Contents:
    def __init__(self, fit: Path, accounts: list[dict], random: Random) -> None:
        self.random, self.accounts = random, accounts
        self.nested, self.lists = read(fit / "hitab.jsonl"), read(fit / "wtq.jsonl")
        self.sentences = [
            question["question"].rstrip("?. ").split()
            for table in self.nested + self.lists
            for question in table["questions"]
        ]
        self.words = [
            word
            for table in self.nested + self.lists
            for row in table["rows"][:5]
            for word in " ".join(row).lower().split()
            if word.isalpha() and len(word) > 2
        ]

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def prose(self, sentences: int) -> str:
        chosen = self.random.choices(self.sentences, k=sentences)
        marked = ([word + "," * self.chance(0.05) for word in words] for words in chosen)
        return " ".join(" ".join(words).capitalize() + "." for words in marked)

    def name(self, most: int = 3) -> str:
        text = " ".join(self.random.choices(self.words, k=self.random.randint(1, most)))
        return text.title() if self.chance(0.5) else text.capitalize()

    def digits(self, pattern: str) -> str:
        """One of the alternatives, with any digit for # and any capital for @."""
        draw = {"#": "0123456789", "@": "ABCDEFGHKLMNPRST", "!": "123456789"}
        chosen = self.random.choice(pattern.split("|"))
        return "".join(self.random.choice(draw.get(letter, letter)) for letter in chosen)

    def kind_of(self, kind: str) -> str:
        """A pattern for all the values of one column."""
        kinds = {
            "date": "##.##.201#|##/##/202#|201#-##-##|!# Mar 201#|May !, 202#|##/##|##/##/##",
            "code": "@@-####|######|@#####@|#############|@@@-##-###|####",
            "count": "!|!|!|!#|!.00|!,00|! x|! pcs|!,0000 Stk",
            "rate": "!#%|!# %|!,00 %|@|!#.0",
            "unit": "pcs|Each|kg|h|@@|Stk.",
        }
        if kind in kinds:
            return self.random.choice(kinds[kind].split("|"))
        notations = ["!.##|!#.##|!##.##|!,###.##", "!,##|!#,##|!##,##|!.###,##", "!#,##|! ###,##"]
        notations += ["!##|!,###|!#,###", "!#.#|!.#|-!.#", "0.###|(0.###)", "!.##|!#.##"]
        form = self.random.choice(["{}"] * 5 + ["${}", "$ {}", "{} €", "{} EUR", "£{}"])
        return "|".join(map(form.format, self.random.choice(notations).split("|")))

    def table(self) -> Content:
        makers = [self.statistics, self.listing, self.account, self.bill, self.glossary]
        makers += [self.figures, self.form, self.register]
        return self.random.choices(makers, [5, 6, 5, 3, 1.2, 4, 0.7, 1.2])[0]()

    def _shortened(self, table: dict, head: int) -> Content:
        rows = [[" ".join(text.split())[:220] for text in row] for row in table["rows"]]
        rows = rows[: head + self.random.choice([2, 3, 4, 6, 8, 10, 14, 20, 32])]
        last = min(len(rows[0]), self.random.choice([3, 5, 7, 9, 20])) - 1
        merged = [
            [top, left, min(bottom, len(rows) - 1), min(right, last)]
            for top, left, bottom, right in table["merged"]
            if top < len(rows) and left <= last
        ]
        return Content([row[: last + 1] for row in rows], head, merged)

    def statistics(self) -> Content:
        table = self.random.choice(self.nested)
        content = self._shortened(table, max(table["head"], 1))
        if self.chance(0.75):
            content.rows = [[text.capitalize() for text in row] for row in content.rows]
        spans = {top for top, left, _, right in content.merged if 0 < left < right}
        while content.head in spans and not content.rows[content.head][0]:
            content.head += 1
        return content

    def listing(self) -> Content:
        content = self._shortened(self.random.choice(self.lists), 1)
        if self.chance(0.2):
            self._group(content)
        return content

    def account(self) -> Content:
        table = self.random.choice(self.accounts)
        head = table["head"]
        while head < len(table["rows"]) - 1 and _heads(table["rows"][head]):
            head += 1
        content = self._shortened(table, head)
        for number, row in enumerate(content.rows[: head - 1]):
            filled = [at for at, text in enumerate(row) if text]
            if len(filled) == 1 and filled[0] and self.chance(0.5):
                row[1:] = [row[filled[0]]] + [""] * (len(row) - 2)
                content.merged.append([number, 1, number, len(row) - 1])
        return content

    def _group(self, content: Content) -> None:
        """Gives the rows a first column of labels, each merged down over a few of them."""
        rows, top = content.rows, content.head
        content.merged = [[a, b + 1, c, d + 1] for a, b, c, d in content.merged]
        for number, row in enumerate(rows):
            row.insert(0, self.name(2) if number == top - 1 else "")
        while top < len(rows):
            bottom = min(top + self.random.randint(0, 4), len(rows) - 1)
            rows[top][0] = self.name(4)
            content.merged.append([top, 0, bottom, 0])
            top = bottom + 1

    def figures(self) -> Content:
        """Numbers under long headings, as in official reports."""
        pick, groups = self.random.choice, self.random.randint(1, 4)
        each = pick([1, 1, 2, 3])
        kinds = [self.kind_of("amount") for _ in range(each)] * groups
        units = ["", "", "", " (%)", " (EUR m)", " 201#", "\n(%)", ":\nMay !#, 201#", "\n$000"]
        units = [pick(units)] if self.chance(0.5) else units
        longest, blank, years = pick([1, 2, 4, 8]), pick([0, 0, 0.1, 0.5]), self.chance(0.2)
        if self.chance(0.08):
            kinds = [pick(["x", "Yes|No", "X", "•"])] * len(kinds)
        elif self.chance(0.1):
            second = pick([" (!#.#)", "\n(!#.#)", "\n(!.#-!.#)", " ft\n!## m", " !##"])
            kinds = [kind.replace("|", second + "|") + second for kind in kinds]
        names = [self.name(longest) + self.digits(pick(units)) for _ in kinds]
        names = [self.digits("20##") for _ in kinds] if self.chance(0.25) else names
        rows, merged = [[self.name() * self.chance(0.7), *names]], []
        if each > 1 and self.chance(0.8):
            rows.insert(0, [rows[0][0]] + [""] * len(kinds))
            rows[1][0], merged = "", [[0, 0, 1, 0]]
            for left in range(1, len(kinds), each):
                rows[0][left] = self.name(4)
                merged.append([0, left, 0, left + each - 1])
        head, longest, sections = len(rows), pick([1, 2, 5, 12]), pick([0, 0, 0.25])
        for _ in range(pick([1, 2, 3, 5, 8, 12, 20])):
            if self.chance(sections):
                rows.append([self.name(5) + ":" * self.chance(0.3)] + [""] * len(kinds))
            values = [pick(["", "", "-"]) if self.chance(blank) else self.digits(k) for k in kinds]
            label = self.digits("19##|20##|!#-!#") if years else self.name(longest)
            rows.append([label, *values])
        if self.chance(0.15):
            rows.append(["" if self.chance(0.5) else self.name(1), *map(self.digits, kinds)])
        content = Content(rows, head, merged)
        if self.chance(0.15):
            self._group(content)
        return content

    def form(self) -> Content:
        """Labels and their values, with no header."""
        colon, pairs = ":" * self.chance(0.5), self.random.choice([1, 1, 1, 2])

        def pair() -> list[str]:
            kind = self.random.choice(["date", "code", "amount", "", ""])
            return [self.name(2) + colon, self.digits(self.kind_of(kind)) if kind else self.name(5)]

        count = self.random.randint(2, 9)
        rows = [[text for _ in range(pairs) for text in pair()] for _ in range(count)]
        return Content(rows, 0, ruled=True)

    def summary(self, most: int = 6) -> Content:
        """A header over a row or two, such as an invoice's taxes."""
        kinds = self.random.choice([["amount"], ["amount", "rate"], ["date", "code", "unit"]])
        chosen = [self.random.choice(["rate", *kinds])]
        chosen += self.random.choices(kinds, k=self.random.randint(2, most))
        patterns = [self.kind_of(kind) for kind in chosen]
        rows = [list(map(self.digits, patterns)) for _ in range(self.random.choice([1, 1, 2, 3]))]
        return Content([[self.name(1 + (most > 3)) for _ in chosen], *rows], 1)

    def register(self) -> Content:
        """A few rows of short names and figures, under one or two levels of headings."""
        pick, count = self.random.choice, self.random.choice([1, 1, 2, 2, 2, 3, 3, 4, 4, 6])

        def pattern() -> str:
            figures = ["!|!#", "!#|!##", "!##|!,###", "!#,000", "!.#|!#.#", "!#.#%|-!.#%"]
            kind = pick(["amount", "amount", "date", "code", "count", "rate"])
            mixed = "00!|!@|!##|(!,#)|-!,#|€!,#0|!.###|!#,#%|n/a"
            return pick(["", "", *[pick(figures)] * 3, *[self.kind_of(kind)] * 3, mixed])

        alike = self.chance(0.35)
        patterns = [pick(["", "", "", "", "", "", "20##", "@@-###", "!", "##/##/202#"])]
        patterns += [self.kind_of("amount")] * count if alike else [pattern() for _ in range(count)]
        heading = pick(["", "", "20##", "Q!"]) * alike
        names = [self.digits(heading) or self.name(pick([1, 1, 2])) for _ in range(count)]
        rows, merged = [[self.name(1) * self.chance(0.92), *names]], []
        if count > 1 and self.chance(0.4 if count > 3 else 0.05):
            each, upper = pick([n for n in (2, 3) if count % n == 0]), pick(["", "20##"])
            rows[0][1:] = names[:each] * (count // each)
            rows.insert(0, [""] * (count + 1))
            for left in range(1, count, each):
                rows[0][left] = self.digits(upper) or self.name(2)
                merged.append([0, left, 0, left + each - 1])
        head, longest, sections = len(rows), pick([1, 1, 2, 3]), pick([0] * 9 + [0.3])
        for _ in range(pick([2, 2, 3, 3, 4, 5, 6, 10, 25])):
            rows += [[self.name(2)] + [""] * count] * self.chance(sections)
            rows.append([self.digits(one) or self.name(longest) for one in patterns])
        if patterns[-1] and self.chance(0.25):
            sums = [self.digits(one) * (alike or self.chance(0.3)) for one in patterns[1:-1]]
            rows.append([self.name(1), *sums, self.digits(patterns[-1])])
        return Content(rows, head, merged)

    def glossary(self) -> Content:
        count = self.random.randint(1, 3)

        def text() -> str:
            if self.chance(0.2):
                return "\n".join("• " + self.name(7) for _ in range(self.random.randint(1, 3)))
            if self.chance(0.2):
                return self.prose(1) + self.random.choice(["\n", "\n\n"]) + text()
            return self.prose(self.random.randint(1, 2)) if self.chance(0.6) else self.name(6)

        rows = [[self.name(4), *(text() for _ in range(count))] for _ in range(6)]
        header = [self.name(3) for _ in range(count + 1)]
        return Content([header, *rows[: self.random.randint(2, 6)]], 1, ruled=self.chance(0.7))

    def bill(self, receipt: bool = False) -> Content:
        """An invoice's items, a statement's entries, or a receipt's list."""
        pick, money = self.random.choice, self.kind_of("amount")
        before = {"number": 0.4, "date": 0.25, "code": 0.35, "count": 0.25}
        after = {"count": 0.7, "unit": 0.25, "price": 0.85, "rate": 0.3, "sparse": 0.3}
        if receipt:
            before, after = {"code": 0.15, "count": 0.4}, {"code": 0.15, "price": 0.25}
        columns = [name for name, share in before.items() if self.chance(share)] + ["text"]
        columns += [n for n, share in after.items() if n not in columns and self.chance(share)]
        columns += ["amount"] + ["flag"] * (receipt and self.chance(0.4))
        kinds = dict.fromkeys(("price", "amount", "sparse"), money) | {"flag": "@"}
        patterns = [kinds.get(name) or self.kind_of(name) for name in columns]
        head = int(self.chance(0.3 if receipt else 0.97))
        rows = [[self.name(pick([1, 1, 2])) for _ in columns]] * head
        details, capitals = pick([0, 0, 0.3, 0.9]), self.chance(0.6 if receipt else 0.1)
        for number in range(pick([1, 1, 2, 2, 3, 4, 6, 9]) + receipt):
            text = self.name(3 if receipt else pick([2, 4, 9])) + self.digits("|||| !##g| @@-##")
            while self.chance(details * 0.6):
                extra = [self.name(2) + ": " + self.digits(self.kind_of("code")), self.name(5)]
                text += pick(["\n", "\n", "\n", "\n" * (2 - receipt)]) + pick(
                    extra + [self.prose(1)] * (not receipt)
                )
            own = {"text": text.upper() if capitals else text, "number": str(number + 1)}
            own |= {"sparse": ""} if self.chance(0.6) else {}
            rows.append(
                [own.get(n, self.digits(p)) for n, p in zip(columns, patterns, strict=False)]
            )
        totals, last = pick([0, 0, 1, 3, 3, 4]), columns.index("amount")
        at, merged, colon = pick([0, columns.index("text"), last - 1]), [], self.chance(0.3)
        for _ in range(totals):
            row = [""] * len(columns)
            row[at] = self.name(2) + self.digits("||| !#%") + ":" * colon
            row[last] = self.digits(money)
            merged.append([len(rows), at, len(rows), last - 1])
            rows.append(row)
        return Content(rows, head, merged, totals)


def _heads(row: list[str]) -> bool:
    """Whether a published row, which its rough count of header rows leaves out, is one."""
    values = [text for text in row[1:] if text]
    heading = re.compile(r"[^\d]*[a-zA-Z%$€£].*(?<!\d)|.*\b(19|20)\d\d\b.*|.*000s?\)?")
    return bool(values) and all(heading.fullmatch(text) for text in values)
