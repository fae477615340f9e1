"""Candidate plans over detected objects. One that drops a word of the question is not offered."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from moce.evidence.scene import Scene
from moce.evidence.verbalize import LIKELY
from moce.reasoning.language import lexicon, nouns
from moce.reasoning.language.question import Mention, Question
from moce.reasoning.language.words import phrase_list, stems, word_set
from moce.reasoning.operators import Plan, PlanRunner
from moce.reasoning.planner.candidate import Candidate, Features
from moce.reasoning.planner.coverage import Links

_NEUTRAL = nouns.SEEING | word_set("objects", "neutral")
_COUNTING = word_set("objects", "counting")
_PLACING = word_set("objects", "placing")
_IDIOMS = phrase_list("objects", "idioms")
_TAKE_ALL = ("presence", "count")
_SURE = 0.9
_UNSEEN = 0.1
_MOST_COUNTS = 100


class Noun(NamedTuple):
    labels: tuple[str, ...]
    fit: str
    """`same`, `broader` or `narrower` than the detector's classes."""


def link_nouns(question: Question, classes: Sequence[str]) -> list[Mention]:
    """The classes that a question names. Each mention's `value` is a `Noun`."""
    return [
        m._replace(kind="noun", value=m.kind) for m in question.mentions(_names(tuple(classes)))
    ]


@lru_cache(maxsize=256)
def _names(classes: tuple[str, ...]) -> dict[Noun, tuple[tuple[str, ...], ...]]:
    names = {}
    for label in classes:
        names[Noun((label,), "same")] = (stems(label), *nouns.SYNONYMS.get(label, ()))
        if label in nouns.NARROWER:
            names[Noun((label,), "narrower")] = nouns.NARROWER[label]
    for name, members in nouns.BROADER.items():
        if known := tuple(label for label in members if label in classes):
            noun = Noun(known, "broader")
            names[noun] = (*names.get(noun, ()), stems(name))
    return names


class ObjectQuestion(NamedTuple):
    """What a question asks about objects, and the words that this leaves out."""

    task: str
    nouns: list[Mention]
    sides: list[Mention]
    left: list[int]


def read_question(question: Question, classes: Sequence[str]) -> ObjectQuestion | None:
    named = link_nouns(question, classes)
    if not named:
        return None
    covered = {at for mention in named for at in mention.words}
    named = list({mention.value: mention for mention in named[::-1]}.values())[::-1]
    sides = [m for m in question.mentions(nouns.SIDES) if not m.words & covered]
    if not sides and question.has("side") and question.has("which", "what"):
        sides = [
            Mention(kind, None, frozenset([question.stems.index("side")]))
            for kind in ("left of", "right of")
        ]
    covered |= {at for words in question.find(_IDIOMS) for at in words}
    counting = [m for m in question.hinted("count") if question.want != "yesno"]
    allowed = _NEUTRAL | (
        lexicon.FILLER
        - lexicon.PREPOSITIONS
        - {"or", "and", "where", "why", "who", "whose", "when"}
    )
    if sides and len(named) <= 2:
        task, hints, allowed = (
            "side",
            sides,
            allowed | _PLACING | lexicon.PREPOSITIONS | {"or", "and"},
        )
    elif question.want == "color":
        task, hints, allowed = "colour", question.hinted("color"), allowed | {"of"}
    elif counting:
        task, hints, allowed = "count", counting, allowed | _COUNTING | {"of"}
    elif _asks_presence(question, named[0]):
        task, hints = "presence", []
    else:
        task, hints = "other", []
    if task != "side":
        covered -= {at for mention in named[1:] for at in mention.words}
    covered |= {at for hint in hints for at in hint.words}
    left = [
        at
        for at, word in enumerate(question.stems)
        if at not in covered and word not in allowed and not _frames(question, at)
    ]
    return ObjectQuestion(task, named, sides, left)


def _asks_presence(question: Question, noun: Mention) -> bool:
    if question.want == "any" and not set(question.stems) & lexicon.ASKING:
        return question.text.rstrip().endswith("?") or question.has(*nouns.SEEING)
    indefinite = question.stems[noun.start - 1] in ("a", "an")
    return question.want == "yesno" and (
        indefinite or question.has(*nouns.SEEING, *lexicon.PICTURE)
    )


def _frames(question: Question, at: int) -> bool:
    """Whether a preposition ties a thing to the picture, unlike that of "is the TV on"."""
    words = question.stems
    if words[at] not in lexicon.PREPOSITIONS:
        return False
    rest = [word for word in words[at + 1 :] if word not in lexicon.DETERMINERS]
    before = words[at - 1] if at else ""
    if rest and rest[0] in lexicon.PICTURE | nouns.SEEING | {"it", "be"} | lexicon.POLITE:
        return True
    return bool(rest) and before in lexicon.PICTURE | {
        "presence",
        "instance",
        "look",
        "looking",
        "check",
    }


def object_candidates(question: Question, scene: Scene) -> list[Candidate]:
    reading = read_question(question, scene.classes) if scene.objects is not None else None
    if reading is None:
        return []
    # A detected person may or may not be a woman: boxes settle that only when there is nobody.
    seen = {found.label for found in scene.objects or ()}
    nouns = [mention.value for mention in reading.nouns]
    if any(noun.fit == "narrower" and not seen.isdisjoint(noun.labels) for noun in nouns):
        return []
    fits = {noun.fit for noun in nouns}
    runner = PlanRunner(scene)
    candidates = []
    for plan, features in _plans(question, reading, scene):
        if result := runner.run(plan):
            found = result.answer not in ("no", "0", None)
            if "narrower" in fits and found:
                continue
            # A prompted detector finds many kinds of thing, and misses many of each.
            partial = "broader" in fits or (scene.prompted and reading.task in _TAKE_ALL)
            open_ended = (partial and result.answer != "yes") or (
                scene.prompted and result.type == "absent"
            )
            if not (open_ended and not found):
                doubts = ["the detector knows only some kinds of these"] if open_ended else []
                doubts += _loose_prompts(reading) if scene.prompted else []
                # A thing that is not there has no colour or place, whatever else is asked of it.
                left = reading.left if result.answer else ()
                links = Links(frozenset(range(len(question.words))).difference(left))
                candidates.append(
                    Candidate(
                        "objects", scene.index, question, plan, result, links, features, doubts
                    )
                )
    return candidates


def _loose_prompts(reading: ObjectQuestion) -> list[str]:
    """Prompted with "broken vase", a detector finds any vase."""
    labels = (label for mention in reading.nouns for label in mention.value.labels)
    return [
        f'the detector may have matched only part of "{label}"'
        for label in labels
        if len(stems(label)) > 1 and stems(label) not in nouns.COMPOUNDS
    ]


def _scores(scene: Scene, noun: Mention) -> list[float]:
    found = (*(scene.objects or ()), *scene.guesses)
    return sorted((one.score for one in found if one.label in noun.value.labels), reverse=True)


def _best(scene: Scene, noun: Mention) -> Plan:
    """The likely objects of a class, or failing those, the least unlikely one."""
    return Plan.of("find", noun.value.labels, min([LIKELY, *_scores(scene, noun)[:1]]))


def _plans(
    question: Question, reading: ObjectQuestion, scene: Scene
) -> Iterator[tuple[Plan, Features]]:
    noun = reading.nouns[0]
    scores, best = _scores(scene, noun), _best(scene, noun)
    # "The dog" takes a dog for granted, unlike "the dog's bowl" or "the train station".
    following = question.stems[max(noun.words) + 1 :][:1]
    alone = not following or following[0] in lexicon.GRAMMAR or following[0].endswith("ing")
    definite = noun.start > 0 and question.stems[noun.start - 1] == "the"
    unseen = max(scores, default=0) < _UNSEEN
    if (
        unseen
        and definite
        and alone
        and question.want != "yesno"
        and reading.task in ("colour", "other")
    ):
        none = Plan.of(
            "not_there", Plan.of("find", noun.value.labels, _UNSEEN), question.quote(noun.words)
        )
        yield none, {"absent": 1, "absent but for a trace": bool(scores)}
    if reading.left:
        return
    if reading.task == "presence":
        if scores:
            features = {"present score": _logit(scores[0]), "present many": min(len(scores), 4)}
            yield Plan.of("exists", best), {"present": 1, **features}
        if not scores or scores[0] < _SURE:
            none = Plan.of("exists", Plan.of("find", noun.value.labels, _SURE))
            yield none, {"not present": 1, "not present at all": not scores}
    elif reading.task == "count":
        yield from _count_plans(noun, scores)
    elif reading.task == "side":
        yield from ((plan, {"side": 1.0}) for plan in _side_plans(question, reading, scene, best))
    elif reading.task == "colour":
        yield Plan.of("colour", best), {"colour": 1}


def _count_plans(noun: Mention, scores: list[float]) -> Iterator[tuple[Plan, Features]]:
    """One count for each place at which the detections, best first, could be cut off."""
    cuts = {*scores[:_MOST_COUNTS], max([_SURE, *scores])}
    for least in sorted(cuts):
        kept = [score for score in scores if score >= least]
        yield (
            Plan.of("count", Plan.of("find", noun.value.labels, least)),
            {
                "count": 1,
                "count dropped": len(scores) - len(kept),
                "count dropped scores": sum(map(_logit, scores[len(kept) :])),
                "count size": math.log1p(len(kept)),
            },
        )


def _side_plans(
    question: Question, reading: ObjectQuestion, scene: Scene, first: Plan
) -> Iterator[Plan]:
    relation, *others = dict.fromkeys(side.kind for side in reading.sides)
    yes_or_no = question.want == "yesno" and not others
    if len(reading.nouns) == 1:
        if relation in ("left of", "right of"):
            placed = Plan.of("half", first)
            yield Plan.of("holds", placed, relation) if yes_or_no else placed
        return
    pair = [first, _best(scene, reading.nouns[1])]
    if _names_reference_first(question, reading.nouns[0]):
        pair.reverse()
    placed = Plan.of("side", *pair, relation)
    if others:
        yield placed
    else:
        yield Plan.of("holds" if yes_or_no else "further", placed, relation)


def _names_reference_first(question: Question, noun: Mention) -> bool:
    """As in "on which side of the cup is the fork" and "relative to the cup, is the fork left"."""
    before = [word for word in question.stems[: noun.start] if word not in lexicon.DETERMINERS]
    if before[-2:] == ["position", "of"]:
        return False
    return before[-1:] in (["of"], ["to"], ["with"], ["from"], ["above"], ["below"])


def _logit(score: float) -> float:
    return math.log(min(score, 0.999) / (1 - min(score, 0.999)))


def partial_plan(question: Question, scene: Scene) -> Candidate | None:
    """Finding the things that a question names, to show where boxes cannot answer all of it."""
    reading = read_question(question, scene.classes) if scene.objects is not None else None
    if reading is None:
        return None
    labels = tuple(dict.fromkeys(label for m in reading.nouns for label in m.value.labels))
    plan = Plan.of("find", labels, LIKELY)
    if (result := PlanRunner(scene).run(plan)) is None:
        return None
    left = {at for m in reading.nouns if m.value.fit == "narrower" for at in m.words}
    left.update(reading.left)
    named = {at for m in reading.nouns for at in m.words} - left
    links = Links(frozenset(range(len(question.words))) - left if left else frozenset(named))
    return Candidate("objects", scene.index, question, plan, result, links)
