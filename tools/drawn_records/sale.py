"""The items and sums of a sale, and the keys that documents print beside those sums."""

from dataclasses import dataclass
from decimal import Decimal

from drawn_records.sheet import Block, grid, mark
from drawn_records.writer import Writer

TOTAL = (
    "total|total amount|total including tax|total gross|invoice total|invoice amount|gross amount|"
    "total $|total due|amount due|due|gross|total document|amount|total payment|closing amount|"
    "amount including tax|total amount including tax|invoice total gross|total fee|total price"
)
DUE = "amount due|balance due|due|total due|due amount $|net amount due|balance|payment amount"
NET = (
    "net|total net|net amount|total excluding tax|base|amount excluding tax|total base|"
    "invoice total net|base amount|subtotal excluding tax|invoice total excluding tax|tax base|"
    "subtotal net|net item amount|total amount excluding tax"
)
SUBTOTAL = "subtotal|subtotal $|total item|total|item amount|subtotal amount|amount|total gross"
TAX = "tax %|tax|tax amount|total tax|plus tax %|tax amount %|total tax amount|tax $|tax rate %"
INCLUDED = (
    "including tax %|including tax|tax %|tax|total including tax|tax amount|tax including total"
)
_EXTRAS = {
    "discount": "discount|discount %|total discount|excluding discount|discount amount",
    "shipping": "shipping|shipping fee|delivery|delivery fee|shipping amount",
    "fee": "fee|fee %|period fee|total fee|period|? fee",
}
ZERO = Decimal(0)


@dataclass
class Item:
    name: str
    quantity: Decimal
    price: Decimal
    rate: Decimal
    discount: Decimal
    amount: Decimal


class Sale:
    def __init__(self, w: Writer, till: bool) -> None:
        self.w = w
        self.inclusive = w.odds((0.25 if w.place == "en_US" else 0.75) if till else 0.12)
        """Whether prices include tax."""
        self.taxed = w.odds(0.8 if till else 0.87)
        rates = w.rates[: w.pick([1, 1, 2, 3])] if w.odds(0.6) else [w.pick(w.rates)]
        rates = rates if self.taxed and w.odds(0.9) else [ZERO]
        self.sign = -1 if not till and w.odds(0.04) else 1
        top = w.pick([6, 20, 60] if till else [50, 400, 5000])
        count = w.early([1, 2, 3, 4, 5, 6, 8, 11, 16, 28])
        single, cut = w.odds(0.3), w.odds(0.12) and not till
        self.items = [self._item(rates, top, single, cut, till) for _ in range(count)]
        if count > 2 and w.odds(0.12):
            item = self.items[w.chance.randrange(1, count)]
            item.name, item.quantity = w.key("discount|discount ?|?"), Decimal(1)
            item.price = item.amount = -w.cents(self.items[0].amount / 5)
        self.subtotal = sum((item.amount for item in self.items), ZERO)
        self.extras = {
            role: w.cents(self.subtotal * w.pick([2, 5, 10, 0]) / 100)
            * (-1 if role == "discount" else 1)
            for role in _EXTRAS
            if w.odds(0.11)
        }
        self.late = bool(self.extras) and w.odds(0.35)
        """Whether the extras are added after tax."""
        bases = dict.fromkeys((item.rate for item in self.items), ZERO)
        for item in self.items:
            bases[item.rate] += item.amount
        added = sum(self.extras.values(), ZERO)
        bases[self.items[0].rate] += 0 if self.late else added
        self.parts = []
        for rate, base in bases.items():
            tax = w.cents(base * rate / (100 + rate * self.inclusive))
            self.parts.append((rate, base - tax * self.inclusive, tax))
        self.net, self.tax = (sum(part[at] for part in self.parts) for at in (1, 2))
        self.exact = self.net + self.tax + added * self.late
        self.rounding = w.cents(round(self.exact * 20) / Decimal(20)) - self.exact
        self.rounds = w.odds(0.2 if till else 0.05)
        self.total = self.exact + self.rounding * self.rounds
        if w.odds(0.04):
            self.total += w.price(1, 20)

    def _item(self, rates: list[Decimal], top: int, single: bool, cut: bool, till: bool) -> Item:
        w = self.w
        quantity = Decimal(
            1 if single else w.early([1, 2, 3, 4, 5, 10, 6, 12, 25, 40, 100][: 11 - 6 * till])
        )
        if w.odds(0.08):
            quantity = Decimal(w.chance.randint(20, 3000)) / 100
        price, discount = w.price(top / 25, top), Decimal(w.pick([0, 5, 10, 20]) * cut)
        amount = w.cents(quantity * price * (100 - discount) / 100) * self.sign
        name = w.product(3 if till else 5)
        return Item(name, quantity * self.sign, price, w.pick(rates), discount, amount)

    def quantity(self, item: Item, places: int = 0) -> str:
        text = self.w.number(item.quantity, max(places, -int(item.quantity.as_tuple().exponent)))
        return mark("quantity", "-" * (item.quantity < 0) + text)

    def sums(self, total_roles: str = "total amount_due") -> list[tuple[str, str]]:
        """The keys and values from the subtotal to the total."""
        w = self.w
        extras = [
            (
                w.key(_EXTRAS[role], Decimal(10)).replace("tax_rate", ""),
                w.money(abs(v) if w.odds(0.4) else v, role),
            )
            for role, v in self.extras.items()
        ]
        rows, before = [], bool(extras) and not self.late
        shows_net = before and not self.inclusive and w.odds(0.65)
        if self.inclusive:
            rows += [(w.key(SUBTOTAL), w.money(self.subtotal, "subtotal"))] * (
                bool(extras) or w.odds(0.3)
            )
        elif shows_net:
            rows.append((w.key(SUBTOTAL), w.money(self.subtotal, "subtotal")))
        elif w.odds(0.93 if self.taxed else 0.45):
            key = w.key(
                NET
                if w.odds(0.3 if w.language == "en" else 0.6)
                else "subtotal|subtotal|subtotal $|" + SUBTOTAL
            )
            rows.append((key, w.money(self.subtotal, "net subtotal")))
        rows += extras * before
        if shows_net:
            rows.append(
                (w.key(NET + "|subtotal|subtotal excluding discount"), w.money(self.net, "net"))
            )
        within = self.inclusive and self.taxed
        taxes = self._taxes(INCLUDED if within else TAX) if self.taxed else []
        if within and w.odds(0.5):
            taxes.insert(w.pick([0, 0, len(taxes)]), (w.key(NET), w.money(self.net, "net")))
        after = within and w.odds(0.7)
        rows += taxes * (not after) + extras * self.late
        if self.rounds:
            rows += [(w.key(TOTAL), w.money(self.exact))] * w.odds(0.6)
            rows.append((w.key("rounding|rounding amount"), w.money(self.rounding, "rounding")))
        key = w.key(TOTAL + "|net total" + "|total rounding|total rounding" * self.rounds)
        rows.append((key, w.money(self.total, total_roles, 1)))
        return rows + taxes * (after and w.odds(0.6))

    def _taxes(self, keys: str) -> list[tuple[str, str]]:
        w, rate = self.w, self.parts[0][0]
        if len(self.parts) > 1 and w.odds(0.8):
            rows = []
            for rate, base, tax in self.parts:
                key = w.key("tax %|plus tax %|tax amount %|including tax %", rate)
                if w.odds(0.25):
                    key += f" {w.fake.word()[:3]} {w.money(base, 'net_part')}"
                rows.append((key, w.money(tax, "tax_part")))
        elif self.tax and w.odds(0.5 if w.place in ("en_IN", "en_CA") else 0.03):
            half = w.cents(self.tax / 2)
            rows = [
                (w.key(TAX.replace("total ", ""), rate / 2), w.money(v, "tax_part"))
                for v in (half, self.tax - half)
            ]
        else:
            rows = [(w.key("tax rate"), w.percent(rate))] * w.odds(0.07)
            return [*rows, (w.key(keys, rate), w.money(self.tax, "tax"))]
        return rows + [
            (w.key("total tax|tax|total tax amount"), w.money(self.tax, "tax"))
        ] * w.odds(0.3)

    def breakdown(self, width: float) -> Block:
        """The table of tax by rate."""
        w, several = self.w, len(self.parts) > 1
        heads = {
            "rate": w.key("tax|rate|tax rate|?|tax statement|tax item"),
            "net": w.key("net|base|amount|net amount|base amount|excluding tax"),
            "tax": w.key("tax|tax amount|tax $|amount"),
            "gross": w.key("gross|total|including tax"),
        }
        order = w.early(
            [
                "rate net tax gross",
                "rate net tax",
                "net rate tax",
                "rate tax net gross",
                "rate gross net tax",
            ]
        ).split()
        rows, bare_rates, letters = [[heads[name] for name in order]], w.odds(0.25), w.odds(0.4)
        for letter, (rate, base, tax) in zip("ABC", self.parts, strict=False):
            shown = mark("tax_rate", w.number(rate)) if bare_rates else w.percent(rate)
            cells = {
                "rate": f"{letter}{w.pick(['', ' ='])} " * letters + shown,
                "net": w.money(base, "net_part" if several else "net"),
                "tax": w.money(tax, "tax_part" if several else "tax"),
                "gross": w.money(base + tax),
            }
            rows.append([cells[name] for name in order])
        if w.odds(0.55 if several else 0.2):
            cells = {"rate": w.key("total"), "net": w.money(self.net, "net")}
            cells |= {"tax": w.money(self.tax, "tax"), "gross": w.money(self.net + self.tax)}
            rows.append([cells[name] for name in order])
        return grid(rows, [0, *[1] * (len(order) - 1)], width)
