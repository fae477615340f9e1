"""Stage III (Eq. 4 to 10): rewards for rationales, and the GFlowNet loss that samples by them.

Rewards are computed only at anchors. Those are the ends of a rationale's lines; or, in the paper's
equations, the prefixes whose length is a multiple of the stride, and the whole rationale.
"""

import math
from collections import defaultdict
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


def log_flows(
    rewards: Tensor, token_logps: Tensor, stop_logps: Tensor, states: Sequence[int] | None = None
) -> Tensor:
    """Each prefix's log-reward minus its log-probability, stopping included."""
    logps = stop_logps + prefix_sums(token_logps)
    return rewards.detach() - (logps if states is None else logps[list(states)])


def subtb(flows: Tensor) -> Tensor:
    """The sub-trajectory balance loss: the mean squared difference over all pairs of `flows`.

    It is zero when all are the same: that is, when text is sampled in proportion to its reward.
    """
    return 2 * (flows - flows.mean()).square().sum() / max(len(flows) - 1, 1)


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
        places = [list(map(self._anchors, drawn)) for drawn in rationales]
        return self.at(chains, examples, rationales, places)

    def _anchors(self, tokens: Sequence[int]) -> list[int]:
        if self.paper:
            return anchors(len(tokens), self.rl.stride)
        return self.model.reply_format.line_ends(tokens)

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
            target = None
            if self.rl.gamma and chain.target is not None:
                target = tree.example.features[chain.target].pooled(model.grid)
            for tokens, steps in zip(drawn, cuts, strict=True):
                branches.append(branch := tree.root.extend(tokens))
                for cut in steps:
                    if target is not None:
                        with_target.append(len(tags))
                        pooled.append(lvip_tokens(model, branch, cut, paper=self.paper))
                        targets.append(target)
                    ended = branch.extend([reply_format.terminator], cut)
                    tags.append(ended.extend(reply_format.tag(chain.answer or "")))
        with model.as_scorer():
            output = model.run(trees)
        answers = output.log_probabilities(tags)
        imagery = torch.zeros_like(answers)
        if pooled and self.paper:
            # The paper's Eq. 6 uses the policy's states, and sums over features.
            in_prompt = model.info.reads == "options"
            needed = {tree: TokenTree(tree.example) if in_prompt else tree for tree in trees}
            policy = model.run(list(needed.values()))
            predicted = policy.imagery([(needed[tree], nodes) for tree, nodes in pooled])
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
    """Eq. 9 and 10. An item's own rationale, if it has one, is the reference, and comes last."""
    model, rl = scorer.model, scorer.rl
    examples = model.examples(list(map(model_input, micro_batch.chains)))
    uniforms = np.stack([c.random((rl.samples, rl.max_tokens + 2)) for c in micro_batch.rngs])
    temperatures = np.where(uniforms[..., 0] < _TEMPERED_SHARE, 0.5 + uniforms[..., 1] / 2, 1.0)
    rationales = sample(model, examples, temperatures, uniforms[..., 2:])
    for drawn, chain in zip(rationales, micro_batch.chains, strict=True):
        if chain.rationale:
            drawn.append(model.reply_format.rationale(chain.rationale))
    rewards = scorer(micro_batch.chains, examples, rationales)

    trees = list(map(TokenTree, examples))
    pairs = zip(trees, rationales, strict=True)
    branches = [tree.root.extend(tokens) for tree, drawn in pairs for tokens in drawn]
    steps = iter(model.run(trees).stepwise_logps(branches, rl.max_tokens))
    log_delta = log_delta_at(micro_batch.step, rl.delta, rl.delta_steps)
    losses, metrics = [], defaultdict[str, float](float)
    for drawn, own in zip(rationales, rewards, strict=True):
        group = [(reward, scorer.evidence(reward), next(steps)) for reward in own]
        scores = [float(evidence[-1]) for _, evidence, _ in group]
        metrics["evidence"] += sum(scores[: rl.samples]) / rl.samples
        metrics["tokens"] += sum(map(len, drawn[: rl.samples])) / rl.samples
        if scorer.paper:
            reference = scores[-1] if len(scores) > rl.samples else -math.inf
            accepted = [accepts(score, reference, log_delta) for score in scores[: rl.samples]]
            metrics["accepted"] += sum(accepted) / rl.samples
            # A rejected sample has weight 0. It stays, so that the loss always has a gradient.
            losses += [
                kept * subtb(log_flows(interpolate(evidence, reward.anchors), *logps))
                for kept, (reward, evidence, logps) in zip(accepted, group, strict=False)
            ]
        else:
            # All rationales start from one prompt, so their flows must agree with each other too.
            flows = [log_flows(e + r.prior, *logps, r.anchors) for r, e, logps in group]
            losses.append(subtb(torch.cat(flows)))
    return torch.stack(losses).sum() / len(micro_batch.batch), metrics
