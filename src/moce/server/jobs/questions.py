"""The job of answering a question or checking a claim, and its view."""

from pydantic import BaseModel, SerializeAsAny

from moce.report.view import preview_query, render, view
from moce.schema.answer import Answer, CheckedAnswer
from moce.server.jobs.runner import Run
from moce.server.jobs.store import Result, StoredFile
from moce.server.queue import ResultEvent, Watch
from moce.server.requests import from_fields, in_thread


class ShownPage(BaseModel):
    file: int
    """Its index among the job's files."""
    page: int


class Answered(BaseModel):
    result: SerializeAsAny[CheckedAnswer | Answer]
    pages: list[ShownPage]
    """Those that the view draws."""
    html: str
    """The view, with every text escaped, for a page that includes /view.css."""


async def work(run: Run, files: list[StoredFile]) -> Result:
    def answer(watch: Watch) -> ResultEvent:
        # Only now, so that the files of questions that wait are not in memory.
        images = list(map(run.store.content, files))
        return run.queue.question(from_fields({**run.job.request, "image": images}))(watch)

    done = await run.step(answer, "".join(file.digest for file in files).encode())
    return Result(None, await in_thread(_answered, done, [file.name for file in files]))


def _answered(done: ResultEvent, names: list[str]) -> str:
    preview = preview_query(done.query, done.trace)
    # A folder's files are counted without those that cannot be read.
    pages = [
        ShownPage(file=names.index(own.name) if own.name else own.file, page=own.page or 1)
        for own in preview.pictures
    ]
    html = str(view(preview, done.answer))
    return Answered(result=done.answer, pages=pages, html=html).model_dump_json()


def report(title: str, answered: Answered) -> bytes:
    """The same file as `--report` writes."""
    from markupsafe import Markup

    return render("report.html", title=title, view=Markup(answered.html)).encode()
