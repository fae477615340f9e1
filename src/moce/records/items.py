"""Line items and transactions: an amount to a row, with what describes it."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import accumulate, combinations, pairwise, permutations

from moce.evidence.geometry import centre
from moce.records.checks import CENT, line_check
from moce.records.fields import Choice, numbers_of
from moce.records.scorer.network import TAGS, Scores
from moce.records.text.printout import Printout
from moce.records.text.spans import Span, blanked

Row = dict[str, Choice]

_AMOUNTS = ("amount", "money_in", "money_out")
_OPEN_TO_CHANGE = 14
_MOST_CHANGES = 3
_DEAREST = 8.0
"""The most log odds that may be given up to make the rows add up."""
_ADJUSTMENTS = ("discount_rate", "tax_rate", "discount", "tax")


class Items:
    def __init__(self, printout: Printout, scores: Scores) -> None:
        self._printout = printout
        self._tags = dict(zip(printout.spans, scores.tags.tolist(), strict=True))
        self._rows: dict[int, list[Span]] = {}
        for span in printout.spans:
            self._rows.setdefault(printout.row(span), []).append(span)
        self._odds: dict[Span, float] = {}
        for row in self._rows.values():
            numbers = [span for span in row if span.kind == "number"]
            if best := max(numbers, key=lambda span: self._is(span, *_AMOUNTS), default=None):
                # With a quantity of one, the price is as good as the amount.
                same = [span for span in numbers if span.number == best.number]
                self._odds[best] = min(sum(self._is(s, *_AMOUNTS) for s in same), 1 - 1e-6)
        self._amounts = [span for span, odds in self._odds.items() if odds > 0.5]

    def total(self, statement: bool) -> Decimal | None:
        """Of the amounts that are likely by themselves."""
        return sum((self._signed(s, statement) for s in self._amounts), Decimal(0)) or None

    def read(self, targets: Sequence[Decimal], taken: set[Span], statement: bool) -> list[Row]:
        """The rows, which add up to one of `targets` if that takes no unlikely change."""
        amounts = self._adding_up(targets, taken, statement)
        rows = [
            {"amount": Choice(self._signed(span, statement), self._odds[span], (span,))}
            for span in amounts
        ]
        for row, near in zip(rows, self._surroundings(amounts), strict=True):
            row |= self._transaction(row, near) if statement else self._factors(row, near)
            used = {span for choice in row.values() for span in choice.spans}
            row["description"] = self._description(near, used)
        return self._directed(rows) if statement else rows

    def _is(self, span: Span, *tags: str) -> float:
        return float(sum(self._tags[span][TAGS.index(tag)] for tag in tags))

    def _signed(self, span: Span, statement: bool) -> Decimal:
        number = span.number or Decimal(0)
        if not statement or number <= 0 or re.search(r"^\+|C[Rr]$", span.text):
            return number
        return -number if self._is(span, "money_out") > self._is(span, "money_in") else number

    def _adding_up(
        self, targets: Sequence[Decimal], taken: set[Span], statement: bool
    ) -> list[Span]:
        # A receipt's only item may be the line that also serves as its total.
        chosen = [s for s in self._amounts if s not in taken] or self._amounts
        costs = {
            span: abs(math.log(max(odds, 1e-9) / (1 - odds)))
            for span, odds in self._odds.items()
            if span.number and span not in taken
        }
        unsure = sorted(costs, key=costs.__getitem__)[:_OPEN_TO_CHANGE]
        steps = {s: self._signed(s, statement) * (-1 if s in chosen else 1) for s in unsure}
        start = sum(self._signed(span, statement) for span in chosen)
        changes = (c for count in range(_MOST_CHANGES + 1) for c in combinations(unsure, count))
        fitting = [
            (cost, change)
            for change in changes
            if (cost := sum(costs[span] for span in change)) < _DEAREST
            and any(abs(start + sum(map(steps.__getitem__, change)) - t) <= CENT for t in targets)
        ]
        if fitting:
            change = min(fitting, key=lambda pair: pair[0])[1]
            return sorted({*chosen} ^ {*change}, key=self._printout.row)
        # Another list, such as one of fees, may come before the items or after them.
        running = [Decimal(0), *accumulate(self._signed(span, statement) for span in chosen)]
        for length in range(len(chosen) - 1, max(len(chosen) // 3, 1), -1):
            for first, last in ((0, length), (len(chosen) - length, len(chosen))):
                if any(abs(running[last] - running[first] - target) <= CENT for target in targets):
                    return chosen[first:last]
        return chosen

    def _surroundings(self, amounts: Sequence[Span]) -> Iterator[list[Span]]:
        """The spans of each amount's rows. An item begins where its description does."""
        row_of, numbers = self._printout.row, list(self._rows)
        places = [bisect_left(numbers, row_of(span)) for span in amounts]

        def opens(at: int) -> float:
            spans = self._rows[numbers[at]]
            return max((self._is(s, "description") for s in spans if s.kind == "text"), default=0)

        starts: list[int] = []
        priced = set(places)
        for before, at in pairwise([-1, *places]):
            earlier = range(at, max(before, at - 6), -1)
            best = max(earlier, key=lambda n: opens(n) - 0.02 * (at - n))
            follows = at + 1 < len(numbers) and at + 1 not in priced and opens(at + 1) > 0.3
            start = best if opens(best) > 0.3 else at if follows else max(at - 1, before + 1)
            # A row such as "2 x 1.50" belongs to the amount that it multiplies out to.
            starts.append(
                start
                - (start - 1 > before and self._yields(numbers[start - 1], amounts[len(starts)]))
            )
        for start, at, end in zip(starts, places, [*starts[1:], len(numbers)], strict=False):
            near = [span for n in numbers[start : min(end, at + 6)] for span in self._rows[n]]
            page = self._rows[numbers[at]][0].page
            yield [span for span in near if span.page == page]

    def _yields(self, number: int, amount: Span) -> bool:
        row = self._rows[number]
        numbers = [span.number for span in row if span.kind == "number" and span.number]
        pairs = pairwise(numbers) if len(numbers) < 4 else ()
        return any(abs(a * b - amount.size) <= CENT for a, b in pairs)

    def _likeliest(self, near: Sequence[Span], tag: str, kind: str = "number") -> Row:
        spans = [span for span in near if span.kind == kind]
        best = max(spans, key=lambda span: self._is(span, tag), default=None)
        if best is None or self._is(best, tag) < 0.4:
            return {}
        return {tag.removeprefix("row_"): Choice(best.number, self._is(best, tag), (best,))}

    def _factors(self, row: Row, near: Sequence[Span]) -> Row:
        """The quantity and price, with any discount or tax of the row that the product needs."""
        near = [span for span in near if span not in row["amount"].spans]
        found = self._likeliest(near, "quantity") | self._likeliest(near, "unit_price")
        numbers = [span for span in near if span.number][:14]

        def holds(more: Row) -> bool:
            check = line_check(0, numbers_of(row | more))
            return bool(check and check.holds)

        def choice(span: Span, tag: str) -> Choice:
            return Choice(span.number, self._is(span, tag) if tag in TAGS else 0.9, (span,))

        if holds(found):
            return found
        used = {span for one in found.values() for span in one.spans}
        for span in numbers if len(found) == 2 else ():
            for role in _ADJUSTMENTS[: 2 if span.kind == "percent" else 4]:
                if span not in used and holds(more := found | {role: choice(span, role)}):
                    return more
        pairs = [
            {"quantity": choice(count, "quantity"), "unit_price": choice(price, "unit_price")}
            for count, price in permutations([s for s in numbers if s.kind == "number"], 2)
            if self._is(count, "quantity") * self._is(price, "unit_price")
            > (1e-4 if count.number == 1 else 1e-9)
        ]
        pairs.sort(key=lambda pair: -math.prod(one.probability for one in pair.values()))
        return next(filter(holds, pairs), found)

    def _transaction(self, row: Row, near: Sequence[Span]) -> Row:
        (amount,) = row["amount"].spans
        level = [
            s
            for s in near
            if s is not amount
            and abs(centre(s.box)[1] - centre(amount.box)[1]) < 1.5 * self._printout.line_height
        ]
        return self._likeliest(near, "row_date", "date") | self._likeliest(level, "balance")

    def _description(self, near: Sequence[Span], used: set[Span]) -> Choice:
        """Its first line, and the lines that it wraps onto. A key with a value ends it."""
        texts = [span for span in near if span.kind == "text"]
        most = max((self._is(span, "description") for span in texts), default=0)
        first = next((s for s in texts if self._is(s, "description") >= 0.6 * most), None)
        if first is None or self._is(first, "description", "more_description") < 0.1:
            return Choice()
        spans = [
            s
            for s in texts
            if s.line is first.line and (s is first or self._is(s, "description") > 0.2)
        ]
        for span in texts[texts.index(spans[-1]) + 1 :]:
            above = self._printout.keys[span].above_line
            if span.line is spans[-1].line or (above and above.printed is spans[-1].line):
                gap = span.box[1] - spans[-1].box[3] - self._printout.line_gap
                apart = gap > 0.5 * self._printout.line_height
                if (
                    apart
                    or ":" in span.line.text
                    or self._is(span, "more_description", "description") < 0.5
                ):
                    break
                spans.append(span)
        parts = []
        for line in dict.fromkeys(span.line for span in spans):
            own = [span for span in spans if span.line is line]
            rest = blanked(line.text, [span for span in used if span.line is line])
            pieces = rest[own[0].start : own[-1].end].split("\n")
            parts.append(re.sub(r"^[xX*] | [xX@]$", "", max(pieces, key=len).strip()))
        return Choice(" ".join(parts), self._is(first, "description"), tuple(spans))

    def _directed(self, rows: list[Row]) -> list[Row]:
        """Money out is negative. The running balance shows which way each amount went."""
        balanced = [at for at, row in enumerate(rows) if "balance" in row]
        if balanced and len(balanced) == balanced[-1] - balanced[0] + 1 > max(len(rows) / 2, 3):
            # Rows beyond an unbroken running balance repeat some of it, as a list of cheques does.
            rows = rows[balanced[0] : balanced[-1] + 1]
        for before, row in pairwise(rows):
            if "date" not in row and "date" in before:
                row["date"] = before["date"]
        values = [numbers_of(row) for row in rows]
        printed = [row["amount"].spans[0].number or Decimal(0) for row in rows]
        concepts = self._printout.concepts
        owed = "card" in concepts and {"limit", "due"} <= concepts
        signs = {}
        if owed and 0 < 2 * sum(number < 0 for number in printed) < len(rows):
            # A card's statement prints what was spent as a debt, and a repayment with a minus.
            signs = {at: -number for at, number in enumerate(printed)}
        elif not owed:
            forwards: dict[int, Decimal] = {}
            backwards: dict[int, Decimal] = {}
            for at, (a, b) in enumerate(pairwise(values)):
                if "balance" in a and "balance" in b:
                    step = b["balance"] - a["balance"]
                    forwards |= {at + 1: step} if abs(step) == abs(b["amount"]) else {}
                    backwards |= {at: -step} if abs(step) == abs(a["amount"]) else {}
            signs = max(forwards, backwards, key=len)
        for at, row in enumerate(rows):
            (span,), amount = row["amount"].spans, row["amount"]
            sides = self._is(span, "money_in"), self._is(span, "money_out")
            if at in signs:
                row["amount"] = replace(amount, value=abs(printed[at]).copy_sign(signs[at]))
            elif printed[at] > 0 and max(sides) < 0.95 * sum(sides) and span.text[0] != "+":
                row["amount"] = replace(amount, doubts=("it may be money in or money out",))
        return rows
