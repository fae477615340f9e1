"""The ranker: a small network that reads the question, and scores each plan from its leaves up.

It has no weights for words, only for their frozen multilingual embeddings.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from moce.reasoning.planner.features import (
    LINK_FEATURES,
    MOST_ARGUMENTS,
    NAME_FEATURES,
    NODE_FEATURES,
    OUTCOMES,
    STEPS,
    STORED,
    WORD_FEATURES,
    Problem,
)
from moce.reasoning.planner.leaves import ROLES

_EMBEDDING, _WORD, _WIDTH = 384, 64, 80


class Batch(NamedTuple):
    """Problems joined. Words are padded, names are in one list, and nodes in one list by depth."""

    vocabulary: Tensor
    words: Tensor
    word_features: Tensor
    lengths: Tensor
    name_owners: Tensor
    roles: Tensor
    name_features: Tensor
    links: Tensor
    name_words: Tensor
    leaf_names: Tensor
    node_owners: Tensor
    steps: Tensor
    arguments: Tensor
    """Nodes count from 1, and 0 stands for none."""
    levels: Tensor
    node_features: Tensor
    answers: Tensor


def batch_of(problems: Sequence[Problem], vocabulary: Sequence[np.ndarray]) -> Batch:
    """`vocabulary` gives, for each problem, the rows of its words in a table of embeddings."""

    def padded(arrays: Sequence[np.ndarray], axis: int = 0) -> list[np.ndarray]:
        size = max(array.shape[axis] for array in arrays)
        wide = [np.zeros((*a.shape[:axis], size, *a.shape[axis + 1 :]), a.dtype) for a in arrays]
        for array, into in zip(arrays, wide, strict=True):
            into[tuple(map(slice, array.shape))] = array
        return wide

    def joined(field: str) -> np.ndarray:
        return np.concatenate([getattr(problem, field) for problem in problems])

    used, rows = np.unique(np.concatenate(vocabulary), return_inverse=True)
    rows = np.split(rows, np.cumsum([len(some) for some in vocabulary[:-1]]))
    names, nodes = ([len(getattr(p, field)) for p in problems] for field in ("roles", "steps"))
    order = np.argsort(joined("depths"), kind="stable")
    numbers = np.split(np.argsort(order), np.cumsum(nodes[:-1]))
    each = list(zip(problems, rows, numbers, np.cumsum([0, *names[:-1]]), strict=True))
    arrays = (
        used,
        np.stack(padded([row[p.words] for p, row, _, _ in each])),
        np.stack(padded([p.word_features for p in problems])),
        np.array([len(p.words) for p in problems]),
        np.repeat(range(len(problems)), names),
        joined("roles").astype(int),
        joined("name_features"),
        np.concatenate(padded([p.links for p in problems], axis=1)),
        np.vstack(
            [
                np.c_[p.name_words[:, 0] + n, row[p.name_words[:, 1]], p.name_words[:, 2]]
                for p, row, _, n in each
            ]
        ),
        np.vstack([np.c_[at[p.leaf_names[:, 0]], p.leaf_names[:, 1] + n] for p, _, at, n in each]),
        np.repeat(range(len(problems)), nodes)[order],
        joined("steps").astype(int)[order],
        np.vstack([np.append(at + 1, 0)[p.arguments] for p, _, at, _ in each])[order],
        np.bincount(joined("depths")),
        joined("node_features")[order],
        np.stack(padded([at[p.answers] + 1 for p, _, at, _ in each])),
    )
    return Batch(*map(torch.from_numpy, arrays))


class Scores(NamedTuple):
    logits: Tensor
    """By problem: the two outcomes, and then each answer."""
    unexplained: Tensor
    """By problem, answer and word: the probability that the word sets a condition which is unmet."""


def _layers(*sizes: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(*sizes[:2]), nn.ReLU(), nn.Linear(*sizes[1:]))


class Ranker(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.dropout = nn.Dropout(0.15)
        self.project = nn.Linear(_EMBEDDING, _WORD)
        self.read = nn.GRU(
            _WORD + WORD_FEATURES, _WIDTH // 2, 2, batch_first=True, bidirectional=True
        )
        self.pool = nn.Linear(_WIDTH, 1)
        self.need = _layers(_WIDTH + _WORD, 32, 1)
        self.role = nn.Embedding(len(ROLES), 16)
        self.link_name = nn.Linear(NAME_FEATURES + 16, 16)
        self.link_word = nn.Linear(_WIDTH, 16)
        self.link = nn.Linear(LINK_FEATURES, 16)
        self.linked = nn.Linear(16, 1)
        self.name = _layers(2 * _WORD + _WIDTH + NAME_FEATURES + 16 + 2, _WIDTH, _WIDTH)
        self.step = nn.Embedding(len(STEPS), _WIDTH)
        self.worded = nn.Linear(_WIDTH, len(STEPS))
        self.step_words = nn.Linear(_WIDTH, _WIDTH)
        self.question = nn.Linear(_WIDTH, 2 * _WIDTH)
        self.own = nn.Linear(NODE_FEATURES, _WIDTH)
        self.leaf = nn.Linear(_WIDTH + 1, _WIDTH)
        self.arguments = nn.Linear(MOST_ARGUMENTS * (_WIDTH + 2), _WIDTH)
        self.node = _layers(_WIDTH, 2 * _WIDTH, _WIDTH)
        self.norm = nn.LayerNorm(_WIDTH)
        self.score = _layers(3 * _WIDTH + 3, _WIDTH, 1)
        self.outcomes = _layers(2 * _WIDTH + 3, _WIDTH, OUTCOMES)
        nn.init.constant_(self.worded.bias, -3)
        nn.init.normal_(self.step.weight, std=0.3)

    def forward(self, batch: Batch, embeddings: Tensor) -> Scores:
        """`embeddings` are those of the batch's vocabulary."""
        vectors = self.project(self.dropout(embeddings.float() * 12))
        lengths, words = batch.lengths.cpu(), vectors[batch.words]
        marks = batch.word_features / STORED
        packed = nn.utils.rnn.pack_padded_sequence(
            torch.cat([words, marks], -1), lengths, True, False
        )
        states = self.dropout(nn.utils.rnn.pad_packed_sequence(self.read(packed)[0], True)[0])
        real = (
            torch.arange(states.shape[1], device=states.device)
            < batch.lengths.to(states.device)[:, None]
        )
        attention = self.pool(states).masked_fill(~real[..., None], -1e4).softmax(1)
        question = (attention * states).sum(1)
        need = self.need(torch.cat([states, words], -1))[..., 0].sigmoid() * real
        names, named = self._names(batch, vectors, states, need)
        nodes, covered, worded = self._nodes(batch, names, named, states, question, need, real)

        done = torch.maximum(covered, worded)[batch.answers]
        converts = batch.node_features[batch.answers - 1, :1] / STORED * marks[:, None, :, 0]
        left = need[:, None] * (
            1 - torch.maximum(done, torch.maximum(converts, marks[:, None, :, 1]))
        )
        answers, missed = nodes[batch.answers], left.sum(-1, keepdim=True)
        explained = (need[:, None] * covered[batch.answers]).sum(-1, keepdim=True)
        summary = [answers, answers * question[:, None], left @ states / (1 + missed)]
        summary += [missed, left.amax(-1, keepdim=True), explained / 4]
        logits = (self.score(torch.cat(summary, -1)) - 2 * missed)[..., 0]
        logits = logits.masked_fill(batch.answers == 0, -1e4)

        best = (logits.softmax(-1).detach()[:, None] @ left)[:, 0]
        rest = (best[:, None] @ states)[:, 0] / (0.5 + best.sum(-1, keepdim=True))
        counts = torch.stack([best.sum(-1), best.amax(-1), need.sum(-1) / 4], -1)
        # Whether any plan fits is judged apart from which, and by what the likeliest leave out.
        outcomes = self.outcomes(torch.cat([question, rest, counts], -1))
        outcomes = outcomes + 0.7 * logits.logsumexp(-1, keepdim=True)
        return Scores(torch.cat([outcomes, logits], -1), left)

    def _names(
        self, batch: Batch, vectors: Tensor, states: Tensor, need: Tensor
    ) -> tuple[Tensor, Tensor]:
        """A vector for each name, and how far it explains each word of the question."""
        owners, links = batch.name_owners, batch.links / STORED
        own = torch.cat([batch.name_features / STORED, self.role(batch.roles)], -1)
        hidden = self.link(links) + self.link_name(own)[:, None] + self.link_word(states)[owners]
        linked = (self.linked(hidden.relu())[..., 0] + 8 * links[..., -2] - 4).sigmoid()
        weights = linked * (need[owners] + 0.1)
        where = (weights[:, None] @ states[owners])[:, 0] / (0.2 + weights.sum(-1, keepdim=True))
        name, word, match = batch.name_words.T
        share = (match / STORED)[:, None]
        both = torch.cat(
            [vectors[word] * share, vectors[word] * (1 - share), torch.ones_like(share)], -1
        )
        sums = both.new_zeros(len(owners), both.shape[1]).index_add(0, name, both)
        meaning = self.dropout(sums[:, :-1] / sums[:, -1:])
        counts = torch.stack([weights.sum(-1), linked.amax(-1)], -1)
        return self.name(torch.cat([meaning, where, own, counts], -1)), linked

    def _nodes(
        self,
        batch: Batch,
        names: Tensor,
        named: Tensor,
        states: Tensor,
        question: Tensor,
        need: Tensor,
        real: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """A vector for each node, and the words that its names and that its operators explain."""
        wording = (self.worded(states).sigmoid() * real[..., None]).transpose(1, 2)
        steps = self.step.weight + self.step_words(
            wording @ states / (0.5 + wording.sum(-1, keepdim=True))
        )
        gain, shift = self.question(question).chunk(2, -1)
        levels, size = batch.levels.tolist(), states.shape[1]
        nodes, covers = states.new_zeros(1, _WIDTH), states.new_zeros(1, 2 * size)
        parts = (batch.node_owners, batch.steps, batch.arguments, batch.node_features)
        for depth, (owners, step, arguments, own) in enumerate(
            zip(*(p.split(levels) for p in parts), strict=True)
        ):
            needed = need[owners]
            if depth:
                each = covers[arguments]
                cover = each.amax(1)
                theirs = each[..., :size]
                # What an argument explains that no other does.
                alone = (2 * theirs - theirs.sum(1, keepdim=True)).relu()
                counts = torch.stack([theirs, alone], 2) @ needed[:, None, :, None]
                inner = self.arguments(torch.cat([nodes[arguments], counts[..., 0]], -1).flatten(1))
                cover = torch.cat(
                    [cover[:, :size], torch.maximum(cover[:, size:], wording[owners, step])], -1
                )
            else:
                leaf, name = batch.leaf_names.T
                cover = named.new_zeros(len(step), size).scatter_reduce(
                    0, leaf[:, None].expand(-1, size), named[name], "amax"
                )
                inner = names.new_zeros(len(step), _WIDTH).index_add(0, leaf, names[name])
                inner = self.leaf(torch.cat([inner, (cover * needed).sum(-1, keepdim=True)], -1))
                cover = torch.cat([cover, torch.zeros_like(cover)], -1)
            inner = inner + steps[owners, step] + self.own(own / STORED)
            inner = self.norm(inner + self.node(inner * (1 + gain[owners]) + shift[owners]))
            nodes, covers = torch.cat([nodes, inner]), torch.cat([covers, cover])
        return nodes, covers[:, :size], covers[:, size:]
