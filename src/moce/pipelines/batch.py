"""Answering many questions: each row is written as it is done, and a killed run resumes."""

import logging
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import cache, partial
from hashlib import file_digest
from itertools import chain, groupby
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any, TypeVar

from moce.documents.open import open_picture
from moce.io.atomic import check_writable
from moce.io.folders import find_files
from moce.io.journal import Journal, Tally, digest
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


T = TypeVar("T")
R = TypeVar("R")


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
    def ask(twins: list[Job]) -> tuple[list[Job], dict[str, Any]]:
        return twins, _ask(pipeline, twins[0], to_row)

    if pipeline.concurrency == 1 or not questions:
        ahead = _prefetch(pipeline, (twins[0] for twins in questions))
        yield from (ask(twins) for twins, _ in zip(questions, ahead, strict=True))
        return
    # Here, so that a model that cannot be loaded is tried once, and not by every thread.
    pipeline.load()
    with in_threads(ask, questions, pipeline.concurrency) as answers:
        yield from answers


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


def _prefetch(pipeline: Pipeline, jobs: Iterable[Job]) -> Iterator[Job]:
    """The jobs, while the next ones' files are decoded. Those about one file follow each other."""
    groups = [list(group) for _, group in groupby(jobs, lambda job: job.images)]
    size = pipeline.lookahead
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(_decode, groups[:size])
        for start in range(0, len(groups), size):
            pictures = coming.result()
            coming = reader.submit(_decode, groups[start + size : start + 2 * size])
            pipeline.expect(pictures)
            yield from chain.from_iterable(groups[start : start + size])


def _decode(groups: list[list[Job]]) -> list[Picture]:
    """Files stay open with their pictures. One that cannot be read is left for its own row."""
    pictures = []
    for job, *_ in groups:
        if len(job.images) == 1 and not job.option_images:
            with suppress(Exception):
                pictures.append(open_picture(job.images[0]))
    return pictures


@contextmanager
def in_threads(work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[Iterator[R]]:
    """The results in the order in which they are finished."""
    if threads == 1:
        yield map(work, items)
        return
    # Unlike an executor's, these threads do not hold up an exit while they wait for a server.
    with ThreadPool(threads) as pool:
        yield pool.imap_unordered(work, items)
