"""SEED-Bench, version 1: the nine dimensions that use still images."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from moce.benchmarks.items import Item, Suite, mean_of
from moce.benchmarks.sources import ImageStore, find_table
from moce.io.rows import read_rows
from moce.pipelines.jobs import Job
from moce.schema.errors import InputError

_HUB = ("data/test-*.parquet",)
_DIMENSIONS = {
    "1": "Scene Understanding",
    "2": "Instance Identity",
    "3": "Instance Attributes",
    "4": "Instance Location",
    "5": "Instances Counting",
    "6": "Spatial Relation",
    "7": "Instance Interaction",
    "8": "Visual Reasoning",
    "9": "Text Understanding",
}


def read(data: Path, store: ImageStore) -> Iterator[Item]:
    seen: Counter[str] = Counter()
    for path in find_table(data, "SEED-Bench*.json", *_HUB, "*.parquet", "*.json"):
        for row in read_rows(path, within="questions"):
            if (dimension := _DIMENSIONS.get(row.key("question_type_id"))) is None:
                continue
            images = store.images(row, path, "data_id", "SEED-Bench-image", "images")
            options = tuple(str(row.need(f"choice_{letter}")) for letter in "abcd")
            if (answer := row.text("answer").upper()) not in tuple("ABCD"):
                raise InputError(f"{row.place}: the answer is {answer!r}, not a letter from A to D")
            # The release gives two different questions the id 49914.
            seen[key := row.key("question_id")] += 1
            job = Job(
                key if seen[key] == 1 else f"{key}#{seen[key]}",
                images,
                str(row.need("question")),
                options,
            )
            yield Item(job, (answer,), "choice", dimension)


SUITE = Suite(read, mean_of("accuracy"), _HUB)
