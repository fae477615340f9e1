"""The protocols of a vision-language model and a text embedder, and a reply's `<answer>` tag."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from moce.schema.query import Picture

EVEN_ODDS = 0.5
"""Stands in for the probability of a reply where a server reports none."""
ANSWER_TAG = re.compile(r"<answer>(.*?)</answer>", re.IGNORECASE | re.DOTALL)
BLANK_LINE = "\n\n"
"""Ends a rationale, before the tag."""


@dataclass(frozen=True)
class Prompt:
    """Pictures, then context, then text: what varies least comes first, so that it is reused."""

    pictures: tuple[Picture, ...]
    text: str
    context: str = ""
    edge: int | None = None
    """The longest side at which pictures are shown. `None` is the model's own default."""
    letters: str = ""
    """The options of a multiple-choice question. The text's last line then asks for one."""


@dataclass(frozen=True)
class Reply:
    text: str
    probability: float
    """The model's probability of the whole reply."""
    finished: bool = True
    """False if the token limit ended it."""
    rationale: str = ""
    """What a reasoning model wrote before `text`."""


@dataclass(frozen=True)
class Abilities:
    grammar: bool
    """Whether it follows any Lark grammar. If not, it is given only a `JsonGrammar`."""
    scores: bool
    """Whether `score` is exact. If not, a choice that the engine omits gets minus infinity."""
    concurrency: int = 1
    """How many threads gain by calling it at once. Above 1, it must be safe to do so."""


class JsonGrammar(str):
    """The Lark grammar of a JSON schema. Back ends that take no grammar read its `schema`."""

    schema: dict[str, Any]

    def __new__(cls, schema: dict[str, Any]) -> "JsonGrammar":
        # Given a choice of white space, a small model may write nothing else.
        layout = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
        text = json.dumps(schema | {"x-guidance": layout})
        grammar = super().__new__(cls, f'start: " "? reply\nreply: %json {text}')
        grammar.schema = schema
        return grammar


class Backend(Protocol):
    abilities: Abilities

    @property
    def generated_tokens(self) -> int:
        """A running total. A back end with concurrency keeps one for each thread."""

    @property
    def identity(self) -> str:
        """The model as `name@revision`, known without loading it."""

    def load(self) -> None:
        """Load the weights, if that has not happened yet."""

    def forget(self) -> None:
        """Clear the cached encodings of earlier pictures."""

    def generate(
        self, prompt: Prompt, *, max_tokens: int, grammar: str | None = None, guess: str = ""
    ) -> Reply:
        """Decode greedily. `grammar` is in Lark syntax; `guess` is a likely reply, for speed."""

    def score(self, prompt: Prompt, choices: Sequence[str]) -> list[float]:
        """The log-probability that the reply begins with each choice."""


class Embedder(Protocol):
    def load(self) -> None:
        """Load the weights, if that has not happened yet."""

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One unit vector for each text."""


def tagged(answer: str) -> str:
    return f"<answer>{answer}</answer>"


def untagged(reply: str) -> str:
    """The text in the last answer tag, or the whole reply if it has none."""
    tags = ANSWER_TAG.findall(reply)
    return tags[-1].strip() if tags else reply
