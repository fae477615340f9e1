"""MM-Vet: free answers, which only a language model can grade."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from moce.benchmarks.items import Answers, Item, Mark, Scoring, Suite
from moce.benchmarks.marking import grouped
from moce.benchmarks.sources import ImageStore, find_image, find_table
from moce.io.rows import Row, read_json, read_rows
from moce.pipelines.jobs import Job

_HUB = ("data/test-*.parquet",)


def read(data: Path, store: ImageStore) -> Iterator[Item]:
    for path in find_table(data, "mm-vet*.json", *_HUB, "*.parquet"):
        if path.suffix == ".parquet":
            yield from (
                _item(row.key("question_id"), row, store.embedded(row)) for row in read_rows(path)
            )
            continue
        entries = read_json(path)
        for key in entries if Row(entries, str(path)) else ():
            row = Row(entries[key], f"{path}, {key}")
            yield _item(key, row, (find_image(str(row.need("imagename")), path.parent, "images"),))


def _item(key: str, row: Row, images: tuple[Path, ...]) -> Item:
    capabilities = re.findall(r"\w+", " ".join(row.texts("capability")))
    job = Job(key, images, str(row.need("question")))
    return Item(job, (str(row.need("answer")),), "judge", notes={"capabilities": capabilities})


def score_grades(items: Sequence[Item], grades: Mapping[str, float | None], judge: str) -> Scoring:
    """A question with no answer, or one that the judge would not grade, scores 0."""
    marks = [Mark(item.id, item.image, grades.get(item.id) or 0.0) for item in items]
    return Scoring(
        f"judged by {judge}",
        marks,
        grouped(
            (name, m)
            for item, m in zip(items, marks, strict=True)
            for name in item.notes["capabilities"]
        ),
        unreadable=[key for key, grade in grades.items() if grade is None],
    )


def score(items: Sequence[Item], answers: Answers) -> Scoring:
    return Scoring("not graded: name a judge, or give the export to the official grader", [])


def export(items: Sequence[Item], answers: Answers, folder: Path) -> Path:
    path = folder / "mm-vet-answers.json"
    path.write_text(json.dumps({item.id: answers.get(item.id) or "" for item in items}, indent=1))
    return path


SUITE = Suite(read, score, _HUB, export)
