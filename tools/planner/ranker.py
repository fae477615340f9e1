"""Fitting the ranker on answers alone: any plan that gives the answer counts as right."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

from moce.reasoning.planner.features import NO_PLAN, OUTCOMES
from moce.reasoning.planner.network import Batch, Scores, batch_of
from planner.cases import Case
from planner.network import Ranker

EPOCHS, RESCORED = 8, (1, 3, 5)
"""Before these epochs, all plans are scored anew."""
BATCH, RATE = 32, 3e-3
_SAMPLED, _TEMPERATURE = 60, 2
_SCORED_ON_CPU = 4
"""More would not fit in the processor's cache."""
_FAIR_SHARE = 8000
UNREACHED = 0.3
"""The weight of a question that no plan answers. Many are only a step beyond the plans."""

Prepared = tuple[Batch, Tensor, Tensor, Tensor, Tensor]


def _prepared(cases: Sequence[Case]) -> Prepared:
    problems = [case.problem for case in cases]
    batch = Batch(*map(torch.from_numpy, batch_of(problems, [p.vocabulary for p in problems])))
    offsets, right, added = (
        pad_sequence([torch.from_numpy(getattr(case, name)) for case in cases], batch_first=True)
        for name in ("offsets", "right", "added")
    )
    return batch, offsets, right, added, torch.tensor([case.spoiled for case in cases])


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


def _sampled(case: Case, scores: np.ndarray | None, random: np.random.Generator) -> Case:
    """With a sample of its plans, likely ones first. Each stands in for those that are left out."""
    problem, right = case.problem, case.right[OUTCOMES:]
    likely = np.ones(len(right)) if scores is None else np.exp(scores[OUTCOMES:] / _TEMPERATURE)
    likely = 0.75 * likely / likely.sum() + 0.25 / len(right)
    chances = np.minimum(
        np.where(right, likely / (likely @ right + 1e-9) / 3, likely) * _SAMPLED, 1
    )
    drawn = random.random(len(right)) / chances
    kept = np.flatnonzero((drawn < 1) | (drawn == drawn.min()))
    needed = np.zeros(len(problem.steps) + 1, bool)
    found = problem.answers[kept]
    while len(found):
        needed[found] = True
        found = problem.arguments[found][problem.arguments[found] >= 0]
    nodes, needed = np.append(needed[:-1].cumsum() - 1, -1), needed[:-1]
    leaf_names = problem.leaf_names[needed[problem.leaf_names[:, 0]]]
    used = np.isin(np.arange(len(problem.roles)), leaf_names[:, 1])
    names, name_words = used.cumsum() - 1, problem.name_words[used[problem.name_words[:, 0]]]
    words, rows = np.unique(np.r_[problem.words, name_words[:, 1]], return_inverse=True)
    smaller = problem._replace(
        **{field: getattr(problem, field)[used] for field in ("roles", "name_features", "links")},
        **{
            field: getattr(problem, field)[needed] for field in ("steps", "depths", "node_features")
        },
        vocabulary=problem.vocabulary[words],
        words=rows[: len(problem.words)],
        name_words=np.c_[names[name_words[:, 0]], rows[len(problem.words) :], name_words[:, 2]],
        leaf_names=np.c_[nodes[leaf_names[:, 0]], names[leaf_names[:, 1]]],
        arguments=nodes[problem.arguments[needed]],
        answers=nodes[problem.answers[kept]],
    )
    stands_for = -np.log(chances[kept], dtype=np.float32)
    return case._replace(
        problem=smaller, right=case.right[np.r_[:OUTCOMES, kept + OUTCOMES]], offsets=stands_for
    )


def in_batches(numbers: Sequence[int], size: int, length: Callable[[int], int]) -> list[list[int]]:
    """Batches whose members are about as long, so that little is padding."""
    runs = (numbers[at : at + 40 * size] for at in range(0, len(numbers), 40 * size))
    ordered = [number for run in runs for number in sorted(run, key=length)]
    return [ordered[at : at + size] for at in range(0, len(ordered), size)]


def fit(cases: Sequence[Case], vectors: Tensor, workers: int = 0, epochs: int = EPOCHS) -> Ranker:
    """On the device that `vectors` are on. Each round learns from the last one's mistakes."""
    torch.manual_seed(0)
    random, every = np.random.default_rng(0), repeated(cases)
    ranker = Ranker().to(vectors.device)
    optimiser = torch.optim.AdamW(ranker.parameters(), RATE, weight_decay=0.05, fused=True)
    steps = epochs * math.ceil(len(every) / BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, steps, pct_start=0.1)
    scores: list[np.ndarray | None] = [None] * len(cases)
    for epoch in range(epochs):
        if epoch in RESCORED:
            scores = [own for own, _ in scored(ranker, cases, vectors, workers)]
        small = [_sampled(cases[n], scores[n], random) for n in random.permutation(every)]
        order = in_batches(range(len(small)), BATCH, lambda n, some=small: len(some[n].added))
        order = [order[n] for n in random.permutation(len(order))]
        ranker.train()
        for batch, offsets, *labels in _batches(small, order, str(vectors.device), workers):
            _loss(ranker(batch, vectors[batch.vocabulary], offsets), *labels).backward()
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
    size = BATCH if vectors.is_cuda else _SCORED_ON_CPU
    order = [[*range(len(cases))[at : at + size]] for at in range(0, len(cases), size)]
    ranker.eval()
    found = []
    for batch, *_ in _batches(cases, order, str(vectors.device), workers):
        logits, left = ranker(batch, vectors[batch.vocabulary])
        found += zip(logits.log_softmax(1).cpu().numpy(), left.amax(-1).cpu().numpy(), strict=True)
    return [
        (p[: len(c.right)], u[: len(c.right) - OUTCOMES])
        for (p, u), c in zip(found, cases, strict=True)
    ]
