"""EMMA, whose Chemistry and Math questions are CogSense's Table 4."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from string import ascii_uppercase

from moce.benchmarks.items import Answers, Item, Scoring, Suite, against_chance, grouped
from moce.benchmarks.sources import ImageStore, find_files
from moce.io.rows import Row, read_rows
from moce.pipelines.jobs import Job
from moce.schema.errors import InputError

_SUBJECTS = ("Chemistry", "Math")
_HUB = tuple(f"{subject}/test-*.parquet" for subject in _SUBJECTS)
_MARKER = re.compile(r"<image_(\d+)>")


def read(data: Path, store: ImageStore) -> Iterator[Item]:
    for path in find_files(data, "*/test-*.parquet", "*.parquet", "*.jsonl"):
        for row in read_rows(path):
            yield _item(row, path.parent, store)


def _item(row: Row, folder: Path, store: ImageStore) -> Item:
    def image(number: str) -> Path:
        cell = row.get(f"image_{number}")
        if isinstance(cell, str) and cell:
            return folder / cell.replace("\\", "/")
        return store.embedded(row, f"image_{number}")[0]

    context = "" if row.text("context").lower() == "none" else row.text("context")
    question = f"{context}\n{row.need('question')}".strip()
    options = () if row.text("options").lower() == "none" else row.texts("options")
    pictured = [found[1] for option in options if (found := _MARKER.fullmatch(option.strip()))]
    # The pipeline takes options as images only if all are, and the question has one of its own.
    apart = 0 < len(pictured) == len(options) and bool(_MARKER.search(question))
    texts = [question, *(() if apart else options)]
    shown = list(dict.fromkeys(_MARKER.findall(" ".join(texts)))) or ["1"]
    question, *worded = (
        _MARKER.sub(lambda marker: f"(image {shown.index(marker[1]) + 1})", text) for text in texts
    )
    job = Job(
        row.key("pid"),
        tuple(map(image, shown)),
        question,
        tuple(worded),
        tuple(map(image, pictured if apart else ())),
    )
    answer = str(row.need("answer")).strip()
    if options and (answer := answer.upper()) not in tuple(ascii_uppercase[: len(options)]):
        raise InputError(f"{row.place}: the answer {answer!r} is not a letter of its options")
    lettered = len(options) > 1 and [o.upper() for o in options[:2]] == ["A", "B"]
    form = "image options" if pictured else "options in the figure" if lettered else "text options"
    extra = {"form": form if options else "open-ended"}
    subject = row.text("subject").capitalize()
    return Item(job, (answer,), "choice" if options else "strict", subject, extra=extra)


def score(items: Sequence[Item], answers: Answers) -> Scoring:
    scoring = against_chance(items, answers, _SUBJECTS)
    forms = (f"{item.category}, {item.extra['form']}" for item in items)
    scoring.others = grouped(zip(forms, scoring.marks, strict=True))
    return scoring


SUITE = Suite(read, score, _HUB)
