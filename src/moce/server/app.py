"""The server's routes: the API under /v1, and the web page."""

import time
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
from moce.report.view import render
from moce.schema.answer import Answer, CheckedAnswer
from moce.schema.errors import InputError
from moce.server import chat
from moce.server.clients import Sender
from moce.server.errors import ErrorBody, error_response
from moce.server.guard import AccessRules
from moce.server.jobs.routes import job_routes
from moce.server.jobs.store import JobStore
from moce.server.queue import RequestQueue
from moce.server.requests import (
    ANSWER_BODY,
    CHECK_BODY,
    ParsedRequest,
    in_thread,
    parse_answer,
    parse_check,
)

_STATIC = Path(__file__).parent / "static"
_UNBUFFERED = {"X-Accel-Buffering": "no"}
_ERRORS: dict[int | str, dict[str, Any]] = {
    413: {"model": ErrorBody, "description": "The body or its images are too large"},
    429: {"model": ErrorBody, "description": "The queue is full"},
    "default": {"model": ErrorBody, "description": "Any other failure"},
}

Asked = Annotated[ParsedRequest, Depends(parse_answer)]
Claimed = Annotated[ParsedRequest, Depends(parse_check)]


def make_app(queue: RequestQueue, store: JobStore, rules: AccessRules) -> FastAPI:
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
    (api := _api(queue)).include_router(job_routes(queue, store, rules))
    app.include_router(
        api,
        prefix="/v1",
        responses=_ERRORS,
        # This only describes the key, which the guard checks.
        dependencies=[Depends(HTTPBearer(auto_error=False))] if rules.key else [],
    )
    app.include_router(_page(), include_in_schema=False)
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

    @api.post("/answer", openapi_extra=ANSWER_BODY)
    async def answer(parsed: Asked, client: Sender) -> Answer:
        """The answer, with its support, steps and evidence."""
        return (await queue.answer(client.name, parsed)).answer

    @api.post("/check", openapi_extra=CHECK_BODY, response_model=CheckedAnswer)
    async def check(parsed: Claimed, client: Sender) -> Answer:
        """Whether the image bears out a claim: each small claim, with its support and citations."""
        return (await queue.answer(client.name, parsed)).answer

    @api.post("/chat/completions", response_model=chat.Completion)
    async def chat_completion(
        request: chat.ChatRequest, client: Sender
    ) -> chat.Completion | Response:
        """The last message is the question, about the latest images that the user sent."""
        parsed = await in_thread(chat.parse_chat, request)
        if not request.stream:
            return chat.completion(request, await queue.answer(client.name, parsed), limit_warning)
        events = queue.events(client.name, queue.question(parsed), parsed.digest)
        chunks = chat.chunks(request, events, limit_warning)
        return StreamingResponse(chunks, headers=_UNBUFFERED, media_type="text/event-stream")

    @api.get("/models")
    async def models() -> dict[str, Any]:
        return {"object": "list", "data": [card]}

    @api.get("/models/{name}")
    async def model(name: str) -> dict[str, Any]:
        chat.check_model(name)
        return card

    return api


def _page() -> APIRouter:
    page = APIRouter()

    @page.get("/")
    async def index() -> Response:
        return FileResponse(_STATIC / "index.html")

    @page.get("/view.css")
    async def styles() -> Response:
        return Response(render("view.css"), media_type="text/css")

    return page
