"""Pages that look a little like records and are none: letters, forms, price lists and reports."""

from drawn_records.sheet import Block, grid, lines
from drawn_records.writer import Writer


def other(w: Writer) -> list[Block]:
    page = lines([w.company(), *w.address(), w.pair(w.key("phone"), w.phone())] * w.odds(0.6))
    page.line(w.product(4), size=1.5)
    values = [w.date, w.person, w.code, w.product, w.phone, lambda: w.money(w.price(1, 900))]
    keys = "?|? ?|date|name|number|? number|bill_to|seller|reference|address|? amount|staff"
    parts = [
        w.pairs([(w.key(keys), w.pick(values)()) for _ in range(w.chance.randint(2, 12))]),
        lines(
            [w.sentence(*[w.pick(values)()] * w.odds(0.3), words=14) for _ in range(w.pick([2, 9]))]
        ),
        lines([w.sentence(words=14) for _ in range(4)]),
    ]
    if w.odds(0.6):
        count, length = w.chance.randint(1, 4), w.chance.randint(3, 12)
        figures = [[w.price(1, 900) for _ in range(count)] for _ in range(length)]
        rows = [["", *(w.pick([str(2010 + at), w.product(1)]) for at in range(count))]]
        rows += [[w.product(3), *map(w.money, row)] for row in figures]
        if count > 1 and w.odds(0.5):
            rows.append([w.key("total"), *(w.money(sum(c)) for c in zip(*figures, strict=True))])
        parts.append(grid(rows, [0, *[1] * count], 80))
    for part in w.shuffled(parts)[: w.chance.randint(1, 4)]:
        page.add(part, gap=1.5)
    return [page]
