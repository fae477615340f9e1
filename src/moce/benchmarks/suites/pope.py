"""POPE: is an object there? Read from its own files, or built from COCO-format annotations."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import permutations, zip_longest
from pathlib import Path
from typing import Any

from moce.benchmarks.items import Answers, Item, ItemScore, Scoring, Suite, grouped
from moce.benchmarks.sources import ImageStore, find_files
from moce.evidence.verbalize import with_article
from moce.io.rows import Row, read_rows
from moce.pipelines.jobs import Job
from moce.schema.errors import InputError

SAMPLINGS = ("random", "popular", "adversarial")
_HUB = ("data/test-*.parquet",)
_FOLDERS = ("images", "val2014", "val2017", "../val2014", "../val2017", "../images")
_PER_IMAGE = 3

# POPE's images that are in COCO val2017. The rest are in train2017, on which DETR was trained.
UNSEEN = frozenset(
    re.findall(
        r"\d+",
        """3845 7795 13348 15338 16451 17379 18150 32610 76416 80022 94944 97994 100238 122962
        125572 140583 172648 183965 184338 201148 210789 211674 222118 239347 239773 245448 263594
        283412 288042 312406 313034 325347 333237 346707 353096 353180 356424 366141 369541 370900
        372819 378873 387098 396338 405205 415727 421455 424642 429109 446651 449432 455157 458325
        463522 463542 467176 472375 480122 482275 497599 500257 506178 516601 516916 536073 538236
        549390 550691 554002 554328 559547 564336 567886 580294""",
    )
)


def read(data: Path, store: ImageStore) -> Iterator[Item]:
    by_sampling: dict[str, list[tuple[Row, tuple[Path, ...]]]] = {}
    for path in find_files(data, "*pope*.json*", *_HUB, "*.parquet", "instances*.json"):
        for source in read_rows(path):
            for row in _build(source) if "annotations" in source else [source]:
                named = (name for name in SAMPLINGS if name in path.name.lower())
                images = store.images(row, path, "image", *_FOLDERS)
                row["image"] = row.text("image_source") or images[0].name
                by_sampling.setdefault(row.text("category") or next(named, ""), []).append(
                    (row, images)
                )
    ids = [row.key("question_id") for rows in by_sampling.values() for row, _ in rows]
    prefixed = len(by_sampling) > 1 and len(set(ids)) < len(ids)
    # The samplings take turns, so that a limit takes as much from each.
    for turn in zip_longest(*by_sampling.values()):
        for sampling, entry in zip(by_sampling, turn, strict=True):
            if entry:
                yield _item(entry[0], entry[1], sampling, prefixed)


def _item(row: Row, images: tuple[Path, ...], sampling: str, prefixed: bool) -> Item:
    label = str(row.need("label", "answer")).strip().lower()
    if label not in ("yes", "no"):
        raise InputError(f"{row.place}: the label is {label!r}, not yes or no")
    key = row.key("question_id")
    job = Job(f"{sampling}:{key}" if prefixed else key, images, str(row.need("text", "question")))
    coco = re.match(r"COCO_val2014_0*(\d+)", row["image"])
    return Item(
        job, (label,), "yesno", sampling, extra={"unseen": bool(coco and coco[1] in UNSEEN)}
    )


def _build(coco: Row) -> Iterator[Row]:
    """Up to three present objects for each image, and as many absent ones by each sampling."""
    try:
        names = {category["id"]: category["name"] for category in coco["categories"]}
        present: dict[Any, dict[str, None]] = {image["id"]: {} for image in coco["images"]}
        for annotation in coco["annotations"]:
            present[annotation["image_id"]][names[annotation["category_id"]]] = None
        files = {image["id"]: image["file_name"] for image in coco["images"]}
    except (KeyError, TypeError) as error:
        raise InputError(f"{coco.place}: not COCO-format annotations, at {error}") from error
    frequency = Counter(name for objects in present.values() for name in objects)
    together = Counter(pair for objects in present.values() for pair in permutations(objects, 2))
    numbers: Counter[str] = Counter()
    for image, objects in present.items():
        absent = sorted(set(names.values()) - set(objects))
        count = min(_PER_IMAGE, len(objects), len(absent))
        negatives = {
            "random": random.Random(files[image]).sample(absent, count),
            "popular": sorted(absent, key=lambda name: -frequency[name]),
            "adversarial": sorted(
                absent, key=lambda name: -sum(together[name, o] for o in objects)
            ),
        }
        for sampling, others in negatives.items():
            for pair in zip(list(objects)[:count], others, strict=False):
                for name, label in zip(pair, ("yes", "no"), strict=True):
                    numbers[sampling] += 1
                    row = {"question_id": numbers[sampling], "image": files[image], "label": label}
                    text = f"Is there {with_article(name)} in the image?"
                    yield Row(row | {"text": text, "category": sampling}, coco.place)


def _marks(item: Item, answers: Answers) -> dict[str, ItemScore]:
    """An unreadable or missing reply counts as the wrong one, but never as a yes that was said."""
    said = item.read(answers.get(item.id))
    right, positive = said == item.answers[0], item.answers[0] == "yes"
    hit, false_alarm, miss = right and positive, not right and not positive, not right and positive
    shares = {
        "accuracy": (right, 1),
        "precision": (hit, hit + false_alarm),
        "recall": (hit, positive),
        "f1": (2 * hit, 2 * hit + false_alarm + miss),
        "yes ratio": (said == "yes", 1),
    }
    return {
        name: ItemScore(item.id, item.image, float(earned), float(possible), float(right))
        for name, (earned, possible) in shares.items()
    }


def score(items: Sequence[Item], answers: Answers) -> Scoring:
    marked = [(item, _marks(item, answers)) for item in items]
    return Scoring(
        "f1",
        [marks["f1"] for _, marks in marked],
        grouped((item.category, marks["f1"]) for item, marks in marked),
        grouped(
            (f"{part}: {name}", one)
            for item, marks in marked
            for part in ("all", item.category, "unseen by DETR" * item.extra["unseen"])
            for name, one in marks.items()
            if part
        ),
    )


SUITE = Suite(read, score, _HUB)
