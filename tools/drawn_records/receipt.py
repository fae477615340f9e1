"""A till receipt: a narrow roll with the shop on top, then items, sums, payment and a card slip."""

from decimal import Decimal

from drawn_records.sale import TOTAL, Item, Sale
from drawn_records.sheet import Block, bare, grid, mark
from drawn_records.writer import Writer

_NUMBER = "receipt number|invoice number|receipt|document number|number|invoice"


def receipt(w: Writer) -> list[Block]:
    return [_Receipt(w).roll()]


class _Receipt:
    def __init__(self, w: Writer) -> None:
        self.w, self.sale, self.block = w, Sale(w, till=True), Block()
        self.width, self.align = w.chance.randint(32, 48), w.pick([0.5, 0.5, 0.5, 0])
        self.name = w.company()
        self.tight = w.odds(0.06)

    def roll(self) -> Block:
        w = self.w
        facts = w.shuffled(self._facts())
        cut = w.pick([0, len(facts), len(facts), w.chance.randint(0, len(facts))])
        if w.odds(0.93):
            self._shop()
        for part in (lambda: self._list(facts[:cut]), self._items, self._sums, self._slip):
            self.block.skip(w.pick([0, 0.5, 1, 1, 2]))
            part()
        self.block.skip(1)
        self._list(facts[cut:])
        self._farewell()
        return self.block

    def _centred(self, text: str, size: float = 1) -> None:
        if text:
            self.block.line(text, self.align * self.width, self.align, size)

    def _row(self, key: str, value: str, indent: float = 0) -> None:
        if self.tight:
            self._centred(f"{key}: {value}")
        else:
            right = max(self.width, indent + len(bare(key + value)) + 1)
            self.block.put(key, indent).line(value, right, 1)

    def _shop(self) -> None:
        w, words = self.w, self.name.split()
        for _ in range(w.pick([0, 0, 0, 0, 0, 1, 1, 3])):
            # Handwriting, a stamp, or print that shows through.
            stray = w.pick([w.person().lower(), w.code(), w.fake.word().title()])
            self.block.line(stray, w.chance.uniform(0, 20), size=w.pick([1.3, 1.6, 2.2])).skip(
                w.pick([0, 2])
            )
        self._centred(w.sentence(w.word("greeting"), words=3) * w.odds(0.08))
        self._centred(w.key("receipt|invoice|customer greeting|greeting") * w.odds(0.12))
        if len(words) > 1 and w.odds(0.25):
            self._centred(words[0], 2)
            self._centred(w.product(3) * w.odds(0.3))
        size = w.pick([1, 1, 1.4, 2])
        if len(words) > 1 and w.odds(0.1):
            self._centred(mark("vendor", " ".join(words[:-1])), size)
            self._centred(mark("more_name", words[-1]), size)
        else:
            tail = w.pick([""] * 8 + [f" #{w.code(form='####')}", f" ({w.code(form='######-?')})"])
            self._centred(mark("vendor", self.name + tail), size)
        self._centred(
            w.pick([w.product(4), w.person(), f"{w.key('till')} {w.code(form='###')}"])
            * w.odds(0.25)
        )
        registered = w.pick(
            [f"({w.code(form='######-?')})", w.pair(w.key("name number|tax_id number"), w.code())]
        )
        self._centred(registered * w.odds(0.2))
        for row in w.address("address") * w.odds(0.9):
            self._centred(row)
        self._centred(w.product(2) * w.odds(0.06))
        phone = w.pair(w.key("phone") * w.odds(0.7), w.phone("phone")) * w.odds(0.75)
        fax = w.pair(w.key("fax"), w.phone("fax")) * w.odds(0.15)
        rows = [f"{phone} {fax}".strip()] if w.odds(0.4) else [phone, fax]
        rows += [
            w.pair(w.key("tax number|tax_id|tax tax_id number"), w.tax_number("vat_number"))
            * w.odds(0.45)
        ]
        rows += [f"www.{w.domain(self.name)}" * w.odds(0.15)]
        rows += [
            w.pair(w.key("email"), mark("email", f"shop@{w.domain(self.name)}")) * w.odds(0.07)
        ]
        for row in w.shuffled(rows) if w.odds(0.3) else rows:
            self._centred(row)
        self._centred(
            w.key("receipt|tax invoice|invoice|cash transaction") * w.odds(0.35), w.pick([1, 1.3])
        )

    def _facts(self) -> list[str]:
        w = self.w
        date = w.pair(
            w.key("date|date time|receipt date|invoice date|issue|transaction date") * w.odds(0.5),
            w.date(0, "date"),
        )
        time = w.pair(w.key("time") * w.odds(0.3), w.time("time"))
        facts = [f"{date} {time}"] if w.odds(0.65) else [date, time * w.odds(0.7)]
        optional = [
            (0.6, _NUMBER, w.code("number")),
            (0.2, "order number|order", w.code("order_number", "###")),
            (0.45, "staff", w.pick([w.fake.first_name(), w.person(), w.code(form="###")])),
            (
                0.06,
                "customer|customer name|bill_to",
                mark("buyer", w.pick([w.person(), w.company()])),
            ),
            (0.08, "customer number", w.code("customer_number")),
            *(
                (0.35, "till|till number|transaction number|?|reference", w.code())
                for _ in range(3)
            ),
        ]
        facts += [w.pair(w.key(keys), value) for odds, keys, value in optional if w.odds(odds)]
        return [fact for fact in facts if fact and w.odds(0.96)]

    def _list(self, facts: list[str]) -> None:
        while facts:
            first, *facts = facts
            if facts and len(bare(first + facts[0])) < self.width - 2 and self.w.odds(0.6):
                self.block.put(facts.pop(0), self.width, 1)
            self.block.line(first)

    def _items(self) -> None:
        w, sale = self.w, self.sale
        style = w.early(["plain", "counted", "columns", "under", "coded", "over", "pump"])
        if style == "pump" and len(sale.items) > 1:
            style = "plain"
        if style == "pump" or (len(sale.items) == 1 and w.odds(0.25)):
            style, item = "pump", sale.items[0]
            item.price = w.chance.randint(1200, 5200) / Decimal(1000)
            item.quantity = round(item.amount / item.price, 3)
        letter = w.pick(["", "", "", " A", " B", " T", " SR", " *", " 1"])
        heads = [
            w.key(k) for k in ("description|item", "quantity", "price", "amount|total|amount $")
        ]
        if style == "columns":
            order = w.pick([(0, 1, 2, 3), (1, 0, 2, 3), (0, 2, 1, 3), (0, 1, 3), (1, 0, 3)])
            rows = [heads] * w.odds(0.7) + [self._cells(item, letter) for item in sale.items]
            table = grid(
                [[row[at] for at in order] for row in rows], [at > 0 for at in order], self.width
            )
            self.block.add(table)
            self.width = table.width
            return
        if w.odds(0.3):
            self._row(" ".join(heads[: w.pick([1, 2, 3])]), w.pick([heads[3], w.sign]))
        times, coded, spread = w.pick([" x ", " @ ", " X ", "*", "x "]), w.odds(0.25), w.odds(0.4)
        for item in sale.items:
            name, count, price, amount = self._cells(item, letter)
            code = w.code(form="#" * w.pick([4, 7, 12]))
            product = count + f" {w.word('unit')}" * w.odds(0.15) + times + price
            if style == "pump":
                self._row(f"{w.key('till')} {w.code(form='#')}", name)
                self._row(w.key("quantity|unit|?"), count)
                self._row(w.key("price unit|price"), mark("unit_price", w.number(item.price, 3)))
                self._row(w.key("? transaction|amount|? total"), amount)
            elif style == "counted":
                each = f" @ {price}" * (item.quantity != 1 and coded)
                self._row(f"{count}{times.strip(' @*') * spread} {name}{each}", amount)
            elif style == "under":
                self.block.line(f"{code} " * (coded and not spread) + name)
                if spread:
                    self.block.put(code * coded).put(count, self.width * 0.45, 1).put(
                        price, self.width * 0.7, 1
                    )
                self._row(product * (not spread), amount, 2)
            elif style == "coded":
                self._row(*((f"{name} {code}", amount) if spread else (code, amount)))
                if not spread:
                    self.block.line(name)
            else:
                several = item.quantity != 1
                if several and style == "over":
                    self.block.line(product, 3)
                self._row(f"{code} " * coded + name, amount)
                if several and style == "plain":
                    self.block.line(product, 3)
            if w.odds(0.08):
                note = [
                    w.product(3),
                    w.product(2),
                    f"{w.key('? price|discount')} {w.money(w.price(1, 9))}",
                ]
                self.block.line(mark("more_description", w.pick(note)), 2)

    def _cells(self, item: Item, letter: str) -> list[str]:
        price, amount = self.w.money(item.price, "unit_price"), self.w.money(item.amount, "amount")
        return [mark("description", item.name), self.sale.quantity(item), price, amount + letter]

    def _sums(self) -> None:
        w, sale = self.w, self.sale
        tip = w.cents(sale.total * w.pick([10, 15, 18]) / 100) * w.odds(0.08)
        rows, total = sale.sums("" if tip else "total"), sale.total + tip
        if tip:
            rows += [
                (w.key("tip"), w.money(tip, "tip")),
                (w.key(TOTAL), w.money(total, "total", 1)),
            ]
        if w.odds(0.6 if w.place == "id_ID" else 0.4):
            note = w.pick([5, 10, 50, 100]) * (1000 if w.place == "id_ID" else 1)
            given = total if w.odds(0.2) else (total // note + 1) * note
            key = w.key(
                "cash|tendered|cash tendered|paid|cash payment|amount paid|total paid|payment"
            )
            rows.append(
                (
                    mark("payment_method" * ("cash" in w.concepts(key)), key),
                    w.money(given, "tendered"),
                )
            )
            rows.append(
                (
                    w.key("change|change due|change cash|change amount|balance"),
                    w.money((given - total) * w.pick([1, 1, 1, -1]), "change"),
                )
            )
        elif w.odds(0.8):
            key = mark(
                "payment_method", w.key("card|card payment|tendered card|debit|credit|card ?")
            )
            rows.append((key + w.code(form=" ****####") * w.odds(0.3), w.money(total, "paid")))
            rows += [
                (w.key("change|change due|balance due"), w.money(Decimal(0), "change"))
            ] * w.odds(0.25)
        counted = (
            w.key("total item|total quantity|item quantity|number item"),
            str(len(sale.items)),
        )
        for extra, odds in (
            (counted, 0.25),
            ((w.key("total discount|? discount|limit"), w.money(w.price(1, 9))), 0.08),
        ):
            if w.odds(odds):
                rows.insert(w.pick([0, len(rows)]), extra)
        indent = w.pick([0, 0, 0, 8, 14])
        for key, value in rows:
            self._row(key + w.colon * (not self.tight), value, indent)
            self.block.skip(w.pick([0, 0, 0, 0.6]))
        if sale.taxed and w.odds(0.65 if sale.inclusive else 0.12):
            self.block.add(sale.breakdown(self.width), gap=1)
        elif sale.taxed and sale.inclusive and w.odds(0.3):
            key = w.key(
                "total including tax|including tax %|tax including total|price including tax %",
                sale.parts[0][0],
            )
            self.block.skip(1)
            self._row(key, w.money(sale.tax, "tax"))
        if w.odds(0.05):
            for rate in (15, 18, 20):
                self._row(f"{w.key('tip')} {rate}%", w.money(w.cents(total * rate / 100)))
        self.total = total

    def _slip(self) -> None:
        w = self.w
        if w.odds(0.35):
            rows = [
                (
                    w.key("till|till number|? number|reference|card number|transaction number"),
                    w.code(),
                )
                for _ in range(w.chance.randint(2, 8))
            ]
            rows += [(w.key("amount|total|transaction"), w.money(self.total, "paid", 1))] * w.odds(
                0.6
            )
            rows += [(w.date(0, "date"), w.time("time"))] * w.odds(0.5)
            rows += [(mark("payment_method", w.key("card")), "")] * w.odds(0.6)
            for key, value in w.shuffled(rows):
                self._row(key, value)

    def _farewell(self) -> None:
        w = self.w
        rows = [
            (0.7, w.sentence(w.word("greeting"), words=3)),
            (0.15, f"{w.key('greeting')} {mark('vendor', self.name)}"),
            (0.12, w.sentence(f"{w.word('expiry')} {w.date(30)}", words=3)),
            (0.12, w.sentence(w.money(Decimal(w.pick([5, 100, 1000])), level=0), words=4)),
            (0.15, f"www.{w.domain(self.name)}"),
            (0.1, f"{w.product(1)} 08:00 - 20:00"),
            (0.2, w.code(form="#" * 20)),
            (0.05, w.company()),
            (0.15, w.aside()),
            *((0.3, w.sentence(words=6)) for _ in range(4)),
        ]
        for odds, text in w.shuffled(rows):
            self._centred(text * w.odds(odds))
