"""Score each stage before the verdict, and the ceiling that the plans on offer set.

python tools/stages.py QUESTIONS.jsonl...
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from rapidfuzz import fuzz

from moce import Pipeline
from moce.benchmarks.items import Item, grade
from moce.benchmarks.sources import ImageStore
from moce.benchmarks.suites import custom
from moce.evidence.scene import Scene
from moce.evidence.values import format_number, squash
from moce.reasoning.planner.planner import propose
from moce.reasoning.planner.ranker import rank
from moce.schema.expert import Request

STAGES = (
    "One tile",
    "+ OCR text",
    "+ plans",
    "+ chart checks",
    "+ colours, faint boxes",
    "Best answer on offer",
    "In the evidence",
)


def in_evidence(item: Item, scene: Scene) -> float:
    """Whether a label can be read off: as a cell or a name in the table, or in a page's text."""
    if scene.table:
        values = (
            format_number(cell.number) for cell in scene.table.items if cell.number is not None
        )
        texts = [*values, *scene.table.labels, *scene.table.series]
        return max((grade(item, text) for text in texts), default=0.0)
    page = squash(" ".join(line.text for line in scene.lines or ()))
    return float(any(fuzz.partial_ratio(squash(gold or ""), page) >= 80 for gold in item.answers))


def stages(pipeline: Pipeline, item: Item) -> list[float]:
    context = pipeline.begin(item.job.images, item.job.question, item.job.options)
    study = pipeline.deliberation.study(context)
    (scene,) = context.store.scenes

    def ranked(seen: Scene) -> str | None:
        plans = propose(context.query, context.question, [seen], context.genres, study.witness.text)
        return rank(plans, study.witness, pipeline.deliberation.weights.ranker)[0].answer

    checked = unchecked = replace(scene, guesses=())
    if scene.table:
        raw = pipeline.experts["deplot"].run(context.query.pictures[0].image, Request())
        checked = replace(scene, table=replace(scene.table, swatches=()))
        unchecked = replace(scene, table=raw)
    alone = context.answerer.ask(replace(study.view, context="")).text
    answers = [alone, study.witness.text, ranked(unchecked), ranked(checked), ranked(scene)]
    offered = [study.witness.text, *(plan.result.answer for plan in study.candidates)]
    best = max(grade(item, answer) for answer in offered)
    return [*(grade(item, answer) for answer in answers), best, in_evidence(item, scene)]


def main(files: Sequence[Path]) -> None:
    pipeline = Pipeline()
    print(f"| Questions | {' | '.join(STAGES)} |\n{'|---' * (len(STAGES) + 1)}|")
    for file in files:
        groups: dict[str, list[list[float]]] = {}
        for item in custom.read(file, ImageStore(Path())):
            groups.setdefault(item.category, []).append(stages(pipeline, item))
        for name, rows in groups.items():
            means = " | ".join(f"{100 * fmean(column):.1f}" for column in zip(*rows, strict=True))
            print(f"| {file.stem} {name} ({len(rows)}) | {means} |")


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
