"""The part that each number plays in the document's own arithmetic, found with no words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise

import numpy as np

from moce.records.text.printout import Printout
from moce.records.text.spans import Span

PARTS = (
    *(
        f"{part}_{proof}"
        for part in ("sum", "larger", "smaller")
        for proof in ("any", "usual", "printed")
    ),
    *("product", "multiplier", "multiplicand", "row_sum", "taxed", "tax_on"),
    *("column_sum", "summed", "long_sum", "run_sum", "balance", "rise", "fall"),
)
_USUAL_RATES = (
    5,
    5.5,
    6,
    7,
    7.7,
    8,
    8.1,
    9,
    10,
    12,
    13,
    14,
    15,
    16,
    18,
    19,
    20,
    21,
    22,
    23,
    24,
    25,
)
_MOST_VALUES = 240
_LONGEST_ROW = 9
_Found = Iterator[tuple[Span, str]]


def parts_played(printout: Printout, columns: Sequence[Sequence[Span]]) -> dict[Span, set[str]]:
    numbers = [span for span in printout.spans if span.kind == "number" and span.number]
    money = amounts_among(numbers)
    rates = {float(span.number or 0) for span in printout.spans if span.kind == "percent"}
    rows = defaultdict(list)
    for span in numbers:
        rows[printout.row(span)].append(span)
    played = defaultdict(set)
    for found in (
        _sums(money, [rate for rate in rates if 0 < rate < 35]),
        _products(rows),
        _balances([[span for span in row if span.decimals] for row in rows.values()]),
        *(_column_sums([span for span in column if span.number], money) for column in columns),
    ):
        for span, part in found:
            played[span].add(part)
    return played


def amounts_among(numbers: Sequence[Span]) -> list[Span]:
    """Those that could be money. Where most prices have cents, a whole number must stand alone."""
    cents = sum(span.decimals == 2 for span in numbers) > 2
    return [
        span
        for span in numbers
        if span.decimals
        or span.currency
        or _has_separator(span)
        or (span.text == span.line.text and (not cents or len(span.text) in (2, 3, 4)))
    ]


def _has_separator(span: Span) -> bool:
    return not span.text.strip("-+()").isdigit()


def _cents(span: Span) -> int:
    return min(round(span.size * 100), 10**17)


def _sums(money: Sequence[Span], printed: Sequence[float]) -> _Found:
    by_value = defaultdict(list)
    for span in money:
        by_value[_cents(span)].append(span)
    listed = [value for value in by_value if value]
    half = _MOST_VALUES // 2
    values = np.array(sorted({*listed[:half], *listed[-half:]}), np.int64)
    sums = values[:, None] + values
    for small, large in zip(*np.nonzero(np.triu(np.isin(sums, values), 1)), strict=True):
        a, b = int(values[large]), int(values[small])
        proofs = ["any"]
        proofs += ["usual"] * any(abs(a * rate / 100 - b) <= 1.5 for rate in _USUAL_RATES)
        proofs += ["printed"] * any(abs(a * rate / 100 - b) <= 2 for rate in printed)
        for part, value in (("sum", a + b), ("larger", a), ("smaller", b)):
            yield from ((span, f"{part}_{proof}") for span in by_value[value] for proof in proofs)
    for rate in printed[:6]:
        for share in (rate / 100, rate / (100 + rate)):
            for value in values[values > 200].tolist():
                if (tax := round(value * share)) in by_value:
                    yield from ((span, "taxed") for span in by_value[value])
                    yield from ((span, "tax_on") for span in by_value[tax])


def _products(rows: dict[int, list[Span]]) -> _Found:
    """A quantity and a price stand in their amount's row, or together in one next to it."""
    for number, row in rows.items():
        row = row[-_LONGEST_ROW:]
        near = [span for n in (number - 1, number + 1) for span in rows.get(n, [])[-1:]]
        for a, b in combinations(row, 2):
            x, y = _cents(a), _cents(b)
            for result in [*row[row.index(b) + 1 :], *(near if 100 not in (x, y) else ())]:
                if abs(x * y / 100 - _cents(result)) <= 1:
                    swapped = a.decimals == 2 and b.decimals != 2
                    count, price = (b, a) if swapped else (a, b)
                    yield from ((result, "product"), (count, "multiplier"), (price, "multiplicand"))
                elif x + y == _cents(result) and result in row:
                    yield result, "row_sum"


def _column_sums(column: Sequence[Span], money: Sequence[Span]) -> _Found:
    """Runs of a column whose sum is printed: directly below them, or anywhere else."""
    signed = [_cents(span) * (-1 if (span.number or 0) < 0 else 1) for span in column]
    running = np.cumsum([0, *signed], dtype=float).tolist()
    starts: dict[float, int] = {}
    for at, span in enumerate(column):
        start = starts.get(running[at] - signed[at])
        if start is not None and at - start > 1:
            yield span, "column_sum"
            yield from [(span, "long_sum")] * (at - start > 2)
            yield from ((part, "summed") for part in column[start:at])
        starts.setdefault(running[at], at)
    ends = {abs(total): at for at, total in enumerate(running) if at > 1}
    inside = {span: at for at, span in enumerate(column)}
    for span in money if ends else ():
        if (end := ends.get(_cents(span))) and inside.get(span, end) >= end:
            yield span, "run_sum"
            yield from ((part, "summed") for part in column[:end])


def _balances(rows: Sequence[Sequence[Span]]) -> _Found:
    """A row's last number that differs from the one above by another number of its row."""
    for earlier, later in pairwise(row for row in rows if row):
        step = round(((later[-1].number or 0) - (earlier[-1].number or 0)) * 100)
        for row, sign in ((later, 1), (earlier, -1)):
            for span in row[:-1]:
                if _cents(span) == abs(step):
                    yield from ((earlier[-1], "balance"), (later[-1], "balance"))
                    yield span, "rise" if step * sign > 0 else "fall"
