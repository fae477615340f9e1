"""The routes under /v1/jobs."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Depends, Path, Query
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from moce.documents.limits import MAX_BYTES
from moce.documents.open import ImageFile
from moce.extract.corrections import Cell, Correction
from moce.pipelines.inputs import Folder
from moce.records.schema import KINDS
from moce.schema.errors import InputError
from moce.server import forms
from moce.server.clients import HEADER, Client, Sender
from moce.server.guard import AccessRules
from moce.server.jobs import extraction, questions, tables
from moce.server.jobs.runner import QUESTIONS, JobRunner, Worker
from moce.server.jobs.store import Job, JobStore, Kind, StoredFile, Upload
from moce.server.jobs.views import Format, JobList, JobResults, JobState, Views, page_image
from moce.server.queue import RequestQueue
from moce.server.requests import ANSWER_FORM, CHECK_FORM, from_fields, in_thread, opened, uploads

_WORKERS: dict[Kind, Worker] = {
    "answer": questions.work,
    "check": questions.work,
    "extract": extraction.work,
    "tables": tables.work,
}
_MEDIA: dict[Format, str] = {
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "csv": "text/csv",
    "jsonl": "application/jsonl",
    "html": "text/html",
    "json": "application/json",
}
_FILES = {"file": forms.files("Images or PDFs.")}
_SOURCES = _FILES | {"files_of": forms.text("The id of a job whose files are to be used.")}
_FORMS: dict[Kind, forms.Form] = {
    "answer": _SOURCES | {k: v for k, v in ANSWER_FORM.items() if "image" not in k},
    "check": _SOURCES | {k: v for k, v in CHECK_FORM.items() if "image" not in k},
    "extract": _SOURCES
    | {
        "schema": forms.text(f"{', '.join(KINDS)}, or the text of a JSON Schema."),
        "field": forms.texts("NAME=QUESTION, or a name alone."),
    },
    "tables": _SOURCES,
}
_SUMMARIES: dict[Kind, str] = {
    "answer": "Begin to answer a question",
    "check": "Begin to check a claim",
    "extract": "Begin to read the same fields from each file",
    "tables": "Begin to read each file's tables",
}

Line = dict[str, Any]
"""As `moce extract` writes it."""
Position = Annotated[int, Path(ge=0, description="The file's index in the job, from 0.")]


class _Jobs:
    """What the routes share."""

    def __init__(self, queue: RequestQueue, store: JobStore, most: int) -> None:
        self.queue, self.store = queue, store
        self.runner = JobRunner(queue, store, _WORKERS, most)
        self.views = Views(store, self.runner)
        self._correcting = asyncio.Lock()

    def own(self, id: str, client: Sender) -> Job:
        """Another client's job is as unknown as one that never was."""
        if not (job := self.store.job(client.owner, id)):
            raise HTTPException(404, f"there is no such job, or it was made with another {HEADER}")
        return job

    def kept(self, id: str, client: Sender) -> Job:
        if (job := self.own(id, client)).expired:
            raise HTTPException(410, "the job's time ran out, and its files were deleted")
        return job

    def file(self, job: Job, position: int) -> StoredFile:
        if position >= len(files := self.store.files(job)):
            raise HTTPException(404, f"the job has {len(files)} files, counted from 0")
        return files[position]

    async def create(self, kind: Kind, sent: dict[str, Any], client: Client) -> JobState:
        self.runner.check_room()
        earlier = await to_thread.run_sync(self._files_of, sent.pop("files_of"), client)
        files = await in_thread(uploads, [*earlier, *sent.pop("file")])
        if kind in QUESTIONS:
            parsed = await in_thread(from_fields, sent | {"image": files})
            sent["folder"] = isinstance(parsed.images, Folder)
        elif kind == "extract":
            given = sent["schema"], sent["field"]
            sent = await extraction.request_for(self.queue, client.name, *given)
        checked = [await in_thread(_upload, file) for file in files]
        job = await to_thread.run_sync(self.store.create, client.owner, kind, sent, checked)
        return await self.start(job, client)

    async def add(self, job: Job, sent: Mapping[str, Any], client: Client) -> JobState:
        if job.kind in QUESTIONS:
            raise InputError("files can be added only to a job of extract or tables")
        self.runner.check_room(job)
        files = await in_thread(uploads, sent["file"])
        checked = [await in_thread(_upload, file) for file in files]
        await to_thread.run_sync(self.store.add, job, checked)
        return await self.start(job, client)

    async def start(self, job: Job, client: Client) -> JobState:
        self.runner.start(job, client.name)
        return await to_thread.run_sync(self.views.state, job)

    async def correct(self, job: Job, position: int, cell: Cell) -> Line:
        def change() -> Line:
            self.file(job, position)
            corrections = self.views.review(job).changed(position, cell)
            self.store.keep_corrections(job, position, corrections)
            review = self.views.review(job)
            return review.sheets.line(review.row(position))

        if job.kind != "extract":
            raise InputError("only a job of extract has values to correct")
        async with self._correcting:
            return await to_thread.run_sync(change)

    def _files_of(self, id_: str | None, client: Client) -> list[ImageFile]:
        files, size = list[ImageFile](), 0
        for stored in self.store.files(self.kept(id_, client)) if id_ else ():
            files.append(self.store.content(stored))
            if (size := size + len(files[-1].data)) > MAX_BYTES:
                raise InputError(f"that job's files are over the limit of {MAX_BYTES / 1e6:g} MB")
        return files


def _upload(file: ImageFile) -> Upload:
    """A file that cannot be read keeps its place, with the reason."""
    try:
        return Upload(file, opened(file).count)
    except InputError as error:
        return Upload(replace(file, error=str(error)), 0)


def job_routes(queue: RequestQueue, store: JobStore, rules: AccessRules) -> APIRouter:
    api, jobs = APIRouter(prefix="/jobs", tags=["jobs"]), _Jobs(queue, store, rules.queue)
    own, kept = Depends(jobs.own), Depends(jobs.kept)

    def add_creation(kind: Kind) -> None:
        body = forms.described(_FORMS[kind])

        @api.post(f"/{kind}", status_code=202, summary=_SUMMARIES[kind], openapi_extra=body)
        async def begin(request: Request, client: Sender) -> JobState:
            return await jobs.create(kind, await forms.read_form(request, _FORMS[kind]), client)

    for kind in _FORMS:
        add_creation(kind)

    @api.get("")
    def list_jobs(client: Sender) -> JobList:
        """The latest first. A job that was made with no secret is not listed: keep its id."""
        return JobList(
            jobs=[jobs.views.state(job) for job in store.jobs(client.owner) if job.owner],
            body_bytes=rules.body_bytes,
            used_bytes=store.used,
            store_bytes=store.room,
            days=store.days,
            lasting=store.lasting,
        )

    @api.get("/{id}")
    def progress_and_results(job: Job = own) -> JobResults:
        return jobs.views.results(job)

    @api.delete("/{id}", status_code=204)
    async def delete(job: Job = own) -> None:
        """With its files, results and corrections."""
        jobs.runner.cancel(job)
        await to_thread.run_sync(store.delete, job)

    @api.post("/{id}/cancel")
    async def cancel(job: Job = kept) -> JobState:
        """What is done is kept."""
        jobs.runner.cancel(job)
        return await to_thread.run_sync(jobs.views.state, job)

    @api.post("/{id}/resume")
    async def resume(client: Sender, job: Job = kept) -> JobState:
        """Go on with a job that has stopped, and try again what failed."""
        jobs.runner.check_room(job)
        await to_thread.run_sync(store.forget_failures, job)
        jobs.runner.cancel(job)
        return await jobs.start(job, client)

    @api.post("/{id}/files", status_code=202, openapi_extra=forms.described(_FILES, "file"))
    async def add_files(request: Request, client: Sender, job: Job = kept) -> JobState:
        """For more files than one request holds. A job that has stopped goes on."""
        return await jobs.add(job, await forms.read_form(request, _FILES), client)

    @api.get("/{id}/files/{file}/pages/{page}", response_class=Response)
    async def page_as_jpeg(file: Position, page: int, job: Job = kept) -> Response:
        """`Moce-Page-Size` gives its width and height in the units of a `bbox`."""
        source = await to_thread.run_sync(lambda: store.content(jobs.file(job, file)))
        data, (width, height) = await in_thread(page_image, source, page)
        return Response(data, 200, {"Moce-Page-Size": f"{width} {height}"}, "image/jpeg")

    @api.put("/{id}/files/{file}/correction")
    async def correct(file: Position, correction: Correction, job: Job = kept) -> Line:
        """Correct or confirm a value. The reply is the file's row, with its sums checked again."""
        return await jobs.correct(job, file, correction)

    @api.delete("/{id}/files/{file}/correction")
    async def undo(file: Position, cell: Annotated[Cell, Query()], job: Job = kept) -> Line:
        """Go back to the value that was read."""
        return await jobs.correct(job, file, cell)

    @api.get("/{id}/result.{format}", response_class=Response)
    def download(
        format: Format,
        sheet: Annotated[int, Query(ge=0, description="In CSV, 1 is the first list.")] = 0,
        job: Job = kept,
    ) -> Response:
        """An answer as html or json. An extraction or tables as xlsx, csv or jsonl."""
        unfinished = "-unfinished" * (jobs.views.state(job).status != "done")
        name = f"{job.kind}{f'-{sheet}' * bool(sheet)}{unfinished}.{format}"
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return Response(jobs.views.download(job, format, sheet), 200, headers, _MEDIA[format])

    return api
