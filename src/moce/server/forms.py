"""Multipart forms: their description for /docs, and reading one by that description."""

from collections.abc import Mapping
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request

from moce.documents.open import ImageFile
from moce.schema.errors import InputError

MULTIPART, JSON = "multipart/form-data", "application/json"
_LONGEST_NAME = 1_000

Form = Mapping[str, Mapping[str, Any]]
"""The JSON Schema of each field."""


# Without an empty default, /docs fills each field with the word "string", and sends that.
def text(description: str = "", **more: Any) -> dict[str, Any]:
    return {"type": "string", "description": description, "default": "", **more}


def texts(description: str) -> dict[str, Any]:
    return {"type": "array", "items": {"type": "string"}, "description": description, "default": []}


def files(description: str) -> dict[str, Any]:
    """/docs shows one place for a file, unless this is given an empty default."""
    items = {"type": "string", "format": "binary"}
    return {"type": "array", "items": items, "description": description}


def described(form: Form, *needed: str, json: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """A route's `openapi_extra`. `json` describes the same request as a JSON body."""
    schema = {"type": "object", "properties": form, "required": needed}
    repeated = {name: {"explode": True} for name, own in form.items() if "items" in own}
    content = {MULTIPART: {"schema": schema, "encoding": repeated}} | ({JSON: json} if json else {})
    return {"requestBody": {"required": True, "content": content}}


def body_type(request: Request, *accepted: str) -> str:
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind not in accepted:
        raise HTTPException(415, f"send the body as Content-Type: {' or '.join(accepted)}")
    return kind


async def read_form(request: Request, form: Form) -> dict[str, Any]:
    """A list for each field that may be repeated, and a text or `None` for each other one."""
    body_type(request, MULTIPART)
    fields: dict[str, list[Any]] = {name: [] for name in form}
    # The guard has already bounded the whole body.
    async with request.form(max_part_size=2**62) as sent:
        for name, value in sent.multi_items():
            if name not in form:
                raise InputError(f"unknown field {name!r}; valid: {', '.join(form)}")
            if isinstance(value, str):
                # A form sends an empty text for a field that was left blank.
                fields[name] += [value] * bool(value)
            elif "format" in form[name].get("items", ()):
                fields[name].append(ImageFile(_name(value.filename), await value.read()))
            else:
                raise InputError(f"{name} was sent as a file, and is not text")
    for name, values in fields.items():
        if "items" not in form[name] and values[1:]:
            raise InputError(f"the form takes one {name}, and has {len(values)}")
    return {n: own if "items" in form[n] else next(iter(own), None) for n, own in fields.items()}


def _name(sent: str | None) -> str:
    """It is only ever shown, and never used as a path."""
    if len(name := sent or "the file") > _LONGEST_NAME:
        raise InputError(f"a file's name has more than {_LONGEST_NAME:,} characters")
    # Browsers escape the quotation mark.
    return "".join(c if c.isprintable() else " " for c in name.replace("%22", '"'))
