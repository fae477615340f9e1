"""The routes."""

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
from moce.report.subject import subject_of
from moce.report.view import render, view
from moce.schema.answer import Answer
from moce.schema.errors import InputError
from moce.server import chat
from moce.server.errors import Failure, body_of, invalid, response_for
from moce.server.guard import Rules
from moce.server.queue import Desk, Event, Result, Stage
from moce.server.requests import REQUEST_BODY, Ask, aside, read_ask

_STATIC = Path(__file__).parent / "static"
_UNBUFFERED = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
_FAILURES: dict[int | str, dict[str, Any]] = {
    413: {"model": Failure, "description": "The body or its images are too large"},
    429: {"model": Failure, "description": "The queue is full"},
    "default": {"model": Failure, "description": "Any other failure"},
}

Asked = Annotated[Ask, Depends(read_ask)]


def make_app(desk: Desk, rules: Rules) -> FastAPI:
    """To be put behind a `Guard`."""
    app: FastAPI = FastAPIOffline(
        title="moce",
        summary="Answers questions about images, and shows its evidence.",
        version=version("moce"),
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={
            HTTPException: lambda _, error: response_for(error),
            InputError: lambda _, error: response_for(error),
            RequestValidationError: lambda _, error: response_for(invalid(error.errors())),
        },
    )
    app.include_router(
        _api(desk),
        prefix="/v1",
        responses=_FAILURES,
        # This only describes the key, which the guard checks.
        dependencies=[Depends(HTTPBearer(auto_error=False))] if rules.key else [],
    )
    app.include_router(_page(desk), include_in_schema=False)
    app.mount("/static", StaticFiles(directory=_STATIC))

    @app.get("/health")
    async def health() -> dict[str, str | int]:
        """Answers once the models are loaded, however busy they are. It needs no key."""
        return {"status": "ok", "waiting": desk.waiting}

    return app


def _api(desk: Desk) -> APIRouter:
    api = APIRouter()
    cut = cut_short(desk.pipeline.config.answerer.max_tokens)
    card = {"id": chat.MODEL, "object": "model", "created": int(time.time()), "owned_by": "moce"}

    @api.post("/answer", openapi_extra={"requestBody": REQUEST_BODY})
    async def answer(ask: Asked) -> Answer:
        """The answer, with its support, steps and evidence."""
        return (await desk.answer(ask)).answer

    @api.post("/chat/completions", response_model=chat.Completion)
    async def chat_completion(request: chat.ChatRequest) -> chat.Completion | Response:
        """The last message is the question, about the latest images that the user sent."""
        ask = await aside(chat.ask_in, request)
        if not request.stream:
            return chat.completion(request, await desk.answer(ask), cut)
        chunks = chat.chunks(request, desk.events(ask), cut)
        return StreamingResponse(chunks, headers=_UNBUFFERED, media_type="text/event-stream")

    @api.get("/models")
    async def models() -> dict[str, Any]:
        return {"object": "list", "data": [card]}

    @api.get("/models/{name}")
    async def model(name: str) -> dict[str, Any]:
        chat.check_model(name)
        return card

    return api


def _page(desk: Desk) -> APIRouter:
    page = APIRouter()

    @page.get("/")
    async def index() -> Response:
        return FileResponse(_STATIC / "index.html")

    @page.get("/view.css")
    async def styles() -> Response:
        return Response(render("view.css"), media_type="text/css")

    @page.post("/view")
    async def shown(ask: Asked) -> Response:
        lines = _lines(desk.events(ask))
        return StreamingResponse(lines, headers=_UNBUFFERED, media_type="application/jsonl")

    return page


async def _lines(events: AsyncIterator[Event]) -> AsyncIterator[str]:
    async for event in events:
        if isinstance(event, Stage):
            line: dict[str, Any] = {"stage": event.name, "ahead": event.ahead}
        elif isinstance(event, Result):
            line = {"html": await aside(_view, event)}
        else:
            line = body_of(event)
        yield json.dumps(line) + "\n"


def _view(result: Result) -> str:
    return view(subject_of(result.query, result.trace), result.answer)
