"""Gradient descent for the records' network."""

from collections.abc import Sequence
from random import Random

import numpy as np
import torch
from record_examples import Example
from scipy.sparse import vstack

from moce.records.schema import KINDS
from moce.records.scorer.features import Graph
from moce.records.scorer.network import FIELDS, ROUNDS, TAGS, forward

Weights = dict[str, np.ndarray]
_STATE, _MESSAGE, _HIDDEN = 64, 24, 96
_DROPOUT = 0.08
_MAIN = (
    "number",
    "date",
    "due_date",
    "vendor",
    "buyer",
    "net",
    "tax",
    "total",
    "opening",
    "closing",
)
_IMPORTANCE = torch.tensor([1.0 if role in _MAIN else 0.4 for role in FIELDS])


def initial(features: int) -> Weights:
    chance, weights = np.random.default_rng(0), {}
    blocks = {"start": (features, _STATE), "span": (_STATE, len(FIELDS) + len(TAGS))}
    blocks |= {"document": (_STATE, len(KINDS) + 1)}
    for number in range(ROUNDS):
        blocks[f"round{number}"] = (_STATE + 8 * _MESSAGE, _STATE)
        weights[f"round{number}_message"] = chance.normal(0, _STATE**-0.5, (_STATE, _MESSAGE))
    for name, (inputs, outputs) in blocks.items():
        weights[f"{name}_in"] = chance.normal(0, min(inputs, 120) ** -0.5, (inputs, _HIDDEN))
        weights[f"{name}_bias"] = np.zeros(_HIDDEN)
        weights[f"{name}_out"] = chance.normal(0, 0.5 * _HIDDEN**-0.5, (_HIDDEN, outputs))
    return weights


def train(
    start: Weights, sources: Sequence[tuple[Sequence[Example], int]], steps: int, rate: float
) -> Weights:
    """Each step takes so many examples from each source."""
    torch.manual_seed(0)
    chance = Random(0)
    weights = {
        k: torch.tensor(v, dtype=torch.float32, requires_grad=True) for k, v in start.items()
    }
    optimizer = torch.optim.AdamW(weights.values(), rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, steps, pct_start=0.1)
    for _ in range(steps):
        batch = [one for examples, count in sources for one in chance.sample(examples, count)]
        optimizer.zero_grad()
        _loss(weights, batch).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 2.0)
        optimizer.step()
        schedule.step()
    return {name: weight.detach().numpy() for name, weight in weights.items()}


def _loss(weights: dict[str, torch.Tensor], batch: Sequence[Example]) -> torch.Tensor:
    sizes = [len(example.tags) for example in batch]
    starts = np.cumsum([0, *sizes[:-1]])
    nodes = vstack([example.graph.nodes for example in batch], "csr")
    nodes.data *= (torch.rand(len(nodes.data)) > _DROPOUT).numpy()
    links = [
        torch.from_numpy(
            np.vstack([e.graph[part] + at for e, at in zip(batch, starts, strict=True)])
        )
        for part in (1, 2)
    ]
    owners = torch.repeat_interleave(torch.tensor(sizes))
    graph = Graph(torch.from_numpy(nodes.toarray()), *links)
    spans, documents = forward(weights, graph, owners, torch.hstack, _take, _means)

    def total(masks: list[np.ndarray]) -> torch.Tensor:
        """By document and field, the sum of the odds of the masked spans and of none."""
        chosen = torch.from_numpy(np.vstack([mask[:-1] for mask in masks]))
        none = torch.from_numpy(np.array([mask[-1] for mask in masks], np.float32))
        return none.index_add(0, owners, odds * chosen)

    odds = spans[:, : len(FIELDS)].clamp(-40, 40).exp()
    right, rivals = total([e.right for e in batch]), total([e.rivals for e in batch])
    known = torch.from_numpy(np.array([example.right.any(0) for example in batch]))
    fields = ((rivals.log() - (right + ~known).log()) * known * _IMPORTANCE).sum()
    allowed = torch.from_numpy(np.vstack([example.tags for example in batch]))
    tags = -(spans[:, len(FIELDS) :].softmax(1) * allowed).sum(1).clamp(1e-12).log()
    tags = (tags * (30 / torch.tensor(sizes))[owners]).sum()
    kinds = torch.tensor([example.kind for example in batch])
    kind = torch.nn.functional.cross_entropy(documents, kinds, reduction="sum")
    return (fields + tags + kind) / len(batch)


def _take(rows: torch.Tensor, at: torch.Tensor) -> torch.Tensor:
    return rows.index_select(0, at)


def _means(rows: torch.Tensor, groups: torch.Tensor, count: int) -> torch.Tensor:
    sums = torch.zeros(count, rows.shape[1]).index_add(0, groups, rows)
    return sums / torch.bincount(groups, minlength=count).clamp(1)[:, None]
