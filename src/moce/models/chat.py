"""Turning a prompt into a model's tokens, so that no user text can act as a special token."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from tokenizers import Tokenizer

_SLOT = "\0text\0"
_ANCHOR = "\0"


@dataclass(frozen=True)
class Opening:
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
        """The same without its added tokens."""
        self._plain.normalizer = tokenizer.normalizer
        self._plain.pre_tokenizer = tokenizer.pre_tokenizer
        closing = self._template(1)[1]
        self.tail = _continuation(tokenizer, closing)
        """The tokens between the user's text and the reply."""
        self._space = "" if closing[-1:].isspace() else " "

    def opening(self, images: int) -> str:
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
