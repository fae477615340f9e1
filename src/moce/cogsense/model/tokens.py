"""Token sequences. Replies branch off one prompt in a tree, so one pass can score them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import takewhile
from operator import eq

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
    nodes: list[int]
    """The index in the tree of the token before this branch, then of each of its tokens."""

    def extend(self, tokens: Sequence[int], cut: int | None = None) -> "Branch":
        """A continuation of this branch, or of its first `cut` tokens."""
        return self.tree.add(tokens, [TEXT] * len(tokens), self.nodes[-1 if cut is None else cut])

    def repeat_options(self, cut: int | None = None) -> "Branch":
        """Append one token for each option image: the mean of that image's embeddings."""
        example = self.tree.example
        end = sum(map(len, example.images)) + len(example.images)
        rows = range(end - example.options, end)
        return self.tree.add([0] * len(rows), rows, self.nodes[-1 if cut is None else cut])


class TokenTree:
    """A prompt and its replies. Replies that begin alike share those tokens."""

    def __init__(self, example: Example) -> None:
        self.example = example
        self.tokens = list(example.tokens)
        self.visual = [TEXT] * len(self.tokens)
        """For each token, `TEXT` or its row in the example's image embeddings."""
        for row, at in enumerate(at for image in example.images for at in image):
            self.visual[at] = row
        self._depths = example.positions.max(0).tolist()
        self._children: dict[tuple[int, int, int], int] = {}
        self._runs: list[tuple[int, slice]] = []
        """Each run of tokens that were added together, after the index of its parent."""
        self.root = Branch(self, (), [len(self.tokens) - 1])

    def add(self, tokens: Sequence[int], visual: Sequence[int], after: int) -> Branch:
        nodes, start = [after], len(self.tokens)
        for token, row in zip(tokens, visual, strict=True):
            node = self._children.setdefault((nodes[-1], token, row), len(self.tokens))
            if node == len(self.tokens):
                self.tokens.append(token)
                self.visual.append(row)
                self._depths.append(self._depths[nodes[-1]] + 1)
            nodes.append(node)
        if added := len(self.tokens) - start:
            self._runs.append((nodes[-added - 1], slice(start, start + added)))
        return Branch(self, tokens, nodes)

    def lay_out(self, positions: NDArray[np.int64], visible: NDArray[np.bool_]) -> None:
        """Write positions and a causal mask in which each branch sees only its ancestors."""
        positions[:, : len(self._depths)] = self._depths
        positions[:, : len(self.example.tokens)] = self.example.positions
        for parent, run in self._runs:
            visible[run, : run.start] = visible[parent, : run.start]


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
        return sorted({*self._holding(BLANK_LINE), *self._vlm.stops})

    @cached_property
    def _breaks(self) -> set[int]:
        return self._holding("\n")

    def _holding(self, part: str) -> set[int]:
        tokenizer = self._vlm.tokenizer
        texts = tokenizer.decode_batch([[token] for token in range(tokenizer.get_vocab_size())])
        return {token for token, text in enumerate(texts) if part in text}

    def line_ends(self, tokens: Sequence[int]) -> list[int]:
        """The lengths of the prefixes that end a line, the whole rationale among them."""
        return [*(at for at, token in enumerate(tokens) if token in self._breaks), len(tokens)]

    @cached_property
    def opening(self) -> list[int]:
        """The tokens between a rationale and its letter."""
        pairs = zip(self.tag("A"), self.tag("B"), strict=False)
        return [self.terminator, *(a for a, _ in takewhile(lambda pair: eq(*pair), pairs))]

    def rationale(self, text: str) -> list[int]:
        lines = (line.strip() for line in text.splitlines())
        return self._vlm.chat.reply("\n".join(filter(None, lines)))

    def _tag(self, answer: str) -> list[int]:
        return self._vlm.chat.text(self._closing + tagged(answer))
