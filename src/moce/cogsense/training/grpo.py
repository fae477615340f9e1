"""The baselines of stage III, which reward the right letter: GRPO and rejection sampling."""

import numpy as np
import torch
from numpy.typing import NDArray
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
    replies = _Replies(model, rl, micro_batch)
    with torch.no_grad(), model.as_scorer():
        old = replies.logps(replies.score())
    new, right = replies.logps(replies.policy), replies.right
    advantages = (right - right.mean(1, keepdims=True)) / (right.std(1, keepdims=True) + 1e-4)
    gap = old - new
    losses = (
        rl.kl * (gap.exp() - gap - 1) - replies.by_token(advantages) * (new - new.detach()).exp()
    )
    return replies.mean(losses), replies.metrics


def rejection_loss(
    model: CogSenseModel, rl: RlOptions, micro_batch: MicroBatch
) -> tuple[Tensor, dict[str, float]]:
    """Cross-entropy on the model's own replies that end in the right letter.

    It is summed over each reply. A mean would favour short ones, until no rationale is left.
    """
    replies = _Replies(model, rl, micro_batch)
    losses = -replies.by_token(replies.right) * replies.logps(replies.policy)
    return losses.sum() / replies.count, replies.metrics


class _Replies:
    """Sampled rationales, each with a sampled letter."""

    def __init__(self, model: CogSenseModel, rl: RlOptions, micro_batch: MicroBatch) -> None:
        self._model, self._cap, chains = model, rl.max_tokens, micro_batch.chains
        self.count = rl.samples * len(micro_batch.batch)
        examples = model.examples(list(map(model_input, chains)))
        uniforms = np.stack([c.random((rl.samples, rl.max_tokens + 1)) for c in micro_batch.rngs])
        rationales = sample(model, examples, np.ones(uniforms.shape[:2]), uniforms[..., 1:])
        self._trees = list(map(TokenTree, examples))
        self._branches, self._tags = [], []
        for tree, chain, drawn in zip(self._trees, chains, rationales, strict=True):
            self._branches += (group := [tree.root.extend(tokens) for tokens in drawn])
            self._tags += [answer_branches(model, branch, chain.letters) for branch in group]
        self._lengths = torch.tensor([len(b.tokens) + 2 for b in self._branches]).to(model.device)
        self.policy = self.score()
        pairs = zip(self.policy, uniforms[..., 0].flat, strict=True)
        self._letters = [_pick(letters, uniform) for (*_, letters), uniform in pairs]
        answers = [[chain.letters.index(chain.answer or "")] for chain in chains]
        self.right = (np.reshape(self._letters, (-1, rl.samples)) == answers).astype(float)
        self.metrics = {"right": float(self.right.mean(1).sum())}

    def score(self) -> list[tuple[Tensor, Tensor, Tensor]]:
        """For each reply, the log-probabilities of its tokens, of its stops and of each letter."""
        output = self._model.run(self._trees)
        steps = output.stepwise_logps(self._branches, self._cap)
        scores = output.log_probabilities([tag for each in self._tags for tag in each])
        pairs = zip(steps, scores.split(list(map(len, self._tags))), strict=True)
        return [(text, stops, letters.log_softmax(0)) for (text, stops), letters in pairs]

    def logps(self, scores: list[tuple[Tensor, Tensor, Tensor]]) -> Tensor:
        """Of each reply in turn: its tokens, its end and its letter."""
        pairs = zip(scores, self._letters, strict=True)
        return torch.cat([x for (a, b, c), n in pairs for x in (a, b[-1:], c[n : n + 1])])

    def by_token(self, values: NDArray[np.float64]) -> Tensor:
        """One value for each reply, repeated to match `logps`."""
        flat = torch.tensor(values, device=self._lengths.device).float().flatten()
        return flat.repeat_interleave(self._lengths)

    def mean(self, losses: Tensor) -> Tensor:
        """The mean over each reply's tokens, and then over the whole batch's replies."""
        return (losses / self._lengths.repeat_interleave(self._lengths)).sum() / self.count


def _pick(log_probabilities: Tensor, uniform: float) -> int:
    cumulative = log_probabilities.detach().exp().cumsum(0)
    return int((cumulative < uniform * cumulative[-1]).sum())
