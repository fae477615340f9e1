"""The keys and values of the tokens that a decoder has seen."""

import torch
from torch import Tensor

_SPARE = 256


class Memory:
    """One block for all layers, so that forgetting tokens is only setting `length`."""

    def __init__(self, layers: int, heads: int, width: int, like: Tensor) -> None:
        self._block = like.new_empty(layers, 2 * heads, 0, width)
        self.length = 0

    def rewind(self, length: int) -> None:
        self.length = min(length, self.length)

    def reserve(self, tokens: int) -> None:
        layers, heads, room, width = self._block.shape
        if self.length + tokens > room:
            block = self._block.new_empty(layers, heads, self.length + tokens + _SPARE, width)
            block[:, :, : self.length] = self._block[:, :, : self.length]
            self._block = block

    def extend(self, layer: int, new: Tensor) -> tuple[Tensor, ...]:
        """Write key heads and value heads after `length`, and return all keys and all values."""
        seen = self._block[layer, :, : self.length + new.shape[1]]
        seen[:, self.length :] = new
        return seen.chunk(2)

    def causal_mask(self, tokens: int) -> Tensor:
        mask = self._block.new_full((tokens, self.length + tokens), -torch.inf)
        return mask.triu_(self.length + 1)
