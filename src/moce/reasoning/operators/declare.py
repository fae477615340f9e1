"""How an operator is declared: what it takes and gives, and how it is worded.

The enumerator and the plans that a model writes follow from these declarations. The sentences
that the steps show are in `vocabulary/steps.en.toml`.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from moce.reasoning.operators.operands import Datum, Operand

Kinds = tuple[str, ...]

# A kind says what type a value has and how it was come by. That keeps the plans finite.
ALL: Kinds = ("all rows",)
ROW: Kinds = ("row", "row across")
UNNAMED_ROW: Kinds = ("unnamed row",)
"""One that the question may mean in other words. Its values can be read, and it is no condition."""
GROUP: Kinds = ("group",)
NAMED = ROW + GROUP
SUBSET: Kinds = ("group", "several", "filtered")
PICKED: Kinds = ("picked",)
MEASURE: Kinds = ("measure",)
COLUMN: Kinds = ("measure", "text column")
NAMES: Kinds = ("naming column",)
VALUES: Kinds = ("other column",)
DERIVED: Kinds = ("derived column",)
GIVEN: Kinds = ("given",)
PRINTED: Kinds = ("cell", "quoted")
WORKED_OUT: Kinds = ("found", "aggregate")


class Signature(NamedTuple):
    takes: tuple[Kinds, ...]
    beam: int
    """How many plans of this form are kept: those that cover most of the question."""


def on(*takes: Kinds, beam: int) -> Signature:
    return Signature(takes, beam)


class Operator(NamedTuple):
    name: str
    run: Callable[..., Operand | None]
    """Gives `None` where it has no value."""
    wording: str
    """A noun phrase, with `{0}` for the first argument. The reranker is fitted to it."""
    gives: str
    signatures: tuple[Signature, ...]
    formula: str = ""
    """The sum that the steps show."""
    symmetric: bool = False
    """Whether its last two arguments may change places."""

    def value_of(self, operands: Sequence[Operand | None]) -> Operand | None:
        """`None` where an operand is missing or is not a number, or the result is undefined."""
        for operand in operands:
            if operand is None or (isinstance(operand, Datum) and operand.number is None):
                return None
        try:
            return self.run(*operands)
        except ArithmeticError:
            return None


OPERATORS: dict[str, Operator] = {}
"""In the order in which they are tried, so each may take what the earlier ones give."""

Run = Callable[..., Operand | None]


def operator(
    wording: str, gives: str, *signatures: Signature, formula: str = "", symmetric: bool = False
) -> Callable[[Run], Run]:
    def declare(run: Run) -> Run:
        name = run.__name__
        OPERATORS[name] = Operator(name, run, wording, gives, signatures, formula, symmetric)
        return run

    return declare
