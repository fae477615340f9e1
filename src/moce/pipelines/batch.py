"""Answering many questions: each row is written as it is done, and a killed run resumes."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any

from moce.pipelines.journal import open_journal
from moce.pipelines.pipeline import Pipeline
from moce.pipelines.rows import Job, RowId, refuse_duplicates
from moce.schema.errors import InputError, MoceError

log = logging.getLogger(__name__)


@dataclass
class Tally:
    total: int
    resumed: int = 0
    answered: int = 0
    failed: dict[RowId, str] = field(default_factory=dict)


def run_batch(
    pipeline: Pipeline,
    jobs: Sequence[Job],
    output: Path,
    *,
    traces: bool = False,
    progress: Callable[[Tally], None] = lambda tally: None,
) -> Tally:
    """Answer every job that `output` lacks. With `traces`, each row also has a `trace`.

    An image's questions are answered together, so rows may come in another order than the jobs.
    """
    refuse_duplicates(job.id for job in jobs)
    hash_file = cache(_hash_file)
    digests = {str(job.id): _digest(job, hash_file) for job in jobs}
    settings = pipeline.settings() | {"traces": traces}
    with open_journal(output, settings, digests) as journal:
        tally = Tally(len(jobs), resumed=len(journal.done))
        progress(tally)
        by_image: dict[tuple[Path, ...], list[Job]] = {}
        for job in jobs:
            if str(job.id) not in journal.done:
                by_image.setdefault(job.images, []).append(job)
        for group in by_image.values():
            # A question that is asked twice, as POPE's samplings do, is answered once.
            results: dict[str, dict[str, Any]] = {}
            for job in group:
                digest = digests[str(job.id)]
                if digest not in results:
                    results[digest] = _ask(pipeline, job, traces)
                journal.write({"id": job.id} | results[digest], digest)
                if error := results[digest].get("error"):
                    tally.failed[job.id] = error
                    log.warning("Row %s failed: %s", job.id, error)
                else:
                    tally.answered += 1
                progress(tally)
    return tally


def _ask(pipeline: Pipeline, job: Job, traces: bool) -> dict[str, Any]:
    if job.error:
        return {"error": job.error}
    try:
        answer, trace = pipeline.trace(
            job.images, job.question, options=job.options, option_images=job.option_images
        )
    except InputError as error:
        return {"error": str(error)}
    except MoceError:
        # A model that cannot be loaded would fail every other row too.
        raise
    except Exception as error:
        log.debug("Row %s", job.id, exc_info=True)
        return {"error": f"{type(error).__name__}: {error}"}
    row = answer.model_dump(mode="json")
    return row | {"trace": trace.model_dump(mode="json")} if traces else row


def _digest(job: Job, hash_file: Callable[[Path], str]) -> str:
    images = [list(map(hash_file, paths)) for paths in (job.images, job.option_images)]
    return sha256(ascii((job.question, job.options, images, job.error)).encode()).hexdigest()[:32]


def _hash_file(path: Path) -> str:
    try:
        if not path.is_file():
            return "absent"
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    except OSError:
        return "absent"
