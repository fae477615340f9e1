"""Sampling several rationales for each prompt, and choosing an answer from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from moce.cogsense.model.model import CogSenseModel, lora_layers
from moce.cogsense.model.tokens import Branch, Example, TokenTree
from moce.pipelines.backends import Equations

Rationales = Sequence[Sequence[Sequence[int]]]
"""For each example, the tokens of each of its rationales."""


@torch.no_grad()
def sample(
    model: CogSenseModel,
    examples: Sequence[Example],
    temperatures: NDArray[np.float64],
    uniforms: NDArray[np.float64],
) -> list[list[list[int]]]:
    """For each example, the tokens of each sampled rationale, without the token that ends it.

    `temperatures` is (examples, rationales), where 0 is greedy. `uniforms` has a random number for
    each token, as (examples, rationales, most tokens), so batching cannot change the samples.
    """
    from transformers import DynamicCache

    count, device = temperatures.shape[1], model.device
    was_training = model.training
    model.eval()
    cache, trees = DynamicCache(), list(map(TokenTree, examples))
    states = model.run(trees, cache).at([(tree, tree.root.nodes) for tree in trees])
    lengths = torch.tensor([len(example.tokens) for example in examples], device=device)
    visible = torch.arange(int(lengths.max()), device=device) < lengths[:, None]
    last = torch.tensor(np.stack([e.positions[:, -1] for e in examples], 1), device=device)
    temperature, uniform = (
        torch.tensor(x, device=device).float().flatten(0, 1) for x in (temperatures, uniforms)
    )
    ends = torch.tensor(model.reply_format.ends, device=device)
    sampled: list[list[int]] = [[] for _ in temperature]
    rows = torch.arange(len(temperature), device=device)
    active = torch.ones_like(rows, dtype=torch.bool)
    cache.batch_repeat_interleave(count)
    states, visible = states[rows // count], visible[rows // count]
    for step in range(uniforms.shape[2]):
        tokens = _draw(model.words(states).float(), temperature[rows], uniform[rows, step])
        active &= ~torch.isin(tokens, ends)
        for row, token in zip(rows[active].tolist(), tokens[active].tolist(), strict=True):
            sampled[row].append(token)
        if not active.any() or step + 1 == uniforms.shape[2]:
            break
        # Dropping finished rows copies the cache, so it waits until they are half.
        if 2 * active.sum() <= len(active):
            cache.batch_select_indices(active.nonzero()[:, 0])
            rows, tokens, visible, active = (x[active] for x in (rows, tokens, visible, active))
        visible = torch.cat([visible, visible.new_ones(len(rows), 1)], 1)
        embedded = model.language.embed_tokens(tokens[:, None])
        positions = last[:, rows // count, None] + step + 1
        states = model.step(embedded, positions, visible[:, None], cache)[:, 0]
    model.train(was_training)
    return [sampled[start : start + count] for start in range(0, len(sampled), count)]


def _draw(logits: Tensor, temperature: Tensor, uniform: Tensor) -> Tensor:
    cumulative = (logits / temperature.clamp(min=1e-3)[:, None]).softmax(-1).cumsum(-1)
    drawn = torch.searchsorted(cumulative, uniform[:, None] * cumulative[:, -1:])[:, 0]
    return torch.where(temperature > 0, drawn, logits.argmax(-1))


@dataclass(frozen=True)
class ChosenAnswer:
    letter: str
    probability: float
    rationale: Sequence[int]
    """The rationale that supports the letter best."""


def answer_branches(model: CogSenseModel, rationale: Branch, letters: str) -> list[Branch]:
    ended = rationale.extend([model.reply_format.terminator])
    return [ended.extend(model.reply_format.tag(letter)) for letter in letters]


@torch.no_grad()
def choose(
    model: CogSenseModel,
    examples: Sequence[Example],
    letters: Sequence[str],
    rationales: Rationales,
    equations: Equations,
) -> list[ChosenAnswer]:
    with model.as_scorer():
        scored = _score(model, examples, letters, rationales)
    decoded = scored
    if equations == "paper" and lora_layers(model.language):
        decoded = _score(model, examples, letters, rationales)
    choices = []
    for options, drawn, scores, policy in zip(letters, rationales, scored, decoded, strict=True):
        shares = scores.softmax(1)
        if equations == "paper":
            answers = policy.argmax(1).tolist()
            pairs = zip(drawn, answers, strict=True)
            lengths = [len(tokens) + len(model.reply_format.tag(options[y])) for tokens, y in pairs]
            best = best_per_token(scores[range(len(drawn)), answers].cpu(), lengths)
            answer = answers[best]
        else:
            answer = int(shares.mean(0).argmax())
            best = int(shares[:, answer].argmax())
        choices.append(ChosenAnswer(options[answer], float(shares[:, answer].mean()), drawn[best]))
    return choices


def best_per_token(log_probabilities: Tensor, lengths: Sequence[int]) -> int:
    """The index with the highest log-probability per token (Eq. 11)."""
    return int((log_probabilities / torch.tensor(lengths)).argmax())


def _score(
    model: CogSenseModel,
    examples: Sequence[Example],
    letters: Sequence[str],
    rationales: Rationales,
) -> list[Tensor]:
    """For each example, the log-probabilities of its answers, as (rationales, letters)."""
    trees = list(map(TokenTree, examples))
    tags = [
        tag
        for tree, options, drawn in zip(trees, letters, rationales, strict=True)
        for tokens in drawn
        for tag in answer_branches(model, tree.root.extend(tokens), options)
    ]
    scores = model.run(trees).log_probabilities(tags)
    shapes = list(zip(map(len, rationales), map(len, letters), strict=True))
    parts = scores.split([rows * columns for rows, columns in shapes])
    return [part.view(shape) for part, shape in zip(parts, shapes, strict=True)]
