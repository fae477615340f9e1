"""CHAIR: how often a description names an object that the photo's labels lack. Lower is better."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

from moce.benchmarks.items import Answers, Item, ItemScore, Scoring, Suite
from moce.benchmarks.sources import ImageStore, find_table
from moce.benchmarks.suites.coco import mentioned, read_instances
from moce.io.rows import Row
from moce.pipelines.jobs import Job

_REQUEST = "Describe this image in detail."
_FOLDERS = ("images", "val2014", "val2017", "../val2014", "../val2017")


def read(data: Path, store: ImageStore) -> Iterator[Item]:
    (path,) = find_table(data, "instances*.json")
    photos, classes = read_instances(path)
    for name, labelled in photos.items():
        images = store.images(Row({"image": name}, str(path)), path, "image", *_FOLDERS)
        job = Job(name, images, _REQUEST, length="long")
        yield Item(job, tuple(labelled), "chair", extra={"classes": classes})


def score(items: Sequence[Item], answers: Answers) -> Scoring:
    """Saying nothing scores perfectly, so recall and length stand beside it."""
    captions, mentions, recall = [], [], []
    for item in items:
        said = mentioned(answers.get(item.id) or "", item.extra["classes"])
        false = sum(label not in item.answers for label in said)
        captions.append(ItemScore(item.id, item.image, bool(false), right=not false))
        mentions.append(ItemScore(item.id, item.image, false, len(said)))
        found = len(set(said).intersection(item.answers))
        recall.append(ItemScore(item.id, item.image, found, len(item.answers)))
    words = fmean(len((answers.get(item.id) or "").split()) for item in items)
    others = {"CHAIRi": mentions, "recall": recall}
    return Scoring("CHAIRs", captions, others=others, totals={"words": words})


SUITE = Suite(read, score)
