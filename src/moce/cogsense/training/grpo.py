"""The baseline of stage III: group-relative policy optimisation, rewarding the right letter."""

import numpy as np
import torch
from torch import Tensor

from moce.cogsense.model.adapters import as_scorer
from moce.cogsense.model.sampling import sample
from moce.cogsense.model.selection import answer_branches
from moce.cogsense.model.student import Reading, Student
from moce.cogsense.model.tree import Branch, Tree
from moce.cogsense.training.lesson import Lesson, shown
from moce.cogsense.training.recipe import Rl


class Grpo:
    """Each group is used for one update, so the clipped ratio is always 1."""

    def __init__(self, student: Student, rl: Rl) -> None:
        self._student, self._rl = student, rl

    def __call__(self, lesson: Lesson) -> tuple[Tensor, dict[str, float]]:
        student, rl = self._student, self._rl
        examples = student.examples(list(map(shown, lesson.chains)))
        draws = np.stack([c.random((rl.samples, rl.max_tokens + 1)) for c in lesson.chances])
        rationales = sample(student, examples, np.ones(draws.shape[:2]), draws[..., 1:])
        trees = list(map(Tree, examples))
        branches, tags = [], []
        for tree, chain, drawn in zip(trees, lesson.chains, rationales, strict=True):
            branches += (own := [tree.root.grow(tokens) for tokens in drawn])
            tags += [answer_branches(student, branch, chain.letters) for branch in own]
        with torch.no_grad(), as_scorer(student):
            frozen = self._steps(student.read(trees), branches, tags)
        policy = self._steps(student.read(trees), branches, tags)

        losses, right = [], 0.0
        for row, chain in enumerate(lesson.chains):
            group = range(row * rl.samples, (row + 1) * rl.samples)
            letters = [_pick(policy[n][1], u) for n, u in zip(group, draws[row, :, 0], strict=True)]
            rewards = np.array([chain.letters[letter] == chain.answer for letter in letters], float)
            advantages = (rewards - rewards.mean()) / (rewards.std() + 1e-4)
            right += float(rewards.mean())
            for n, letter, advantage in zip(group, letters, advantages, strict=True):
                new, old = (torch.cat([x[n][0], x[n][1][letter, None]]) for x in (policy, frozen))
                divergence = (old - new).exp() - (old - new) - 1
                losses.append((rl.kl * divergence - advantage * (new - new.detach()).exp()).mean())
        return torch.stack(losses).sum() / (rl.samples * len(lesson.batch)), {"right": right}

    def _steps(
        self, reading: Reading, branches: list[Branch], tags: list[list[Branch]]
    ) -> list[tuple[Tensor, Tensor]]:
        """By rationale, the log-probabilities of its tokens and its end, and of each letter."""
        choices = reading.choices(branches, self._rl.max_tokens)
        letters = reading.log_probabilities([tag for own in tags for tag in own])
        return [
            (torch.cat([going, stopping[-1:]]), own.log_softmax(0))
            for (going, stopping), own in zip(
                choices, letters.split(list(map(len, tags))), strict=True
            )
        ]


def _pick(log_probabilities: Tensor, chance: float) -> int:
    below = log_probabilities.detach().exp().cumsum(0)
    return int((below < chance * below[-1]).sum())
