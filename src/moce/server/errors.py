"""Failures as a status and one line, in the shape that OpenAI's clients read."""

import json
import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.responses import Response

from moce.schema.errors import InputError, MoceError, ReplyError

log = logging.getLogger(__name__)

_MOST_CHARACTERS = 400


class Problem(BaseModel):
    message: str
    type: str
    code: int


class Failure(BaseModel):
    error: Problem


class Refusal(HTTPException):
    """Raised with a status, a message and perhaps headers."""


def refusal_for(error: Exception) -> HTTPException:
    """It holds no traceback, and so none of the images in its frames."""
    if isinstance(error, HTTPException):
        return Refusal(error.status_code, error.detail, error.headers)
    if isinstance(error, InputError):
        return Refusal(400, str(error))
    if isinstance(error, MoceError):
        log.warning("%s", error)
        return Refusal(502 if isinstance(error, ReplyError) else 503, str(error))
    log.error("A question failed: %s: %s", type(error).__name__, error)
    return Refusal(500, f"the question failed with {type(error).__name__}; see the server's log")


def invalid(problems: Sequence[Mapping[str, Any]]) -> Refusal:
    """From pydantic's errors. A misspelt key comes first: it is why another is missing."""
    problem = min(problems, key=lambda problem: problem["type"] != "extra_forbidden")
    if problem["type"] == "json_invalid":
        return Refusal(400, f"the body is not valid JSON: {problem['ctx']['error']}")
    if isinstance(problem["input"], bytes):
        return Refusal(415, "send the body as Content-Type: application/json")
    place = ".".join(map(str, problem["loc"])).removeprefix("body.")
    return Refusal(400, f"{place or 'body'}: {problem['msg']}")


def body_of(refusal: HTTPException) -> dict[str, Any]:
    message = " ".join(refusal.detail.split())
    if len(message) > _MOST_CHARACTERS:
        # It quotes the request, and says what is wrong either before that or after.
        message = f"{message[: _MOST_CHARACTERS // 2]} ... {message[-_MOST_CHARACTERS // 2 :]}"
    kind = HTTPStatus(refusal.status_code).name.lower()
    return {"error": {"message": message, "type": kind, "code": refusal.status_code}}


def response_for(error: Exception) -> Response:
    refusal = refusal_for(error)
    body = json.dumps(body_of(refusal))
    return Response(body, refusal.status_code, refusal.headers, "application/json")
