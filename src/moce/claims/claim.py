"""A small claim about a picture, and what testing it found."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from moce.claims.english.phrases import Thing
from moce.claims.english.words import is_finite, plural
from moce.evidence.records import Record
from moce.evidence.verbalize import with_article
from moce.reasoning.candidate import Phrase

MANY = 10**6
"""Stands for no upper bound on a count."""

Kind = Literal["presence", "count", "majority", "colour", "trait", "side", "size", "link"]
Features = dict[str, float]

_HALVES = {
    "left of": "on the left",
    "right of": "on the right",
    "above": "at the top",
    "below": "at the bottom",
}


@dataclass(frozen=True)
class Claim:
    """A `trait` is any attribute but a colour, and a `link` any relation but a side or a size."""

    kind: Kind
    thing: Thing
    value: str = ""
    """The attribute or the relation."""
    other: Thing | None = None
    """The second thing of a relation. A side with none is a half of the picture."""
    negated: bool = False
    span: tuple[int, int] = (1, MANY)
    """The least and the most that a count allows."""
    premise: bool = False
    """Whether a question takes it for granted."""
    at: int = field(default=0, compare=False)
    """Where in its sentence it is said."""

    @property
    def text(self) -> str:
        thing, (least, most) = self.thing, self.span
        if self.kind == "presence":
            return f"there is {f'no {thing.noun}' if self.negated else with_article(thing.noun)}"
        if self.kind == "count":
            bound = "" if least == most else "at least " if most == MANY else "at most "
            if (number := least if most == MANY else most) == 1:
                return f"there is {bound or 'exactly '}one {thing.name}"
            return f"there are {f'{bound}{number}' if number else 'no'} {plural(thing.name)}"
        if self.kind == "majority" and self.other:
            return f"there are more {plural(thing.name)} than {plural(self.other.name)}"
        is_ = "is not" if self.negated and self.value != "without" else "is"
        if self.kind == "link" and not self.negated and is_finite(self.value.partition(" ")[0]):
            is_ = ""
        if self.other is not None:
            said = f"the {thing.name} {is_} {self.value} the {self.other.name}"
            return " ".join(said.split())
        value = _HALVES[self.value] if self.kind == "side" else self.value
        return " ".join(f"the {thing.noun} {is_} {value}".split())


class Basis(NamedTuple):
    """The calibration that gave a probability, and its inputs. The refit reads these."""

    name: str
    features: Features


@dataclass(frozen=True)
class Finding:
    claim: Claim
    probability: float | None
    """That the claim is true. `None` if nothing could test it."""
    work: Phrase = ()
    """What was seen, with its citations."""
    unproved: tuple[str, ...] = ()
    """Why the evidence cannot confirm the claim, however likely that is."""
    unrefuted: tuple[str, ...] = ()
    """Why it cannot refute the claim, however unlikely that is."""
    basis: Basis | None = None

    @property
    def records(self) -> list[Record]:
        return list(dict.fromkeys(part for part in self.work if not isinstance(part, str)))
