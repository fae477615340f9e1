"""Stage III: Eq. 9 and 10."""

import numpy as np
from torch import Tensor

from moce.cogsense.model.sampling import sample
from moce.cogsense.model.student import Student
from moce.cogsense.model.tree import Tree
from moce.cogsense.training.balance import accepts, interpolate, slack, subtb
from moce.cogsense.training.lesson import Lesson, shown
from moce.cogsense.training.recipe import Recipe
from moce.cogsense.training.rewards import Reward, Scorer

_COOLED = 0.25
"""The share of rationales that are drawn at a temperature between 0.5 and 1."""


class GFlowNet:
    def __init__(self, student: Student, recipe: Recipe, scorer: Scorer) -> None:
        self._student, self._rl, self._scorer = student, recipe.rl, scorer
        self._paper = recipe.equations == "paper"

    def __call__(self, lesson: Lesson) -> tuple[Tensor, dict[str, float]]:
        student, rl = self._student, self._rl
        examples = student.examples(list(map(shown, lesson.chains)))
        draws = np.stack([c.random((rl.samples, rl.max_tokens + 2)) for c in lesson.chances])
        heat = np.where(draws[..., 0] < _COOLED, 0.5 + draws[..., 1] / 2, 1.0)
        rationales = sample(student, examples, heat, draws[..., 2:])
        for drawn, chain in zip(rationales, lesson.chains, strict=True):
            drawn.append(student.wording.rationale(chain.rationale))
        rewards = self._scorer(lesson.chains, examples, rationales)

        log_delta = slack(lesson.step, rl.delta, rl.delta_steps)
        trees = list(map(Tree, examples))
        branches, kept, weights = [], [], []
        figures = dict.fromkeys(("accepted", "evidence", "tokens"), 0.0)
        for tree, drawn, own in zip(trees, rationales, rewards, strict=True):
            *scores, reference = (float(self._scorer.evidence(reward)[-1]) for reward in own)
            chosen = [n for n, score in enumerate(scores) if accepts(score, reference, log_delta)]
            figures["accepted"] += len(chosen) / rl.samples
            figures["evidence"] += sum(scores) / rl.samples
            figures["tokens"] += sum(map(len, drawn[:-1])) / rl.samples
            # The paper never trains on the reference. With weight 0 it keeps the graph whole.
            branches += [tree.root.grow(drawn[n]) for n in (*chosen, -1)]
            kept += [own[n] for n in (*chosen, -1)]
            even = [1 / (len(chosen) + 1)] * (len(chosen) + 1)
            weights += [1.0] * len(chosen) + [0.0] if self._paper else even
        choices = student.read(trees).choices(branches, rl.max_tokens)
        first, *rest = (
            weight * self._balance(reward, *choice)
            for weight, reward, choice in zip(weights, kept, choices, strict=True)
        )
        return sum(rest, first) / len(lesson.batch), figures

    def _balance(self, reward: Reward, going: Tensor, stopping: Tensor) -> Tensor:
        evidence = self._scorer.evidence(reward)
        if self._paper:
            return subtb(interpolate(evidence, reward.anchors), going, stopping)
        return subtb(evidence + reward.prior, going, stopping, reward.anchors)
