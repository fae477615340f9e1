"""Stage III (Eq. 4 to 10): rewards for rationales, and the GFlowNet loss that samples by them.

Rewards are computed only at anchors: the prefixes whose length is a multiple of the stride, and
the whole rationale.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from moce.cogsense.model.inference import Rationales, sample
from moce.cogsense.model.model import CogSenseModel
from moce.cogsense.model.tokens import Branch, Example, TokenTree
from moce.cogsense.puzzle import Puzzle
from moce.cogsense.training.loop import MicroBatch, model_input
from moce.cogsense.training.recipe import Recipe
from moce.cogsense.training.supervised import lvip_tokens

_TEMPERED_SHARE = 0.25
"""The share of rationales that are drawn at a temperature between 0.5 and 1."""


def anchors(length: int, stride: int) -> list[int]:
    return [*range(0, length, stride), length]


def interpolate(rewards: Tensor, places: Sequence[int]) -> Tensor:
    """Eq. 7: a reward for every prefix, from those at the anchors."""
    dense = np.interp(np.arange(places[-1] + 1), places, rewards.cpu().double().numpy())
    return torch.from_numpy(dense).to(rewards)


def prefix_sums(token_logps: Tensor) -> Tensor:
    return torch.cat([token_logps.new_zeros(1), token_logps.cumsum(0)])


def subtb(
    rewards: Tensor, token_logps: Tensor, stop_logps: Tensor, states: Sequence[int] | None = None
) -> Tensor:
    """The sub-trajectory balance loss over all pairs of `states`, by default of all prefixes.

    It is zero when a prefix's log-reward minus its log-probability, stopping included, is the
    same for all prefixes: that is, when text is sampled in proportion to its reward.
    """
    at = torch.arange(len(stop_logps)) if states is None else torch.tensor(states)
    flows = rewards.detach() - (stop_logps + prefix_sums(token_logps))[at]
    pairs = (at > at[:, None]).to(flows)
    return (pairs * (flows - flows[:, None]) ** 2).sum() / pairs.sum().clamp(min=1)


def log_delta_at(step: int, first: float, steps: int) -> float:
    """The logarithm of Eq. 9's delta, which rises evenly from `first` to 1."""
    return math.log(first + (1 - first) * min(step / steps, 1))


def accepts(reward: float, reference: float, log_delta: float) -> bool:
    return reward >= reference + log_delta


@dataclass(frozen=True)
class Reward:
    anchors: list[int]
    answer: Tensor
    """The right answer's log-probability. Like `imagery` and `prior`, it has a value per anchor."""
    imagery: Tensor
    prior: Tensor


class Scorer:
    def __init__(self, model: CogSenseModel, recipe: Recipe, spread: float) -> None:
        self.model, self.rl, self._spread = model, recipe.rl, spread
        self.paper = recipe.equations == "paper"

    def evidence(self, reward: Reward) -> Tensor:
        """The weighted sum of the answer and imagery rewards (Eq. 8)."""
        return self.rl.alpha * reward.answer + self.rl.gamma * reward.imagery

    @torch.no_grad()
    def __call__(
        self, chains: Sequence[Puzzle], examples: Sequence[Example], rationales: Rationales
    ) -> list[list[Reward]]:
        places = [[anchors(len(z), self.rl.stride) for z in drawn] for drawn in rationales]
        return self.at(chains, examples, rationales, places)

    def at(
        self,
        chains: Sequence[Puzzle],
        examples: Sequence[Example],
        rationales: Rationales,
        places: Sequence[Sequence[list[int]]],
    ) -> list[list[Reward]]:
        model, reply_format = self.model, self.model.reply_format
        trees = list(map(TokenTree, examples))
        tags: list[Branch] = []
        branches, pooled, targets, with_target = [], [], [], []
        for chain, tree, drawn, cuts in zip(chains, trees, rationales, places, strict=True):
            for tokens, steps in zip(drawn, cuts, strict=True):
                branches.append(branch := tree.root.extend(tokens))
                for cut in steps:
                    if self.rl.gamma and chain.target is not None:
                        with_target.append(len(tags))
                        pooled.append(lvip_tokens(branch, cut, paper=self.paper))
                        targets.append(tree.example.features[chain.target].mean)
                    ended = branch.extend([reply_format.terminator], cut)
                    tags.append(ended.extend(reply_format.tag(chain.answer or "")))
        with model.as_scorer():
            output = model.run(trees)
        answers = output.log_probabilities(tags)
        imagery = torch.zeros_like(answers)
        if pooled and self.paper:
            # The paper's Eq. 6 uses the policy's states, and sums over features.
            bare = {tree: TokenTree(tree.example) for tree in trees}
            policy = model.run(list(bare.values()))
            predicted = policy.imagery([(bare[tree], nodes) for tree, nodes in pooled])
            imagery[with_target] = -(predicted - torch.stack(targets).to(predicted)).square().sum(1)
        elif pooled:
            errors = output.imagery(pooled) - torch.stack(targets).to(answers)
            imagery[with_target] = -(errors / self._spread).square().mean(1)
        flat = [steps for cuts in places for steps in cuts]
        sizes = list(map(len, flat))
        logps = output.stepwise_logps(branches, self.rl.max_tokens)
        parts = zip(flat, answers.split(sizes), imagery.split(sizes), logps, strict=True)
        rewards = (
            Reward(steps, answer, image, (prefix_sums(token_logps) + stop_logps)[steps])
            for steps, answer, image, (token_logps, stop_logps) in parts
        )
        return [[next(rewards) for _ in drawn] for drawn in rationales]


def gflownet_loss(scorer: Scorer, micro_batch: MicroBatch) -> tuple[Tensor, dict[str, float]]:
    """Eq. 9 and 10. Each chain's own rationale is the reference, and comes after the samples."""
    model, rl = scorer.model, scorer.rl
    examples = model.examples(list(map(model_input, micro_batch.chains)))
    uniforms = np.stack([c.random((rl.samples, rl.max_tokens + 2)) for c in micro_batch.rngs])
    temperatures = np.where(uniforms[..., 0] < _TEMPERED_SHARE, 0.5 + uniforms[..., 1] / 2, 1.0)
    rationales = sample(model, examples, temperatures, uniforms[..., 2:])
    for drawn, chain in zip(rationales, micro_batch.chains, strict=True):
        drawn.append(model.reply_format.rationale(chain.rationale))
    rewards = scorer(micro_batch.chains, examples, rationales)

    log_delta = log_delta_at(micro_batch.step, rl.delta, rl.delta_steps)
    trees = list(map(TokenTree, examples))
    branches, kept, weights = [], [], []
    metrics = dict.fromkeys(("accepted", "evidence", "tokens"), 0.0)
    for tree, drawn, item_rewards in zip(trees, rationales, rewards, strict=True):
        *scores, reference = (float(scorer.evidence(r)[-1]) for r in item_rewards)
        chosen = [n for n, score in enumerate(scores) if accepts(score, reference, log_delta)]
        metrics["accepted"] += len(chosen) / rl.samples
        metrics["evidence"] += sum(scores) / rl.samples
        metrics["tokens"] += sum(map(len, drawn[:-1])) / rl.samples
        # The paper gives the reference weight 0. It stays, so that the loss has a gradient.
        branches += [tree.root.extend(drawn[n]) for n in (*chosen, -1)]
        kept += [item_rewards[n] for n in (*chosen, -1)]
        even = [1 / (len(chosen) + 1)] * (len(chosen) + 1)
        weights += [1.0] * len(chosen) + [0.0] if scorer.paper else even
    steps = model.run(trees).stepwise_logps(branches, rl.max_tokens)
    losses = []
    for weight, reward, logps in zip(weights, kept, steps, strict=True):
        evidence = scorer.evidence(reward)
        if scorer.paper:
            losses.append(weight * subtb(interpolate(evidence, reward.anchors), *logps))
        else:
            losses.append(weight * subtb(evidence + reward.prior, *logps, reward.anchors))
    return sum(losses[1:], losses[0]) / len(micro_batch.batch), metrics
