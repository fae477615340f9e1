"""HTTP errors: a status and one line, in the form that OpenAI's clients read."""

import json
import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.responses import Response

from moce.schema.errors import InputError, MoceError, ReplyError

log = logging.getLogger(__name__)

_MAX_CHARACTERS = 400


class ErrorDetail(BaseModel):
    message: str
    type: str
    code: int


class ErrorBody(BaseModel):
    error: ErrorDetail


def http_error(error: Exception) -> HTTPException:
    """A new HTTP error for `error`. It omits the traceback, which keeps images in memory."""
    if isinstance(error, HTTPException):
        return HTTPException(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        return validation_error(error.errors())
    if isinstance(error, InputError):
        return HTTPException(400, str(error))
    if isinstance(error, MoceError):
        log.warning("%s", error)
        return HTTPException(502 if isinstance(error, ReplyError) else 503, str(error))
    log.error("A question failed: %s: %s", type(error).__name__, error)
    return HTTPException(
        500, f"the question failed with {type(error).__name__}; see the server's log"
    )


def validation_error(problems: Sequence[Mapping[str, Any]]) -> HTTPException:
    """An HTTP error for pydantic's errors. An unknown key goes first, as it explains others."""
    problem = min(problems, key=lambda problem: problem["type"] != "extra_forbidden")
    if problem["type"] == "json_invalid":
        return HTTPException(400, f"the body is not valid JSON: {problem['ctx']['error']}")
    if isinstance(problem["input"], bytes):
        return HTTPException(415, "send the body as Content-Type: application/json")
    place = ".".join(map(str, problem["loc"])).removeprefix("body.")
    return HTTPException(400, f"{place or 'body'}: {problem['msg']}")


def error_body(failure: HTTPException) -> dict[str, Any]:
    message = " ".join(failure.detail.split())
    if len(message) > _MAX_CHARACTERS:
        # It quotes the request, and says what is wrong either before that or after.
        message = f"{message[: _MAX_CHARACTERS // 2]} ... {message[-_MAX_CHARACTERS // 2 :]}"
    kind = HTTPStatus(failure.status_code).name.lower()
    return {"error": {"message": message, "type": kind, "code": failure.status_code}}


def error_response(error: Exception) -> Response:
    failure = http_error(error)
    body = json.dumps(error_body(failure))
    return Response(body, failure.status_code, failure.headers, "application/json")
