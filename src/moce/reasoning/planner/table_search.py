"""Enumerating the well-typed plans over a table that a question's mentions allow."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import combinations, pairwise, product
from typing import NamedTuple

from moce.evidence.dates import is_year, moment
from moce.evidence.totals import across, entries, totals
from moce.reasoning.language import lexicon
from moce.reasoning.language.question import Mention, Question
from moce.reasoning.language.words import stems
from moce.reasoning.operators import Plan, PlanRunner
from moce.reasoning.operators.arithmetic import TESTS
from moce.reasoning.planner.table_links import Target

ORDERS = {name: name for name in ("max", "min", "first", "last", "earliest", "latest", "middle")}
_RANKINGS = ORDERS | {"greater": "max", "less": "min"}
_TOTALS = ("sum", "mean", "median", "mode", "product", "range")
_FORMULAS = {
    **{name: (name,) for name in ("sum", "mean", "product", "ratio", "difference", "minus")},
    "greater": ("difference",),
    "less": ("difference",),
    "range": ("difference",),
    "change": ("difference", "change", "percent change"),
}
_BEAM = 6
_MOST_MENTIONS = 24


class Part(NamedTuple):
    plan: Plan
    mentions: frozenset[Mention]
    guesses: tuple[str, ...] = ()
    """Operations that no word of the question asked for."""

    @property
    def words(self) -> frozenset[int]:
        return frozenset(at for mention in self.mentions for at in mention.words)


class TableSearch:
    def __init__(self, question: Question, mentions: Sequence[Mention], runner: PlanRunner) -> None:
        self._question = question
        self._mentions = sorted(mentions, key=lambda mention: mention.start)[:_MOST_MENTIONS]
        self._runner = runner
        assert runner.scene.table is not None
        self._table = runner.scene.table
        # "Which region", of a table whose labels are headed "Region", asks for no column.
        asking = [b for a, b in pairwise(question.stems) if a in ("which", "many")]
        by_row = set(asking) & set(stems(self._table.corner)) - set(
            stems(" ".join(self._table.series))
        )
        self._axes = ("row",) if by_row else ("row", "column")
        self._whole = range(len(question.words))
        self._sets = cache(self._find_sets)
        self._values = cache(self._find_values)

    def plans(self) -> list[Part]:
        sets = self._sets(self._whole)
        values = [part for part in self._values(self._whole) if part.plan.operator != "given"]
        singles = [*values, *self._extremes_of_derived(sets), *self._guessed(sets)]
        parts = [*singles, *self._counts(sets), *self._pairs(), *self._within_pairs(sets)]
        for part in [*singles, *self._matches(sets)]:
            parts += [self._wrap("name_of", part, axis) for axis in self._axes]
        parts += self._from_totals()
        for whole, size, axis in product(sets[:_BEAM], self._of(["cardinal"]), ("row", "column")):
            listing = self._wrap("name_of", whole, axis, using=[size])
            if (named := self._runner.run(listing.plan)) and len(named.items) == size.value:
                parts.append(listing)
        for part, hint in product([*sets, *values], self._of(["color"])):
            parts.append(self._wrap("drawn_in", part, using=[hint]))
        return [
            part for part in dict.fromkeys(parts) if (r := self._runner.run(part.plan)) and r.type
        ]

    def _of(self, kinds: Iterable[str], span: range | None = None) -> list[Mention]:
        return [m for m in self._mentions if m.kind in kinds and (span is None or m.start in span)]

    def _size(self, part: Part) -> int:
        result = self._runner.run(part.plan)
        return 0 if result is None else 1 if result.number is not None else len(result.items)

    def _wrap(
        self,
        operator: str,
        part: Part,
        *arguments: object,
        using: Sequence[Mention] = (),
        guess: str = "",
    ) -> Part:
        """Apply an operator to a part. A word that is used twice makes a plan that cannot run."""
        words = [*part.words, *(at for mention in using for at in mention.words)]
        plan = (
            Plan.of(operator, part.plan, *arguments) if len(set(words)) == len(words) else _NOTHING
        )
        return Part(plan, part.mentions.union(using), part.guesses + ((guess,) if guess else ()))

    def _choices(
        self, axis: str, span: range
    ) -> Iterator[tuple[Target | None, tuple[Mention, ...]]]:
        """The ways to restrict one axis. A clause may lean on the other for what it leaves out."""
        yield None, ()
        own = self._of([axis], span)
        for mention in own or self._of([axis]):
            yield mention.value, (mention,)
        names = self._table.labels if axis == "row" else self._table.series
        entered = entries(self._table, axis)
        groups = [
            *combinations(own, 2),
            *combinations(own, 3),
            *([tuple(own)] if len(own) > 3 else []),
        ]
        for group in groups:
            if len(frozenset().union(*(m.words for m in group))) < sum(len(m.words) for m in group):
                continue
            indices = tuple(dict.fromkeys(i for m in group for i in m.value.indices))
            # In "the total of North and South", the first word is no third row.
            summing = [m for m in group if entered.keys().isdisjoint(m.value.indices)]
            compared = any(hint.kind != "sum" for hint in self._question.hints)
            if 0 < len(summing) < len(group) and not (compared and len(group) == 2):
                continue
            opening = self._question.stems[max(group[0].start - 3, 0) : group[0].start]
            spanning = self._to(max(group[0].words), group[1].start) or "between" in opening
            dated = all(moment(names[at]) for at in indices)
            if len(group) == 2 and spanning and dated and entered.keys() >= set(indices):
                indices = tuple(range(min(indices), max(indices) + 1))
            yield Target(indices, tuple(s for m in group for s in m.value.swatches)), group
        for hint, mention in product(self._of(["since", "until", "not"], span), own):
            if 0 < mention.start - max(hint.words) <= 3:
                yield (
                    Target(
                        _beyond(
                            names,
                            mention.value.indices,
                            self._question.stems[hint.start],
                            hint.kind,
                        )
                    ),
                    (hint, mention),
                )

    def _find_sets(self, span: range) -> list[Part]:
        sets = []
        for (rows, by_row), (columns, by_column) in product(
            self._choices("row", span), self._choices("column", span)
        ):
            if any(a.words & b.words for a, b in product(by_row, by_column)):
                # One "total" may name both the row and the column of the grand total.
                if len(by_row) + len(by_column) > 2 or not self._grand(rows, columns):
                    continue
                by_column = ()
            swatches = tuple(s for target in (rows, columns) if target for s in target.swatches)
            plan = Plan.of("cells", rows and rows.indices, columns and columns.indices, swatches)
            sets.append(Part(plan, frozenset(by_row + by_column)))
        return _best([part for part in sets if self._size(part)], 3 * _BEAM)

    def _grand(self, rows: Target | None, columns: Target | None) -> bool:
        return all(
            target and entries(self._table, axis).keys().isdisjoint(target.indices)
            for axis, target in (("row", rows), ("column", columns))
        )

    def _filters(self, part: Part, span: range) -> Iterator[Part]:
        for test, bound in product(self._of(TESTS, span), self._of(["number"], span)):
            if abs(bound.start - test.start) <= 5:
                yield self._wrap(
                    "where", part, test.kind, Plan.of("given", bound.value), using=[test, bound]
                )

    def _picks(self, part: Part, span: range) -> Iterator[Part]:
        for hint in self._of(_RANKINGS, span):
            order = _RANKINGS[hint.kind]
            if self._question.stems[hint.start] in lexicon.BOUNDS:
                continue
            # "Which is higher" picks one, but "how much higher" and "higher than" do not.
            if hint.kind not in ORDERS and self._question.stems[hint.start - 1] in ("much", "many"):
                continue
            yield self._wrap("pick", part, order, using=[hint])
            for rank in self._of(["ordinal"], span):
                if abs(rank.start - hint.start) <= 4:
                    yield self._wrap("pick", part, order, rank.value - 1, using=[hint, rank])
            for size in self._of(["cardinal"], span):
                if abs(size.start - hint.start) <= 2:
                    yield self._wrap("pick", part, order, 0, size.value, using=[hint, size])
        for rank, order in product(self._of(["ordinal"], span), ("max", "first")):
            yield self._wrap(
                "pick", part, order, rank.value - 1, using=[rank], guess=f"rank by {order}"
            )

    def _find_values(self, span: range) -> list[Part]:
        numbers = [m for m in self._of(["number"], span) if not is_year(m.value)]
        parts = [Part(Plan.of("given", m.value), frozenset([m])) for m in numbers]
        for whole in self._sets(span):
            narrowed = [whole, *self._filters(whole, span)]
            narrowed += [
                pick
                for part in narrowed
                if self._size(part) > 1
                for pick in self._picks(part, span)
            ]
            for part in narrowed:
                parts.append(part)
                if self._size(part) > 1:
                    parts += [
                        self._wrap("total", part, hint.kind, using=[hint])
                        for hint in self._of(_TOTALS, span)
                    ]
        return [
            p
            for p in parts
            if (result := self._runner.run(p.plan)) and (result.type or result.number is not None)
        ]

    def _extremes_of_derived(self, sets: list[Part]) -> Iterator[Part]:
        """Such as the year with the widest gap, the highest total or the steepest rise."""
        for part in sets[:_BEAM]:
            derived = [
                self._wrap(
                    "per",
                    part,
                    axis,
                    "range" if hint.kind == "difference" else hint.kind,
                    using=[hint],
                )
                for hint, axis in product(
                    self._of(["difference", "sum", "mean"]), ("row", "column")
                )
            ]
            derived += [
                self._wrap("per", part, axis, "mean", guess="overall") for axis in ("row", "column")
            ]
            for hint in self._of(["change"]):
                falling = self._question.stems[hint.start].startswith(("de", "dr", "f"))
                derived.append(self._wrap("steps", part, -1 if falling else 1, using=[hint]))
            for series in derived:
                if self._size(series) > 1:
                    yield from self._picks(series, self._whole)

    def _from_totals(self) -> Iterator[Part]:
        """Asked which row is highest, a table with a column of totals may mean that column."""
        for total in totals(self._table):
            if total.likely and not self._of([total.axis]) and across(total.axis) in self._axes:
                chosen = ((total.at,), None) if total.axis == "row" else (None, (total.at,))
                whole = Part(Plan.of("cells", *chosen, ()), frozenset())
                for part in self._picks(whole, self._whole):
                    yield self._wrap("name_of", part, across(total.axis))

    def _guessed(self, sets: list[Part]) -> Iterator[Part]:
        """A question that names no row may mean the latest or the largest."""
        for part, order in product(sets[:_BEAM], ("max", "min", "latest", "earliest")):
            yield self._wrap("pick", part, order, guess=order)

    def _matches(self, sets: list[Part]) -> Iterator[Part]:
        for part in sets[:_BEAM]:
            for number in self._of(["number"]):
                yield self._wrap(
                    "where", part, "equal", Plan.of("given", number.value), using=[number]
                )
            yield from self._filters(part, self._whole)

    def _counts(self, sets: list[Part]) -> Iterator[Part]:
        for hint in self._of(["count"]):
            for part in self._matches(sets):
                yield self._wrap("how_many", part, using=[hint])
            for part, axis in product(sets[:_BEAM], (None, *self._axes)):
                if self._size(part) > 1:
                    yield self._wrap(
                        "how_many", part, axis, using=[hint], guess=f"count of {axis or 'value'}s"
                    )

    def _pairs(self) -> Iterator[Part]:
        """Two values, one from each side of every cut through the question."""
        if not self._of([*_FORMULAS, *TESTS]):
            return
        for cut in sorted({mention.start for mention in self._mentions})[1:]:
            left, right = (
                _best(
                    [p for p in self._values(span) if self._size(p) == 1 and p.words & set(span)],
                    _BEAM,
                )
                for span in (range(cut), range(cut, len(self._whole)))
            )
            for a, b in product(left, right):
                borrowed = {m for m in a.mentions if m.start >= cut} - b.mentions
                borrowed |= {m for m in b.mentions if m.start < cut} - a.mentions
                literals = {a.plan.operator, b.plan.operator} == {"given"}
                if a.plan != b.plan and not literals and not borrowed:
                    yield from self._joined(a, b)

    def _within_pairs(self, sets: list[Part]) -> Iterator[Part]:
        """The gap within a selection of exactly two values."""
        picks = [pick for whole in sets[:_BEAM] for pick in self._picks(whole, self._whole)]
        for part in [*sets, *picks]:
            if self._size(part) == 2:
                ends = [Plan.of("pick", part.plan, end) for end in ("first", "last")]
                for hint in self._of(["ratio"]):
                    yield Part(
                        Plan.of("combine", "ratio", *ends), part.mentions | {hint}, ("order",)
                    )
                yield from (
                    self._wrap("total", part, "range", using=[hint])
                    for hint in self._of(["difference"])
                )

    def _spans(self, a: Part, b: Part) -> bool:
        """Whether two values are only the ends of a period, as in "from 2018 to 2020"."""
        words = self._question.words
        return any(
            self._to(at, end) and is_year(words[at].number) for at in a.words for end in b.words
        )

    def _to(self, first: int, last: int) -> bool:
        """Whether only a "to" or a dash stands between two words."""
        words = self._question.words
        between = self._question.text[words[first].end : words[last].start].strip().lower()
        return between in ("to", "through", "until", "-", "\N{EN DASH}")

    def _joined(self, a: Part, b: Part) -> Iterator[Part]:
        mentions, guesses = a.mentions | b.mentions, a.guesses + b.guesses
        # The operands may share a row or a column, but only if the question names no other.
        if any(
            m.kind == other.kind and m != other
            for m in a.mentions & b.mentions
            for other in mentions
        ):
            return
        axes = [{m.kind for m in part.mentions} & {"row", "column"} for part in (a, b)]
        if axes[0] != axes[1] and "given" not in (a.plan.operator, b.plan.operator):
            guesses += ("unlike selections",)
        for hint in self._of([*_FORMULAS, *TESTS]):
            if hint.words & (a.words | b.words):
                continue
            if hint.kind in TESTS:
                yield Part(
                    Plan.of("compare", hint.kind, a.plan, b.plan), mentions | {hint}, guesses
                )
            if hint.kind in ("sum", "mean") and self._spans(a, b):
                continue
            # "Subtract a from b" names its operands backwards.
            backwards = (
                hint.kind == "minus" and hint.start < min(a.words) and self._question.has("from")
            )
            for formula in _FORMULAS.get(hint.kind, ()):
                if formula != "percent change" or self._question.has("percent", "percentage"):
                    operands = (b.plan, a.plan) if backwards else (a.plan, b.plan)
                    # "How many times more" and "how much more did it rise" are one operation.
                    also = {
                        m
                        for m in self._of(["greater", "less"])
                        if hint.kind in ("ratio", "change") and not m.words & (a.words | b.words)
                    }
                    yield Part(
                        Plan.of("combine", formula, *operands), mentions | {hint} | also, guesses
                    )


_NOTHING = Plan.of("cells", (), ())


def _best(parts: list[Part], count: int) -> list[Part]:
    def merit(part: Part) -> float:
        return sum(mention.quality for mention in part.mentions) - len(part.guesses)

    return sorted(dict.fromkeys(parts), key=merit, reverse=True)[:count]


def _beyond(names: Sequence[str], named: tuple[int, ...], word: str, kind: str) -> tuple[int, ...]:
    """The other rows, or those since or until the named ones."""
    moments = [moment(name) for name in names]
    if kind == "not" or not (bound := moments[named[0]]):
        # "The largest after China" sets China aside.
        return tuple(at for at in range(len(names)) if at not in named and kind != "until")
    inclusive = word in ("since", "until", "onward")
    return tuple(
        at
        for at, when in enumerate(moments)
        if when and (inclusive if when == bound else (when > bound) == (kind == "since"))
    )
