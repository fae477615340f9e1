"""One set of pictures, encoded once, and the key-value cache that every later prompt extends."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from PIL import Image

if TYPE_CHECKING:
    from tokenizers import Tokenizer
    from torch import Tensor

    from moce.models.chat import ChatFormat, Opening


class Stream(Protocol):
    """A decoder, with the tokens that it has seen so far."""

    @property
    def length(self) -> int: ...

    def rewind(self, length: int) -> None: ...

    def feed(self, tokens: Sequence[int], keep: int) -> "Tensor":
        """Append tokens, and return the logits after each of the last `keep`."""


class ChatModel(Protocol):
    chat: "ChatFormat"
    tokenizer: "Tokenizer"
    stops: list[int]
    limit: int
    """The most tokens that it takes."""

    def prepare(self, images: Sequence[Image.Image], edge: int | None) -> "Opening": ...

    def open(self, openings: Sequence["Opening"]) -> Sequence[Stream]: ...


class Session:
    """The cache is cut back only to the end of the pictures or of the context.

    Reusing any longer common prefix would save little, and would make rounding, and so the
    answer, depend on which question came before.
    """

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self.head_length = stream.length
        self._context: list[int] = []

    def restart(self, context: list[int]) -> Stream:
        """The stream, with only the pictures and `context` in it."""
        if context and context == self._context:
            self._stream.rewind(self.head_length + len(context))
            return self._stream
        self._context = []
        self._stream.rewind(self.head_length)
        if context:
            self._stream.feed(context, keep=1)
            self._context = context
        return self._stream
