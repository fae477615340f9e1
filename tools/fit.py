"""Refit the planner's ranker and reranker, `confidence`, and the classifier of lengths.

    python tools/fit.py DATA [--work FOLDER] [--device cuda] [--leave-out SET]

`DATA` holds the labelled sets. Only their answers are learned from, and the files that
`tools/split.py` holds out are only scored. Each stage is kept in the work folder, so running the
command again resumes. With `--leave-out`, a whole set is left out of the fit and scored, and no
weights are written: the threshold for `supported` is chosen on those figures.
"""

import argparse
import os
from collections.abc import Iterator
from hashlib import sha256
from itertools import islice
from pathlib import Path

import questions
from planner import confidence, lexicon, report, stages
from planner.examples import Example, among_other_pages, chance, from_data, read_lines
from planner.files import from_files
from safetensors.torch import save
from split import held_out

from moce import Pipeline
from moce.benchmarks.recording import Recording, recorded
from moce.models.checkpoint import Checkpoint
from moce.models.embedder import MULTILINGUAL, default_embedder
from moce.reasoning import length, weights
from moce.reasoning.planner import reranker

FILES = {"tables/tatqa": 0.15, "tables/wtq": 0.15, "vqa/chartqa": 0.3, "vqa/funsd": 0.3}
TABLES = {"hitab": 0.1, "wtq": 0.02}
"""Sets of files and of tables as data, each with the share that is kept for tuning."""
TESTS = ("tables/hitab", "traps/wording", "traps/print")
GENERATED_PAGES = 1500
ASKED = 80
"""From each set, the tuning questions that are put to the vision-language model."""
SHORT_EXAMPLES = 150
"""From each set, the questions that teach what is no request for prose."""


def examples(data: Path, pipeline: Pipeline) -> Iterator[Example]:
    def parted(some: list[Example], tuning: float, held: set[str]) -> Iterator[Example]:
        def part(group: str) -> str:
            return "test" if group in held else "tune" if chance(group) < tuning else "fit"

        some = [one._replace(part=part(one.group)) for one in sorted(some, key=lambda e: e.group)]
        # A table of names and dates is no page of a report.
        return iter(some) if some[0].set == "wtq" else among_other_pages(some)

    for name in (*FILES, *TESTS):
        some = list(from_files(pipeline, data / name))
        files = list(dict.fromkeys(one.group for one in some))
        yield from parted(
            some, FILES.get(name, 0), set(files) if name in TESTS else held_out(data / name, files)
        )
    for name, tuning in TABLES.items():
        yield from parted(
            list(from_data(name, read_lines(data / f"tables/fit/{name}.jsonl"))), tuning, set()
        )
    yield from parted(
        list(from_data("generated", questions.generate(0, GENERATED_PAGES))), 0.03, set()
    )


def write_networks(fitted: stages.Fitted) -> None:
    reranker.PATH.write_bytes(data := save(fitted.tensors))
    write(networks=sha256(data).hexdigest()[:12], mixture=fitted.mixture)
    reranker.shipped_networks.cache_clear()


def write(**changes: object) -> None:
    weights.PATH.write_text(
        weights.shipped().model_copy(update=changes).model_dump_json() + "\n", "utf-8"
    )
    weights.shipped.cache_clear()


def write_confidence(data: Path, every: list[Example], pipeline: Pipeline) -> None:
    rows = []
    for name in FILES:
        folder = data / name
        tuning = (
            e
            for e in every
            if (e.set, e.part) == (folder.name, "tune") and (folder / e.group).is_file()
        )
        for one in islice(tuning, ASKED):
            rows += confidence.graded(pipeline, folder / one.group, one)
    write(confidence=confidence.fit(rows, weights.shipped().confidence))


def write_lengths(data: Path) -> None:
    short = []
    for path in sorted(data.rglob("questions.jsonl")):
        rows = read_lines(path)
        held = held_out(path.parent, list(dict.fromkeys(row["image"] for row in rows)))
        asked = (
            row["question"] for row in rows if not row.get("options") and row["image"] not in held
        )
        short += list(dict.fromkeys(asked))[:SHORT_EXAMPLES]
    length.save(default_embedder(), length.fit(default_embedder(), short))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path("runs/fit"))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--leave-out", default="", choices=["tatqa", "hitab", "wtq", "chartqa"])
    given = parser.parse_args()
    data, work, encoder = given.data, given.work, Checkpoint(model=MULTILINGUAL)

    def pipeline() -> Pipeline:
        return recorded(
            Pipeline(overrides={"answerer.closer_edge": 0}), Recording(work / "recording.jsonl")
        )

    # A process that has run a model cannot fork the workers of the next stage.
    every = stages.kept(
        work / "examples.pickle", lambda: stages.apart(lambda: list(examples(data, pipeline())))
    )
    cases, table = stages.all_cases(every, encoder, work, given.workers)
    fitted = stages.fit(cases, table, encoder, work, given.device, given.workers, given.leave_out)
    report.show(fitted)
    if not given.leave_out:
        write_networks(fitted)
        write(lexicon=lexicon.fit(cases))
        write_lengths(data)
        write_confidence(data, every, pipeline())


if __name__ == "__main__":
    main()
