"""A chat model that runs in this process: its interface, and the tokens of its prompts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from PIL import Image
from tokenizers import Tokenizer

if TYPE_CHECKING:
    from torch import Tensor

MAX_STEP = 8

_SLOT = "\0text\0"
_ANCHOR = "\0"


@dataclass(frozen=True)
class PromptPrefix:
    """A prompt up to the user's text."""

    tokens: list[int]
    pixels: Any
    """The pictures, in the form that their model takes."""


class ChatFormat:
    """Splits the chat template around the user's text, and tokenizes the two apart."""

    def __init__(self, tokenizer: Tokenizer, render: Callable[..., str]) -> None:
        self._render = render
        self._full = tokenizer
        self._plain = Tokenizer(tokenizer.model)
        """A tokenizer without special tokens, so that user text can never become one."""
        self._plain.normalizer = tokenizer.normalizer
        self._plain.pre_tokenizer = tokenizer.pre_tokenizer
        closing = self._template(1)[1]
        self.tail = _continuation(tokenizer, closing)
        """The tokens between the user's text and the reply."""
        self._space = "" if closing[-1:].isspace() else " "

    def prefix(self, images: int) -> str:
        return self._template(images)[0]

    def text(self, text: str) -> list[int]:
        return _continuation(self._plain, text)

    def reply(self, text: str) -> list[int]:
        """The tokens with which the model would begin its reply with `text`."""
        return self.text(self._space + text) if text else []

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._full.decode(tokens)).strip()

    def _template(self, images: int) -> list[str]:
        content = [*[{"type": "image"}] * images, {"type": "text", "text": _SLOT}]
        return self._render(messages=[{"role": "user", "content": content}]).split(_SLOT)


def _continuation(tokenizer: Tokenizer, text: str) -> list[int]:
    """Tokenize as if in mid-string: SentencePiece would put a space before a string's start."""
    anchor, anchored = (
        tokenizer.encode(string, add_special_tokens=False).ids
        for string in (_ANCHOR, _ANCHOR + text)
    )
    if anchored[: len(anchor)] == anchor:
        return list(anchored[len(anchor) :])
    return list(tokenizer.encode(text, add_special_tokens=False).ids)


class DecoderState(Protocol):
    """A decoder and the key-value cache of the tokens fed to it so far."""

    @property
    def length(self) -> int: ...

    def rewind(self, length: int) -> None: ...

    def feed(self, tokens: Sequence[int], keep: int) -> "Tensor":
        """Append a prompt's tokens, and return the logits after each of the last `keep`."""

    def step(self, tokens: Sequence[int]) -> "Tensor":
        """Append at most `MAX_STEP` tokens of a reply, and return the logits after each."""


class ChatModel(Protocol):
    chat: ChatFormat
    tokenizer: Tokenizer
    stops: list[int]
    limit: int
    """The context length, in tokens."""

    def prepare(self, images: Sequence[Image.Image], edge: int | None) -> PromptPrefix: ...

    def open(self, prefixes: Sequence[PromptPrefix]) -> Sequence[DecoderState]: ...
