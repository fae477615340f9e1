"""An invoice's table of items, with any choice and order of columns."""

from drawn_records.sale import NET, Sale
from drawn_records.sheet import Block, grid, mark
from drawn_records.writer import Writer


def item_tables(w: Writer, sale: Sale, width: float) -> list[Block]:
    """A block for each page that the items run over."""
    priced, places, unit = (
        w.odds(0.85),
        w.pick([0, 0, 0, 1, 2, 2, 3]),
        w.key("unit") * w.odds(0.2),
    )
    amount = (
        "amount|total|amount $|net amount|total price|"
        "subtotal|price|item total|total net|total excluding tax|total amount"
    )
    heads = {
        "place": (w.odds(0.3), "item|number|till"),
        "code": (w.odds(0.3), "item number|item|reference"),
        "date": (w.odds(0.1), "date|period"),
        "name": (True, "description|item|item description|period|description name"),
        "count": (priced or w.odds(0.3), "quantity"),
        "unit": (priced and w.odds(0.2), "unit"),
        "price": (
            priced,
            "price|unit price|rate|net price|price excluding tax|price $|unit amount",
        ),
        "cut": (any(item.discount for item in sale.items), "discount"),
        "rate": (sale.taxed and w.odds(0.4), "tax|tax rate"),
        "net": (gross := sale.taxed and not sale.inclusive and w.odds(0.13), NET),
        "tax": (sale.taxed and w.odds(0.7 if gross else 0.06), "tax|tax amount"),
        "amount": (True, "total|gross amount|total including tax|amount" if gross else amount),
    }
    order = [name for name, (shown, _) in heads.items() if shown]
    for name, to, odds in (("count", 0, 0.2), ("price", -3, 0.15), ("rate", 99, 0.25)):
        if name in order and w.odds(odds):
            order.remove(name)
            order.insert(to if to >= 0 else max(len(order) + to + 1, order.index("name") + 1), name)
    taxed = sale.taxed and not sale.inclusive and not gross and w.odds(0.04)
    fine, sag = w.odds(0.1), w.pick([0] * 12 + [0.4, 0.7, 1])
    wordy, form, bare_rate, rows = w.pick([0, 0, 0.3, 0.9]), w.code(), w.odds(0.35), []
    form = "".join("#" if c.isdigit() else "?" if c.isalpha() else c for c in form)
    for at, item in enumerate(sale.items, 1):
        name, tax = mark("description", item.name), w.cents(item.amount * item.rate / 100)
        while w.odds(wordy) and name.count("\n") < 4:
            detail = [
                w.product(6),
                w.product(6),
                w.pair(w.key("period|delivery date"), w.date(-9)),
            ]
            detail += [w.pair(w.key("item number|order number|?"), w.code())]
            detail += [w.pair(w.key("discount|gross price|?"), w.money(w.price(1, 50)))]
            name += "\n" + mark("more_description", w.early(detail)) if w.odds(0.8) else "\n"
        cells = {
            "place": str(at),
            "code": w.code(form=form),
            "date": w.date(-at),
            "name": name,
            "count": f"{sale.quantity(item, places)} {unit}".strip(),
            "unit": w.key("unit"),
            "price": mark("unit_price", w.number(item.price, 4))
            if fine
            else w.money(item.price, "unit_price"),
            "cut": w.percent(item.discount, ""),
            "rate": w.number(item.rate, places) if bare_rate else w.percent(item.rate, ""),
            "net": w.money(item.amount, "amount"),
            "tax": w.money(tax),
            "amount": w.money(item.amount + tax * (gross or taxed), "amount" * (not gross)),
        }
        rows.append([cells[name] for name in order])
    if w.odds(0.1):
        # Figures stand level with the last line of a description, or with its second.
        drop = w.pick([1, 9])
        rows = [
            [
                "\n" * (min(max(c.count("\n") for c in row), drop) * (name != "name")) + cell
                for name, cell in zip(order, row, strict=True)
            ]
            for row in rows
        ]
    head = [w.key(heads[name][1]).replace(" ", "\n", w.odds(0.2)) for name in order]
    figures, pitch = w.pick([1, 1, 1, 0.5, 0]), w.pick([1, 1, 1.3, 1.7, 2.2])
    aligns = [0 if name in ("place", "code", "date", "name", "unit") else figures for name in order]
    if len(rows) < 6 or w.odds(0.6):
        if len(rows) > 3 and w.odds(0.1):
            rows.insert(w.pick([0, 2]), [w.product(2) * (name == "name") for name in order])
        return [grid([head] * w.odds(0.96) + rows, aligns, width, pitch + sag, sag)]
    cut = w.chance.randint(3, len(rows) - 1)
    so_far = {
        "name": w.key("closing|subtotal|opening"),
        "amount": w.money(sum(i.amount for i in sale.items[:cut])),
    }
    carried = [[so_far.get(name, "") for name in order]] * w.odds(0.4)
    parts = [head, *rows[:cut], *carried], [head] * w.odds(0.75) + carried + rows[cut:]
    return [grid(part, aligns, width, pitch) for part in parts]
