"""The baseline of stage III: group-relative policy optimisation, rewarding the right letter."""

import numpy as np
import torch
from torch import Tensor

from moce.cogsense.model.inference import answer_branches, sample
from moce.cogsense.model.model import CogSenseModel
from moce.cogsense.model.tokens import TokenTree
from moce.cogsense.training.loop import MicroBatch, model_input
from moce.cogsense.training.recipe import RlOptions


def grpo_loss(
    model: CogSenseModel, rl: RlOptions, micro_batch: MicroBatch
) -> tuple[Tensor, dict[str, float]]:
    """Each group of samples serves one update, so the ratio is always 1 and needs no clipping."""
    examples = model.examples(list(map(model_input, micro_batch.chains)))
    uniforms = np.stack([c.random((rl.samples, rl.max_tokens + 1)) for c in micro_batch.rngs])
    rationales = sample(model, examples, np.ones(uniforms.shape[:2]), uniforms[..., 1:])
    trees = list(map(TokenTree, examples))
    branches, tags = [], []
    for tree, chain, drawn in zip(trees, micro_batch.chains, rationales, strict=True):
        branches += (group_branches := [tree.root.extend(tokens) for tokens in drawn])
        tags += [answer_branches(model, branch, chain.letters) for branch in group_branches]

    def logps() -> list[tuple[Tensor, Tensor]]:
        """For each rationale, the log-probabilities of its tokens and end, and of each letter."""
        output = model.run(trees)
        steps = output.stepwise_logps(branches, rl.max_tokens)
        scores = output.log_probabilities([tag for each in tags for tag in each])
        pairs = zip(steps, scores.split(list(map(len, tags))), strict=True)
        return [(torch.cat([text, stop[-1:]]), tag.log_softmax(0)) for (text, stop), tag in pairs]

    with torch.no_grad(), model.as_scorer():
        frozen = logps()
    policy = logps()

    losses, right = [], 0.0
    for row, chain in enumerate(micro_batch.chains):
        group = range(row * rl.samples, (row + 1) * rl.samples)
        letters = [_pick(policy[n][1], u) for n, u in zip(group, uniforms[row, :, 0], strict=True)]
        rewards = np.array([chain.letters[letter] == chain.answer for letter in letters], float)
        advantages = (rewards - rewards.mean()) / (rewards.std() + 1e-4)
        right += float(rewards.mean())
        for n, letter, advantage in zip(group, letters, advantages, strict=True):
            new, old = (torch.cat([x[n][0], x[n][1][letter, None]]) for x in (policy, frozen))
            divergence = (old - new).exp() - (old - new) - 1
            losses.append((rl.kl * divergence - advantage * (new - new.detach()).exp()).mean())
    return torch.stack(losses).sum() / (rl.samples * len(micro_batch.batch)), {"right": right}


def _pick(log_probabilities: Tensor, uniform: float) -> int:
    cumulative = log_probabilities.detach().exp().cumsum(0)
    return int((cumulative < uniform * cumulative[-1]).sum())
