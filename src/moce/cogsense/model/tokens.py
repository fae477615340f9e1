"""Token sequences. Replies branch off one prompt in a tree, so one pass can score them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from moce.cogsense.model.vision import ImageFeatures
from moce.models.transformers_model import TransformersModel
from moce.schema.backend import BLANK_LINE, tagged
from moce.schema.errors import InputError

TEXT = -1
REQUEST = "Reason step by step, then give the letter as <answer>X</answer>."

Nodes = tuple["TokenTree", Sequence[int]]
"""A tree, and the indices of some of its tokens."""


@dataclass(frozen=True)
class Example:
    tokens: list[int]
    positions: NDArray[np.int64]
    """(axes, tokens)"""
    images: list[range]
    """The indices of each image's tokens."""
    features: list[ImageFeatures]
    options: int
    """How many of the images, counted from the end, are options."""

    @property
    def option_tokens(self) -> list[int]:
        return [at for image in self.images[len(self.images) - self.options :] for at in image]


@dataclass(frozen=True)
class Branch:
    tree: "TokenTree"
    tokens: Sequence[int]
    after: int
    start: int

    @property
    def nodes(self) -> list[int]:
        """The index in the tree of the token before this branch, then of each of its tokens."""
        return [self.after, *range(self.start, self.start + len(self.tokens))]

    def extend(self, tokens: Sequence[int], cut: int | None = None) -> "Branch":
        """A continuation of this branch, or of its first `cut` tokens."""
        kept = len(self.tokens) if cut is None else cut
        return self.tree.add(tokens, self.start + kept - 1 if kept else self.after)

    def repeat_options(self, cut: int | None = None) -> "Branch":
        """Append one token for each option image: the mean of that image's embeddings."""
        example = self.tree.example
        branch = self.extend([0] * example.options, cut)
        first = sum(map(len, example.images)) + len(example.images) - example.options
        self.tree.visual[branch.start :] = range(first, first + example.options)
        return branch


class TokenTree:
    def __init__(self, example: Example) -> None:
        self.example = example
        self.tokens = list(example.tokens)
        self.visual = [TEXT] * len(self.tokens)
        """For each token, `TEXT` or its row in the example's image embeddings."""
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
        """Write positions and a causal mask in which each branch sees only its ancestors."""
        positions[:, : len(self._depths)] = self._depths
        positions[:, : len(self.example.tokens)] = self.example.positions
        for branch in self._branches:
            span = slice(branch.start, branch.start + len(branch.tokens))
            visible[span, : branch.start] = visible[branch.after, : branch.start]


class ReplyFormat:
    def __init__(self, vlm: TransformersModel, closing: str = "") -> None:
        """`closing` has the words between the blank line and the answer's tag."""
        self._vlm, self._closing = vlm, closing
        terminator = vlm.chat.text(BLANK_LINE)
        if len(terminator) != 1:
            raise InputError("CogSense needs a tokenizer that has one token for a blank line")
        self.terminator = terminator[0]
        self.tag = lru_cache(1024)(self._tag)

    @cached_property
    def ends(self) -> list[int]:
        """The tokens that end a rationale. They count as one action, written as `terminator`."""
        tokenizer = self._vlm.tokenizer
        texts = tokenizer.decode_batch([[token] for token in range(tokenizer.get_vocab_size())])
        blank = [token for token, text in enumerate(texts) if BLANK_LINE in text]
        return sorted({*blank, *self._vlm.stops})

    def rationale(self, text: str) -> list[int]:
        lines = (line.strip() for line in text.splitlines())
        return self._vlm.chat.reply("\n".join(filter(None, lines)))

    def _tag(self, answer: str) -> list[int]:
        return self._vlm.chat.text(self._closing + tagged(answer))
