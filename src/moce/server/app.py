"""The server's routes: the API under /v1, and the web page."""

import json
import time
from collections.abc import AsyncIterator
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, Response, StreamingResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from moce.pipelines.reason import cut_short
from moce.report.view import preview_query, render, view
from moce.schema.answer import Answer, CheckedAnswer
from moce.schema.errors import InputError
from moce.server import chat
from moce.server.errors import ErrorBody, error_body, error_response
from moce.server.guard import AccessRules
from moce.server.queue import Event, RequestQueue, ResultEvent, StageEvent
from moce.server.requests import (
    CHECK_BODY,
    REQUEST_BODY,
    ParsedRequest,
    in_thread,
    parse_check,
    parse_request,
)

_STATIC = Path(__file__).parent / "static"
_UNBUFFERED = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
_ERRORS: dict[int | str, dict[str, Any]] = {
    413: {"model": ErrorBody, "description": "The body or its images are too large"},
    429: {"model": ErrorBody, "description": "The queue is full"},
    "default": {"model": ErrorBody, "description": "Any other failure"},
}

ParsedBody = Annotated[ParsedRequest, Depends(parse_request)]


def make_app(queue: RequestQueue, rules: AccessRules) -> FastAPI:
    """The application. It checks neither key nor size, so wrap it in a `Guard`."""
    app: FastAPI = FastAPIOffline(
        title="moce",
        summary="Answers questions about images, and shows its evidence.",
        version=version("moce"),
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers=dict.fromkeys(
            (HTTPException, InputError, RequestValidationError),
            lambda _, error: error_response(error),
        ),
    )
    app.include_router(
        _api(queue),
        prefix="/v1",
        responses=_ERRORS,
        # This only describes the key, which the guard checks.
        dependencies=[Depends(HTTPBearer(auto_error=False))] if rules.key else [],
    )
    app.include_router(_page(queue), include_in_schema=False)
    app.mount("/static", StaticFiles(directory=_STATIC))

    @app.get("/health")
    async def health() -> dict[str, str | int]:
        """Answers once the models are loaded, however busy they are. It needs no key."""
        return {"status": "ok", "waiting": queue.waiting}

    return app


def _api(queue: RequestQueue) -> APIRouter:
    api = APIRouter()
    limit_warning = cut_short(queue.pipeline.config.answerer.max_tokens)
    card = {"id": chat.MODEL, "object": "model", "created": int(time.time()), "owned_by": "moce"}

    @api.post("/answer", openapi_extra={"requestBody": REQUEST_BODY})
    async def answer(parsed: ParsedBody) -> Answer:
        """The answer, with its support, steps and evidence."""
        return (await queue.answer(parsed)).answer

    @api.post("/check", openapi_extra={"requestBody": CHECK_BODY}, response_model=CheckedAnswer)
    async def check(parsed: Annotated[ParsedRequest, Depends(parse_check)]) -> Answer:
        """Whether the image bears out a claim: each small claim, with its support and citations."""
        return (await queue.answer(parsed)).answer

    @api.post("/chat/completions", response_model=chat.Completion)
    async def chat_completion(request: chat.ChatRequest) -> chat.Completion | Response:
        """The last message is the question, about the latest images that the user sent."""
        parsed = await in_thread(chat.parse_chat, request)
        if not request.stream:
            return chat.completion(request, await queue.answer(parsed), limit_warning)
        chunks = chat.chunks(request, queue.events(parsed), limit_warning)
        return StreamingResponse(chunks, headers=_UNBUFFERED, media_type="text/event-stream")

    @api.get("/models")
    async def models() -> dict[str, Any]:
        return {"object": "list", "data": [card]}

    @api.get("/models/{name}")
    async def model(name: str) -> dict[str, Any]:
        chat.check_model(name)
        return card

    return api


def _page(queue: RequestQueue) -> APIRouter:
    page = APIRouter()

    @page.get("/")
    async def index() -> Response:
        return FileResponse(_STATIC / "index.html")

    @page.get("/view.css")
    async def styles() -> Response:
        return Response(render("view.css"), media_type="text/css")

    @page.post("/view")
    async def answer_view(parsed: ParsedBody) -> Response:
        lines = _lines(queue.events(parsed))
        return StreamingResponse(lines, headers=_UNBUFFERED, media_type="application/jsonl")

    return page


async def _lines(events: AsyncIterator[Event]) -> AsyncIterator[str]:
    async for event in events:
        if isinstance(event, StageEvent):
            line: dict[str, Any] = {"stage": event.name, "ahead": event.ahead}
        elif isinstance(event, ResultEvent):
            line = {"html": await in_thread(_view, event)}
        else:
            line = error_body(event)
        yield json.dumps(line) + "\n"


def _view(result: ResultEvent) -> str:
    return view(preview_query(result.query, result.trace), result.answer)
