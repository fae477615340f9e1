"""Parsing a question from JSON or a form. Images come as bytes, never as a path or a URL."""

import asyncio
import base64
import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request

from moce.documents.limits import MAX_PIXELS
from moce.documents.open import ImageFile, open_file
from moce.pipelines.inputs import check_claim, check_length, check_question, open_inputs
from moce.reasoning.length import Length
from moce.schema.errors import InputError
from moce.server.errors import validation_error

LENGTH_HELP = "Whichever the question asks for, a word or phrase, or prose."

_DATA_URL = re.compile(r"data:[^,]{0,200};base64,", re.IGNORECASE)
_image_thread = ThreadPoolExecutor(1)

T = TypeVar("T")
Body = TypeVar("Body", bound=BaseModel)


@dataclass(frozen=True)
class ParsedRequest:
    images: Sequence[ImageFile]
    question: str
    options: Sequence[str]
    option_images: Sequence[ImageFile]
    length: str | None
    digest: bytes
    """A hash of the files."""
    claim: str | None = None


class AnswerRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    image: str | list[str] = Field(description="A base64 data URL, or a list of them.")
    question: str
    options: list[str] | None = Field(None, description="With these, the answer is a letter.")
    option_images: list[str] | None = Field(None, description="Options as data URLs.")
    length: Length | None = Field(None, description=LENGTH_HELP)


class CheckRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    image: str | list[str] = Field(description="A base64 data URL, or a list of them.")
    claim: str = Field(description="A caption, a statement, or an answer to the question.")
    question: str | None = None


_FILES = {"type": "array", "items": {"type": "string", "format": "binary"}}
_FORM = {
    "image": _FILES,
    "question": {"type": "string"},
    "options": {"type": "array", "items": {"type": "string"}},
    "option_images": _FILES,
    "length": {"type": "string", "enum": list(get_args(Length)), "description": LENGTH_HELP},
}
_CHECK_FORM = {"image": _FILES, "claim": {"type": "string"}, "question": {"type": "string"}}


def _body(form: dict[str, Any], needed: str, model: type[BaseModel]) -> dict[str, Any]:
    schema = {"type": "object", "properties": form, "required": ["image", needed]}
    lists = {"encoding": {"options": {"explode": True}}} if "options" in form else {}
    return {
        "required": True,
        "content": {
            "multipart/form-data": {"schema": schema, **lists},
            "application/json": {"schema": model.model_json_schema()},
        },
    }


REQUEST_BODY = _body(_FORM, "question", AnswerRequest)
CHECK_BODY = _body(_CHECK_FORM, "claim", CheckRequest)


async def in_thread(work: Callable[..., T], *arguments: Any) -> T:
    """Run image work off the event loop. One thread does it all, as each keeps its own heap."""
    return await asyncio.wrap_future(_image_thread.submit(work, *arguments))


async def parse_request(request: Request) -> ParsedRequest:
    if _is_json(request):
        return await in_thread(_from_json, await request.body())
    images, questions, options, option_images, lengths = await _form(request, _FORM)
    if len(questions) != 1:
        raise InputError(f"the form needs one question, and has {len(questions)}")
    if len(lengths) > 1:
        raise InputError(f"the form takes one length, and has {len(lengths)}")
    return await in_thread(checked_request, images, questions[0], options, option_images, *lengths)


async def parse_check(request: Request) -> ParsedRequest:
    if _is_json(request):
        sent = await in_thread(_validated, CheckRequest, await request.body())
        images = [sent.image] if isinstance(sent.image, str) else sent.image
        claims, questions = [sent.claim], [sent.question] if sent.question else []
    else:
        images, claims, questions = await _form(request, _CHECK_FORM)
    if len(claims) != 1 or len(questions) > 1:
        raise InputError("the form needs one claim, and takes at most one question")
    check_claim(claims[0])
    parsed = await in_thread(checked_request, images, (questions or claims)[0])
    return replace(parsed, question="".join(questions), claim=claims[0])


def _is_json(request: Request) -> bool:
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind not in ("application/json", "multipart/form-data"):
        raise HTTPException(
            415, "send the body as Content-Type: application/json or multipart/form-data"
        )
    return kind == "application/json"


async def _form(request: Request, names: Iterable[str]) -> list[list[Any]]:
    """The values of each of `names`."""
    # The guard has already bounded the whole body.
    async with request.form(max_part_size=2**62) as form:
        fields: dict[str, list[Any]] = {name: [] for name in names}
        for name, value in form.multi_items():
            if name not in fields:
                raise InputError(f"unknown field {name!r}; valid: {', '.join(fields)}")
            # A form sends an empty text for a field that was left blank.
            if value != "":
                fields[name].append(value if isinstance(value, str) else await value.read())
    return list(fields.values())


def _validated(model: type[Body], body: bytes) -> Body:
    try:
        return model.model_validate_json(body.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        raise validation_error(error.errors()) from None


def _from_json(body: bytes) -> ParsedRequest:
    sent = _validated(AnswerRequest, body)
    images = [sent.image] if isinstance(sent.image, str) else sent.image
    return checked_request(
        images, sent.question, sent.options or (), sent.option_images or (), sent.length
    )


def checked_request(
    images: Sequence[str | bytes],
    question: str,
    options: Sequence[str] = (),
    option_images: Sequence[str | bytes] = (),
    length: str | None = None,
) -> ParsedRequest:
    """The request with its files checked, so that bad input fails before it is queued."""
    check_question(images, question, options, option_images)
    check_length(length)
    files = [_file(sent, f"image {n}") for n, sent in enumerate(images, 1)]
    choices = [_file(sent, f"option image {n}") for n, sent in enumerate(option_images, 1)]
    if (pixels := sum(open_file(file).pixels for file in files + choices)) > MAX_PIXELS:
        raise HTTPException(
            413, f"the images have {pixels:,} pixels; the limit is {MAX_PIXELS:,} in all"
        )
    # Only the files are kept, since the pixels of a full queue might not fit in memory.
    open_inputs(files, question, options, choices)
    digest = sha256(b"".join(file.data for file in files + choices)).digest()
    return ParsedRequest(files, question, options, choices, length, digest)


def _file(sent: str | bytes, name: str) -> ImageFile:
    if isinstance(sent, bytes):
        return ImageFile(name, sent)
    if not (opening := _DATA_URL.match(sent)):
        raise InputError(
            f"{name}: send it as an upload, or as data:image/png;base64,...; "
            "the server reads no path and fetches no URL"
        )
    try:
        data = base64.b64decode("".join(sent[opening.end() :].split()), validate=True)
    except ValueError:
        raise InputError(f"{name}: the data URL is not valid base64") from None
    return ImageFile(name, data)
