"""Answers that a classifier's labels or a reader's passages give, taken as they stand."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

from moce.evidence.scene import Scene
from moce.evidence.values import squash
from moce.evidence.verbalize import LIKELY
from moce.reasoning.candidate import Candidate, Phrase, Result
from moce.reasoning.language.question import FILLER, Question
from moce.reasoning.language.words import phrase_list, stems, word_set
from moce.schema.expert import Card

_NAMING = phrase_list("questions", "naming")
_READING = word_set("questions", "content")
_SEEING = ("there", "see", "seen", "visible", "contain", "have", "has", "show", "include")
_CUED, _READERS_ANSWER, _DOUBTFUL = 0.95, 0.6, 0.25
"""The probabilities of a passage that was asked for, of a reader's answer, and of the doubtful."""


class ClassifierQuestion(NamedTuple):
    """The words of a question that call for an expert, and those of its classes that are named."""

    words: set[int]
    classes: list[str]


def cued(question: Question, card: Card) -> set[int]:
    return {at for words in question.find(map(stems, card.cues)) for at in words}


def ask_classifier(question: Question, card: Card) -> ClassifierQuestion | None:
    places = {name: found for name in card.classes or () for found in question.find([stems(name)])}
    named = [name for name in places if not any(places[name] < other for other in places.values())]
    words = cued(question, card).union(*question.find(_NAMING))
    # A classifier says what a picture is of, and not what else may be in it.
    if named and (question.want == "yesno" or question.has("or")) and not question.has(*_SEEING):
        return ClassifierQuestion(words.union(*map(places.__getitem__, named)), named)
    wanted = words and question.want == "any" and not question.has("many", "color")
    return ClassifierQuestion(words, []) if wanted else None


def label_candidates(
    question: Question, scene: Scene, cards: Iterable[Card]
) -> Iterator[Candidate]:
    for card in cards:
        for found, explained in (_labels if card.provides == "labels" else _passages)(
            question, scene, card
        ):
            left = (w for at, w in enumerate(question.words) if at not in explained)
            found.unexplained = [word.text for word in left if word.stem not in FILLER]
            found.probability = (
                found.probability if found.sound else min(found.probability, _DOUBTFUL)
            )
            yield found


def _labels(question: Question, scene: Scene, card: Card) -> Iterator[tuple[Candidate, set[int]]]:
    asked, labels = ask_classifier(question, card), scene.labels.get(card.name)
    if asked is None or not labels:
        return
    best, words = labels[0], asked.words
    if best.box is not None:
        # The thing that was cut out for the classifier is the one that the question names.
        boxed = (stems(found.label) for found in scene.objects or () if found.box == best.box)
        words = words.union(*question.find(boxed))
    if question.want == "yesno":
        if len(asked.classes) != 1:
            return
        answer = "yes" if best.name == asked.classes[0] else "no"
    elif asked.classes and best.name not in asked.classes:
        return
    else:
        answer = best.name
    sure = 1.0 if best.score is None else best.score
    result = Result(answer, ((f'the likeliest class is "{best.name}" ', best),), (best,), (best,))
    doubts = ["the classifier is unsure"] * (sure < LIKELY)
    plan = f"classified({card.name!r})"
    yield Candidate("objects", scene.index, plan, result, min(sure, _CUED), doubts=doubts), words


def _passages(question: Question, scene: Scene, card: Card) -> Iterator[tuple[Candidate, set[int]]]:
    reading = {at for at, stem in enumerate(question.stems) if stem in _READING}
    passages = (
        scene.passages.get(card.name, ())
        if question.want == "any" and not question.has("color")
        else ()
    )
    printed = squash("".join(line.text for line in scene.lines or ()))
    for index, passage in enumerate(passages):
        work: Phrase = (f'it reads "{passage.text}" ', passage)
        result = Result(passage.text, (work,), (passage,), (passage,))
        found = Candidate("text", scene.index, f"reported({card.name!r}, {index})", result, _CUED)
        if passage.role == "answer" and "text" not in card.needs:
            found.probability = _READERS_ANSWER
            if scene.lines is not None and squash(passage.text) not in printed:
                found.doubts = ["the reader's answer is not among the lines that were read"]
            yield found, set(range(len(question.words)))
        elif passage.role == "content" and card.cues:
            yield found, cued(question, card) | reading


def read_answer(scenes: Iterable[Scene], cards: Iterable[Card]) -> Candidate | None:
    """What a reader of the page's text found. Its probability is the reader's own score."""
    readers = [card.name for card in cards if "text" in card.needs]
    for scene, name in product(scenes, readers):
        for passage in (one for one in scene.passages.get(name, ()) if one.role == "answer"):
            work: Phrase = (f'the text says "{passage.text}" ', passage)
            result = Result(passage.text, (work,), (passage,), (passage,))
            doubts = ["a reader chose these words, and no plan ties them to the question"]
            return Candidate(
                "text",
                scene.index,
                f"reported({name!r})",
                result,
                passage.score or 0.5,
                doubts=doubts,
            )
    return None
