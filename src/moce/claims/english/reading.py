"""What a sentence claims about a picture, or asks about it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from moce.claims.claim import MANY, Claim
from moce.claims.english import words
from moce.claims.english.classes import NAMES
from moce.claims.english.phrases import Thing, Unit, units

Task = Literal["statement", "yesno", "count", "colour", "side", "pick", "neighbour", "open"]

_PLACES = {"<left>": "left of", "<right>": "right of", "<above>": "above", "<below>": "below"}
_SIZES = {"<bigger>": "bigger than", "<smaller>": "smaller than"}
_EITHER = {"<left-or-right>": "left of", "<above-or-below>": "above"}
_RELATIONS = _PLACES | _SIZES | _EITHER | {"<on-top>": "on top of"}
_IDLE = words.COPULAS | {"<picture>", "<whether>", "there", "and", ",", "that", "both", "also"}
_IDLE |= {"do", "does", "look", "looks", "<count>", "<colour>", "here"}
_HEDGES = frozenset(
    [
        "or",
        "nor",
        "either",
        "neither",
        "if",
        "may",
        "might",
        "could",
        "would",
        "all",
        "every",
        "each",
        "most",
        "none",
        "never",
        "only",
    ]
) | {"possibly", "perhaps", "probably", "likely", "maybe", "except"}
_QUOTED = re.compile(r'["\N{LEFT DOUBLE QUOTATION MARK}]((?:\S+ ){2,}?[^"]+?)["\u201d]')
_ORDINALS = {
    word: n for n, word in enumerate(["first", "second", "third", "fourth", "fifth", "sixth"], 1)
}
_NAMED = re.compile(
    rf"(?i)\b(?:the )?(?:({'|'.join(_ORDINALS)}|last) (?:image|picture|photo)"
    r"|(?:image|picture|photo) (\d+))\b"
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=\S)|\s*\n\s*")


@dataclass(frozen=True)
class Reading:
    task: Task
    things: tuple[Thing, ...] = ()
    claims: tuple[Claim, ...] = ()
    subject: Thing | None = None
    """What is counted, or whose colour or place is asked."""
    asked: Claim | None = None
    """For `side`, `pick` and `neighbour`, the relation of which a part is wanted."""
    unread: tuple[str, ...] = ()
    """The words that no claim accounts for."""
    hedged: bool = False
    """Whether a word like "or" or "if" keeps the sentence from asserting each of its claims."""
    either: bool = False
    """Whether it says only that one or another of its things is there."""
    sought: Thing | None = None
    """The sort of thing that is to be named, as in "which animal"."""

    names_a_thing: bool = False
    """Whether the answer is something in the picture, and no place, material or reason."""

    @property
    def is_about_boxes(self) -> bool:
        """Whether it asks for a colour, a place, or the count of a common sort of object."""
        if self.task == "count" and self.subject:
            return self.subject.noun.split()[-1] in NAMES or self.subject.noun in NAMES
        return self.task in ("colour", "side", "pick", "neighbour")

    @property
    def is_measurable(self) -> bool:
        """Whether it is a yes-or-no question of which boxes and pixels can test every part."""
        tested = all(claim.kind not in ("trait", "link") for claim in self.claims)
        return self.task == "yesno" and bool(self.claims) and tested and not self.unread


def named_picture(question: str, count: int) -> tuple[int | None, str]:
    """The index of "the second image" or "image 2", and the question with "the image" for that."""
    found = _NAMED.search(question) if count > 1 else None
    word = (found[1] or found[2]).lower() if found else ""
    number = count if word == "last" else _ORDINALS.get(word) or words.number(word) or 0
    if found is None or not 1 <= number <= count:
        return None, question
    return number - 1, f"{question[: found.start()]}the image{question[found.end() :]}"


def sentences(text: str) -> list[str]:
    return [part for part in _SENTENCE_END.split(text.strip()) if part]


@lru_cache(maxsize=1024)
def read_question(text: str) -> Reading:
    """Of several sentences the one that asks is read, or a quoted one that is put to the test."""
    if (quoted := _QUOTED.search(text)) and re.search(
        r"(?i)\b(true|correct|accurate)\b", _QUOTED.sub("", text)
    ):
        return replace(read_statement(quoted[1]), task="yesno")
    parts = [(part, tokens) for part in sentences(text) if (tokens := words.tokens(part))]
    if not parts:
        return Reading("open")
    chosen = next((part for part in parts if part[0].endswith("?")), parts[0])
    if not words.is_english(chosen[1]):
        return Reading("open", unread=tuple(chosen[1]), hedged=True)
    reading = _question(units(chosen[1]))
    others = [word for part in parts if part is not chosen for word in part[1]]
    return replace(
        reading, unread=(*reading.unread, *others), hedged=reading.hedged or bool(others)
    )


@lru_cache(maxsize=1024)
def read_statement(sentence: str) -> Reading:
    tokens = words.tokens(sentence)
    if not words.is_english(tokens):
        return Reading("statement", unread=tuple(tokens), hedged=True)
    found = units(tokens)
    return _comparing_counts(found, "statement") or _Clause(found, asking=False).reading(
        "statement"
    )


def _shape(found: Sequence[Unit]) -> str:
    """The sentence with `#` for each thing."""
    kept = (unit for unit in found if unit not in ("<picture>", ","))
    return " ".join("#" if isinstance(unit, Thing) else unit for unit in kept)


def _comparing_counts(found: Sequence[Unit], task: Task) -> Reading | None:
    if not re.fullmatch(
        r"(there (is|are)|(is|are) there) (more|less|fewer) # than #", _shape(found)
    ):
        return None
    a, b = (unit for unit in found if isinstance(unit, Thing))
    a, b = (a, b) if "more" in found else (b, a)
    return Reading(task, (a, b), (Claim("majority", a, other=b),), a)


def _question(found: list[Unit]) -> Reading:
    things = [unit for unit in found if isinstance(unit, Thing)]
    shape = _shape(found)
    if compared := _comparing_counts(found, "yesno"):
        return compared
    relation = next((unit for unit in found if unit in _RELATIONS), "")
    if re.fullmatch(r"(which (\w+ |# )?is <\w+> # or #|is # or # <\w+>)", shape) and relation:
        asked = Claim(_kind(str(relation)), things[-2], _RELATIONS[str(relation)], things[-1])
        return _about(things[-2:], "pick", asked)
    if (way := next((unit for unit in found if unit in _EITHER), None)) and things:
        return _side(found, found.index(way))
    if re.fullmatch(r"(what|which|who)( #| object| thing)? (is|are) <[\w-]+> of #", shape) and (
        relation in _PLACES
    ):
        sought = things[0] if len(things) > 1 else Thing("person" if "who" in found else "")
        asked = Claim("side", sought, _PLACES[str(relation)], things[-1])
        return replace(_about(things[-1:], "neighbour", asked), names_a_thing=True)
    task: Task = "open"
    if "<count> #" in shape:
        task = "count"
    elif "<colour>" in found and things:
        task = "colour"
    elif found[0] == "<whether>" or (found[0] in words.FINITE and "or" not in found):
        task = "yesno"
    elif re.fullmatch(r"(is|are) there (either )?#( or #)+", shape):
        joined = ["and" if unit in ("or", "either") else unit for unit in found]
        return replace(_Clause(joined, asking=True).reading("yesno"), either=True)
    reading = _Clause(found, asking=True).reading(task)
    naming = task == "open" and re.match(r"(what|which) ((is|are) (the-name of )?)?#", shape)
    if naming and "or" not in found:
        return replace(reading, sought=things[0], names_a_thing=things[0].noun in NAMES)
    return reading


def _about(things: Sequence[Thing], task: Task, asked: Claim) -> Reading:
    claims = [replace(claim, premise=True) for thing in things for claim in _own_claims(thing)]
    return Reading(task, tuple(things), tuple(claims), things[0], asked)


def _side(found: list[Unit], at: int) -> Reading:
    """The thing after "of" is what the other is placed against. Without one, the frame is."""
    way, after = _EITHER[str(found[at])], found[at + 1 : at + 3]
    other = after[1] if after[:1] == ["of"] and isinstance(after[-1], Thing) else None
    rest = [*found[:at], *found[at + (3 if other else 1) :]]
    rest = [unit for unit in rest if unit != "where"]
    rest = rest[:-1] if rest[-1:] == ["on"] else rest
    reading = _Clause(rest, asking=True).reading("side")
    if reading.subject is None:
        return _Clause(found, asking=True).reading("open")
    more = (
        [replace(claim, premise=True) for claim in _own_claims(other)]
        if isinstance(other, Thing)
        else []
    )
    assert not isinstance(other, str)
    return replace(
        reading,
        things=(*reading.things, *filter(None, [other])),
        claims=(*reading.claims, *more),
        asked=Claim("side", reading.subject, way, other),
    )


def _kind(operation: str) -> Literal["size", "side"]:
    return "size" if operation in _SIZES else "side"


def _own_claims(thing: Thing, exact: bool = False) -> Iterator[Claim]:
    """What a noun phrase says by itself. "Two dogs play" allows a third that does not."""
    if thing.determiner == "no" or thing.number == 0:
        if thing.traits:
            yield Claim("count", thing, span=(0, 0))
        else:
            yield Claim("presence", thing, negated=True)
        return
    n = thing.number
    if n is not None and (n > 1 or thing.bound or exact):
        spans = {
            "exactly": (n, n),
            "at least": (n, MANY),
            "at most": (0, n),
            "more than": (n + 1, MANY),
            "fewer than": (0, n - 1),
        }
        yield Claim("count", thing, span=spans[thing.bound or ("exactly" if exact else "at least")])
        return
    yield Claim("presence", thing)
    yield from (_trait(thing, trait) for trait in thing.traits)


def _trait(thing: Thing, word: str, negated: bool = False) -> Claim:
    return Claim("colour" if word in words.COLOURS else "trait", thing, word, negated=negated)


class _Clause:
    """Goes through a sentence once, and ties the words between things to those things."""

    def __init__(self, found: Sequence[Unit], *, asking: bool) -> None:
        self._units, self._asking = list(found), asking
        self._things = [unit for unit in found if isinstance(unit, Thing)]
        owners = {a for a, b in pairwise(found) if _is_owned(b)}
        self._subject = next((thing for thing in self._things if thing not in owners), None)
        self._unread: list[str] = []

    def reading(self, task: Task) -> Reading:
        relations = list(self._relations())
        plain = not self._unread and all(claim.kind != "link" for claim in relations)
        exact = plain and ("there" in self._units or "<picture>" in self._units)
        own = [claim for thing in self._things for claim in _own_claims(self._denied(thing), exact)]
        claims = self._with_premises(own, relations, task)
        hedged = not _HEDGES.isdisjoint(self._units) or "not" in self._unread
        hedged |= any(c.kind == "link" and c.negated for c in relations)
        # "No cat is on the sofa" does not say that there is no cat.
        hedged |= any(c.thing.determiner == "no" for c in relations)
        hedged |= bool(self._unread) and any(t.determiner == "no" for t in self._things)
        return Reading(
            task, tuple(self._things), claims, self._subject, None, tuple(self._unread), hedged
        )

    def _denied(self, thing: Thing) -> Thing:
        at = self._units.index(thing)
        before = self._units[max(at - 3, 0) : at]
        denied = before[-1:] == ["without"] or ("not" in before and "there" in before)
        return replace(thing, determiner="no") if denied else thing

    def _with_premises(
        self, own: list[Claim], relations: list[Claim], task: Task
    ) -> tuple[Claim, ...]:
        """A question takes "the" things for granted. "Is the X ..." asks only what ends it."""
        if not self._asking:
            return (*own, *relations)
        if task != "yesno":
            return tuple(replace(claim, premise=True) for claim in (*own, *relations))
        seen = "there" in self._units or (not relations and "<picture>" in self._units)
        own = [replace(c, premise=c.thing.definite and (bool(relations) or not seen)) for c in own]
        last = max((claim.at for claim in relations), default=0)
        about_subject = self._subject is not None and self._subject.definite and not seen
        for claim in relations:
            asked = claim.at == last if about_subject else not claim.thing.definite
            moved = about_subject and asked and self._subject not in (None, claim.other)
            thing = self._subject if moved and self._subject else claim.thing
            own.append(replace(claim, thing=thing, premise=not asked))
        return tuple(own)

    def _relations(self) -> Iterator[Claim]:
        last: Thing | None = None
        between: list[str] = []
        for unit in [*self._units, None]:
            if isinstance(unit, str):
                between.append(unit)
                continue
            if last is None:
                self._unread += [word for word in between if self._is_unread(word, between)]
            else:
                yield from self._between(last, between, unit)
            last, between = unit, []

    @staticmethod
    def _is_unread(word: str, opening: Sequence[str]) -> bool:
        return word not in _IDLE and not (word == "not" and "there" in opening)

    def _between(self, last: Thing, between: list[str], following: Thing | None) -> Iterator[Claim]:
        """The claims in the words after one thing, up to the next or to the end."""
        relative = between[:1] in (["that"], ["who"], ["which"])
        main = not relative and not words.COPULAS.isdisjoint(between[:1])
        thing = self._subject if main and self._subject else last
        left = [word for word in between[relative:] if word not in _IDLE]
        negated = "not" in left
        left = [word for word in left if word != "not"]
        at = last.at
        if following and _is_owned(following) and not left:
            yield Claim("link", following, "of", last, at=-1)
            return
        while left and words.is_open(left[0]) and words.may_be_adjective(left[0]):
            if left[0] not in words.COLOURS and not words.PREPOSITIONS.isdisjoint(left[1:2]):
                break
            yield replace(_trait(thing, left.pop(0), negated), at=at)
            negated = negated and not left
        if following and left[-1:] in (["of"], ["than"]) and left[-2:-1] and left[-2] in _RELATIONS:
            if left[:-2]:
                yield Claim("link", thing, " ".join(left[:-2]), at=at)
            yield Claim(_kind(left[-2]), thing, _RELATIONS[left[-2]], following, negated, at=at)
        elif len(left) == 1 and left[0] in _PLACES:
            yield Claim("side", thing, _PLACES[left[0]], None, negated, at=at)
        elif left == ["without"] and following:
            yield Claim("link", thing, "without", following, True, at=at)
        elif left and not (_HEDGES | words.QUESTIONING).intersection(left):
            said = " ".join(word.strip("<>").replace("-", " ") for word in left)
            yield Claim("link", thing, said, following, negated, at=at)
        elif left:
            self._unread += left
        elif following and (main or not between):
            # "The animal is a dog" and "is the animal a dog" say that two things are one.
            yield Claim("link", thing, "", following, negated, at=at)


def _is_owned(unit: Unit) -> bool:
    return isinstance(unit, Thing) and unit.determiner == "'s"
