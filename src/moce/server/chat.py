"""OpenAI's chat API: from messages to one question, and from its result to a completion."""

import json
import re
import time
from collections.abc import AsyncIterator
from string import ascii_uppercase
from typing import Annotated, Any, Literal
from uuid import uuid4

from pydantic import BaseModel, BeforeValidator, Field
from starlette.exceptions import HTTPException

from moce.reasoning.length import Length
from moce.reasoning.prompts import LETTER
from moce.schema.answer import Answer, Trace
from moce.schema.errors import InputError
from moce.server.errors import error_body
from moce.server.queue import Event, ResultEvent, StageEvent
from moce.server.requests import LENGTH_HELP, ParsedRequest, checked_request

MODEL = "moce"

_OPTION = re.compile(r"\(?([A-Z])[.):]\s+(\S.*)")
_HEADING = re.compile(r"(?:options|choices):?", re.IGNORECASE)


class TextPart(BaseModel):
    type: Literal["text"]
    text: str


class ImageUrl(BaseModel):
    url: str = Field(description="A base64 data URL.")


class ImagePart(BaseModel):
    type: Literal["image_url"]
    image_url: ImageUrl


class File(BaseModel):
    file_data: str | None = Field(None, description="A PDF or an image in base64, or its data URL.")

    @property
    def url(self) -> str:
        if self.file_data is None:
            raise InputError("the chat API keeps no files, so send file_data in place of a file_id")
        is_url = ":" in self.file_data
        return self.file_data if is_url else f"data:;base64,{self.file_data}"


class FilePart(BaseModel):
    type: Literal["file"]
    file: File


Parts = list[Annotated[TextPart | ImagePart | FilePart, Field(discriminator="type")]]


def _as_parts(content: Any) -> Any:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


class Message(BaseModel):
    role: str
    content: Annotated[
        Parts, BeforeValidator(_as_parts, json_schema_input_type=str | Parts | None)
    ] = []

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.content if isinstance(part, TextPart)).strip()

    @property
    def images(self) -> list[str]:
        return [
            part.image_url.url if isinstance(part, ImagePart) else part.file.url
            for part in self.content
            if not isinstance(part, TextPart)
        ]


class ResponseFormat(BaseModel):
    type: Literal["text"]


class ChatRequest(BaseModel):
    """Sampling settings and token limits are accepted, and have no effect."""

    model: str = MODEL
    messages: list[Message] = Field(min_length=1)
    stream: bool | None = False
    n: Literal[1] | None = 1
    response_format: ResponseFormat | None = None
    tool_choice: Literal["none", "auto"] | None = None
    length: Length | None = Field(None, description=LENGTH_HELP)


class TracedAnswer(Answer):
    trace: Trace


class ChatReply(BaseModel):
    role: Literal["assistant"] = "assistant"
    content: str = Field(description="The bare answer. Empty if it is not in the picture.")


class ChatChoice(BaseModel):
    index: Literal[0] = 0
    message: ChatReply
    finish_reason: Literal["stop", "length"]


class Completion(BaseModel):
    id: str = Field(default_factory=lambda: f"chatcmpl-{uuid4().hex}")
    object: Literal["chat.completion"] = "chat.completion"
    created: int = Field(default_factory=lambda: int(time.time()))
    model: str = MODEL
    choices: list[ChatChoice]
    moce: TracedAnswer | None = Field(None, description="The full result, and how it came about.")


def check_model(name: str) -> None:
    if name != MODEL:
        raise HTTPException(404, f"the only model here is {MODEL!r}, not {name!r}")


def parse_chat(request: ChatRequest) -> ParsedRequest:
    """The last message as a question about the images that the user sent most recently."""
    check_model(request.model)
    if request.messages[-1].role != "user":
        raise InputError("the last message has to be the user's question")
    sent = [m.images for m in request.messages if m.role == "user" and m.images]
    if not sent:
        raise InputError(
            "no message has an image; add a part of type image_url or file with a data URL"
        )
    return checked_request(
        sent[-1], *split_options(request.messages[-1].text), length=request.length
    )


def split_options(text: str) -> tuple[str, list[str]]:
    """The question, and the choices on the lines after it that are lettered from A on."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    found = [_OPTION.fullmatch(line) for line in lines]
    start = max((at for at, match in enumerate(found) if match and match[1] == "A"), default=0)
    options = []
    for letter, match in zip(ascii_uppercase, found[start:], strict=False):
        if not match or match[1] != letter:
            break
        options.append(match[2])
    end = start + len(options)
    # A further lettered line means that a choice has several lines, and the list is not whole.
    if not start or len(options) < 2 or any(found[end:]):
        return text, []
    before = lines[: start - 1 if _HEADING.fullmatch(lines[start - 1]) else start]
    # The pipeline gives that instruction itself, after the options.
    return "\n".join(before + [line for line in lines[end:] if line != LETTER]), options


def completion(request: ChatRequest, result: ResultEvent, limit_warning: str) -> Completion:
    """The result in OpenAI's form. `limit_warning` marks an answer that was cut short."""
    full = TracedAnswer(**dict(result.answer), trace=result.trace)
    if any(message.text for message in request.messages[:-1]):
        full.warnings.append("only the last message's text was read")
    reason: Literal["stop", "length"] = "length" if limit_warning in full.warnings else "stop"
    choice = ChatChoice(message=ChatReply(content=full.answer or ""), finish_reason=reason)
    return Completion(choices=[choice], moce=full)


async def chunks(
    request: ChatRequest, events: AsyncIterator[Event], limit_warning: str
) -> AsyncIterator[str]:
    """Server-sent events. The answer comes whole, since the verdict may overrule the model."""
    head = Completion(choices=[]).model_dump(include={"id", "created", "model"})

    def chunk(delta: dict[str, str], reason: str | None = None, **more: Any) -> str:
        choices = [{"index": 0, "delta": delta, "finish_reason": reason}]
        return _event(head | {"object": "chat.completion.chunk", "choices": choices} | more)

    yield chunk({"role": "assistant", "content": ""})
    async for event in events:
        if isinstance(event, StageEvent):
            yield f": {event.name}\n\n"
        elif isinstance(event, ResultEvent):
            whole = completion(request, event, limit_warning).model_dump(mode="json")
            (choice,) = whole["choices"]
            yield chunk({"content": choice["message"]["content"]})
            yield chunk({}, choice["finish_reason"], moce=whole["moce"])
        else:
            yield _event(error_body(event))
    yield "data: [DONE]\n\n"


def _event(data: dict[str, Any]) -> str:
    return f"data: {json.dumps(data)}\n\n"
