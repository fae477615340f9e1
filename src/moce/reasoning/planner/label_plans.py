"""Candidate plans over a classifier's labels and a reader's passages."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from moce.evidence.scene import Scene
from moce.evidence.values import squash
from moce.reasoning.language import lexicon
from moce.reasoning.language.question import Question
from moce.reasoning.language.words import phrase_list, stems, word_set
from moce.reasoning.operators import Plan, PlanRunner
from moce.reasoning.planner.candidate import Candidate
from moce.reasoning.planner.coverage import Links
from moce.schema.expert import Card

_NAMING = phrase_list("questions", "naming")
_READING = word_set("questions", "content")
_LIKELY = 3.0
_UNLIKELY = -1.0

_Offer = tuple[Plan, set[int], float]
"""A plan, the words that it explains, and its log-odds against the model's own answer."""


class ClassifierQuestion(NamedTuple):
    """The words of a question that call for an expert, and those of its classes that are named."""

    words: set[int]
    classes: list[str]


def cued(question: Question, card: Card) -> set[int]:
    return {at for words in question.find(map(stems, card.cues)) for at in words}


def ask_classifier(question: Question, card: Card) -> ClassifierQuestion | None:
    named = question.mentions({name: [stems(name)] for name in card.classes or ()})
    words = cued(question, card) | {at for found in question.find(_NAMING) for at in found}
    # A classifier says what a picture is of, and not what else may be in it.
    if named and question.want in ("yesno", "label") and not question.has("there", "any", "see"):
        words |= {at for mention in named for at in mention.words}
        return ClassifierQuestion(words, [mention.kind for mention in named])
    return ClassifierQuestion(words, []) if words and question.want in ("label", "any") else None


def label_candidates(question: Question, scene: Scene, cards: Iterable[Card]) -> list[Candidate]:
    runner = PlanRunner(scene)
    candidates = []
    for card in cards:
        domain, offers = ("objects", _labels) if card.provides == "labels" else ("text", _passages)
        for plan, words, prior in offers(question, scene, card):
            result = runner.run(plan)
            assert result is not None
            links = Links(frozenset(words), value=result.answer or "")
            found = Candidate(domain, scene.index, question, plan, result, links)
            if card.prompt == "question" and not _printed(result.answer or "", scene):
                found.caveats.append("the reader's answer is not among the lines that were read")
            found.prior = prior if found.sound else min(prior, _UNLIKELY)
            candidates.append(found)
    return candidates


def _labels(question: Question, scene: Scene, card: Card) -> Iterator[_Offer]:
    asked, labels = ask_classifier(question, card), scene.labels.get(card.name)
    if asked is None or not labels:
        return
    best = labels[0]
    words = asked.words | {at for at, stem in enumerate(question.stems) if stem in lexicon.PICTURE}
    if best.box is not None:
        region = [stems(one.label) for one in scene.objects or () if one.box == best.box]
        words |= {at for named in question.find(region) for at in named}
    sure = min(max(1.0 if best.score is None else best.score, 0.01), 0.95)
    plan, prior = Plan.of("classified", card.name), math.log(sure / (1 - sure))
    if question.want == "yesno":
        if len(asked.classes) == 1:
            yield Plan.of("is_class", plan, asked.classes[0]), words, prior
    elif not asked.classes or best.name in asked.classes:
        yield plan, words, prior


def _passages(question: Question, scene: Scene, card: Card) -> Iterator[_Offer]:
    if question.want in ("yesno", "color"):
        return
    reading = {at for at, stem in enumerate(question.stems) if stem in _READING | lexicon.FILLER}
    for index, passage in enumerate(scene.passages.get(card.name, ())):
        plan = Plan.of("reported", card.name, index)
        if passage.role == "answer":
            yield plan, set(range(len(question.words))), 0.5
        elif passage.role == "content" and card.cues:
            yield plan, cued(question, card) | reading, _LIKELY


def _printed(text: str, scene: Scene) -> bool:
    """True also if no other reader has looked."""
    return scene.lines is None or squash(text) in squash("".join(one.text for one in scene.lines))
