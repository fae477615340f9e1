"""An invoice: its parties and references in any arrangement, its table, sums and small print."""

from decimal import Decimal

from drawn_records.item_table import item_tables
from drawn_records.sale import DUE, TOTAL, Sale
from drawn_records.sheet import Block, bare, grid, lines, mark
from drawn_records.writer import Writer

_NUMBER = (
    "invoice number|invoice number|number|invoice|document number|invoice reference|receipt number"
)
_DATE = "invoice date|date|issue date|document date|issue|delivery invoice date|invoice issue date"
_DUE_DATE = (
    "due date|due|payment due|due until|payment due date|"
    "payment until|until date payment|invoice due date|payment terms|payment date"
)
_BUYER = (
    "bill_to|customer|bill_to|customer name|"
    "? customer|invoice address|customer description|bill_to name"
)
_SELLER = "seller|seller|seller name|seller description"
_OTHER_CODES = (
    "reference|? number|delivery number|? reference|?|"
    "transaction number|seller number|order|? item|payment reference"
)
_OTHER_DATES = (
    "? date|expiry date|expiry until|paid date|period date|? issue date|opening invoice date"
)


def invoice(w: Writer) -> list[Block]:
    return _Invoice(w).pages()


class _Invoice:
    def __init__(self, w: Writer) -> None:
        self.w, self.sale = w, Sale(w, till=False)
        self.width = w.chance.uniform(85, 130)
        self._spread = w.pick([0, 30, 45, 70, 85])
        self.vendor = mark("vendor", w.company() if w.odds(0.88) else w.person())
        self.address = w.address("address")
        self.number, self.days = w.code("number"), w.pick([0, 7, 10, 14, 15, 30, 30, 45, 60])
        self.due = w.date(self.days, "due_date")
        self.paid = w.cents(self.sale.total * w.pick([1, 1, Decimal("0.3")])) * w.odds(0.16)
        self.owed = w.money(
            self.sale.total - self.paid, "amount_due" + " total" * (not self.paid), 1
        )
        self.title = w.key(
            "credit_note"
            if self.sale.sign < 0
            else "invoice|invoice|invoice|tax invoice|? invoice|receipt"
        )

    def pages(self) -> list[Block]:
        w = self.w
        head, named = self._head()
        running = lines([w.aside() for _ in range(w.pick([1, 1, 4]) * w.odds(0.12))])
        first = Block().add(running).add(head, gap=1)
        if w.odds(0.15):
            remarks = [w.aside() for _ in range(w.chance.randint(1, 10))]
            first.add(lines(remarks), w.pick([0, 0, 30]), 1)
        if w.odds(0.08):
            headline = f"{self.owed} {w.sign * w.odds(0.3)} {w.word('due')} {self.due}"
            first.add(Block().line(headline, size=1.5), gap=1)
        if w.odds(0.3):
            first.add(
                lines([f"{w.key('person')} {w.fake.last_name()},", w.sentence(words=14)]), gap=1
            )
        tables, ending = item_tables(w, self.sale, self.width), self._ending()
        if w.odds(0.07):
            # A summary comes first, and the items follow overleaf.
            pages = [first.add(ending, gap=2), *(self._overleaf(table) for table in tables)]
            pages[-1].add(w.pairs(self.sale.sums("total"), "columns", 35), self.width - 35, 1)
        else:
            apart = w.odds(0.06)
            pages = [first] if apart else [first.add(tables[0], gap=w.chance.uniform(1, 4))]
            pages += [self._overleaf(table) for table in tables[not apart :]]
            if w.odds(0.07):
                pages.append(self._overleaf(Block()))
            pages[-1].add(ending, gap=w.early([1, 0.3, 2, 4, 12]))
        if w.odds(0.08):
            pages += [self._overleaf(self._annex()) for _ in range(w.pick([1, 1, 2]))]
        if w.odds(0.06):
            pages.append(lines([w.key("terms"), *(w.sentence(words=16) for _ in range(8))]))
        footer = self._footer(named)
        for number, page in enumerate(pages, 1):
            page.add(footer, gap=w.chance.uniform(1, 3) + max(50 - page.height, 0) * w.odds(0.7))
            if len(pages) > 1 or w.odds(0.3):
                page.line(f"{w.key('page')} {number} / {len(pages)}", self.width, 1)
        return pages

    def _annex(self) -> Block:
        """A list of calls, trips or readings, which are not the items."""
        w = self.w
        makers = [lambda: w.date(-w.chance.randint(1, 30)), w.time, w.code, lambda: w.product(2)]
        makers += [lambda: str(w.chance.randint(1, 99)), lambda: w.money(w.price(1, 90))]
        columns = [w.pick(makers) for _ in range(w.chance.randint(3, 7))]
        rows = [[make() for make in columns] for _ in range(w.chance.randint(3, 16))]
        head = [w.key("?|date|time|? number|?|rate") for _ in columns]
        return grid([head, *rows], [0] * len(head), self.width)

    def _overleaf(self, table: Block) -> Block:
        again = [self.w.pair(self.w.key(_NUMBER), self.number), self.vendor]
        return lines([text for text in again if self.w.odds(0.5)]).add(table, gap=2)

    def _head(self) -> tuple[Block, bool]:
        """Also whether it names the vendor."""
        w = self.w
        references, title = self._references()
        tabular, named = w.odds(0.13), w.odds(0.87)
        seller = self._seller(tabular) if named else Block()
        buyer = self._buyer(tabular, window=not named or w.odds(0.2))
        logo = Block()
        if w.odds(0.3):
            short = bare(self.vendor).split()[0]
            logo.line(
                mark("vendor", short) if short == bare(self.vendor) else short,
                size=w.pick([1.5, 2]),
            )
            logo.line(w.product(4) * w.odds(0.3))
        other = Block()
        if w.odds(0.25):
            name = self._bought_by if w.odds(0.5) else w.company()
            other = self._party(
                "ship_to|ship_to|delivery address|payment address|staff",
                [name, *w.address()],
                tabular,
            )
        cut = w.chance.randint(0, len(references)) if w.odds(0.3) else len(references)
        style = "columns" if tabular else ""
        facts, more = w.pairs(references[:cut], style), w.pairs(references[cut:], style)
        bands = w.pick(
            [
                [[Block().add(logo).add(seller), title], [buyer, other, facts], [more]],
                [
                    [Block().add(logo).add(seller), Block().add(title).add(facts, gap=1)],
                    [buyer, other],
                    [more],
                ],
                [[logo, seller], [buyer, facts], [title], [other, more]],
                [[logo, seller], [buyer, other], [title], [facts, more]],
                [[title, logo], [facts, more], [seller, buyer, other]],
                [[title, seller], [buyer, other, facts], [more]],
                [[seller, logo], [Block(), buyer], [title], [facts, other], [more]],
                [[logo, title], [seller, buyer], [facts, more], [other]],
                [[logo, title], [buyer, seller], [facts], [other, more]],
                [[logo, title], [seller, Block().add(facts).add(buyer, gap=1)], [other, more]],
                [[logo, Block().add(title).add(facts)], [Block(), buyer], [seller], [other, more]],
                [
                    [Block(), seller, Block()],
                    [Block(), title, Block()],
                    [buyer, facts],
                    [other, more],
                ],
                [[Block().add(title).add(facts), buyer, seller], [other, more]],
            ]
        )
        if tabular:
            bands = [[logo], [title], [facts], [seller], [buyer], [other], [more]]
            bands[3:5] = bands[3:5][:: w.pick([1, 1, -1])]
            bands[3:5] = [bands[3] + bands[4]] if w.odds(0.3) else bands[3:5]
        head = Block()
        for band in bands:
            head.add(
                self._across(band[::-1] if w.odds(0.12) else band), gap=w.chance.uniform(0.6, 2.5)
            )
        return head, named

    def _across(self, blocks: list[Block]) -> Block:
        band, x = Block(), 0.0
        spare = self.width - sum(block.width for block in blocks)
        for block in blocks:
            if spare < 2:
                band.add(block, gap=1)
            elif block.texts:
                band.place(block, x, self.w.pick([0, 0, 0, 0.4, 1, 2]))
            x += block.width + max(spare / max(len(blocks) - 1, 1) * self.w.pick([1, 1, 0.6]), 3)
        return band

    def _references(self) -> tuple[list[tuple[str, str]], Block]:
        w, title = self.w, self.title
        number, date = (w.key(_NUMBER), self.number), (w.key(_DATE), w.date(0, "date"))
        rows = [number, date]
        if w.odds(0.3):
            sign = w.pick([f"{w.key('number')} ", "", "#", f"{w.key('number')}: "])
            title += f" ({w.pick([w.code(form='###'), w.product(2)])})" * (
                len(sign) > 1 and w.odds(0.2)
            )
            title, rows = f"{title} {sign}{self.number}", [number] * w.odds(0.2) + [date]
            if w.odds(0.3):
                title, rows = f"{title} {w.word('date')} {date[1]}", rows[:-1]
        elif w.odds(0.08):
            title, rows = f"{title}\n{w.pick(['#', '# ', ''])}{self.number}", [date]
        elif w.odds(0.03):
            rows = [date]
        if rows[-1:] == [date] and w.odds(0.12):
            rows[-1] = ("", f"{w.fake.city()}, " * w.odds(0.6) + date[1])
        rows += [(w.key(_DUE_DATE), self.due)] * w.odds(0.5)
        period = f"{w.date(-30)} {w.pick(['-', w.word('until')])} {w.date(-1)}"
        terms = w.pick([f"{self.days} {w.word('terms')}", f"Net {self.days}", w.product(2)])
        optional = [
            (
                0.35,
                "customer number|account number|customer reference|customer item",
                w.code("customer_number"),
            ),
            (
                0.35,
                "order number|order|? order number|order reference|customer order number",
                w.code("order_number"),
            ),
            (0.15, "order date", w.date(-w.chance.randint(0, 20), "order_date")),
            (
                0.25,
                "delivery date|period date|delivery period date",
                w.date(-w.pick([0, 0, 2, 9]), "service_date"),
            ),
            (0.15, "period|invoice period|period ?", period),
            (0.25, "payment terms|terms|due", terms),
            (0.12, "payment ?|payment", mark("payment_method", w.key("card|cash|bank payment"))),
            (0.2, "staff|? staff|seller|order seller", w.person()),
            (0.1, "currency", w.sign),
            (0.1, "tax number|tax_id", w.tax_number("vat_number")),
            (0.1, DUE + "|total", self.owed),
            (0.12, _OTHER_DATES, w.date(w.chance.randint(-40, 60))),
            *((0.2, _OTHER_CODES, w.code()) for _ in range(3)),
            *((0.12, "?|? ?|? name", w.pick([w.company(), w.product(2)])) for _ in range(3)),
        ]
        extra = w.shuffled([(w.key(keys), value) for odds, keys, value in optional if w.odds(odds)])
        rows = w.shuffled(rows + extra) if w.odds(0.45) else rows + extra
        first, _, second = title.partition("\n")
        return rows, Block().line(
            first * (w.odds(0.93) or "⟦" in first), size=w.pick([1, 1.3, 2])
        ).line(second)

    def _contacts(self, own: bool) -> list[str]:
        w, domain = self.w, self.w.domain(self.vendor if own else self._bought_by)
        found = [
            (0.55, w.pair(w.key("phone") * w.odds(0.8), w.phone("phone" * own))),
            (0.2, w.pair(w.key("fax"), w.phone("fax" * own))),
            (0.45, w.pair(w.key("email") * w.odds(0.5), mark("email" * own, f"info@{domain}"))),
            (0.3 * own, f"www.{domain}"),
            (
                0.45,
                w.pair(
                    w.key("tax_id|tax number" + "|customer tax number" * (not own)),
                    w.tax_number("vat_number" * own),
                ),
            ),
        ]
        return [text for odds, text in found if w.odds(odds * (1 if own else 0.4))]

    def _party(self, keys: str, rows: list[str], tabular: bool) -> Block:
        w = self.w
        heading, colon = w.key(keys), w.colon
        if tabular:
            pairs = [(w.key("number"), w.code())] * w.odds(0.5) + [(w.key("name"), rows[0])]
            pairs += [(w.key("address") * (at == 0), row) for at, row in enumerate(rows[1:])]
            table = grid(
                [[key and key + colon, value] for key, value in pairs], [0, 0], self._spread
            )
            return Block().line(heading).add(table if self._spread else w.pairs(pairs, "inline"))
        if keys and w.odds(0.12):
            return lines([f"{heading}: {rows[0]}", *rows[1:]])
        if keys and w.odds(0.1):
            return grid([[heading + colon, "\n".join(rows)]], [0, 0])
        rows = [w.pair(w.key("number|customer number|?"), w.code())] * (
            bool(keys) and w.odds(0.08)
        ) + rows
        top = Block().line(heading + colon).skip(w.pick([0, 0, 0.5])) if keys else Block()
        return top.add(lines(rows, w.pick([0, 0, 0, 0, 1]) * (not keys)))

    def _seller(self, tabular: bool) -> Block:
        w = self.w
        rows = [w.pick([w.person(), w.product(4)])] * w.odds(0.12)
        rows += self.address * w.odds(0.9) + self._contacts(own=True) * w.odds(0.8)
        if tabular or w.odds(0.2):
            return self._party(_SELLER, [self.vendor, *rows], tabular)
        align = w.pick([0, 0, 0, 1, 0.5])
        body = lines(rows, align)
        block = (
            Block().line(self.vendor, align * body.width, align, w.pick([1, 1, 1.3, 1.8])).add(body)
        )
        return Block().place(block, -min(text.x for text in block.texts), 0)

    def _buyer(self, tabular: bool, window: bool) -> Block:
        """`window` puts the sender's line over it, as for an envelope with a window."""
        w, firm = self.w, self.w.odds(0.65)
        self._bought_by = w.company() if firm else w.person()
        rows = [mark("buyer", self._bought_by)]
        if w.odds(0.3 if firm else 0.1):
            contact = w.pick(["", f"{w.key('person')} ", f"{w.key('staff')}: "]) + w.person()
            rows.insert(w.pick([0, 1]) * firm, contact if firm else w.key("person"))
        rows += w.address() * w.odds(0.92) + self._contacts(own=False)
        keyed = tabular or w.odds(0.15 if window else 0.85 if w.language == "en" else 0.5)
        block = self._party(_BUYER * keyed, rows, tabular)
        if window and not tabular and w.odds(0.75):
            sender = w.pick([" - ", " · ", ", ", " | "]).join([self.vendor, *self.address[:2]])
            return Block().line(sender, size=0.7).add(block, gap=0.6)
        return block if w.odds(0.96) else Block()

    def _ending(self) -> Block:
        w, sale = self.w, self.sale
        rows = sale.sums("total" + " amount_due" * (not self.paid))
        if self.paid or w.odds(0.15):
            paid = w.key(
                "paid|amount paid|payment|excluding paid|total paid|card payment|payment credit"
            )
            rows += [(paid, w.money(self.paid * w.pick([1, -1]), "paid"))] * (
                bool(self.paid) or w.odds(0.5)
            )
            rows.append((w.key(DUE), self.owed))
        if w.odds(0.04):
            other = w.cents(sale.tax * Decimal("1.12"))
            rows.append(
                (f"{w.key('tax amount')} {w.pick(['SEK', 'HUF', 'DKK'])}", w.money(other, level=3))
            )
        if w.odds(0.04):
            last = w.price(20, 900)
            rows[:0] = [
                (w.key("opening balance"), w.money(last)),
                (w.key("payment paid"), w.money(-last)),
            ]
        if w.odds(0.04):
            rows.append((w.key("total ?|tax ?|early|total quantity"), w.money(w.price(2, 900))))
        style = w.pick(["columns"] * 10 + ["across", "across", "inline"])
        wide = self.width * w.pick([0.25, 0.35, 0.45, 0.6, 1])
        sums = w.pairs(rows, style, wide)
        parts = [
            sale.breakdown(w.pick([40, 50, self.width])) if sale.taxed and w.odds(0.25) else Block()
        ]
        notes = self._notes()
        beside = w.odds(0.3) and notes.width + sums.width + 3 < self.width
        if w.odds(0.05):
            # The sums stand at the foot of the table's own columns.
            feet = [
                w.money(sale.net, "net"),
                w.money(sale.tax, "tax"),
                w.money(sale.total, "total amount_due"),
            ]
            if not self.paid:
                sums = grid([[w.key("total|total $"), *feet]], [0, 1, 1, 1], 45)
        row = Block().place(sums, max(self.width - sums.width, 0) * w.odds(0.92 + beside), 0)
        parts.insert(w.pick([0, 1]), row.place(notes, 0, w.pick([0, 0.4, 1])) if beside else row)
        ending = Block()
        for part in parts + [notes] * (not beside):
            ending.add(part, gap=w.chance.uniform(0.5, 2) * bool(ending.texts))
        if w.odds(0.06):
            slip = [
                (w.key(_NUMBER), self.number),
                (w.key(_DUE_DATE), self.due),
                (w.key(DUE + "|" + TOTAL), self.owed),
            ]
            ending.add(self._across([lines([self.vendor, *self.address]), w.pairs(slip)]), gap=3)
        return ending

    def _notes(self) -> Block:
        w = self.w
        until = f"{w.key('due until|until|payment until|due|due date').lower()} {self.due}"
        early = f"{w.percent(Decimal(2), '')} {w.word('early')} {w.word('until')} {w.date(5)}"
        notes = [
            (0.17, w.sentence(until, words=4)),
            (0.07, w.sentence(f"{w.word('amount')} {self.owed}", until)),
            (0.08, w.pair(w.key(_DUE_DATE), self.due)),
            (0.06, w.sentence(early, w.money(w.cents(self.sale.total * 49 / 50)), words=3)),
            (0.3, w.sentence(f"{w.word('terms')} {self.days} {w.word('terms')}")),
            (0.08, w.sentence(w.money(Decimal(40)), w.percent(Decimal("1.5"), ""), words=14)),
            (0.08, w.sentence(w.date(-w.chance.randint(1, 900)), w.code(), words=14)),
            (0.06, w.sentence(f"{w.word('reference')} {self.number}")),
            (0.4, w.sentence(words=16)),
            (0.15, w.aside()),
            (0.06, self._terms()),
            (0.3, w.sentence(w.word("greeting"), words=3)),
            (0.2, "\n".join(self._bank())),
            (0.08, f"{w.key('staff|?')}\n{w.person()}"),
        ]
        return lines(
            [line for odds, text in w.shuffled(notes) if w.odds(odds) for line in text.split("\n")]
        )

    def _terms(self) -> str:
        w = self.w
        keys = [
            w.key("due until|due date|due ? until"),
            f"{w.key('due')} 2% {w.key('early until')}",
        ]
        return "\n".join(map(w.pair, keys, [self.due, w.date(self.days // 2)]))

    def _bank(self) -> list[str]:
        w = self.w
        name = f"{w.fake.last_name()} {w.key('bank')}"
        rows = [w.pick([name, w.pair(w.key("bank|bank name"), w.company())])]
        rows += [w.pair(w.key("account name|account customer"), self.vendor)] * w.odds(0.25)
        account = (
            w.pair("IBAN", w.iban("iban"))
            if w.odds(0.7)
            else w.pair(w.key("account number"), w.code())
        )
        return [*rows, account, w.pair("BIC", w.code(form="????????"))]

    def _footer(self, named: bool) -> Block:
        w = self.w
        if named and w.odds(0.55):
            return Block()
        legal = [w.pair(w.key("staff"), w.person()), w.pair(w.key("tax_id"), w.code())]
        columns = [[self.vendor, *self.address], self._contacts(own=True), self._bank(), legal]
        columns = [
            column for at, column in enumerate(columns) if column and (at == 0 or w.odds(0.7))
        ]
        if w.odds(0.5):
            return grid([["\n".join(column) for column in columns]], [0] * len(columns), self.width)
        divider = w.pick([" - ", " · ", ", ", " | "])
        return lines([divider.join(column) for column in columns], 0.5)
