"""The back end for any server with OpenAI's chat API, such as vLLM, llama.cpp or Ollama."""

import base64
import io
import logging
import math
import os
import re
import threading
from collections.abc import Sequence
from typing import Any, Literal
from urllib.parse import urlsplit

from PIL import Image
from pydantic import Field, ValidationError, field_validator

from moce.models.backends.completions import Completion
from moce.models.backends.messages import TOP, TokenCount, as_messages, choice_scores
from moce.models.libraries import import_extra
from moce.schema.backend import EVEN_ODDS, Abilities, JsonGrammar, Prompt, Reply
from moce.schema.errors import InputError, MoceError, ReplyError
from moce.schema.runtime import Options

log = logging.getLogger(__name__)

_SCORED_TOKENS = 4
_QUOTED = 200
_THINKING_TOKENS = 4096
_REFUSALS = {
    "logprobs": re.compile("logprob"),
    "temperature": re.compile("temperature"),
    "max_tokens": re.compile("support.*max_completion_tokens"),
}
"""For each setting that moce can do without, how a server's refusal of it reads."""
_GOING_WITHOUT = {
    "logprobs": "to give log-probabilities; going on without",
    "temperature": "a temperature of 0, so its answers may differ from run to run",
}


class OpenAIOptions(Options):
    backend: Literal["openai"] = "openai"
    url: str
    """There is no default, so that no picture goes to a server that the user did not name."""
    model: str = Field(min_length=1)
    key_variable: str | None = None
    """The environment variable that holds the key. Without it, `MOCE_API_KEY` is used if set."""
    timeout: float = Field(120, gt=0)
    retries: int = Field(2, ge=0, le=10)
    concurrency: int = Field(4, ge=1, le=256)
    reasoning_effort: str | None = Field(None, pattern=r"^[a-z]+$")
    """Sent as it is, such as `none` or `low`. Without it the server decides."""
    thinking_tokens: int | None = Field(None, ge=0, le=131_072)
    """Added to each reply's limit. Without it, 4,096 are added once the model is seen to think."""

    @field_validator("url")
    @classmethod
    def _plain(cls, url: str) -> str:
        """Check the URL. Errors do not quote it, since it may hold a key."""
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("a server's url looks like http://localhost:8000/v1")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError("a server's url is recorded, so put its key in MOCE_API_KEY instead")
        return url.rstrip("/")


def make_client(url: str, key: str, timeout: float, retries: int) -> Any:
    """An OpenAI client that sends only `key`, and not OPENAI_API_KEY or the account's ids."""
    import_extra("openai", "openai")
    from openai import DefaultHttpxClient, OpenAI, omit

    if not (key.isascii() and key.isprintable()):
        raise InputError("the server's key holds characters that cannot be sent")
    headers: dict[str, Any] = {"OpenAI-Organization": omit, "OpenAI-Project": omit}
    return OpenAI(
        base_url=url,
        api_key=key or "none",
        default_headers=headers | {"Authorization": f"Bearer {key or 'none'}"},
        timeout=timeout,
        max_retries=retries,
        # A redirect would take the request to a server that the user did not name.
        http_client=DefaultHttpxClient(follow_redirects=False),
    )


class OpenAIBackend:
    def __init__(self, options: OpenAIOptions) -> None:
        self.abilities = Abilities(grammar=False, scores=False, concurrency=options.concurrency)
        self._options = options
        self._client: Any = None
        self._key = ""
        self._refused: set[str] = set()
        self._thinks = False
        self._slots = threading.Semaphore(options.concurrency)
        self._tokens = TokenCount()

    @property
    def identity(self) -> str:
        """A server does not say which revision it runs, so its address stands in for that."""
        return f"{self._options.model}@{urlsplit(self._options.url).netloc}"

    @property
    def generated_tokens(self) -> int:
        return self._tokens.total

    @property
    def _thinking_room(self) -> int:
        given = self._options.thinking_tokens
        return _THINKING_TOKENS * self._thinks if given is None else given

    def load(self) -> None:
        if self._client is not None:
            return
        options = self._options
        self._key = os.environ.get(options.key_variable or "MOCE_API_KEY", "").strip()
        if options.key_variable and not self._key:
            raise InputError("key_variable must name an environment variable that holds a key")
        self._client = make_client(options.url, self._key, options.timeout, options.retries)

    def forget(self) -> None:
        """Does nothing: the server manages its own cache."""

    def generate(
        self, prompt: Prompt, *, max_tokens: int, grammar: str | None = None, guess: str = ""
    ) -> Reply:
        if isinstance(grammar, JsonGrammar):
            form = {"name": "reply", "schema": grammar.schema, "strict": True}
            reply = self._complete(
                prompt, max_tokens, 0, response_format={"type": "json_schema", "json_schema": form}
            )
        else:
            assert grammar is None, "servers have no grammar in common but JSON schemas"
            reply = self._complete(prompt, max_tokens, 1)
        total = min(sum(token.logprob for token in reply.tokens), 0.0)
        probability = math.exp(total) if reply.tokens else EVEN_ODDS
        return Reply(reply.text, probability, reply.finished)

    def score(self, prompt: Prompt, choices: Sequence[str]) -> list[float]:
        """If the server gives no log-probabilities, the choice that it writes has probability 1."""
        reply = self._complete(prompt, _SCORED_TOKENS, TOP)
        first = next((token for token in reply.tokens if token.token.strip(" \n*")), None)
        if first and first.top_logprobs:
            return choice_scores(choices, ((top.token, top.logprob) for top in first.top_logprobs))
        return choice_scores(choices, ((word, 0.0) for word in reply.text.split()[:1]))

    def _complete(self, prompt: Prompt, max_tokens: int, top: int, **more: Any) -> Completion:
        """`top` is the number of alternatives wanted for each token.

        Thinking counts against a server's limit, so a model that is seen to think gets more.
        """
        room = self._thinking_room
        reply = self._request(as_messages(prompt, _image_part), max_tokens, top, more)
        if not reply.thought:
            return reply
        self._thinks = True
        if not reply.finished and self._thinking_room > room:
            return self._complete(prompt, max_tokens, top, **more)
        if not (reply.finished or reply.text):
            raise ReplyError(
                f"{self._options.model} thought for {max_tokens + room} tokens and gave no answer; "
                "raise thinking_tokens, or lower reasoning_effort"
            )
        return reply

    def _request(
        self, messages: Any, max_tokens: int, top: int, more: dict[str, Any]
    ) -> Completion:
        """Send the request, and again without any setting that the server refuses."""
        self.load()
        from openai import APIError

        limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        settings: dict[str, Any] = {limit: max_tokens + self._thinking_room}
        if "temperature" not in self._refused:
            settings["temperature"] = 0
        if top and "logprobs" not in self._refused:
            settings |= {"logprobs": True, "top_logprobs": top}
        if self._options.reasoning_effort:
            settings["reasoning_effort"] = self._options.reasoning_effort
        try:
            with self._slots:
                response = self._client.chat.completions.with_raw_response.create(
                    model=self._options.model, messages=messages, **settings, **more
                )
            completion = Completion.model_validate_json(response.content)
        except APIError as error:
            if not (refused := _refused_setting(error, settings)):
                raise self._explain(error) from None
            if refused in _GOING_WITHOUT and refused not in self._refused:
                log.warning("%s refuses %s", self._options.url, _GOING_WITHOUT[refused])
            self._refused.add(refused)
            # Only reasoning models refuse `max_tokens`, and they may refuse a small limit too.
            self._thinks |= refused == "max_tokens"
            return self._request(messages, max_tokens, top, more)
        except ValidationError:
            raise ReplyError(
                f"{self._options.url} sent something other than a chat reply"
            ) from None
        self._tokens.total += completion.token_count
        return completion

    def _explain(self, error: Exception) -> MoceError:
        """A `ReplyError` if only this question fails, or else a `MoceError`, which ends a batch."""
        from openai import APIStatusError, APITimeoutError

        options = self._options
        if isinstance(error, APITimeoutError):
            return ReplyError(
                f"{options.url} gave no reply in {options.timeout:g} s; "
                "raise timeout, or lower concurrency"
            )
        if not isinstance(error, APIStatusError):
            return MoceError(f"could not reach {options.url}; check url, and that the server runs")
        status = error.status_code
        if status in (401, 403):
            # Omit the server's message, which often quotes part of the key.
            variable = options.key_variable or "MOCE_API_KEY"
            return MoceError(f"{options.url} refused the key ({status}); set it in {variable}")
        body = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        said = str(body or "").replace(self._key, "[key]") if self._key else str(body or "")
        message = f"{options.url} answered {status}: {' '.join(said.split())[:_QUOTED]}"
        if status < 400 or status in (404, 405):
            return MoceError(f"{message} (check url, which mostly ends in /v1, and model)")
        return ReplyError(message)


def _refused_setting(error: Exception, sent: dict[str, Any]) -> str | None:
    from openai import APIStatusError

    said = str(error).lower() if isinstance(error, APIStatusError) else ""
    return next(
        (name for name, text in _REFUSALS.items() if name in sent and text.search(said)), None
    )


def _image_part(image: Image.Image) -> dict[str, Any]:
    """The image as a message part. PNG keeps small print, and no metadata is copied."""
    encoded = io.BytesIO()
    Image.frombytes("RGB", image.size, image.tobytes()).save(encoded, "PNG", compress_level=1)
    url = "data:image/png;base64," + base64.b64encode(encoded.getvalue()).decode()
    return {"type": "image_url", "image_url": {"url": url}}
