"""A bank or card statement: the holder, a summary, and transactions over one or two pages."""

from decimal import Decimal

from drawn_records.sheet import Block, grid, lines, mark
from drawn_records.writer import Writer

_OPENING = "opening balance|opening|balance opening ?|period balance|opening statement balance"
_CLOSING = "closing balance|balance|closing|closing account balance|period balance"


def statement(w: Writer) -> list[Block]:
    width, opening = w.chance.uniform(85, 120), w.price(20, 9000) * w.pick([1, 1, 1, 1, -1])
    count = w.pick([3, 5, 8, 12, 18, 32])
    moves = [w.price(20, 3000) if w.odds(0.28) else -w.price(2, 900) for _ in range(count)]
    closing = opening + sum(moves)
    credits, debits = sum(m for m in moves if m > 0), -sum(m for m in moves if m < 0)
    totals = [
        (w.key("total credit|credit|credit ?"), w.money(Decimal(credits), "credits")),
        (
            w.key("total debit|debit|debit ?"),
            w.money(debits * w.pick([1, -1]) + Decimal(0), "debits"),
        ),
    ]
    summary = [
        (w.key(_OPENING) + f" {w.date(-31)}" * w.odds(0.4), w.money(opening, "opening", 1)),
        *totals * w.odds(0.8),
        (w.key(_CLOSING) + f" {w.date()}" * w.odds(0.4), w.money(closing, "closing", 1)),
    ]
    page, summed = _head(w, width), w.odds(0.55)
    others = [
        (
            w.key("credit limit|limit balance|limit payment due|total fee|? ?"),
            w.money(w.price(5, 9000)),
        )
        for _ in range(w.pick([0, 0, 1, 3]))
    ]
    first, second = w.shuffled([summary * summed, others])
    page.add(w.pairs(first + second, width=w.pick([40, width])), gap=1)
    pages = [page]
    for at, table in enumerate(_tables(w, width, opening, moves)):
        pages += [Block()] * (at > 0 and w.odds(0.6))
        pages[-1].add(table, gap=2)
    if not summed and w.odds(0.5):
        pages[-1].add(w.pairs(totals + summary[-1:] * w.odds(0.5), "columns", 40), width - 40, 1)
    if w.odds(0.15):
        days = [[w.date(-at), w.money(w.price(20, 9000))] for at in range(6, 0, -1)]
        pages[-1].add(grid([[w.key("date"), w.key("balance")], *days], [0, 1], 30), gap=2)
    if w.odds(0.2):
        fees = [
            [w.product(5), str(w.chance.randint(1, 4)), w.price(1, 40)]
            for _ in range(w.pick([1, 3]))
        ]
        rows = [[w.key("fee|?|? statement"), w.key("quantity|number"), w.key("amount")]]
        rows += [[*fee[:2], w.money(fee[2])] for fee in fees]
        rows.append(["", w.key("total"), w.money(sum(fee[2] for fee in fees))])
        pages[-1].add(grid(rows, [0, 1, 1], width), gap=2)
    pages[-1].add(lines([w.sentence(words=16) for _ in range(w.pick([0, 1, 3]))]), gap=2)
    return pages


def _head(w: Writer, width: float) -> Block:
    bank = [
        mark("vendor", f"{w.fake.last_name()} {w.key('bank')}"),
        *w.address("address") * w.odds(0.6),
    ]
    bank += [w.pair(w.key("phone"), w.phone("phone"))] * w.odds(0.4)
    holder, keyed = mark("buyer", w.person() if w.odds(0.75) else w.company()), w.odds(0.4)
    facts = [
        (
            0.85,
            "account number|account|card number",
            w.code("account", w.pick(["########", "####", "##-####-####"])),
        ),
        (0.4, "bank", w.iban("iban")),
        (0.7, "statement period|period", f"{w.date(-30)} - {w.date()}"),
        (0.5, "statement date|date|issue date", w.date(0, "date")),
        (0.25, "statement number", w.code("number")),
        (0.15, "payment due date|due date", w.date(20, "due_date")),
        (0.3, "account ?|currency|till", w.product(2)),
        (keyed, "account customer|customer|name|account name", holder),
    ]
    rows = w.shuffled([(w.key(keys), value) for odds, keys, value in facts if w.odds(odds)])
    title = Block().line(
        w.key("statement|account statement|card statement|bank statement"), size=1.5
    )
    left, right = w.shuffled([lines(bank), title])
    head = Block().add(left).place(right, width * 0.6, 0)
    left, right = w.shuffled(
        [lines([holder, *w.address()] * (not keyed)), w.pairs(rows, w.pick(["columns", "inline"]))]
    )
    top = head.height + 2
    return head.place(left, 0, top).place(right, max(width * 0.55, left.width + 3), top)


def _tables(w: Writer, width: float, opening: Decimal, moves: list[Decimal]) -> list[Block]:
    style = w.early(["two", "signed", "suffix", "sections"])
    heads = {
        "date": (True, "date|transaction date|? date"),
        "value": (w.odds(0.25), "amount date|? date"),
        "name": (True, "description|transaction|transaction description"),
        "code": (w.odds(0.2), "reference|number"),
        **dict(
            w.shuffled(
                [
                    ("out", (style == "two", "debit|debit amount|payment")),
                    ("in", (style == "two", "credit|credit amount")),
                ]
            )
        ),
        "amount": (style != "two", "amount|amount $"),
        "balance": (style != "sections" and w.odds(0.6), "balance|balance $"),
    }
    order = [name for name, (shown, _) in heads.items() if shown]
    form = w.pick(["", "", "dd/MM", "MM/dd", "dd MMM", "MMM d", "dd.MM."])
    wordy, sparse, plus = w.pick([0, 0, 0.5]), w.odds(0.15), "+" * w.odds(0.3)
    rows, balance = [], opening
    for at, move in enumerate(moves):
        balance += move
        role, day = "money_in" if move > 0 else "money_out", -30 + at * 30 // len(moves)
        name = w.pick(
            [
                w.company(),
                w.product(4),
                f"{w.key('card payment|debit|payment|credit|fee|cash debit')} {w.company()}",
            ]
        )
        size = w.money(abs(move), role)
        suffixed = f"{size} {'CR' if move > 0 else w.pick(['DR', ''])}".strip()
        detail = mark("more_description", f"{w.product(3)} {w.pick([w.code(), w.date(day)])}")
        rows.append(
            {
                "date": w.date(day, "row_date", form) * (not sparse or at == 0 or w.odds(0.5)),
                "value": w.date(day + 1, "", form),
                "name": mark("description", name) + f"\n{detail}" * w.odds(wordy),
                "code": w.code(form="########"),
                "in" if move > 0 else "out": size,
                "amount": {"suffix": suffixed, "sections": size}.get(
                    style, plus * (move > 0) + w.money(move, role)
                ),
                "balance": w.money(balance, "balance"),
            }
        )
    head = {name: w.key(heads[name][1]) for name in order}
    if style == "sections":
        parts = []
        for side, concept in (("in", "credit"), ("out", "debit")):
            total = abs(sum(move for move in moves if (move > 0) == (side == "in"))) + Decimal(0)
            last = {"name": w.key(f"total {concept}"), "amount": w.money(total, f"{concept}s")}
            parts.append(
                [
                    {"date": w.key(f"{concept}|{concept} ?")},
                    head,
                    *(r for r in rows if side in r),
                    *[last] * w.odds(0.6),
                ]
            )
    else:
        if w.odds(0.55):
            column = "balance" if "balance" in order else "in" if style == "two" else "amount"
            ends = ((_OPENING, opening, "opening", -31), (_CLOSING, balance, "closing", 0))
            first, last = (
                {
                    "date": w.date(day, "", form) * w.odds(0.5),
                    "name": w.key(keys),
                    column: w.money(value, role),
                }
                for keys, value, role, day in ends
            )
            rows = [first, *rows, last]
        rows = rows[::-1] if w.odds(0.15) else rows
        cut = len(rows) // 2 if len(rows) > 9 and w.odds(0.4) else len(rows)
        parts = [[head, *rows[:cut]]] + [[head] * w.odds(0.8) + rows[cut:]] * (cut < len(rows))
    figures, pitch = w.pick([1, 1, 0.5]), w.pick([1, 1.3, 1.8])
    aligns = [0 if name in ("date", "value", "name", "code") else figures for name in order]
    return [
        grid([[row.get(name, "") for name in order] for row in part], aligns, width, pitch)
        for part in parts
    ]
