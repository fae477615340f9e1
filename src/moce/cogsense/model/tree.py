"""A prompt and many continuations of it, laid out for one pass: each sees only its own past."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from moce.cogsense.model.eye import Seen

TEXT = -1


@dataclass(frozen=True)
class Example:
    tokens: list[int]
    positions: NDArray[np.int64]
    """(axes, tokens)"""
    images: list[range]
    """Where each image's tokens are."""
    seen: list[Seen]
    options: int
    """How many of the images, counted from the end, are options."""

    @property
    def option_tokens(self) -> list[int]:
        return [at for image in self.images[len(self.images) - self.options :] for at in image]


@dataclass(frozen=True)
class Branch:
    tree: "Tree"
    tokens: Sequence[int]
    after: int
    start: int

    @property
    def nodes(self) -> list[int]:
        """Where the state is after none of its tokens, after one, and so on."""
        return [self.after, *range(self.start, self.start + len(self.tokens))]

    def grow(self, tokens: Sequence[int], cut: int | None = None) -> "Branch":
        """A continuation of this branch, or of its first `cut` tokens."""
        kept = len(self.tokens) if cut is None else cut
        return self.tree.add(tokens, self.start + kept - 1 if kept else self.after)

    def show_options(self, cut: int | None = None) -> "Branch":
        """Each option image again, as one token: the mean of its own."""
        example = self.tree.example
        branch = self.grow([0] * example.options, cut)
        first = sum(map(len, example.images)) + len(example.images) - example.options
        self.tree.visual[branch.start :] = range(first, first + example.options)
        return branch


class Tree:
    def __init__(self, example: Example) -> None:
        self.example = example
        self.tokens = list(example.tokens)
        self.visual = [TEXT] * len(self.tokens)
        """For each token, its row among the example's image tokens followed by their means."""
        for row, at in enumerate(at for image in example.images for at in image):
            self.visual[at] = row
        self._depths = example.positions.max(0).tolist()
        self._branches: list[Branch] = []
        self.root = Branch(self, (), len(self.tokens) - 1, len(self.tokens))

    def add(self, tokens: Sequence[int], after: int) -> Branch:
        self._branches.append(Branch(self, tokens, after, len(self.tokens)))
        self.tokens += tokens
        self.visual += [TEXT] * len(tokens)
        self._depths += range(self._depths[after] + 1, self._depths[after] + 1 + len(tokens))
        return self._branches[-1]

    def lay_out(self, positions: NDArray[np.int64], visible: NDArray[np.bool_]) -> None:
        """Fill in a row of a batch. `visible` comes as a lower triangle."""
        positions[:, : len(self._depths)] = self._depths
        positions[:, : len(self.example.tokens)] = self.example.positions
        for branch in self._branches:
            own = slice(branch.start, branch.start + len(branch.tokens))
            visible[own, : branch.start] = visible[branch.after, : branch.start]
