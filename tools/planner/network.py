"""The ranker's weights as torch fits them, and the steps of its pass that need gradients."""

import torch
from torch import Tensor, nn

from moce.reasoning.planner import network
from moce.reasoning.planner.features import (
    LINK_FEATURES,
    MOST_ARGUMENTS,
    NAME_FEATURES,
    NODE_FEATURES,
    OUTCOMES,
    STEPS,
    STORED,
    WORD_FEATURES,
)
from moce.reasoning.planner.leaves import ROLES

_EMBEDDING, _WORD, _WIDTH = 384, 64, 80


def _layers(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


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

    def forward(
        self, batch: network.Batch, embeddings: Tensor, offsets: Tensor | float = 0
    ) -> network.Scores:
        return _Pass(self)(batch, embeddings.float(), offsets)


class _Pass(network.Ranker):
    xp = torch

    def __init__(self, module: Ranker) -> None:
        super().__init__(dict(module.named_parameters()))
        self._read, self.norm, self.dropout = module.read, module.norm, module.dropout
        self.sigmoid, self.fixed = torch.sigmoid, torch.detach

    def read(self, words: Tensor, lengths: Tensor) -> Tensor:
        packed = nn.utils.rnn.pack_padded_sequence(words, lengths.cpu(), True, False)
        return nn.utils.rnn.pad_packed_sequence(self._read(packed)[0], True)[0]

    def unstored(self, features: Tensor) -> Tensor:
        return features / STORED

    def softmax(self, values: Tensor) -> Tensor:
        return values.softmax(-1)

    def sums(self, rows: Tensor, groups: Tensor, count: int) -> Tensor:
        return rows.new_zeros(count, rows.shape[1]).index_add(0, groups, rows)

    def maxima(self, rows: Tensor, groups: Tensor, count: int) -> Tensor:
        places = groups[:, None].expand_as(rows)
        return rows.new_zeros(count, rows.shape[1]).scatter_reduce(0, places, rows, "amax")
