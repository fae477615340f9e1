"""Helpers for back ends that send chat messages to an engine: vLLM and OpenAI's API."""

import math
import re
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from PIL import Image

from moce.models.images import shrunk, within_limits
from moce.schema.backend import Prompt

TOP = 20
"""The most alternatives for a token that every engine will list."""

_CONTROL = re.compile(r"<(?=[^\s<>\d][^\s<>]{0,60}>)|\[(?=/?[A-Z_]{3,20}\])")
_MIN_PREFIX = 3


class TokenCount(threading.local):
    """The number of tokens generated for the current thread."""

    total = 0


def as_messages(
    prompt: Prompt, image_part: Callable[[Image.Image], dict[str, Any]]
) -> list[dict[str, Any]]:
    """The prompt as chat messages. Pictures come first, so the engine's prefix cache has them."""
    images = [within_limits(shrunk(picture.image, prompt.edge)) for picture in prompt.pictures]
    # The engine would read "<|im_end|>", "<image>" or "[INST]" as its control token.
    text = _CONTROL.sub(r"\g<0> ", prompt.context + prompt.text)
    return [{"role": "user", "content": [*map(image_part, images), {"type": "text", "text": text}]}]


def choice_scores(choices: Sequence[str], starts: Iterable[tuple[str, float]]) -> list[float]:
    """Each choice's log-probability, summed over the first tokens or words that begin it."""
    shares = [0.0] * len(choices)
    for start, log_probability in starts:
        word = start.strip(" \n*.,:()")
        for at, choice in enumerate(choices):
            begun = len(word) >= min(_MIN_PREFIX, len(choice)) and choice.lower().startswith(
                word.lower()
            )
            # The option "A" is not the article "a".
            if begun and (len(choice) > 1 or word == choice):
                shares[at] += math.exp(log_probability)
    return [math.log(min(share, 1.0)) if share else -math.inf for share in shares]
