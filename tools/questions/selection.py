"""A line of figures picked from a page, and the phrases that a question can use for it."""

from collections.abc import Callable
from decimal import Decimal
from random import Random
from statistics import mean

from questions.names import Name
from questions.pages import Axis, Block, Measure, Page
from questions.wording import Phrase, Slot


class UnfitError(Exception):
    """The figures picked do not suit the category, or would leave its answer in doubt."""


def need(condition: object) -> None:
    if not condition:
        raise UnfitError


class Selection:
    """The figures along one axis, with one name fixed on each of the others.

    `a` and `b` are two names on the axis, `a` the earlier of two periods; `u` and `v` are their
    figures. `up` says whether the question is on the higher or the lower, a rise or a fall.
    """

    def __init__(self, rng: Random, page: Page, block: Block, axis: Axis, totals: bool) -> None:
        self.rng, self.page, self.block, self.axis = rng, page, block, axis
        self.fixed = {
            other.role: rng.choice(other.printed if totals else other.names)
            for other in block.axes
            if other is not axis
        }
        self.names = axis.names
        self.values = {name: self.at(name) for name in self.names}
        self.up = rng.random() < 0.6
        self.variant = ""
        self.slots: dict[str, Slot] = {}
        self.choose(*rng.sample(self.names, 2))
        if axis.role == "period":
            order = axis.chronological
            start = rng.randrange(len(order) - 1)
            pair = order[start : start + 2] if rng.random() < 0.5 else [self.a, self.b]
            self.choose(*sorted(pair, key=order.index))

    def choose(self, a: Name, b: Name) -> None:
        self.a, self.b, self.u, self.v = a, b, self.at(a), self.at(b)

    def at(self, name: Name, **changed: Name) -> Decimal:
        return self.block.value([name, *(self.fixed | changed).values()])

    @property
    def measure(self) -> Measure:
        return self.block.measures[self.fixed.get("measure", self.a)]

    def ranked(self, scores: dict[Name, Decimal] | None = None, count: int = 1) -> list[Name]:
        """The first names by score in the question's direction, with no tie among them."""
        scores = self.values if scores is None else scores
        need(len(scores) > count)
        order = sorted(scores, key=scores.__getitem__, reverse=self.up)[: count + 1]
        need(len({scores[name] for name in order}) == len(order))
        return order[:count]

    def several(self, fewest: int = 2, most: int = 3) -> list[Name]:
        need(len(self.names) >= fewest)
        count = min(len(self.names), self.rng.choice([fewest, fewest, most]))
        names = self.slots["list"] = self.rng.sample(self.names, count)
        return names

    def number(self, value: Decimal) -> Phrase:
        """A figure as a question gives it, at times with its unit or scale."""
        unit, scale = self.measure.unit, self.page.scale
        template = "{n}"
        if unit == "money" and scale != "ones":
            template = f"[{{n}}|{{n}} <{scale[:-1]}>]"
        elif unit not in ("money", "price"):
            template = f"[{{n}}|{{n}}{'' if unit == '%' else ' '}{unit}]"
        return Phrase(template, {"n": value})

    def limit(self) -> Decimal:
        """A round number among the figures, equal to none of them."""
        middle = (self.values[self.rng.choice(self.names)] + mean(self.values.values())) / 2
        limit = round(middle, self.rng.choice([0, 1]) - middle.adjusted())
        need(limit not in self.values.values())
        return Decimal(f"{limit.normalize():f}")

    def condition(self, simple: bool = False) -> list[Name]:
        """The names whose figures pass a test, which the slot `cond` puts into words."""
        kinds = ["above", "above", "below", "at_least", "at_most"]
        if not simple:
            need(len(self.names) > 2)
            kinds += ["above", "below", "between", "than_member", "than_mean"]
        kind = self.variant = self.rng.choice(kinds)
        n = self.u if kind.startswith("at_") and self.rng.random() < 0.6 else self.limit()
        n, top = sorted([n, self.limit()]) if kind == "between" else (n, n)
        sign, average = (1 if self.up else -1), mean(self.values.values())
        tests: dict[str, Callable[[Decimal], bool]] = {
            "above": lambda value: value > n,
            "below": lambda value: value < n,
            "at_least": lambda value: value >= n,
            "at_most": lambda value: value <= n,
            "between": lambda value: n < value < top,
            "than_member": lambda value: sign * (value - self.u) > 0,
            "than_mean": lambda value: sign * (value - average) > 0,
        }
        need(kind != "between" or n < top)
        slots: dict[str, Slot] = {"n": self.number(n), "top": self.number(top), "a": self.a}
        self.slots["cond"] = Phrase(f"<{kind}>", slots)
        return [name for name in self.names if tests[kind](self.values[name])]

    def attribute(self, grouping: bool = False) -> dict[Name, Name]:
        """A column of text, named by the slot `attr`; `val` is what it holds for `a`."""
        need(self.block.attributes)
        name = self.rng.choice(list(self.block.attributes))
        column = self.block.attributes[name]
        need(not grouping or 1 < len(set(column.values())) < len(column) - 1)
        self.slots |= {"attr": name, "val": column[self.a]}
        return column

    def group(self) -> list[Name]:
        """The names that share a text with `a`."""
        column = self.attribute(grouping=True)
        return [name for name in self.names if column[name] == column[self.a]]

    def scope(self, fewest: int = 2) -> list[Decimal]:
        """The figures of some or all names, which the slot `over` puts into words."""
        kinds = ["all", "all", "listed"]
        if self.axis.role == "period":
            kinds += ["span", "span", "latest", *(["listed"] if fewest == 2 else [])]
        if len(self.names) > 3:
            kinds += ["except", "where", *["group"] * 4 * bool(self.block.attributes)]
        kind, order, names = self.rng.choice(kinds), self.axis.chronological, self.names
        if kind == "listed":
            names = self.several(fewest)
        elif kind == "span":
            names = order[order.index(self.a) : order.index(self.b) + 1]
            need(len(names) > 2)
        elif kind == "latest":
            names = order[-self.rng.randint(2, 4) :]
        elif kind == "except":
            names = [name for name in names if name != self.a]
        elif kind == "where":
            names = self.condition(simple=True)
        elif kind == "group":
            names = self.group()
        need(len(names) >= fewest)
        self.variant = kind
        self.slots |= {"k": self.count(len(names)), "over": Phrase(f"<over_{kind}>", self.slots)}
        return [self.values[name] for name in names]

    def count(self, number: int) -> Slot:
        return Phrase(f"<count_{number}>") if 2 <= number <= 4 else number

    def second_axis(self, *roles: str) -> tuple[dict[Name, Decimal], dict[Name, Decimal]]:
        """The figures under two names of another axis, which become the slots `p` and `q`."""
        axes = [axis for axis in self.block.axes if axis is not self.axis and axis.role in roles]
        need(axes and len(axes[0].names) > 1)
        other = axes[0]
        p, q = self.rng.sample(other.names, 2)
        if other.role == "period":
            p, q = sorted([p, q], key=other.chronological.index)
        first, second = (
            {name: self.at(name, **{other.role: each}) for name in self.names} for each in (p, q)
        )
        del self.fixed[other.role]
        self.slots |= {"p": p, "q": q}
        self.slots |= {"P": self.describe(**{other.role: p}), "Q": self.describe(**{other.role: q})}
        return first, second

    def _needs_measure(self, names: dict[str, Name]) -> bool:
        if "item" in names and names["item"] in self.block.axes[1].names:
            return self.rng.random() < 0.1
        alone = len(self.block.measures) == 1 and len(self.page.blocks) == 1
        return not alone or self.rng.random() < (0.45 if self.page.kind == "chart" else 0.75)

    def describe(self, **more: Name) -> Phrase:
        """A noun phrase for the figures under the fixed names and these further ones."""
        names = self.fixed | more
        member = next((role for role in ("item", "entity") if role in names), None)
        measured = "measure" in names and self._needs_measure(names)
        if member and measured:
            phrase = Phrase(f"<of_{member}>", {"m": names["measure"], "e": names[member]})
        elif member or measured:
            phrase = Phrase("{m}", {"m": names[member or "measure"]})
        else:
            phrase = Phrase("<value>")
        if "period" in names:
            return Phrase("{x} <during>", {"x": phrase, "p": names["period"]})
        return phrase

    def qualifiers(self) -> Phrase:
        """The fixed names as phrases that can end a sentence."""
        templates = {"measure": "<by>", "entity": "<for>", "item": "<for>", "period": "<during>"}
        if self.axis.role == "item":
            templates["measure"] = "<within>"
        slots = {
            role: Phrase(templates[role], dict.fromkeys("mep", name))
            for role, name in self.fixed.items()
            if role != "measure" or self._needs_measure(self.fixed)
        }
        return Phrase(" ".join(f"{{{role}}}" for role in slots), slots)

    def all_slots(self) -> dict[str, Slot]:
        role = self.axis.role
        self.slots |= {"a": self.a, "b": self.b, "x": self.describe(), "t": self.qualifiers()}
        self.slots |= {"A": self.describe(**{role: self.a}), "B": self.describe(**{role: self.b})}
        return self.slots
