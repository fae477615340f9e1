"""The register of the kinds of question on figures: where each applies, and how often."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

from questions.names import Name
from questions.selection import Selection, need

Answer = Decimal | int | bool | str | Name | list[Name]
Solver = Callable[[Selection], Answer]

PERIOD, ENTITY, MEASURE = ("period",), ("entity",), ("measure",)
PARTS = ("entity", "item")
LINES = PARTS + PERIOD
ANY = LINES + MEASURE


@dataclass(frozen=True)
class Category:
    """`totals` lets a total row be a fixed name; `in_text` allows figures from sentences."""

    solve: Solver
    roles: tuple[str, ...]
    weight: float
    totals: bool
    in_text: bool


CATEGORIES: dict[str, Category] = {}


def category(
    roles: tuple[str, ...], weight: float = 1, totals: bool = True, in_text: bool = False
) -> Callable[[Solver], Solver]:
    """Register a function under its name, which is also the key of its wordings."""

    def register(solve: Solver) -> Solver:
        CATEGORIES[solve.__name__.rstrip("_")] = Category(solve, roles, weight, totals, in_text)
        return solve

    return register


def comparable(s: Selection) -> None:
    """Require two positive, unequal figures in one unit."""
    need(s.u != s.v and min(s.u, s.v) > 0)
    if s.axis.role == "measure":
        need(s.block.measures[s.a].unit == s.block.measures[s.b].unit == "money")


def order(s: Selection, larger_first: bool) -> None:
    """Swap `a` and `b` if need be, so that the larger or the smaller comes first."""
    comparable(s)
    if (s.u > s.v) != larger_first:
        s.choose(s.b, s.a)
