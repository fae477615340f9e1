"""Which words a right plan may leave unlinked: words of grammar, and those that ask for a step."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from moce.reasoning.planner.features import OUTCOMES, STEPS, STORED
from moce.reasoning.planner.links import spelling, words_of
from planner.cases import Case
from planner.spurious import STRENGTH, plainness

_FEWEST = 6
"""Pages on which a word has to have been left unlinked."""
_A_NAME = 0.65
"""A word that is linked more often than this names things."""
_TYPICAL, _RARE = 2.5, 0.5
"""How much likelier than usual a step is, given a word."""


def _steps_and_links(case: Case) -> tuple[set[str], np.ndarray]:
    """The steps of its plainest right plan, and which words that plan links."""
    problem, right = case.problem, np.flatnonzero(case.right[OUTCOMES:])
    nodes = [problem.answers[right[plainness(problem)[right].argmax()]]]
    for node in nodes:
        nodes += [argument for argument in problem.arguments[node] if argument >= 0]
    names = problem.leaf_names[np.isin(problem.leaf_names[:, 0], nodes), 1]
    inner = {STEPS[problem.steps[node]] for node in nodes[1:] if problem.depths[node]} - {"lookup"}
    linked = problem.links[names, :, STRENGTH].max(0, initial=0) > STORED / 2
    return {STEPS[problem.steps[nodes[0]]], *inner}, linked


def fit(cases: Iterable[Case]) -> dict[str, list[str]]:
    """For each such word, the steps of which a plan has to have one. None means any."""
    seen, usual, count = Counter[str](), Counter[str](), 0
    unlinked, pages, steps = Counter[str](), defaultdict(set), defaultdict(Counter)
    for case in cases:
        if case.example.part != "fit" or not case.right[OUTCOMES:].any():
            continue
        own, linked = _steps_and_links(case)
        usual, count = usual + Counter(own), count + 1
        for word, is_linked in dict(
            zip(map(spelling, words_of(case.example.question)), linked, strict=True)
        ).items():
            seen[word] += 1
            if not is_linked and word.isalpha():
                unlinked[word] += 1
                pages[word].add(case.example.group)
                steps[word].update(own)
    lexicon = {}
    for word in sorted(word for word in unlinked if len(pages[word]) >= _FEWEST):
        lifts = {
            step: n / unlinked[word] / (usual[step] / count) for step, n in steps[word].items()
        }
        typical = sorted(
            s
            for s, lift in lifts.items()
            if lift > _TYPICAL and steps[word][s] > max(2, unlinked[word] / 50)
        )
        if (
            unlinked[word] > (1 - _A_NAME) * seen[word]
            and max(lifts.get(s, 0) for s in ("lookup", "entry")) > _RARE
        ):
            lexicon[word] = []
        elif unlinked[word] > (1 - _A_NAME) * seen[word]:
            lexicon[word] = sorted(step for step, lift in lifts.items() if lift > _RARE)
        elif typical:
            lexicon[word] = typical
    return lexicon
