"""Examples from labelled files, as the pipeline sees each before it plans."""

from collections.abc import Iterator
from pathlib import Path

from moce import Pipeline
from moce.evidence.scene import Scene
from planner.examples import Example, read_lines


def from_files(pipeline: Pipeline, folder: Path) -> Iterator[Example]:
    """These files have a page or two, so one question's evidence serves for the others."""
    scenes: dict[str, tuple[Scene, ...]] = {}
    for row in read_lines(folder / "questions.jsonl"):
        file, question = row["image"], row["question"]
        if file not in scenes:
            context = pipeline.begin(folder / file, question)
            pipeline.gatherer.first_round(context)
            scenes[file] = tuple(context.store.scenes)
        answers, category = tuple(row["answers"]), row.get("category", "")
        yield Example(folder.name, file, question, answers, row["metric"], scenes[file], category)
