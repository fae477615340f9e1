"""TextVQA and DocVQA: reading text in photos and in documents."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from moce.benchmarks.items import Answers, Item, Suite
from moce.benchmarks.marking import mean_of
from moce.benchmarks.sources import ImageStore, find_image, find_table
from moce.io.rows import read_rows
from moce.pipelines.jobs import Job

_TEXTVQA_HUB = ("data/validation-*.parquet",)
_DOCVQA_HUB = ("DocVQA/validation-*.parquet",)
_NATIVE = ("*val*.json", "*.json", "*.parquet")


def read_textvqa(data: Path, store: ImageStore) -> Iterator[Item]:
    for path in find_table(data, *_TEXTVQA_HUB, *_NATIVE):
        for row in read_rows(path, within="data"):
            folders = ("train_images", "test_images", "images")
            images = (
                store.embedded(row)
                if path.suffix == ".parquet"
                else (find_image(f"{row.need('image_id')}.jpg", path.parent, *folders),)
            )
            job = Job(row.key("question_id"), images, str(row.need("question")))
            answers = row.texts("answers")
            yield Item(job, answers if any(answers) else (), "vqa")


def read_docvqa(data: Path, store: ImageStore) -> Iterator[Item]:
    for path in find_table(data, *_DOCVQA_HUB, *_NATIVE):
        for row in read_rows(path, within="data"):
            if path.suffix == ".parquet":
                images = store.embedded(row)
            else:
                name = Path(str(row.need("image")))
                images = (
                    find_image(name.name, path.parent, str(name.parent), "documents", "images"),
                )
            job = Job(row.key("questionid"), images, str(row.need("question")))
            yield Item(job, row.texts("answers"), "anls")


def export_docvqa(items: Sequence[Item], answers: Answers, folder: Path) -> Path:
    rows = [
        {
            "questionId": int(item.id) if item.id.isdecimal() else item.id,
            "answer": answers.get(item.id) or "",
        }
        for item in items
    ]
    (path := folder / "submission.json").write_text(json.dumps(rows, indent=1))
    return path


TEXTVQA = Suite(read_textvqa, mean_of("VQA accuracy"), _TEXTVQA_HUB)
DOCVQA = Suite(read_docvqa, mean_of("ANLS"), _DOCVQA_HUB, export_docvqa)
