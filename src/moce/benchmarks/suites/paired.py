"""MME and HallusionBench: yes-or-no questions in groups, which score only if all are right."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean

from moce.benchmarks.items import Answers, Item, ItemScore, Scoring, Suite, grouped, mean_of
from moce.benchmarks.sources import ImageStore, find_files, find_table
from moce.io.rows import Row, read_rows, read_text
from moce.pipelines.jobs import Job
from moce.schema.errors import InputError

_MME_HUB = ("data/test-*.parquet",)
_HALLUSION_HUB = ("data/image-*.parquet",)
_COGNITION = (
    "commonsense_reasoning",
    "numerical_calculation",
    "text_translation",
    "code_reasoning",
)
_LABELS = {"yes": "yes", "no": "no", "1": "yes", "0": "no"}


def _label(row: Row, name: str) -> tuple[str]:
    if (label := row.key(name).lower()) not in _LABELS:
        raise InputError(f"{row.place}: the answer is {label!r}, not yes or no")
    return (_LABELS[label],)


def _all_right(
    items: Sequence[Item], answers: Answers, key: Callable[[Item], str]
) -> dict[str, ItemScore]:
    """For each group, whether all of its questions were answered rightly."""
    groups = grouped((key(item), item.score(answers)) for item in items)
    return {name: min(marks, key=lambda mark: mark.earned) for name, marks in groups.items()}


def read_mme(data: Path, store: ImageStore) -> Iterator[Item]:
    """The release has a folder for each task, and a text file of two questions for each image."""
    turns: Counter[str] = Counter()
    paths = find_files(data, *_MME_HUB, "*.parquet", "*/**/*.txt")
    for path in paths:
        for row, images in _mme_rows(path, store):
            turns[group := row.key("question_id")] += 1
            job = Job(f"{group}:{turns[group]}", images, str(row.need("question")))
            yield Item(job, _label(row, "answer"), "yesno", row.text("category"), group)


def _mme_rows(path: Path, store: ImageStore) -> Iterator[tuple[Row, tuple[Path, ...]]]:
    if path.suffix == ".parquet":
        yield from ((row, store.embedded(row)) for row in read_rows(path))
        return
    apart = path.parent.name == "questions_answers_YN"
    task = path.parents[apart]
    places = [task / ("images" if apart else "") / (path.stem + s) for s in (".jpg", ".png")]
    image = next((place for place in places if place.is_file()), places[0])
    for number, line in enumerate(read_text(path).splitlines(), 1):
        question, _, answer = line.rpartition("\t")
        if line.strip():
            fields = {"question_id": f"{task.name}/{path.stem}", "category": task.name}
            yield (
                Row(fields | {"question": question, "answer": answer}, f"{path}, line {number}"),
                (image,),
            )


def score_mme(items: Sequence[Item], answers: Answers) -> Scoring:
    """MME's own score for a task is its accuracy plus its share of images with both right."""
    scoring = mean_of("accuracy")(items, answers)
    parts = {"perception": 0.0, "cognition": 0.0}
    for task, marks in scoring.categories.items():
        own = [item for item in items if item.category == task]
        both = _all_right(own, answers, lambda item: item.group or item.id).values()
        points = 100 * (fmean(m.earned for m in marks) + fmean(m.earned for m in both))
        scoring.totals[f"{task}, of 200"] = points
        parts["cognition" if task in _COGNITION else "perception"] += points
    scoring.totals |= parts
    return scoring


def read_hallusion(data: Path, store: ImageStore) -> Iterator[Item]:
    """Its questions that come with no image are left out."""
    for path in find_table(data, "HallusionBench*.json", *_HALLUSION_HUB, "*.parquet"):
        for row in read_rows(path):
            if row.key("visual_input") == "0":
                continue
            images = store.images(row, path, "filename", "hallusion_bench", "data")
            within = "_".join(row.key(name) for name in ("category", "subcategory", "set_id"))
            figure, question = row.key("figure_id"), row.key("question_id")
            job = Job(f"{within}_{figure}_{question}", images, str(row.need("question")))
            extra = {"figure": f"{within}_{figure}", "question": f"{within}_{question}"}
            yield Item(job, _label(row, "gt_answer"), "yesno", row.text("category"), within, extra)


def score_hallusion(items: Sequence[Item], answers: Answers) -> Scoring:
    """fAcc wants all of a figure's questions right, and qAcc one question on all its figures."""
    scoring = mean_of("aAcc")(items, answers)
    scoring.others = {
        "fAcc": list(_all_right(items, answers, lambda item: item.extra["figure"]).values()),
        "qAcc": list(_all_right(items, answers, lambda item: item.extra["question"]).values()),
    }
    return scoring


MME = Suite(read_mme, score_mme, _MME_HUB)
HALLUSION = Suite(read_hallusion, score_hallusion, _HALLUSION_HUB)
