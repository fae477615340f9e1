"""TextVQA, DocVQA and ChartQA: short answers that are read from photos, documents and charts."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path

from moce.benchmarks.items import Answers, Item, Scoring, Suite, mean_of
from moce.benchmarks.sources import ImageStore, find_files, find_table
from moce.io.rows import Row, read_rows
from moce.pipelines.jobs import Job

_CHARTQA_HUB = ("data/test-*.parquet",)
_TEXTVQA_HUB = ("data/validation-*.parquet",)
_DOCVQA_HUB = ("DocVQA/validation-*.parquet",)
_NATIVE = ("*val*.json", "*.json", "*.parquet")


def read_textvqa(data: Path, store: ImageStore) -> Iterator[Item]:
    for path in find_table(data, *_TEXTVQA_HUB, *_NATIVE):
        for row in read_rows(path, within="data"):
            folders = ("train_images", "test_images", "images")
            images = store.images(row, path, "image_id", *folders, suffix=".jpg")
            job = Job(row.key("question_id"), images, str(row.need("question")))
            answers = row.texts("answers")
            yield Item(job, answers if any(answers) else (), "vqa")


def read_docvqa(data: Path, store: ImageStore) -> Iterator[Item]:
    for path in find_table(data, *_DOCVQA_HUB, *_NATIVE):
        for row in read_rows(path, within="data"):
            # The name begins with a folder, which some copies do not have.
            name = Path("" if path.suffix == ".parquet" else row.key("image"))
            named = Row(row | {"name": name.name}, row.place)
            images = store.images(named, path, "name", str(name.parent), "documents", "images")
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


def read_chartqa(data: Path, store: ImageStore) -> Iterator[Item]:
    """The files give no ids, so a question's is its kind and place, such as `human-0`."""
    kinds: dict[str, list[Item]] = {"human": [], "augmented": []}
    for path in find_files(data, "test/test_*.json", "*_*.json", *_CHARTQA_HUB, "*.parquet"):
        for row in read_rows(path):
            kind = "human" if "human" in (row.text("type") or path.stem) else "augmented"
            images = store.images(row, path, "imgname", "png")
            job = Job(f"{kind}-{len(kinds[kind])}", images, str(row.need("query", "question")))
            row.need("label", "answer")
            kinds[kind].append(Item(job, row.texts("label", "answer"), "relaxed", kind))
    # The kinds take turns, so that a limit takes as much from each.
    return filter(None, chain.from_iterable(zip_longest(*kinds.values())))


def score_chartqa(items: Sequence[Item], answers: Answers) -> Scoring:
    scoring = mean_of("relaxed accuracy")(items, answers)
    scoring.others["strict accuracy"] = [item.score(answers, "strict") for item in items]
    return scoring


CHARTQA = Suite(read_chartqa, score_chartqa, _CHARTQA_HUB)
TEXTVQA = Suite(read_textvqa, mean_of("VQA accuracy"), _TEXTVQA_HUB)
DOCVQA = Suite(read_docvqa, mean_of("ANLS"), _DOCVQA_HUB, export_docvqa)
