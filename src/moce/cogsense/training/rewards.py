"""Eq. 4 to 8: the reward for stopping at each anchor of each rationale, all in one pass."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from moce.cogsense.model.adapters import as_scorer
from moce.cogsense.model.selection import Rationales
from moce.cogsense.model.student import Student
from moce.cogsense.model.tree import Branch, Example, Tree
from moce.cogsense.puzzle import Puzzle
from moce.cogsense.training.balance import anchors, prefix_sums
from moce.cogsense.training.recipe import Recipe
from moce.cogsense.training.supervised import lvip_tokens


@dataclass(frozen=True)
class Reward:
    anchors: list[int]
    answer: Tensor
    """At each anchor, as are the next two."""
    imagery: Tensor
    prior: Tensor


class Scorer:
    def __init__(self, student: Student, recipe: Recipe, spread: float) -> None:
        self._student, self._rl, self._spread = student, recipe.rl, spread
        self._paper = recipe.equations == "paper"

    def evidence(self, reward: Reward) -> Tensor:
        """Eq. 8."""
        return self._rl.alpha * reward.answer + self._rl.gamma * reward.imagery

    @torch.no_grad()
    def __call__(
        self, chains: Sequence[Puzzle], examples: Sequence[Example], rationales: Rationales
    ) -> list[list[Reward]]:
        places = [[anchors(len(z), self._rl.stride) for z in drawn] for drawn in rationales]
        return self.at(chains, examples, rationales, places)

    def at(
        self,
        chains: Sequence[Puzzle],
        examples: Sequence[Example],
        rationales: Rationales,
        places: Sequence[Sequence[list[int]]],
    ) -> list[list[Reward]]:
        student, wording = self._student, self._student.wording
        trees = list(map(Tree, examples))
        tags: list[Branch] = []
        branches, pooled, targets, with_target = [], [], [], []
        for chain, tree, drawn, cuts in zip(chains, trees, rationales, places, strict=True):
            for tokens, own in zip(drawn, cuts, strict=True):
                branches.append(branch := tree.root.grow(tokens))
                for cut in own:
                    if self._rl.gamma and chain.target is not None:
                        with_target.append(len(tags))
                        pooled.append(lvip_tokens(branch, cut, paper=self._paper))
                        targets.append(tree.example.seen[chain.target].mean)
                    ended = branch.grow([wording.terminator], cut)
                    tags.append(ended.grow(wording.tag(chain.answer or "")))
        with as_scorer(student):
            reading = student.read(trees)
        answers = reading.log_probabilities(tags)
        imagery = torch.zeros_like(answers)
        if pooled and self._paper:
            # Eq. 6 asks the policy, and sums.
            bare = {tree: Tree(tree.example) for tree in trees}
            policy = student.read(list(bare.values()))
            predicted = policy.imagery([(bare[tree], nodes) for tree, nodes in pooled])
            imagery[with_target] = -(predicted - torch.stack(targets).to(predicted)).square().sum(1)
        elif pooled:
            errors = reading.imagery(pooled) - torch.stack(targets).to(answers)
            imagery[with_target] = -(errors / self._spread).square().mean(1)
        flat = [own for cuts in places for own in cuts]
        sizes = list(map(len, flat))
        choices = reading.choices(branches, self._rl.max_tokens)
        parts = zip(flat, answers.split(sizes), imagery.split(sizes), choices, strict=True)
        rewards = (
            Reward(own, answer, image, (prefix_sums(going) + stopping)[own])
            for own, answer, image, (going, stopping) in parts
        )
        return [[next(rewards) for _ in drawn] for drawn in rationales]
