"""A chat server's reply, with the answer told apart from a reasoning model's thinking."""

import re
from typing import Any

from pydantic import BaseModel, Field

# Some chat templates open the block in the prompt, and the reply then only closes it.
_THINKING = re.compile(r"\s*<think>.*?(?:</think>|\Z)|.*?\n</think>", re.DOTALL)


class Token(BaseModel):
    token: str
    logprob: float
    top_logprobs: list["Token"] | None = None


class _Tokens(BaseModel):
    content: list[Token] | None = None


class _Message(BaseModel):
    content: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None
    logprobs: _Tokens | None = None


class _Details(BaseModel):
    reasoning_tokens: int | None = None


class _Usage(BaseModel):
    completion_tokens: int | None = None
    completion_tokens_details: _Details | None = None


class Completion(BaseModel):
    """The fields that are read from a reply. The OpenAI client does not validate them."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None

    @property
    def text(self) -> str:
        """The answer, without a block of thinking before it."""
        content = self.choices[0].message.content or ""
        thinking = _THINKING.match(content)
        return content[thinking.end() if thinking else 0 :].strip()

    @property
    def finished(self) -> bool:
        return self.choices[0].finish_reason != "length"

    @property
    def thought(self) -> bool:
        """Whether the model spent tokens on thinking, which servers report in several ways."""
        message, details = (
            self.choices[0].message,
            self.usage and self.usage.completion_tokens_details,
        )
        return bool(
            message.reasoning
            or message.reasoning_content
            or _THINKING.match(message.content or "")
            or (details and details.reasoning_tokens)
        )

    @property
    def tokens(self) -> list[Token]:
        """The answer's tokens. Servers list those of the thinking before them."""
        logprobs = self.choices[0].logprobs
        tokens = (logprobs and logprobs.content) or []
        if not self.thought:
            return tokens
        spelled, text = "", self.text
        for start in reversed(range(len(tokens))):
            spelled = tokens[start].token + spelled
            if text in spelled:
                return tokens[start:]
        return []

    @property
    def token_count(self) -> int:
        return (self.usage and self.usage.completion_tokens) or 0
