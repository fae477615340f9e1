"""Turning the right and supported Bloom traces of evaluation runs into training chains."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import ValidationError

from moce.benchmarks.diagnose import evidence_texts, find_faults
from moce.benchmarks.evaluate import Evaluation
from moce.benchmarks.items import Item, grade
from moce.benchmarks.metrics import METRICS
from moce.benchmarks.report import ANSWERS, Run
from moce.cogsense.puzzle import Puzzle
from moce.cogsense.sets import FAILED, Outcome, Progress, building
from moce.documents.open import open_pages
from moce.io.atomic import new_folder
from moce.io.journal import recorded_digests
from moce.io.rows import Row, read_rows
from moce.pipelines.batch import job_digests
from moce.pipelines.inputs import as_typed
from moce.reasoning.bloom.base import as_text
from moce.reasoning.bloom.generated import draft_prompt
from moce.reasoning.bloom.parse import parse_steps
from moce.reasoning.replies import same_answer
from moce.schema.answer import Answer, Step, Trace
from moce.schema.errors import InputError


class _DroppedError(Exception):
    """Raised with the reason why a trace is dropped, and the details."""


def collect_traces(
    runs: Sequence[Path], folder: Path, data: str | None = None, progress: Progress = lambda n: None
) -> Outcome:
    """Write a new set. `data` says where a run's questions are now, if they have moved."""
    with new_folder(folder) as staging, building(staging) as builder:
        for done, (row, item, written) in enumerate(
            (found for run in runs for found in _answered(run, data)), 1
        ):
            try:
                builder.keep(_chain(row, item, written))
            except _DroppedError as dropped:
                builder.drop(item.id, *dropped.args)
            progress(done)
    return builder.outcome


def _answered(folder: Path, data: str | None) -> Iterator[tuple[Row, Item, bool]]:
    """Each answer with its question, and whether a model wrote the steps."""
    run = Run.load(folder)
    if run.config is None or run.config["mode"] != "full":
        raise InputError(f"{folder}: holds no traces; only a run in --mode full writes them")
    digests = recorded_digests(folder / ANSWERS)
    with Evaluation(run.benchmark, data or run.data).items(digests) as items:
        now = job_digests([item.job for item in items])
        if changed := [key for key, digest in digests.items() if now.get(key) != digest]:
            raise InputError(
                f"{data or run.data}: the question or image of {changed[0]!r} is not the one that "
                f"{folder} answered; give the run's data with --data"
            )
        by_id = {item.id: item for item in items}
        for row in read_rows(folder / ANSWERS):
            yield row, by_id[str(row["id"])], run.config["bloom"]["verbalizer"] == "generated"


def _all_citing(steps: list[Step]) -> list[Step]:
    """Give each step that cites nothing the final step's citations, as generated drafts must."""
    *reasons, final = steps
    marks = "".join(f" [{cite}]" for cite in final.cites)
    texts = [step.text if step.cites else f"{step.text.rstrip('.')}{marks}." for step in reasons]
    return [*(Step(level=s.level, text=t) for s, t in zip(reasons, texts, strict=True)), final]


def _chain(row: Row, item: Item, written: bool) -> Puzzle:
    if "error" in row:
        raise _DroppedError("was not answered", row["error"])
    try:
        answer, trace = Answer.model_validate(row), Trace.model_validate(row.get("trace"))
    except ValidationError as error:
        raise _DroppedError(FAILED, f"{row.place}: is damaged, or from a later release") from error
    if not item.answers or item.metric not in METRICS:
        raise _DroppedError("has no label to check")
    # Relaxed accuracy would pass 2008 for 2010.
    close = item.metric != "relaxed" or any(same_answer(answer.answer, a) for a in item.answers)
    if grade(item, answer.answer) < 1 or not close:
        raise _DroppedError("has the wrong answer", f"{answer.answer}, not {item.answers[0]}")
    if answer.support != "supported":
        raise _DroppedError("is not supported", answer.support)
    if item.job.options or item.job.option_images:
        raise _DroppedError("ends in a letter, and the verbalizer is not shown the options")
    if trace.worked is None:
        raise _DroppedError("lacks the step that its prompt needs; run the evaluation again")
    question, pictures = as_typed(item.job.question), open_pages(item.job.images, trace.pages)
    rationale = as_text(_all_citing(answer.steps))
    steps = parse_steps(rationale)
    context, text, shown = draft_prompt(
        question, [step.level for step in steps], answer.evidence, trace.worked, []
    )
    texts = {key: said for key, said in (evidence_texts(row) or {}).items() if key in shown}
    for kind, what in find_faults(steps, texts, f"{question} {trace.worked.text}"):
        # Composed steps come from code, and may state computed values that no evidence holds.
        if written or kind != "not in evidence":
            raise _DroppedError(f"has a fault: {kind}", what)
    return Puzzle(
        id=item.id,
        image=tuple(picture.image for picture in pictures),
        question=question,
        answers=(answer.answer,),
        category=item.category,
        task="bloom",
        rationale=rationale,
        author="bloom",
        evidence=tuple(answer.evidence),
        prompt=context + text,
    )
