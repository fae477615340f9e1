"""What the API gives of a job: its state, its results, and the files to download."""

from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from moce.documents.open import ImageFile
from moce.extract.tables import WRITERS
from moce.report.view import small_jpeg
from moce.schema.errors import InputError
from moce.schema.tables import PrintedTable
from moce.server.jobs import questions
from moce.server.jobs.extraction import Review
from moce.server.jobs.runner import QUESTIONS, JobRunner, parts
from moce.server.jobs.store import Job, JobStore, Kind
from moce.server.jobs.tables import tables_of
from moce.server.requests import opened

Format = Literal["xlsx", "csv", "jsonl", "html", "json"]


class FileState(BaseModel):
    name: str
    pages: int
    done: bool
    error: str | None


class JobState(BaseModel):
    id: str
    kind: Kind
    status: Literal["running", "done", "stopped", "expired"] = Field(
        description="A job stops if it is cancelled, on an `error`, or with the server."
    )
    error: str | None
    request: dict[str, Any]
    files: list[FileState]
    stages: list[str] = Field(description="Those of a question, or the file that is being read.")
    ahead: int = Field(description="About how many turns come before its next.")
    created: datetime
    kept_until: datetime = Field(description="Each change to the job puts this off.")


class JobResults(JobState):
    answer: questions.Answered | None = None
    tables: list[PrintedTable] | None = None
    rows: list[dict[str, Any]] | None = Field(
        None, description="For each file, its line of `moce extract`, with the corrections."
    )


class JobList(BaseModel):
    jobs: list[JobState]
    body_bytes: int = Field(description="The largest request.")
    used_bytes: int = Field(description="What all clients' jobs take of `store_bytes`.")
    store_bytes: int
    days: float = Field(description="How long a job is kept after its last change.")
    lasting: bool = Field(description="Whether jobs are still there after the server restarts.")


class Views:
    def __init__(self, store: JobStore, runner: JobRunner) -> None:
        self._store, self._runner = store, runner

    def state(self, job: Job) -> JobState:
        # In this order, a job that ends meanwhile is not taken for one that has stopped.
        run = self._runner.run_of(job)
        files, errors = self._store.files(job), self._store.errors(job)
        whole, error = job.kind in QUESTIONS, self._runner.halted.get(job.id)
        left = parts(job, files).keys() - errors.keys()
        status = (
            "expired" if job.expired else "done" if not left else "running" if run else "stopped"
        )
        return JobState(
            id=job.id,
            kind=job.kind,
            status=status,
            error=error or (errors.get(0) if whole else None),
            request=job.request,
            files=[
                FileState(
                    name=file.name,
                    pages=file.pages,
                    done=not left if whole else position not in left,
                    error=file.error or (None if whole else errors.get(position)),
                )
                for position, file in enumerate(files)
            ],
            stages=run.stages if run else [],
            ahead=run.ahead if run else 0,
            created=datetime.fromtimestamp(job.created, UTC),
            kept_until=datetime.fromtimestamp(job.kept_until, UTC),
        )

    def results(self, job: Job) -> JobResults:
        found = JobResults(**dict(self.state(job)))
        if job.kind == "extract":
            review = self.review(job)
            found.rows = list(map(review.sheets.line, review.rows()[: len(found.files)]))
        elif job.kind == "tables":
            found.tables = tables_of(self._store.results(job))
        else:
            found.answer = self._answered(job)
        return found

    def review(self, job: Job) -> Review:
        return Review(job, self._store.files(job), self._store.results(job))

    def download(self, job: Job, form: Format, sheet: int) -> bytes:
        """`sheet` matters only for an extraction as CSV, which has a file for each."""
        forms = ("html", "json") if job.kind in QUESTIONS else ("xlsx", "csv", "jsonl")
        if form not in forms:
            raise InputError(f"this job is saved as {', '.join(forms)}")
        if job.kind == "tables":
            return WRITERS[f".{form}"](tables_of(self._store.results(job)))
        if job.kind == "extract":
            review = self.review(job)
            contents: list[bytes] = getattr(review.sheets, form)(review.rows())
            if sheet >= len(contents):
                raise InputError(f"sheet is at most {len(contents) - 1} here")
            return contents[sheet]
        if not (answered := self._answered(job)):
            raise HTTPException(409, "the job has no answer yet")
        if form == "json":
            return answered.result.model_dump_json().encode()
        return questions.report(job.request["question"] or job.request["claim"], answered)

    def _answered(self, job: Job) -> questions.Answered | None:
        body = next((result.body for result in self._store.results(job).values()), None)
        return questions.Answered.model_validate_json(body) if body else None


def page_image(file: ImageFile, page: int) -> tuple[bytes, tuple[int, int]]:
    """A JPEG, and the page's size in the units of a `bbox`."""
    if not 1 <= page <= (pages := opened(file)).count:
        raise HTTPException(404, f"{file.name}: has no page {page}; it has {pages.count}")
    shown = pages.picture(page - 1).shown
    return small_jpeg(shown), shown.frame.size
