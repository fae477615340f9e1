"""Each example's plans, enumerated once, with those that give its answer."""

import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz

from moce.evidence.values import read_value, squash
from moce.reasoning.language.quantities import Form, form_of
from moce.reasoning.operators.operands import Datum
from moce.reasoning.planner.features import ABSENT, NO_PLAN, OUTCOMES, Problem, problem_of
from moce.reasoning.planner.leaves import sources_of
from moce.reasoning.planner.links import MOST_WORDS, spelling, words_of
from moce.reasoning.planner.search import Search
from moce.reasoning.planner.wording import answers_of, converted, for_reranker
from planner.examples import Example, chance
from planner.spoil import spoil

SPOILED = 0.3
"""The share of questions that are also given in a spoiled form."""


class Case(NamedTuple):
    example: Example
    """Without its scenes."""
    problem: Problem
    """Its vocabulary is given as rows of the `WordTable`."""
    right: NDArray[np.bool_]
    """For each of the ranker's scores."""
    added: NDArray[np.bool_]
    """The words that spoil it."""
    spoiled: bool
    packed: bytes
    offsets: NDArray[np.float32] = np.zeros(0, np.float32)
    """If its plans are a sample, the logarithm of how many each stands for."""

    def texts(self) -> list[tuple[str, str | None]]:
        """Each plan as the reranker reads it, and its answer."""
        return json.loads(zlib.decompress(self.packed))


class WordTable:
    """An embedder that looks up what was embedded beforehand."""

    def __init__(self, words: Sequence[str], vectors: NDArray[np.float16]) -> None:
        self.rows, self.vectors = {word: row for row, word in enumerate(words)}, vectors

    def find(self, words: Sequence[str]) -> NDArray[np.int32]:
        """Spoiling may make a new word out of two. It is taken for a dash."""
        return np.array([self.rows.get(word, self.rows["-"]) for word in words], np.int32)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self.vectors[self.find(texts)].astype(np.float32)


def names_in(example: Example) -> set[tuple[str, str]]:
    return {
        name for _, leaves in sources_of(example.scenes) for leaf in leaves for name in leaf.names
    }


def spellings(texts: Iterable[str]) -> set[str]:
    return {spelling(word) for text in texts for word in words_of(text)} | {"-"}


def cases_of(example: Example, table: WordTable, others: Sequence[str]) -> Iterator[Case]:
    """Its own, and perhaps a spoiled one. With no `others`, nothing is spoiled."""
    if not (solved := _solved(example, table)):
        return
    case, search = solved
    # Generated questions are answerable, so one with no plan teaches nothing about real ones.
    if not (case.right[NO_PLAN] and example.set == "generated" and example.part == "fit"):
        yield case
    right = [search.nodes[n] for n in case.problem.answers[case.right[OUTCOMES:]]]
    if not (others and right and chance(example.question) < SPOILED):
        return
    best = max(right, key=lambda node: node.cover.sum() + node.bias)
    spoiled = spoil(example, search, best, others, Random(example.question))
    if spoiled and (solved := _solved(spoiled.example, table)):
        case, search = solved
        added = np.array([word.text in spoiled.added for word in search.links.question])
        outcomes = np.isin(np.arange(len(case.right)), spoiled.outcomes)
        yield case._replace(right=outcomes, added=added, spoiled=True)


def _solved(example: Example, table: WordTable) -> tuple[Case, Search] | None:
    words = words_of(example.question)
    if not 0 < len(words) <= MOST_WORDS:
        return None
    search, form = Search(example.question, example.scenes, table), form_of(words)
    if not search.answers:
        return None
    problem = problem_of(search, example.scenes, form)
    problem = problem._replace(vocabulary=table.find(problem.vocabulary))
    answers = answers_of(search.answers, form, example.scenes)
    right = np.zeros(OUTCOMES + len(answers), bool)
    # A computed label is given with either sign, its own first.
    for gold in example.answers:
        judge = _Judge(gold, form, example.metric)
        right[OUTCOMES:] = [
            judge(n.value, text) for n, text in zip(search.answers, answers, strict=True)
        ]
        if right.any():
            break
    right[ABSENT] = None in example.answers
    right[NO_PLAN] = not right.any()
    texts = list(zip(for_reranker(search.answers, answers), answers, strict=True))
    packed = zlib.compress(json.dumps(texts).encode(), 1)
    added = np.zeros(len(words), bool)
    return Case(example._replace(scenes=()), problem, right, added, False, packed), search


class _Judge:
    """Stricter than the metrics, which would teach that 2019 is 2018, and that 0.52 is 0.48."""

    def __init__(self, gold: str | None, form: Form, metric: str) -> None:
        self._gold, self._form = gold and squash(gold), form
        amount = read_value(gold).amount if gold else None
        self._numbers: list[tuple[float, float]] = []
        if amount:
            size = amount.readings.get(".", next(iter(amount.readings.values())))
            step = 10.0 ** min(int(size.as_tuple().exponent), -1)
            number = -float(size) if amount.negative else float(size)
            slack = 0.01 * abs(number) if metric == "relaxed" and number % 1 else 0
            for scale in {1, 10**amount.scale}:
                self._numbers.append((number * scale, max(0.51 * step, slack) * scale))
        self._texts: dict[str | None, bool] = {None: gold is None}

    def __call__(self, value: object, text: str | None) -> bool:
        if self._numbers and isinstance(value, Datum) and value.number is not None:
            number, scale, _ = converted(value, self._form) or (value.number, value.scale, "")
            own = float(self._form.round(number))
            return any(
                abs(own * s - gold) <= slack
                for gold, slack in self._numbers
                for s in (1, 10**scale)
            )
        if text not in self._texts:
            least = 100 if self._numbers or any(map(str.isdigit, self._gold or "")) else 85
            self._texts[text] = (
                bool(self._gold) and fuzz.ratio(squash(text or ""), self._gold) >= least
            )
        return self._texts[text]
