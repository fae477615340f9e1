"""Parsing a question from JSON or a form. Images come as bytes, never as a path or a URL."""

import asyncio
import base64
import re
from collections.abc import Callable, Container, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import count
from typing import Any, TypeVar, get_args

from PIL import UnidentifiedImageError
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request

from moce.documents.limits import MAX_PIXELS
from moce.documents.open import ImageFile, open_file
from moce.pipelines.inputs import (
    MAX_FILES,
    Folder,
    check_claim,
    check_length,
    check_question,
    open_inputs,
)
from moce.reasoning.length import Length
from moce.schema.errors import InputError
from moce.schema.query import Pages
from moce.server import forms
from moce.server.errors import validation_error

LENGTH_HELP = "Whichever the question asks for, a word or phrase, or prose."
_FOLDER_HELP = "Whether the files are searched and summed as a folder, in place of seen together."
_CLAIM_HELP = "A caption, a statement, or an answer to the question."
_OPTIONS_HELP = "With these, the answer is a letter."

_DATA_URL = re.compile(r"data:[^,]{0,200};base64,", re.IGNORECASE)
_image_thread = ThreadPoolExecutor(1)

T = TypeVar("T")
Sent = Sequence[str | ImageFile]
"""Data URLs or uploads."""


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


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    image: str | list[str] = Field(description="A base64 data URL, or a list of them.")
    folder: bool = Field(False, description=_FOLDER_HELP)


class AnswerRequest(_Request):
    question: str
    options: list[str] | None = Field(None, description=_OPTIONS_HELP)
    option_images: list[str] | None = Field(None, description="Options as data URLs.")
    length: Length | None = Field(None, description=LENGTH_HELP)


class CheckRequest(_Request):
    claim: str = Field(description=_CLAIM_HELP)
    question: str | None = None


_IMAGES = forms.files("Images or PDFs.")
_FOLDER = {"type": "boolean", "default": False, "description": _FOLDER_HELP}
ANSWER_FORM = {
    "image": _IMAGES,
    "question": forms.text(),
    "options": forms.texts(_OPTIONS_HELP),
    "option_images": forms.files("Options as images.") | {"default": []},
    "length": {"type": "string", "enum": list(get_args(Length)), "description": LENGTH_HELP},
    "folder": _FOLDER,
}
CHECK_FORM = {
    "image": _IMAGES,
    "claim": forms.text(_CLAIM_HELP),
    "question": forms.text(),
    "folder": _FOLDER,
}


def _body(form: forms.Form, model: type[BaseModel], needed: str, sample: str) -> dict[str, Any]:
    example = {"image": "data:image/png;base64,...", needed: sample}
    json = {"schema": model.model_json_schema(), "example": example}
    return forms.described(form, "image", needed, json=json)


ANSWER_BODY = _body(ANSWER_FORM, AnswerRequest, "question", "What is the total?")
CHECK_BODY = _body(CHECK_FORM, CheckRequest, "claim", "The total is 13.80.")


async def in_thread(work: Callable[..., T], *arguments: Any) -> T:
    """Run image work off the event loop. One thread does it all, as each keeps its own heap."""
    return await asyncio.wrap_future(_image_thread.submit(work, *arguments))


async def parse_answer(request: Request) -> ParsedRequest:
    return await in_thread(from_fields, await _fields(request, ANSWER_FORM, AnswerRequest))


async def parse_check(request: Request) -> ParsedRequest:
    return await in_thread(from_fields, await _fields(request, CHECK_FORM, CheckRequest))


async def _fields(request: Request, form: forms.Form, model: type[BaseModel]) -> dict[str, Any]:
    if forms.body_type(request, forms.JSON, forms.MULTIPART) == forms.MULTIPART:
        return await forms.read_form(request, form)
    body = (await request.body()).removeprefix(b"\xef\xbb\xbf")
    try:
        return dict(await in_thread(model.model_validate_json, body))
    except ValidationError as error:
        raise validation_error(error.errors()) from None


def from_fields(sent: Mapping[str, Any]) -> ParsedRequest:
    """From the fields of a question, or of a check, which are those that have a `claim`."""
    images = [sent["image"]] if isinstance(sent["image"], str) else sent["image"]
    if (folder := str(sent["folder"] or False).lower()) not in ("true", "false"):
        raise InputError(f"folder must be true or false, not {folder!r}")
    if "claim" in sent:
        check_claim(sent["claim"])
        parsed = checked_request(images, sent["question"] or sent["claim"], folder=folder == "true")
        return replace(parsed, question=sent["question"] or "", claim=sent["claim"])
    if sent["question"] is None:
        raise InputError("the form needs one question, and has none")
    choices = sent["options"] or (), sent.get("option_images") or ()
    return checked_request(images, sent["question"], *choices, sent["length"], folder == "true")


def checked_request(
    images: Sent,
    question: str,
    options: Sequence[str] = (),
    option_images: Sent = (),
    length: str | None = None,
    folder: bool = False,
) -> ParsedRequest:
    """The request with its files checked, so that bad input fails before it is queued."""
    check_question(images[:1] if folder else images, question, options, option_images)
    check_length(length)
    files: Sequence[ImageFile] = uploads(images)
    choices = uploads(option_images, "option image")
    if folder:
        # Its pages are drawn one at a time, and a file that cannot be read is only a warning.
        files = Folder(files)
    elif (pixels := sum(opened(file).pixels for file in (*files, *choices))) > MAX_PIXELS:
        raise HTTPException(
            413, f"the images have {pixels:,} pixels; the limit is {MAX_PIXELS:,} in all"
        )
    # Only the files are kept, since the pixels of a full queue might not fit in memory.
    open_inputs(files, question, options, choices)
    digest = sha256(b"".join(sha256(file.data).digest() for file in (*files, *choices))).digest()
    return ParsedRequest(files, question, options, choices, length, digest)


def uploads(sent: Sent, noun: str = "image") -> list[ImageFile]:
    """The files, each under a name of its own."""
    if len(sent) > MAX_FILES:
        raise InputError(f"{len(sent):,} files were sent; the limit is {MAX_FILES}")
    files: dict[str, ImageFile] = {}
    for number, one in enumerate(sent, 1):
        file = one if isinstance(one, ImageFile) else _from_url(one, f"{noun} {number}")
        name = unused_name(file.name, files)
        files[name] = replace(file, name=name)
    return list(files.values())


def unused_name(name: str, taken: Container[str]) -> str:
    numbered = (f"{name} ({number})" if number > 1 else name for number in count(1))
    return next(own for own in numbered if own not in taken)


def opened(file: ImageFile) -> Pages:
    """Of a file of another kind, the error says what to do."""
    try:
        return open_file(file)
    except InputError as error:
        if not isinstance(error.__cause__, UnidentifiedImageError):
            raise
        raise InputError(
            f"{file.name}: damaged, or neither an image nor a PDF. "
            "Save or print it as a PDF, a PNG or a JPEG, and send that"
        ) from None


def _from_url(sent: str, name: str) -> ImageFile:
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
