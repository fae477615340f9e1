"""Answering many questions: each row is written as it is done, and a killed run resumes."""

import logging
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import cache, partial
from hashlib import file_digest
from itertools import chain, groupby
from pathlib import Path
from typing import Any

from moce.documents.open import open_picture
from moce.io.atomic import check_writable
from moce.io.folders import find_files
from moce.io.journal import Journal, Tally, digest
from moce.io.threads import in_threads, interleaved
from moce.pipelines.config import load_config
from moce.pipelines.context import QuestionContext
from moce.pipelines.jobs import Job, refuse_duplicates
from moce.pipelines.pipeline import Pipeline
from moce.schema.answer import Answer
from moce.schema.errors import InputError, MoceError, ReplyError
from moce.schema.query import Picture

log = logging.getLogger(__name__)

ABSENT = "absent"
"""In place of the hash of a file that cannot be read."""

ToRow = Callable[[Answer, QuestionContext], dict[str, Any]]
Answered = Generator[tuple[list[Job], dict[str, Any]], None, None]
Work = Callable[[Pipeline, Collection[list[Job]]], Answered]
"""Gives a row for each list of jobs that ask the same."""
Engine = Callable[[Pipeline, Collection[list[Job]], Work], Answered]
"""Has the work done, here or on other machines."""


def run_batch(
    pipeline: Pipeline,
    jobs: Sequence[Job],
    output: Path,
    *,
    traces: bool = False,
    progress: Callable[[Tally], None] = lambda tally: None,
    engine: Engine | None = None,
) -> Tally:
    """Answer every job that `output` lacks. With `traces`, each row also has a `trace`.

    An image's questions are answered together, so rows may come in another order than the jobs.
    As many are in flight at once as the pipeline's back ends take.
    """
    # Before the images are hashed, which may take long.
    check_writable(output)
    journal = batch_journal(pipeline, jobs, output, traces=traces)
    with journal.open():
        by_image: dict[tuple[Path, ...], list[Job]] = {}
        for job in jobs:
            if str(job.id) not in journal.done:
                by_image.setdefault(job.images, []).append(job)
        # A question that is asked twice, as POPE's samplings do, is answered once.
        alike: dict[tuple[Any, ...], list[Job]] = {}
        for job in chain.from_iterable(by_image.values()):
            asked = (job.images, job.option_images, job.length, journal.digests[str(job.id)])
            alike.setdefault(asked, []).append(job)
        work = partial(_answer_rows, traces=traces)
        with closing((engine or in_this_process)(pipeline, alike.values(), work)) as answers:
            rows = ({"id": job.id} | row for twins, row in answers for job in twins)
            return journal.fill({job.id: (str(job.id),) for job in jobs}, rows, progress)


def batch_journal(
    pipeline: Pipeline, jobs: Sequence[Job], output: Path, *, traces: bool
) -> Journal:
    refuse_duplicates(job.id for job in jobs)
    settings = pipeline.settings() | {"traces": traces}
    return Journal(output, settings, job_digests(jobs), default_settings())


def default_settings() -> dict[str, Any]:
    return load_config().model_dump(mode="json", exclude={"cache"})


def in_this_process(pipeline: Pipeline, questions: Collection[list[Job]], work: Work) -> Answered:
    return work(pipeline, questions)


def _answer_rows(pipeline: Pipeline, questions: Collection[list[Job]], traces: bool) -> Answered:
    def row(answer: Answer, context: QuestionContext) -> dict[str, Any]:
        trace = {"trace": context.trace.model_dump(mode="json")} if traces else {}
        return answer.model_dump(mode="json") | trace

    return ask_all(pipeline, questions, row)


def ask_all(pipeline: Pipeline, questions: Collection[list[Job]], to_row: ToRow) -> Answered:
    if pipeline.remote and questions:
        # Here, so that a model that cannot be loaded is tried once, and not by every thread.
        pipeline.load()
    return do_all(pipeline, questions, partial(_ask, pipeline, to_row=to_row), _decode)


def do_all(
    pipeline: Pipeline,
    questions: Collection[list[Job]],
    make_row: Callable[[Job], dict[str, Any]],
    prepare: Callable[[Job], Picture | None],
) -> Answered:
    """Jobs about one file are to follow each other. `prepare` opens it ahead of its turn."""

    def do(twins: list[Job]) -> tuple[list[Job], dict[str, Any]]:
        return twins, make_row(twins[0])

    def do_file(own: list[list[Job]]) -> Iterator[tuple[list[Job], dict[str, Any]]]:
        prepare(own[0][0])
        return map(do, own)

    files = [list(own) for _, own in groupby(questions, lambda twins: twins[0].images)]
    if pipeline.remote:
        with in_threads(do, questions, pipeline.concurrency) as rows:
            yield from rows
    elif pipeline.concurrency > 1 and files[1:]:
        yield from interleaved(do_file, files, pipeline.concurrency)
    else:
        yield from map(do, _prefetch(pipeline, files, prepare))


def _ask(pipeline: Pipeline, job: Job, to_row: ToRow) -> dict[str, Any]:
    asked = job.images, job.question, job.options, job.option_images
    return row_or_error(
        job, lambda: to_row(*pipeline.run(*asked, length=job.length, claim=job.claim))
    )


def row_or_error(job: Job, make_row: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """A failure that is the job's own becomes its row, so that the other jobs go on."""
    if job.error:
        return {"error": job.error}
    try:
        return make_row()
    except (InputError, ReplyError) as error:
        return {"error": str(error)}
    except MoceError:
        # A model that cannot be loaded would fail every other row too.
        raise
    except Exception as error:
        log.debug("Row %s", job.id, exc_info=True)
        return {"error": f"{type(error).__name__}: {error}"}


def job_digests(jobs: Sequence[Job]) -> dict[str, str]:
    """By id, a hash of all that each job asks: its words, its length and its images' bytes."""
    hashed = cache(hash_file)

    def asked(job: Job) -> tuple[Any, ...]:
        images = [list(map(hashed, paths)) for paths in (job.images, job.option_images)]
        # Rows with no length keep the digest of 0.1.0.
        length = [job.length] if job.length else []
        claim = [{"claim": job.claim}] if job.claim else []
        return job.question, job.options, images, job.error, *length, *claim

    return {str(job.id): digest(asked(job)) for job in jobs}


def hash_file(path: Path) -> str:
    """Of a file's bytes, or of the names and bytes of a folder's images and PDFs."""
    try:
        if path.is_dir():
            files = find_files([path])[0]
            return digest([(str(file.relative_to(path)), hash_file(file)) for file in files])
        if not path.is_file():
            return ABSENT
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    except (OSError, InputError):
        return ABSENT


def _prefetch(
    pipeline: Pipeline, files: list[list[list[Job]]], prepare: Callable[[Job], Picture | None]
) -> Iterator[list[Job]]:
    """The questions, while the next files are opened."""
    size = pipeline.lookahead

    def pictures(start: int) -> list[Picture]:
        return list(filter(None, (prepare(own[0][0]) for own in files[start : start + size])))

    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(pictures, 0)
        for start in range(0, len(files), size):
            ready, coming = coming.result(), reader.submit(pictures, start + size)
            pipeline.expect(ready)
            yield from chain.from_iterable(files[start : start + size])


def _decode(job: Job) -> Picture | None:
    """The file stays open with its picture. One that cannot be read is left for its own row."""
    with suppress(Exception):
        if len(job.images) == 1 and not (job.option_images or job.error):
            return open_picture(job.images[0])
    return None
