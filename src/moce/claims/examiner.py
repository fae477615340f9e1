"""Testing each kind of small claim: in code where boxes and pixels show it, or on a crop."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moce.claims.calibration import Calibration, logit
from moce.claims.claim import Basis, Claim, Finding
from moce.claims.counting import distribution
from moce.claims.english.phrases import Thing
from moce.claims.english.words import COLOURS
from moce.claims.grounding import PIXELS, Grounds, Search
from moce.claims.opinions import Opinions
from moce.evidence.geometry import Box, area, centre, iou
from moce.evidence.records import Attribute, Detection, Record, Relation
from moce.evidence.scene import OPPOSITE, margin
from moce.evidence.verbalize import LIKELY, with_article
from moce.reasoning.candidate import Phrase
from moce.schema.answer import Support

ANSWERER = "answerer"
_FOUND = 0.5
_SAME_BOX = 0.5
_CLEAR = 0.6
_ALIKE = 0.95
"""Boxes that score more than this are equally good candidates for "the" thing."""
_MAIN_COLOUR = 0.25
_SOME_COLOUR = 0.15
_DULL = ("black", "white", "gray", "brown")
"""Light and shade turn these into each other."""
_MOST_CITED = 12
_SMALLER = {"bigger than": "smaller than", "smaller than": "bigger than"}
_NO_BOXES = "boxes cannot show whether"


class Tally(NamedTuple):
    chances: NDArray[np.float64]
    """Of each count from zero up."""
    work: Phrase
    doubts: tuple[str, ...]


class Examiner:
    """Tests claims about one picture. No detection depends on what the model has answered."""

    def __init__(self, grounds: Grounds, opinions: Opinions, calibration: Calibration) -> None:
        self.grounds, self.opinions, self.calibration = grounds, opinions, calibration

    def examine(self, claim: Claim, beside: Sequence[Claim] = ()) -> Finding:
        """`beside` are the sentence's claims, which say which of several things is meant."""
        beside = [other for other in beside if other != claim]
        found = self._reported(claim, beside) or {
            "presence": self._presence,
            "count": self._count,
            "majority": self._majority,
            "colour": self._colour,
            "trait": self._trait,
            "side": self._placed,
            "size": self._placed,
            "link": self._link,
        }[claim.kind](claim, beside)
        if not claim.negated or found.probability is None:
            return found
        swapped = {"unproved": found.unrefuted, "unrefuted": found.unproved}
        return replace(found, probability=1 - found.probability, **swapped)  # type: ignore[arg-type]

    def support(self, finding: Finding) -> Support:
        chance = finding.probability
        if chance is not None and chance >= self.calibration.sure and not finding.unproved:
            return "supported"
        if chance is not None and chance <= self.calibration.refuted and not finding.unrefuted:
            return "conflict"
        return "unsupported"

    def detected(self, search: Search) -> tuple[float, Basis]:
        """The probability that a thing is there, by the detectors alone."""
        features = {"one": 1, "score": logit(search.score)}
        if search.prompted and search.link and search.link.fit == "narrower":
            features["class missing"] = min(logit(search.class_score), 0)
            features["class found"] = search.class_score >= LIKELY
        basis = Basis("prompted" if search.prompted else "listed", features)
        return self.calibration.probability(basis) if search.expert else 0.5, basis

    def _presence(self, claim: Claim, beside: Sequence[Claim]) -> Finding:
        noun, search = claim.thing.noun, self.grounds.search(claim.thing.noun)
        if not search.expert:
            return _untested(claim, f'no detector can look for "{noun}"')
        chance, basis = self.detected(search)
        work = self.sighting(claim.thing, beside)
        if not (claim.premise and search.score >= LIKELY):
            belief, said = self.opinions.yes_or_no(f"Is there {with_article(noun)} in the image?")
            basis = Basis(f"{basis.name} and asked", basis.features | {"model": belief})
            chance = self.calibration.probability(basis)
            if not search.found or belief < 0:
                work += (f", and the model says {said.reply} ", self.grounds.cite(said, ANSWERER))
        unproved = [] if search.found else [f"no {noun} was detected"]
        unrefuted = [f"{with_article(noun)} may have been detected"] * (search.score >= LIKELY)
        # A person may be no woman, and a picture with no dog or cat may hold a goat.
        undecided = "narrower" if search.found else "broader"
        if search.link and not search.prompted and search.link.fit == undecided:
            why = f'the detector has no class for "{noun}" itself'
            return replace(_untested(claim, why), work=work)
        return Finding(claim, chance, work, tuple(unproved), tuple(unrefuted), basis)

    def sighting(self, thing: Thing, beside: Sequence[Claim] = ()) -> Phrase:
        """Where a thing was found, or that it was not."""
        search = self.grounds.search(thing.noun)
        if not search.found:
            return (f"no {thing.noun} was detected ", self.grounds.absence(thing.noun, search))
        best = self.referents(thing, beside)[0][0]
        there = "there is" if best.score >= LIKELY else "there may be"
        where = _where(best.box, self.grounds.scene.size)
        return (f"{there} {with_article(best.label)} {where} ", self._cite(best, search))

    def _cite(self, found: Detection, search: Search) -> Record:
        return self.grounds.cite(found, search.expert)

    def referents(self, thing: Thing, beside: Sequence[Claim]) -> list[tuple[Detection, float]]:
        """The boxes that a noun phrase may mean, likeliest first, with weights that sum to one."""
        boxes = self.grounds.search(thing.noun).boxes
        fitting = self._fitting(thing, boxes, [claim for claim in beside if claim.premise])
        weights = [
            math.exp(logit(min(one.score, _ALIKE))) * area(one.box) ** 0.5 * (fit + 0.01)
            for one, fit in zip(boxes, fitting, strict=True)
        ]
        weighed = [(one, w / sum(weights)) for one, w in zip(boxes, weights, strict=True)]
        return sorted(weighed, key=lambda pair: -pair[1])

    def _fitting(
        self, thing: Thing, boxes: Sequence[Detection], limits: Sequence[Claim]
    ) -> list[float]:
        """For each box, the probability that it has the thing's colours and is in its place."""
        chances = [1.0] * len(boxes)
        for at, one in enumerate(boxes):
            for colour in (COLOURS[trait] for trait in thing.traits if trait in COLOURS):
                share = self.grounds.colours(one.box)[0].get(colour, 0)
                chances[at] *= (1 + math.tanh(8 * (share - _MAIN_COLOUR))) / 2
            for claim in limits:
                if claim.kind == "side" and claim.thing == thing:
                    others = self.referents(claim.other, ()) if claim.other else [(None, 1.0)]
                    agreed = sum(w * self._lean(one, claim.value, other) for other, w in others)
                    chances[at] *= (1 + (-agreed if claim.negated else agreed)) / 2
        return chances

    def coloured(self, box: Box, colour: str, said: float, paired: bool = False) -> Basis:
        """`said` is the model's probability of the colour. `paired` if another is named with it."""
        share, dull = self.grounds.colours(box)[0].get(colour, 0) ** 0.5, colour in _DULL
        pixels = {"share": share, "dull": dull, "dull share": dull * share}
        return Basis("colour", {"one": 1, "model": logit(said), "paired": paired} | pixels)

    def tally(self, thing: Thing, beside: Sequence[Claim]) -> Tally | None:
        search = self.grounds.search(thing.noun)
        if not search.expert:
            return None
        fitting = self._fitting(thing, search.boxes, beside)
        chances = distribution(self.calibration, search, self.detected(search)[0], fitting)
        counted = [(one, fit) for one, fit in zip(search.boxes, fitting, strict=True) if fit >= 0.5]
        counted = [pair for pair in counted if pair[0].score >= _FOUND / 2]
        work: list[str | Record] = []
        for one, _ in counted[:_MOST_CITED]:
            maybe = "" if one.score >= LIKELY else "perhaps "
            work += [", " if work else "the detector found ", f"{maybe}{with_article(one.label)} "]
            work.append(self._cite(one, search))
            if not COLOURS.keys().isdisjoint(thing.traits):
                work += [
                    " of that colour ",
                    self.grounds.cite(self.grounds.colours(one.box)[1], PIXELS),
                ]
        if rest := len(counted[_MOST_CITED:]):
            work.append(f" and {rest} more")
        if not work:
            work = [f"no {thing.name} was detected ", self.grounds.absence(thing.name, search)]
        doubts = [f'the detector does not find every "{thing.noun}"'] * (not search.whole)
        doubts += [f'{_NO_BOXES} each is "{t}"' for t in thing.traits if t not in COLOURS]
        dull = [trait for trait in thing.traits if COLOURS.get(trait) in _DULL]
        doubts += [f"pixels do not surely show which are {trait}" for trait in dull]
        return Tally(chances, tuple(work), tuple(doubts))

    def _count(self, claim: Claim, beside: Sequence[Claim]) -> Finding:
        if (tally := self.tally(claim.thing, beside)) is None:
            return _untested(claim, f'no detector can look for "{claim.thing.noun}"')
        least, most = claim.span
        chance = float(tally.chances[least : most + 1].sum())
        if self.grounds.search(claim.thing.noun).prompted and least > 0:
            # Such a detector misses too many to refute a number, but may show that there are none.
            absent = self._presence(Claim("presence", claim.thing), beside)
            if self.support(absent) == "conflict":
                return replace(absent, claim=claim)
        # Among many things every count is unlikely, and that refutes none of them.
        vague = ["no other count is much likelier"] * bool(chance > tally.chances.max() / 5)
        return Finding(claim, chance, tally.work, tally.doubts, (*tally.doubts, *vague))

    def _majority(self, claim: Claim, beside: Sequence[Claim]) -> Finding:
        a, b = self.tally(claim.thing, ()), self.tally(claim.other or claim.thing, ())
        if a is None or b is None:
            return _untested(claim, "no detector can look for both")
        chance = float(np.tril(np.outer(a.chances, b.chances), -1).sum())
        doubts = a.doubts + b.doubts
        return Finding(claim, chance, (*a.work, "; ", *b.work), doubts, doubts)

    def meant(
        self, thing: Thing, beside: Sequence[Claim]
    ) -> tuple[Detection | None, tuple[str, ...]]:
        """The box that a noun phrase most likely means, and why it may mean another."""
        search = self.grounds.search(thing.noun)
        if not search.found:
            return None, (f"no {thing.noun} was detected",)
        best, weight = self.referents(thing, beside)[0]
        self._cite(best, search)
        doubts = [f"there is more than one {thing.noun}"] * (weight < _CLEAR)
        return best, (*doubts, *[f"the {thing.noun} may be something else"] * (best.score < LIKELY))

    def _colour(self, claim: Claim, beside: Sequence[Claim]) -> Finding:
        thing, colour = claim.thing, COLOURS[claim.value]
        if not thing.definite:
            thing = replace(thing, traits=(claim.value,))
        best, doubts = self.meant(thing, beside)
        shares, said = self.opinions.colours(thing.noun, best.box if best else None)
        # A thing of two colours is named by one of them as often as by the other.
        paired = any(c.kind == "colour" and c.thing == claim.thing for c in beside)
        work: Phrase = (f"the model calls it {said.reply} ", self.grounds.cite(said, ANSWERER))
        if best is None:
            basis = Basis("colour unseen", {"one": 1, "model": logit(shares[colour])})
            return Finding(claim, self.calibration.probability(basis), work, doubts, doubts, basis)
        basis = self.coloured(best.box, colour, shares[colour], paired)
        measured, record = self.grounds.colours(best.box)
        share = measured.get(colour, 0)
        seen = (f"{share:.0%} of the {best.label} ", best, f" is {colour} ")
        work = (*seen, self.grounds.cite(record, PIXELS), ", and ", *work)
        # One red cup proves "a red cup", however many others there are.
        unproved = [d for d in doubts if thing.definite or "more than one" not in d]
        unproved += [f"few of its pixels are {colour}"] * (share < _SOME_COLOUR)
        unrefuted = (*doubts, *[f"many of its pixels are {colour}"] * (share > _MAIN_COLOUR))
        chance = self.calibration.probability(basis)
        return Finding(claim, chance, work, tuple(unproved), unrefuted, basis)

    def _trait(self, claim: Claim, beside: Sequence[Claim]) -> Finding:
        if claim.premise:
            return self._link(claim, beside)
        best, _ = self.meant(claim.thing, beside)
        question = f"Is the {claim.thing.noun} {claim.value}?"
        _, said = self.opinions.yes_or_no(question, best.box if best else None)
        asked = f"asked if the {claim.thing.noun} is {claim.value}, the model says {said.reply} "
        doubts = (f"only the model has judged whether {claim.text}",)
        return Finding(claim, None, (asked, self.grounds.cite(said, ANSWERER)), doubts, doubts)

    def _link(self, claim: Claim, beside: Sequence[Claim]) -> Finding:
        return _untested(claim, f"{_NO_BOXES} {claim.text}")

    def _lean(self, one: Detection, relation: str, other: Detection | None) -> float:
        """From -1 to 1, how clearly the relation holds. With no other, it is to the frame."""
        relation = "above" if relation == "on top of" else relation
        if other is None:
            x, y = (side // 2 for side in self.grounds.scene.size)
            axis = relation in ("above", "below")
            offset = ((x, y)[axis] - centre(one.box)[axis]) / max((x, y)[axis], 1)
            return math.tanh(8 * offset) * (1 if relation in ("left of", "above") else -1)
        if relation in _SMALLER:
            ratio = math.log(area(one.box) / area(other.box))
            return math.tanh(2 * ratio) * (1 if relation == "bigger than" else -1)
        return math.tanh(4 * margin(one.box, relation, other.box))

    def _placed(self, claim: Claim, beside: Sequence[Claim]) -> Finding:
        things = [thing for thing in (claim.thing, claim.other) if thing]
        searches = [self.grounds.search(thing.noun) for thing in things]
        firsts = self.referents(claim.thing, beside)
        seconds = self.referents(claim.other, beside) if claim.other else [(None, 1.0)]
        pairs = [
            (a, b, wa * wb, self._lean(a, claim.value, b))
            for (a, wa), (b, wb) in product(firsts, seconds)
            if b is None or a.box != b.box
        ]
        if not pairs:
            return _untested(claim, f"with no box for each, nothing shows whether {claim.text}")
        lean = sum(w * one for *_, w, one in pairs) / sum(w for *_, w, _ in pairs)
        a, b, _, shown = max(pairs, key=lambda pair: pair[2] * (1.01 + pair[3] * lean))
        if claim.premise or not claim.thing.definite:
            # "A cup is left of the laptop" holds if any cup is.
            sure = [pair for pair in pairs if pair[0].score >= min(LIKELY, searches[0].score)]
            a, b, _, shown = max(sure or pairs, key=lambda pair: (pair[3] > 0, pair[2]))
            lean = shown if shown > 0 else lean
        weakest = min(self.detected(search)[0] for search in searches)
        basis = Basis("placed", {"lean": lean, "sure lean": lean * weakest})
        doubts = [
            f"the {t.noun} may be something else"
            for t, s in zip(things, searches, strict=True)
            if s.score < LIKELY
        ]
        if abs(lean) < _CLEAR:
            doubts.append("the boxes are nearly level, or others of the kind lie the other way")
        if claim.kind == "size":
            doubts.append("boxes show size in the picture, and not in the world")
        contact = [f"{_NO_BOXES} they touch"] * (claim.value == "on top of")
        work = self._placing(claim, (a, b), searches, shown > 0)
        chance = self.calibration.probability(basis)
        return Finding(claim, chance, work, (*doubts, *contact), tuple(doubts), basis)

    def _placing(
        self,
        claim: Claim,
        pair: tuple[Detection, Detection | None],
        searches: Sequence[Search],
        holds: bool,
    ) -> Phrase:
        (a, b), relation = pair, "above" if claim.value == "on top of" else claim.value
        relation = relation if holds else (OPPOSITE | _SMALLER)[relation]
        first = (f"the {a.label} ", self._cite(a, searches[0]))
        if b is None:
            half = {"above": "top", "below": "bottom"}.get(relation, relation.split()[0])
            return (*first, f" is in the {half} half of the picture")
        second = (f" is {relation} the {b.label} ", self._cite(b, searches[1]), " ")
        return (*first, *second, self.grounds.cite(Relation(a, relation, b), searches[0].expert))

    def _reported(self, claim: Claim, beside: Sequence[Claim]) -> Finding | None:
        """What an expert in attributes or relations says of this very claim."""
        scene = self.grounds.scene
        if claim.kind in ("presence", "count") or not (scene.attributes or scene.relations):
            return None
        a, doubts = self.meant(claim.thing, beside)
        b, more = self.meant(claim.other, beside) if claim.other else (None, ())
        said: list[Attribute | Relation] = [
            *(o for o in scene.attributes if not claim.other and _same(o.box, a)),
            *(o for o in scene.relations if _same(o.subject.box, a) and _same(o.object.box, b)),
        ]
        if record := next((one for one in said if one.name.lower() == claim.value), None):
            chance = 1.0 if record.score is None else record.score
            work = (f'an expert reports "{record.name}" ', record)
            return Finding(claim, chance, work, doubts + more, doubts + more)
        return None


def _untested(claim: Claim, why: str) -> Finding:
    return Finding(claim, None, (), (why,), (why,))


def _same(box: Box, found: Detection | None) -> bool:
    return found is not None and iou(box, found.box) > _SAME_BOX


def _where(box: Box, size: tuple[int, int]) -> str:
    x, y = (min(int(3 * at / side), 2) for at, side in zip(centre(box), size, strict=True))
    place = " ".join(filter(None, [("top", "", "bottom")[y], ("left", "", "right")[x]]))
    return f"at the {place}" if place else "in the middle"
