"""The trainable model: projectors, language model and LVIP head, run over trees of tokens."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from moce.cogsense.model.eye import Eye, Seen
from moce.cogsense.model.tree import TEXT, Branch, Example, Tree
from moce.cogsense.model.wording import Wording
from moce.cogsense.puzzle import Panel
from moce.models.stock import StockModel
from moce.schema.errors import InputError

T = TypeVar("T")


@dataclass(frozen=True)
class Shown:
    """What a model is given."""

    panels: Sequence[Panel]
    text: str
    options: int = 0


class Student(nn.Module):
    def __init__(self, stock: StockModel, edge: int, megabytes: int = 0) -> None:
        super().__init__()
        self.stock = stock
        self.eye = Eye(stock, edge, megabytes)
        self.wording = Wording(stock)
        self.language, self.projectors = self.eye.language, self.eye.projectors
        self.words = stock.network.lm_head
        width = self.words.in_features
        self.lvip = nn.Sequential(
            nn.Linear(width, width), nn.GELU(), nn.Linear(width, self.eye.width)
        ).to(self.device)

    @property
    def device(self) -> torch.device:
        device: torch.device = self.words.weight.device
        return device

    def forward(self, work: Callable[[], T]) -> T:
        """Distributed wrappers see only what happens inside this call."""
        return work()

    def examples(self, shown: Sequence[Shown]) -> list[Example]:
        every = iter(self.eye.see([panel for one in shown for panel in one.panels]))
        return [self._example(one, list(islice(every, len(one.panels)))) for one in shown]

    def _example(self, shown: Shown, seen: list[Seen]) -> Example:
        opening, positions = self.eye.opening(tuple(one.size for one in seen), self.eye.edge)
        text = self.stock.chat.text(shown.text) + self.stock.chat.tail
        if (length := len(opening) + len(text)) > self.stock.limit:
            raise InputError(f"a prompt has {length} tokens; the model takes {self.stock.limit}")
        image = self.stock.network.config.image_token_id
        runs = groupby(range(len(opening)), lambda at: opening[at] == image)
        places = [list(run) for is_image, run in runs if is_image]
        later = int(positions.max()) + 1 + np.arange(len(text))
        return Example(
            opening + text,
            np.hstack([positions.numpy(), np.tile(later, (len(positions), 1))]),
            [range(run[0], run[-1] + 1) for run in places],
            seen,
            shown.options,
        )

    def read(self, trees: Sequence[Tree], cache: Any = None) -> "Reading":
        """One pass over the trees, padded on the right."""
        length = max(len(tree.tokens) for tree in trees)
        tokens, visual = np.zeros((2, len(trees), length), np.int64)
        positions = np.zeros((len(trees[0].example.positions), len(trees), length), np.int64)
        visible = np.tile(np.tri(length, dtype=bool), (len(trees), 1, 1))
        table, rows = self._visual_table([tree.example for tree in trees])
        visual.fill(TEXT)
        for row, tree in enumerate(trees):
            own = np.array(tree.visual)
            tokens[row, : len(own)] = tree.tokens
            visual[row, : len(own)] = np.where(own == TEXT, TEXT, rows[row][own])
            tree.lay_out(positions[:, row], visible[row])
        ids, slots, places, mask = (
            torch.from_numpy(array).to(self.device)
            for array in (tokens, visual, positions, visible)
        )
        is_visual = slots != TEXT
        embedded = self.language.embed_tokens(ids)
        first, *deeper = table[:, slots[is_visual]].to(embedded.dtype)
        stacked = {"visual_pos_masks": is_visual, "deepstack_visual_embeds": deeper}
        embedded = embedded.masked_scatter(is_visual[..., None], first)
        states = self.step(embedded, places, mask, cache, **(stacked if deeper else {}))
        return Reading(self, trees, states)

    def step(
        self, embedded: Tensor, positions: Tensor, mask: Tensor, cache: Any, **more: Any
    ) -> Any:
        return self.language(
            inputs_embeds=embedded,
            position_ids=positions.squeeze(0),
            attention_mask=mask[:, None],
            cache=cache,
            use_cache=cache is not None,
            **more,
        ).last_hidden_state

    def _visual_table(self, examples: Sequence[Example]) -> tuple[Tensor, list[Any]]:
        """All image tokens and then each image's mean, and the rows that each example has there."""
        tokens = self.eye.project([seen for example in examples for seen in example.seen])
        sizes = [len(image) for example in examples for image in example.images]
        counts = torch.tensor(sizes, device=self.device)
        sums = tokens.new_zeros(len(tokens), len(sizes), tokens.shape[2], dtype=torch.float32)
        sums = sums.index_add(1, torch.repeat_interleave(counts), tokens.float())
        rows, token, mean = [], 0, sum(sizes)
        for example in examples:
            own, images = sum(map(len, example.images)), len(example.images)
            rows.append(np.r_[token : token + own, mean : mean + images])
            token, mean = token + own, mean + images
        return torch.cat([tokens, (sums / counts[:, None]).to(tokens.dtype)], 1), rows


class Reading:
    """The last layer's states over some trees, and what follows from them."""

    def __init__(self, student: Student, trees: Sequence[Tree], states: Tensor) -> None:
        self._student = student
        self._starts = {tree: row * states.shape[1] for row, tree in enumerate(trees)}
        self._states = states.flatten(0, 1)

    def at(self, places: Sequence[tuple[Tree, Sequence[int]]]) -> Tensor:
        return self._states[
            torch.tensor([self._starts[tree] + at for tree, nodes in places for at in nodes])
        ]

    def _next(self, places: Sequence[tuple[Tree, Sequence[int]]]) -> Tensor:
        logits: Tensor = self._student.words(self.at(places))
        return logits.float().log_softmax(-1)

    def log_probabilities(self, branches: Sequence[Branch]) -> Tensor:
        """Of each branch as a whole."""
        scores = self._next([(branch.tree, branch.nodes[:-1]) for branch in branches])
        tokens, owners = torch.tensor(
            [(token, n) for n, branch in enumerate(branches) for token in branch.tokens],
            device=scores.device,
        ).T
        chosen = scores.gather(1, tokens[:, None])[:, 0]
        return chosen.new_zeros(len(branches)).index_add(0, owners, chosen)

    def choices(self, rationales: Sequence[Branch], cap: int) -> list[tuple[Tensor, Tensor]]:
        """For each: the log-probability of every token, and of stopping after every prefix."""
        scores = self._next([(branch.tree, branch.nodes) for branch in rationales])
        tokens = [token for branch in rationales for token in (*branch.tokens, 0)]
        going = scores.gather(1, torch.tensor(tokens, device=scores.device)[:, None])[:, 0]
        stopping = scores[:, self._student.wording.ends].logsumexp(1)
        sizes = [len(branch.tokens) + 1 for branch in rationales]
        # At the cap there is no choice but to stop.
        capped = torch.tensor([t == cap for size in sizes for t in range(size)])
        stopping = stopping.masked_fill(capped.to(scores.device), 0)
        return [(f[:-1], e) for f, e in zip(going.split(sizes), stopping.split(sizes), strict=True)]

    def imagery(self, places: Sequence[tuple[Tree, Sequence[int]]]) -> Tensor:
        """The LVIP head's prediction from the mean state over each group of tokens."""
        counts = torch.tensor([len(nodes) for _, nodes in places], device=self._states.device)
        states = self.at(places).float()
        sums = states.new_zeros(len(places), states.shape[1])
        pooled = sums.index_add(0, torch.repeat_interleave(counts), states) / counts[:, None]
        predicted: Tensor = self._student.lvip(pooled)
        return predicted.float()
