"""The answers that a question about a photo may have, each weighed against the evidence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from moce.claims.calibration import log, logit
from moce.claims.claim import Claim, Features, Finding
from moce.claims.english import words
from moce.claims.english.classes import everyday, link
from moce.claims.english.phrases import Thing
from moce.claims.english.reading import Reading, read_statement
from moce.claims.examiner import ANSWERER, Examiner
from moce.claims.grounding import PIXELS
from moce.claims.opinions import leaning, sureness
from moce.evidence.geometry import Box, centre, distance
from moce.evidence.verbalize import LIKELY
from moce.reasoning.replies import bare
from moce.schema.backend import Reply

_MOST_RIVALS = 4
_MOST_CLAIMS = 12
FAVOURED = 0.4
_HELD = 0.7
"""The probability from which what a question takes for granted is not worth a doubt."""
_UNSURE_OF_COLOUR = 0.4
_WEIGHED_AS = {
    "colour": "colour",
    "side": "side",
    "size": "side",
    "count": "count",
    "majority": "count",
}
"""The calibration for a yes-or-no question, by the first of these kinds that it asks about."""
_UNSETTLED = "boxes do not settle this question"
MEASURED = ("presence", "count", "majority", "side", "size", "colour")


@dataclass
class Option:
    answer: str | None
    features: Features
    findings: list[Finding] = field(default_factory=list)
    """The tests of what this answer says."""
    doubts: list[str] = field(default_factory=list)
    """Why the evidence cannot prove it, however likely it is."""
    probability: float = 0.0


class Weighing(NamedTuple):
    name: str
    """The calibration that weighs these options."""
    options: list[Option]
    premises: list[Finding]
    """The tests of what the question takes for granted."""

    @property
    def is_binary(self) -> bool:
        """Whether one of two is right. The features are then those of the first."""
        return self.name.startswith(("yes", "either"))

    @property
    def best(self) -> Option:
        return max(self.options, key=lambda option: option.probability)

    def named_in(self, reply: str) -> Option | None:
        """The option that a reply is, or the only one that a sentence holds as a word."""
        by_answer = {normal(option.answer or ""): option for option in self.options}
        if exact := next((o for o in self.options if o.answer == reply), None):
            return exact
        within = by_answer.keys() & {normal(word.strip("<>")) for word in words.tokens(reply)}
        denied = not {"not", "no"}.isdisjoint(words.tokens(reply))
        sole = by_answer[within.pop()] if len(within) == 1 and not denied else None
        return by_answer.get(normal(reply), sole)


def weigh(
    examiner: Examiner, reading: Reading, question: str, reply: Reply, offered: Sequence[str] = ()
) -> Weighing:
    """`reply` is the model's own answer. Those `offered` are weighed, however unlikely."""
    scales = Scales(examiner, reading, question, reply)
    name, options = scales.options([normal(answer) for answer in offered])
    doubts = scales.doubts()
    for option in options:
        option.doubts += doubts
    return with_probabilities(examiner, Weighing(name, options, scales.premises))


def with_probabilities(examiner: Examiner, weighing: Weighing) -> Weighing:
    rows = [option.features for option in weighing.options]
    if weighing.is_binary:
        (first,) = examiner.calibration.shares(weighing.name, rows[:1])
        shares = [first, 1 - first]
    else:
        shares = examiner.calibration.shares(weighing.name, rows)
    for option, share in zip(weighing.options, shares, strict=True):
        option.probability = share
    return weighing


def normal(answer: str) -> str:
    """An answer in the form in which two that say the same are equal."""
    tokens = words.tokens(bare(answer))
    tokens = [w for w in tokens if w not in ("a", "an", "the")] or tokens
    if len(tokens) == 1 and (number := words.number(tokens[0])) is not None:
        return str(number)
    text = " ".join(tokens[:-1] + [words.singular(word) for word in tokens[-1:]]).strip("<>")
    same = {
        "true": "yes",
        "false": "no",
        "none": "0",
        "grey": "gray",
        "top": "above",
        "bottom": "below",
    }
    return (
        bare(answer)
        if bare(answer) in ("yes", "no")
        else same.get(text, text or bare(answer).lower())
    )


def _apart(a: Box, b: Box, side: Claim | None) -> float:
    """The gap between two boxes. What is "left of" a thing is also about level with it."""
    across = 0 if side and side.value in ("above", "below") else 1
    return distance(a, b) + (abs(centre(a)[across] - centre(b)[across]) if side else 0)


class Scales:
    """Tests a question's premises, and lists its possible answers with their features."""

    def __init__(self, examiner: Examiner, reading: Reading, question: str, reply: Reply) -> None:
        self._examiner, self._reading = examiner, reading
        self._question, self._reply, self._own = question, reply, normal(reply.text)
        claims = reading.claims[:_MOST_CLAIMS]
        self._cut = len(claims) < len(reading.claims)
        self._asked = [claim for claim in claims if not claim.premise]
        # A crop is worth its cost only where it can complete a proof.
        provable = not reading.unread and all(claim.kind in MEASURED for claim in claims)
        counted = reading.subject if reading.task == "count" else None
        self.premises = [
            examiner.examine(claim, claims)
            for claim in claims
            if claim.premise
            and (provable or claim.kind != "colour")
            and not (claim.thing == counted and claim.kind in MEASURED)
        ]

    def doubts(self) -> list[str]:
        unread = " ".join(word.strip("<>").replace("-", " ") for word in self._reading.unread)
        doubts = (
            [f'no evidence covers "{unread}"'] if unread and self._reading.task != "open" else []
        )
        doubts += ["the question has too many parts to test"] * self._cut
        for found in self.premises:
            doubts += found.unproved
            if found.probability is not None and found.probability < _HELD:
                doubts.append(f"it is doubtful that {found.claim.text}, as the question assumes")
        return doubts

    def options(self, offered: Sequence[str]) -> tuple[str, list[Option]]:
        task = self._reading.task
        if task == "yesno" and self._own in ("yes", "no"):
            return self._yes_or_no()
        if task == "count" and (options := self._counts(offered)):
            return "count" if len(options) > 1 else "open", options
        if task in ("side", "pick") and (options := self._either_way()):
            return "either way", options
        if task == "colour" and (options := self._colours(offered)):
            return "which colour", options
        if options := self._names():
            return "which thing", options
        return "open", [self._models_own()]

    def _said(self, answer: str) -> Features:
        own = answer == self._own
        return {"one": 1, "said": own, "said surely": own * logit(sureness(self._reply))}

    def _yes_or_no(self) -> tuple[str, list[Option]]:
        reading, model = self._reading, leaning(self._reply)
        # Asking about a trait on a crop told no more than the question itself does.
        asked = [replace(c, premise=True) if c.kind == "trait" else c for c in self._asked]
        findings = [self._examiner.examine(claim, reading.claims) for claim in asked]
        chances = [f.probability for f in findings if f.probability is not None]
        joint = 1 - math.prod(1 - p for p in chances) if reading.either else math.prod(chances)
        # With no cat, it is not so that "the cat is left of the dog".
        refuted = (f for f in self.premises if self._examiner.support(f) == "conflict")
        joint *= math.prod(f.probability or 0 for f in refuted if f.claim.kind == "presence")
        kinds = {found.claim.kind for found in findings}
        name = next((name for kind, name in _WEIGHED_AS.items() if kind in kinds), "presence")
        whole = len(chances) == len(findings) > 0 and not (reading.unread or reading.hedged)
        if not whole or (name == "count" and any(found.unproved for found in findings)):
            name, needed = "partly", 0 if reading.hedged else log(joint)
            features = {"one": 1, "model": model, "needed": needed}
        else:
            # A small model answers "is there no dog" as if the "no" were not there.
            denied = any(claim.negated for claim in asked)
            features = {"one": 1, "model": 0 if denied else model, "evidence": logit(joint)}
        unproved = [doubt for found in findings for doubt in found.unproved]
        unrefuted = [doubt for found in findings for doubt in found.unrefuted]
        verdicts = {self._examiner.support(found) for found in findings}
        if reading.hedged or not findings:
            unproved, unrefuted = [_UNSETTLED], [_UNSETTLED]
        elif reading.either and "supported" in verdicts:
            unproved = []
        elif not reading.either and "conflict" in verdicts:
            unrefuted = []
        for claim in self._asked:
            search = self._examiner.grounds.search(claim.thing.noun)
            if claim.kind == "presence" and not (search.whole or search.found):
                missed = f'the detector does not find every "{claim.thing.noun}"'
                (unproved if claim.negated else unrefuted).append(missed)
        yes = Option("yes", features, findings, unproved)
        return f"yes {name}", [yes, Option("no", {}, findings, unrefuted)]

    def _counts(self, offered: Sequence[str]) -> list[Option]:
        thing = self._reading.subject
        tally = thing and self._examiner.tally(thing, self._reading.claims)
        if not thing or not tally:
            return []
        if (
            tally.doubts
            or self._reading.unread
            or any(f.probability is None for f in self.premises)
        ):
            # Boxes cannot tell which of them count, so they are only shown.
            own = self._models_own()
            own.findings = [Finding(Claim("presence", thing), None, tally.work)]
            own.doubts = list(tally.doubts) or own.doubts
            return [own]
        named = {int(text) for text in (self._own, *offered) if text.isdecimal() and len(text) < 7}
        options = []
        for n in sorted(named.union(range(len(tally.chances)))):
            chance = float(tally.chances[n]) if n < len(tally.chances) else 0.0
            features = self._said(str(n)) | {"evidence": log(chance), "none": n == 0}
            found = Finding(Claim("count", thing, span=(n, n)), chance, tally.work)
            doubts = ["the detections suggest another count"] * (chance < FAVOURED)
            options.append(Option(str(n), features, [found], doubts))
        return options

    def _either_way(self) -> list[Option]:
        claim = self._reading.asked
        assert claim is not None
        found = self._examiner.examine(claim, self._reading.claims)
        if found.probability is None:
            return []
        if self._reading.task == "pick" and claim.other:
            alike = claim.thing.noun == claim.other.noun
            answers = [thing.name if alike else thing.noun for thing in (claim.thing, claim.other)]
        elif claim.value == "left of":
            answers = ["left", "right"]
        else:
            answers = ["above", "below"] if claim.other else ["top", "bottom"]
        sign = (self._own == normal(answers[0])) - (self._own == normal(answers[1]))
        model = sign * max(logit(sureness(self._reply)), 0.1)
        features = {"model": model, "evidence": logit(found.probability)}
        return [
            Option(answers[0], features, [found], list(found.unproved)),
            Option(answers[1], {}, [found], list(found.unrefuted)),
        ]

    def _colours(self, offered: Sequence[str]) -> list[Option]:
        examiner, thing = self._examiner, self._reading.subject
        best, doubts = examiner.meant(thing, self._reading.claims) if thing else (None, ())
        if thing is None or best is None or self._own not in words.COLOURS:
            return []
        shares, said = examiner.opinions.colours(thing.noun, best.box)
        if max(sureness(self._reply), said.score) < _UNSURE_OF_COLOUR and not doubts:
            examiner.grounds.mask(best.box)
        measured, record = examiner.grounds.colours(best.box)
        examiner.grounds.cite(record, PIXELS)
        examiner.grounds.cite(said, ANSWERER)
        options = []
        for colour, chance in shares.items():
            own = words.COLOURS[self._own] == colour
            answer = self._own if own else colour
            seen = examiner.calibration.probability(examiner.coloured(best.box, colour, chance))
            features = self._said(answer) | {"evidence": log(seen)}
            share = measured.get(colour, 0)
            work = (
                *(f"{share:.0%} of the {best.label} ", best, f" is {colour} ", record),
                *(f", and the model calls it {said.reply} ", said),
            )
            found = Finding(Claim("colour", thing, colour), seen, work)
            few = [f"few of its pixels are {colour}"] * (share < 0.15)
            worded = self._reply.text if own else colour
            options.append(Option(worded, features, [found], [*doubts, *few]))
        return options

    def _names(self) -> list[Option]:
        """Detected things that are of the sort asked for, or in the place asked about."""
        examiner, reading, asked = self._examiner, self._reading, self._reading.asked
        sort = asked.thing if reading.task == "neighbour" and asked else reading.sought
        if sort is None or sort.noun == "person":
            return []
        if sort.noun:
            search = examiner.grounds.search(sort.noun)
            if search.link is None or search.link.fit != "broader":
                return []
        seen = [one for one in examiner.grounds.everything() if one.score >= LIKELY]
        labels = list(dict.fromkeys(one.label for one in seen))
        labels = [label for label in labels if not sort.noun or link(sort.noun, [label])]
        for thing in () if sort.noun else read_statement(self._reply.text).things[:1]:
            search = examiner.grounds.search(thing.noun)
            labels += [thing.noun] * (search.found and not link(thing.noun, labels))
        named = [thing.noun for thing in reading.things if thing != sort]
        labels = [label for label in labels if not any(link(noun, [label]) for noun in named)]
        options = [option for label in labels if (option := self._named(label, sort))]
        options = sorted(options, key=lambda option: -option.features["near"])[:_MOST_RIVALS]
        if not options:
            return []
        answers = [option.answer or "" for option in options]
        for option, chance in zip(
            options, examiner.opinions.chances(self._question, answers), strict=True
        ):
            option.features["model"] = log(chance)
            if (
                (tie := link(self._own, [option.findings[0].claim.thing.noun]))
                and tie.fit != "broader"
            ) or self._own == option.answer:
                option.answer = self._reply.text
                option.features["model"] = log(sureness(self._reply))
        if len(options) > 1:
            for option in options:
                option.doubts.append("other things fit as well")
        if any(option.answer == self._reply.text for option in options):
            return options
        own = self._models_own()
        own.features = {"undetected": 1, "model": log(sureness(self._reply))}
        return [*options, own]

    def _named(self, label: str, sort: Thing) -> Option | None:
        examiner, asked = self._examiner, self._reading.asked
        thing = replace(sort, noun=label, determiner="a")
        findings = [examiner.examine(Claim("presence", thing, premise=True))]
        near = 0.0
        if asked and asked.other:
            findings.append(examiner.examine(replace(asked, thing=thing), self._reading.claims))
            if (findings[-1].probability or 0) < 0.5:
                return None
        others = [
            examiner.meant(t, self._reading.claims)[0] for t in self._reading.things if t != sort
        ]
        if others and (other := others[0]):
            gap = min(
                _apart(one.box, other.box, asked) for one in examiner.grounds.search(label).boxes
            )
            near = -gap / max(examiner.grounds.scene.size)
        features = {"one": 1, "near": 10 * near}
        doubts = [doubt for found in findings for doubt in found.unproved]
        doubts.append("the detector knows only some of the things that it could be")
        return Option(everyday(label), features, findings, doubts)

    def _models_own(self) -> Option:
        """The model's answer, with a search for whatever thing it names."""
        said = read_statement(self._reply.text)
        claims = [replace(c, premise=True) for c in said.claims if c.kind == "presence"][
            :_MOST_RIVALS
        ]
        findings = [self._examiner.examine(claim) for claim in claims]
        features = {"one": 1, "sure": logit(sureness(self._reply))}
        features["closed"] = self._own in ("yes", "no") or self._own in self._question.lower()
        features["seen"] = sum(log(f.probability) for f in findings if f.probability is not None)
        return Option(self._reply.text, features, findings, [_UNSETTLED])
