"""ChartQA: questions on charts, by people and by a machine."""

from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path

from moce.benchmarks.items import Answers, Item, Scoring, Suite
from moce.benchmarks.marking import mark, mean_of
from moce.benchmarks.sources import ImageStore, find_files, find_image
from moce.io.rows import read_rows
from moce.pipelines.jobs import Job

_HUB = ("data/test-*.parquet",)


def read(data: Path, store: ImageStore) -> Iterator[Item]:
    """The files give no ids, so a question's is its kind and place, such as `human-0`."""
    kinds: dict[str, list[Item]] = {"human": [], "augmented": []}
    for path in find_files(data, "test/test_*.json", "*_*.json", *_HUB, "*.parquet"):
        for row in read_rows(path):
            kind = "human" if "human" in (row.text("type") or path.stem) else "augmented"
            images = (
                store.embedded(row)
                if path.suffix == ".parquet"
                else (find_image(str(row.need("imgname")), path.parent, "png"),)
            )
            job = Job(f"{kind}-{len(kinds[kind])}", images, str(row.need("query", "question")))
            row.need("label", "answer")
            kinds[kind].append(Item(job, row.texts("label", "answer"), "relaxed", kind))
    # The kinds take turns, so that a limit takes as much from each.
    return filter(None, chain.from_iterable(zip_longest(*kinds.values())))


def score(items: Sequence[Item], answers: Answers) -> Scoring:
    scoring = mean_of("relaxed accuracy")(items, answers)
    scoring.others["strict accuracy"] = [mark(item, answers, "strict") for item in items]
    return scoring


SUITE = Suite(read, score, _HUB)
