"""Decoding a batch's next image files while the current ones are being answered."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from moce.documents.open import ImageSource, open_picture
from moce.pipelines.pipeline import Pipeline
from moce.pipelines.rows import Job
from moce.schema.query import Picture


def read_ahead(pipeline: Pipeline, jobs: Iterable[Job]) -> Iterator[Sequence[ImageSource]]:
    """Each job's images, in order. Jobs about one image are to follow each other."""
    groups = [list(group) for _, group in groupby(jobs, lambda job: job.images)]
    size = pipeline.lookahead
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(_decode, groups[:size])
        for start in range(0, len(groups), size):
            pictures = coming.result()
            coming = reader.submit(_decode, groups[start + size : start + 2 * size])
            pipeline.expect(list(pictures.values()))
            for group in groups[start : start + size]:
                for job in group:
                    yield [pictures.get(path, path) for path in job.images]


def _decode(groups: list[list[Job]]) -> dict[Path, Picture]:
    """A file that cannot be read is left for its own row to report."""
    pictures = {}
    for job, *_ in groups:
        if len(job.images) == 1 and not job.option_images:
            with suppress(Exception):
                pictures[job.images[0]] = open_picture(job.images[0])
    return pictures
