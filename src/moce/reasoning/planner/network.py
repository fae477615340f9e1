"""The ranker: a small network that reads the question, and scores each plan from its leaves up.

It has no weights for words, only for their frozen multilingual embeddings.
`tools/fit.py` fits it. The one forward pass serves numpy here and torch there.
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from moce.models import arrays
from moce.reasoning.planner.features import STORED, Problem

Array = Any
"""numpy's here, and torch's while the ranker is fitted."""


class Batch(NamedTuple):
    """Problems joined. Words are padded, names are in one list, and nodes in one list by depth."""

    vocabulary: Array
    words: Array
    word_features: Array
    lengths: Array
    name_owners: Array
    roles: Array
    name_features: Array
    links: Array
    name_words: Array
    leaf_names: Array
    node_owners: Array
    steps: Array
    arguments: Array
    """Nodes count from 1, and 0 stands for none."""
    levels: Array
    node_features: Array
    answers: Array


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

    used, inverse = np.unique(np.concatenate(vocabulary), return_inverse=True)
    rows = np.split(inverse, np.cumsum([len(some) for some in vocabulary[:-1]]))
    names, nodes = ([len(getattr(p, field)) for p in problems] for field in ("roles", "steps"))
    order = np.argsort(joined("depths"), kind="stable")
    numbers = np.split(np.argsort(order), np.cumsum(nodes[:-1]))
    each = list(zip(problems, rows, numbers, np.cumsum([0, *names[:-1]]), strict=True))
    return Batch(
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


class Scores(NamedTuple):
    logits: Array
    """By problem: the two outcomes, and then each answer."""
    unexplained: Array
    """By problem, answer and word: the probability that the word sets an unmet condition."""


class Ranker:
    """The methods after `_nodes` are the ones that differ in torch."""

    xp: Any = np

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self.weights = weights

    def __call__(self, batch: Batch, embeddings: Array, offsets: Array = 0) -> Scores:
        """`embeddings` are those of the batch's vocabulary. `offsets` add to plans' scores."""
        xp = self.xp
        vectors = self._linear("project", self.dropout(embeddings * 12))
        words, marks = vectors[batch.words], self.unstored(batch.word_features)
        states = self.dropout(self.read(xp.concatenate([words, marks], -1), batch.lengths))
        real = xp.arange(states.shape[1], device=states.device) < batch.lengths[:, None]
        attention = self.softmax(xp.where(real, self._linear("pool", states)[..., 0], -1e4))
        question = (attention[:, None] @ states)[:, 0]
        need = self.sigmoid(self._layers("need", states, words)[..., 0]) * real
        names, named = self._names(batch, vectors, states, need, real)
        nodes, covered, worded = self._nodes(batch, names, named, states, question, need, real)

        done = xp.maximum(covered, worded)[batch.answers]
        converts = self.unstored(batch.node_features[batch.answers - 1, :1]) * marks[:, None, :, 0]
        left = need[:, None] * (1 - xp.maximum(done, xp.maximum(converts, marks[:, None, :, 1])))
        answers, missed = nodes[batch.answers], left.sum(-1)[..., None]
        explained = (need[:, None] * covered[batch.answers]).sum(-1)[..., None]
        summary = [answers, answers * question[:, None], left @ states / (1 + missed)]
        summary += [missed, xp.amax(left, -1)[..., None], explained / 4]
        logits = (self._layers("score", *summary) - 2 * missed)[..., 0] + offsets
        logits = xp.where(batch.answers == 0, -1e4, logits)

        best = (self.fixed(self.softmax(logits))[:, None] @ left)[:, 0]
        rest = (best[:, None] @ states)[:, 0] / (0.5 + best.sum(-1)[:, None])
        counts = xp.stack([best.sum(-1), xp.amax(best, -1), need.sum(-1) / 4], -1)
        # Whether any plan fits is judged apart from which, and by what the likeliest leave out.
        top = xp.amax(logits, -1)[:, None]
        every = top + xp.log(xp.exp(logits - top).sum(-1))[:, None]
        outcomes = self._layers("outcomes", question, rest, counts) + 0.7 * every
        return Scores(xp.concatenate([outcomes, logits], -1), left)

    def _linear(self, name: str, *parts: Array) -> Array:
        rows = self.xp.concatenate(parts, -1) if parts[1:] else parts[0]
        return rows @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]

    def _layers(self, name: str, *parts: Array) -> Array:
        return self._linear(f"{name}.2", self._linear(f"{name}.0", *parts).clip(0))

    def _names(
        self, batch: Batch, vectors: Array, states: Array, need: Array, real: Array
    ) -> tuple[Array, Array]:
        """A vector for each name, and how far it explains each word of the question."""
        xp, owners, links = self.xp, batch.name_owners, self.unstored(batch.links)
        own = self.unstored(batch.name_features), self.weights["role.weight"][batch.roles]
        hidden = self._linear("link", links) + self._linear("link_name", *own)[:, None]
        hidden = (hidden + self._linear("link_word", states)[owners]).clip(0)
        linked = self.sigmoid(self._linear("linked", hidden)[..., 0] + 8 * links[..., -2] - 4)
        linked = linked * real[owners]
        weights = linked * (need[owners] + 0.1)
        where = (weights[:, None] @ states[owners])[:, 0] / (0.2 + weights.sum(-1)[:, None])
        name, word, match = batch.name_words.T
        share = self.unstored(match)[:, None]
        both = [vectors[word] * share, vectors[word] * (1 - share), xp.ones_like(share)]
        sums = self.sums(xp.concatenate(both, -1), name, len(owners))
        meaning = self.dropout(sums[:, :-1] / sums[:, -1:])
        counts = xp.stack([weights.sum(-1), xp.amax(linked, -1)], -1)
        return self._layers("name", meaning, where, *own, counts), linked

    def _nodes(
        self,
        batch: Batch,
        names: Array,
        named: Array,
        states: Array,
        question: Array,
        need: Array,
        real: Array,
    ) -> tuple[Array, Array, Array]:
        """A vector for each node, and the words that its names and that its operators explain."""
        xp, (size, width) = self.xp, states.shape[1:]
        wording = (self.sigmoid(self._linear("worded", states)) * real[..., None]).mT
        said = wording @ states / (0.5 + wording.sum(-1)[..., None])
        steps = self.weights["step.weight"] + self._linear("step_words", said)
        asked = self._linear("question", question)
        gain, shift = 1 + asked[:, :width], asked[:, width:]
        nodes, covers = (
            xp.zeros((1, n), dtype=states.dtype, device=states.device) for n in (width, 2 * size)
        )
        parts = (batch.node_owners, batch.steps, batch.arguments, batch.node_features)
        for start, end in pairwise(accumulate(batch.levels.tolist(), initial=0)):
            owners, step, arguments, own = (part[start:end] for part in parts)
            needed = need[owners]
            if start:
                each = covers[arguments]
                cover, theirs = xp.amax(each, 1), each[..., :size]
                # What an argument explains that no other does.
                alone = (2 * theirs - theirs.sum(1)[:, None]).clip(0)
                counts = xp.stack([theirs, alone], 2) @ needed[:, None, :, None]
                inner = xp.concatenate([nodes[arguments], counts[..., 0]], -1)
                inner = self._linear("arguments", inner.reshape(len(step), -1))
                halves = [cover[:, :size], xp.maximum(cover[:, size:], wording[owners, step])]
            else:
                leaf, name = batch.leaf_names.T
                cover = self.maxima(named[name], leaf, len(step))
                inner = self.sums(names[name], leaf, len(step))
                inner = self._linear("leaf", inner, (cover * needed).sum(-1)[:, None])
                halves = [cover, xp.zeros_like(cover)]
            inner = inner + steps[owners, step] + self._linear("own", self.unstored(own))
            inner = self.norm(inner + self._layers("node", inner * gain[owners] + shift[owners]))
            nodes = xp.concatenate([nodes, inner])
            covers = xp.concatenate([covers, xp.concatenate(halves, -1)])
        return nodes, covers[:, :size], covers[:, size:]

    def read(self, words: Array, lengths: Array) -> Array:
        """Two layers of GRUs, each in both directions. Here it takes one question."""
        (rows,) = words
        for layer in ("l0", "l1"):
            rows = np.hstack(
                [self._gru(rows, layer), self._gru(rows[::-1], f"{layer}_reverse")[::-1]]
            )
        return rows[None]

    def _gru(self, rows: Array, name: str) -> Array:
        names = ("weight_ih", "bias_ih", "weight_hh", "bias_hh")
        by_row, row_bias, by_state, state_bias = (self.weights[f"read.{n}_{name}"] for n in names)
        states = [np.zeros(by_state.shape[1], np.float32)]
        for given in (rows @ by_row.T + row_bias).reshape(len(rows), 3, -1):
            held = (by_state @ states[-1] + state_bias).reshape(3, -1)
            reset, kept = arrays.sigmoid(given[:2] + held[:2])
            states.append((1 - kept) * np.tanh(given[2] + reset * held[2]) + kept * states[-1])
        return np.array(states[1:])

    def norm(self, rows: Array) -> Array:
        return arrays.layer_norm(rows, self.weights["norm.weight"], self.weights["norm.bias"])

    def unstored(self, features: Array) -> Array:
        return features.astype(np.float32) / STORED

    def sigmoid(self, values: Array) -> Array:
        return arrays.sigmoid(values)

    def softmax(self, values: Array) -> Array:
        return arrays.softmax(values)

    def sums(self, rows: Array, groups: Array, count: int) -> Array:
        return (np.arange(count)[:, None] == groups).astype(np.float32) @ rows

    def maxima(self, rows: Array, groups: Array, count: int) -> Array:
        found = np.zeros((count, rows.shape[1]), np.float32)
        np.maximum.at(found, groups, rows)
        return found

    def dropout(self, values: Array) -> Array:
        return values

    def fixed(self, values: Array) -> Array:
        """What no gradient passes through."""
        return values
