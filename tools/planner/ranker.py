"""Fitting the ranker on answers alone: any plan that gives the answer counts as right."""

from collections import Counter
from collections.abc import Iterator, Sequence
from random import Random

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

from moce.reasoning.planner.features import NO_PLAN, OUTCOMES
from moce.reasoning.planner.network import Batch, Ranker, Scores, batch_of
from planner.cases import Case

EPOCHS, BATCH, RATE = 4, 32, 3e-3
_FAIR_SHARE = 8000
UNREACHED = 0.3
"""The weight of a question that no plan answers. Many are only a step beyond the plans."""

Prepared = tuple[Batch, Tensor, Tensor, Tensor]


def _prepared(cases: Sequence[Case]) -> Prepared:
    batch = batch_of([case.problem for case in cases], [case.problem.vocabulary for case in cases])
    right, added = (
        pad_sequence([torch.from_numpy(getattr(case, name)) for case in cases], batch_first=True)
        for name in ("right", "added")
    )
    return batch, right, added, torch.tensor([case.spoiled for case in cases])


def _batches(
    cases: Sequence[Case], order: list[list[int]], device: str, workers: int
) -> Iterator[Prepared]:
    loader = DataLoader(cases, batch_sampler=order, collate_fn=_prepared, num_workers=workers)
    for batch, *rest in loader:
        yield Batch(*(part.to(device) for part in batch)), *(part.to(device) for part in rest)


def _loss(scores: Scores, right: Tensor, added: Tensor, spoiled: Tensor) -> Tensor:
    logits, left = scores
    plans, good = logits[:, OUTCOMES:], right[:, OUTCOMES:]
    reached = good.any(1)
    losses = logits.logsumexp(1) - logits.masked_fill(~right, -1e4).logsumexp(1)
    weights = torch.where(right[:, NO_PLAN] & ~spoiled, UNREACHED, 1.0)
    # A right plan leaves no word unexplained, and no plan explains a word that spoils.
    chosen = plans.masked_fill(~good & reached[:, None], -1e4).softmax(1).detach()
    words = (chosen[:, None] @ left)[:, 0].clamp(1e-4, 1 - 1e-4)
    by_word = F.binary_cross_entropy(words, added.float(), reduction="none")
    return (weights * losses + (by_word * (added + 0.15 * reached[:, None])).sum(1)).mean()


def repeated(cases: Sequence[Case]) -> list[int]:
    """An epoch sees a small set several times, or the large ones would decide everything."""
    sizes = Counter(case.example.set for case in cases)
    times = {
        name: min(max(round((_FAIR_SHARE / size) ** 0.5), 1), 3) for name, size in sizes.items()
    }
    return [n for n, case in enumerate(cases) for _ in range(times[case.example.set])]


def fit(cases: Sequence[Case], vectors: Tensor, workers: int = 0) -> Ranker:
    """On the device that `vectors` are on."""
    torch.manual_seed(0)
    random, order = Random(0), []
    every = repeated(cases)
    for _ in range(EPOCHS):
        random.shuffle(every)
        order += [every[at : at + BATCH] for at in range(0, len(every), BATCH)]
    ranker = Ranker().to(vectors.device)
    optimiser = torch.optim.AdamW(ranker.parameters(), RATE, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, len(order), pct_start=0.1)
    for batch, *labels in _batches(cases, order, str(vectors.device), workers):
        _loss(ranker(batch, vectors[batch.vocabulary]), *labels).backward()
        torch.nn.utils.clip_grad_norm_(ranker.parameters(), 2.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    return ranker.eval()


@torch.no_grad()
def scored(
    ranker: Ranker, cases: Sequence[Case], vectors: Tensor, workers: int = 0
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each case, its log-probabilities, and how surely each plan leaves a word unexplained."""
    order = [list(range(len(cases)))[at : at + BATCH] for at in range(0, len(cases), BATCH)]
    found = []
    for batch, *_ in _batches(cases, order, str(vectors.device), workers):
        logits, left = ranker(batch, vectors[batch.vocabulary])
        found += zip(logits.log_softmax(1).cpu().numpy(), left.amax(-1).cpu().numpy(), strict=True)
    return [
        (p[: len(c.right)], u[: len(c.right) - OUTCOMES])
        for (p, u), c in zip(found, cases, strict=True)
    ]
