"""Turning evaluation runs into training chains: Bloom drafts, and answers with and without one.

A model that is trained on drafts alone forgets how to answer. Its own plain answers, as it gave
them before training, hold it in place.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from pydantic import ValidationError

from moce.benchmarks.diagnose import evidence_texts, find_faults
from moce.benchmarks.evaluate import Evaluation
from moce.benchmarks.items import Item, grade
from moce.benchmarks.metrics import METRICS
from moce.benchmarks.report import ANSWERS, Run
from moce.cogsense.puzzle import Puzzle
from moce.cogsense.sets import FAILED, Outcome, Progress, SetBuilder, building
from moce.cogsense.training.recipe import Recipe
from moce.documents.open import open_pages, open_picture
from moce.io.atomic import new_folder
from moce.io.journal import recorded_digests
from moce.io.rows import Row, read_rows
from moce.models.backends.transformers import TransformersBackend
from moce.models.checkpoint import Checkpoint
from moce.pipelines.batch import job_digests
from moce.pipelines.inputs import as_typed
from moce.reasoning.bloom.base import as_text
from moce.reasoning.bloom.generated import draft_prompt
from moce.reasoning.bloom.parse import parse_steps
from moce.reasoning.prompts import question_text
from moce.reasoning.replies import same_answer
from moce.schema.answer import Answer, Step, Trace
from moce.schema.backend import Backend, Prompt
from moce.schema.errors import InputError
from moce.schema.query import Query
from moce.schema.runtime import Runtime

_DESCRIBE = "Describe this picture in one sentence."
_PLAIN_TOKENS = 96


class _DroppedError(Exception):
    """Raised with the reason why a trace is dropped, and the details."""


@dataclass(frozen=True)
class Student:
    """The model that will be trained, and the longest side at which it will see a picture."""

    backend: Backend
    edge: int

    @classmethod
    def of(cls, recipe: Recipe) -> "Student":
        if recipe.model == "tiny":
            raise InputError("the tiny model is untrained, so it has no answers; use --no-answers")
        runtime = Runtime(device=recipe.device, precision=recipe.precision)
        return cls(TransformersBackend(Checkpoint(model=recipe.model), runtime), recipe.edge)


@dataclass(frozen=True)
class _Answered:
    """One question of a run, and what the pipeline made of it."""

    item: Item
    row: Row
    answer: Answer
    trace: Trace
    written: bool
    """Whether a model wrote the steps."""

    @cached_property
    def query(self) -> Query:
        job = self.item.job
        return Query(
            tuple(open_pages(job.images, self.trace.pages)),
            as_typed(job.question),
            tuple(map(as_typed, job.options)),
            tuple(map(open_picture, job.option_images)),
        )

    def chain(self, task: str, prompt: str, reply: str, **more: Any) -> Puzzle:
        pictures = self.query.pictures + self.query.option_pictures
        fields = {
            "id": self.item.id if task == "bloom" else f"{self.item.id}/{task}",
            "image": tuple(picture.image for picture in pictures),
            "question": self.query.question,
            "answers": (self.answer.answer,),
            "category": self.item.category,
            "author": "bloom",
        }
        return Puzzle(**fields | more, task=task, prompt=prompt, rationale=reply)


def collect_traces(
    runs: Sequence[Path],
    folder: Path,
    data: str | None = None,
    progress: Progress = lambda n: None,
    student: Student | None = None,
) -> Outcome:
    """Write a new set. `data` says where a run's questions are now, if they have moved.

    Without a `student`, the set holds only drafts, and makes a writer that cannot answer.
    """
    done = count(1)
    with new_folder(folder) as staging, building(staging) as builder:
        for row, item, written in (found for run in runs for found in _answered(run, data)):
            try:
                builder.keep(_draft(_read(row, item, written)))
            except _DroppedError as dropped:
                builder.drop(item.id, *dropped.args)
            progress(next(done))
        # A second pass, so that a run that is refused or has no good trace loads no model.
        if student and builder.outcome.kept:
            student.backend.load()
            described: set[str] = set()
            for row, item, written in (found for run in runs for found in _answered(run, data)):
                try:
                    # The first pass has listed why a question is dropped.
                    with suppress(_DroppedError):
                        answered = _read(row, item, written)
                        _add_own_replies(builder, student, described, answered)
                        _add_answer_from_draft(builder, answered)
                except InputError as error:
                    builder.drop(f"{item.id}/plain", FAILED, str(error))
                progress(next(done))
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


def _read(row: Row, item: Item, written: bool) -> _Answered:
    if "error" in row:
        raise _DroppedError("was not answered", row["error"])
    if item.job.claim is not None or any(path.is_dir() for path in item.job.images):
        raise _DroppedError("checks a claim, or asks about a folder")
    try:
        answer, trace = Answer.model_validate(row), Trace.model_validate(row.get("trace"))
    except ValidationError as error:
        raise _DroppedError(FAILED, f"{row.place}: is damaged, or from a later release") from error
    return _Answered(item, row, answer, trace, written)


def _check_right(item: Item, answer: str | None) -> None:
    if not item.answers or item.metric not in METRICS:
        raise _DroppedError("has no label to check")
    # Relaxed accuracy would pass 2008 for 2010.
    close = item.metric != "relaxed" or any(same_answer(answer, a) for a in item.answers)
    if grade(item, answer) < 1 or not close:
        raise _DroppedError("has the wrong answer", f"{answer}, not {item.answers[0]}")


def _draft(answered: _Answered) -> Puzzle:
    """Eq. 4: from the evidence to the steps, as the `generated` verbalizer asks for them."""
    answer, worked = answered.answer, answered.trace.worked
    _check_right(answered.item, answer.answer)
    if answer.support != "supported":
        raise _DroppedError("is not supported", answer.support)
    if answered.item.job.option_images:
        raise _DroppedError("has images as options")
    if worked is None and not answered.written:
        # An answer that needed no model had no draft. Its composed steps hold the same working.
        worked = next((step for step in answer.steps if step.level == "ILLUSTRATE"), None)
    if worked is None:
        raise _DroppedError("lacks the worked step that its prompt needs")
    query = answered.query
    question = "\n".join([query.question, *map("{}. {}".format, ascii_uppercase, query.options)])
    rationale = as_text(_all_citing(answer.steps))
    steps = parse_steps(rationale)
    context, text, shown = draft_prompt(
        question, [step.level for step in steps], answer.evidence, worked, []
    )
    texts = {
        key: said for key, said in (evidence_texts(answered.row) or {}).items() if key in shown
    }
    for kind, what in find_faults(steps, texts, f"{question} {worked.text}"):
        # Composed steps come from code, and may state computed values that no evidence holds.
        if answered.written or kind != "not in evidence":
            raise _DroppedError(f"has a fault: {kind}", what)
    return answered.chain("bloom", context + text, rationale, evidence=tuple(answer.evidence))


def _add_own_replies(
    builder: SetBuilder, student: Student, described: set[str], answered: _Answered
) -> None:
    """The student's reply to the bare question, right or wrong, and its words for a new picture."""
    query, backend = answered.query, student.backend
    pictures = query.pictures + query.option_pictures
    asked = {"plain": (query.question, question_text(query, prose=False))}
    if len(pictures) == 1 and pictures[0].digest not in described:
        described.add(pictures[0].digest)
        asked["description"] = (_DESCRIBE, _DESCRIBE)
    for task, (question, text) in asked.items():
        reply = backend.generate(
            Prompt(pictures, text, edge=student.edge), max_tokens=_PLAIN_TOKENS
        )
        if reply.finished and reply.text:
            own = {"question": question, "answers": (reply.text,), "author": backend.identity}
            builder.keep(answered.chain(task, text, reply.text, **own))
        else:
            builder.drop(f"{answered.item.id}/{task}", "the model's own reply is empty or too long")


def _add_answer_from_draft(builder: SetBuilder, answered: _Answered) -> None:
    """Eq. 5, where the run's answer is right. The draft itself may be wrong."""
    answer = answered.answer
    _check_right(answered.item, answer.answer)
    draft = answered.trace.draft or (as_text(answer.steps) if answer.support == "supported" else "")
    if draft and answer.answer:
        text = question_text(answered.query, prose=False, draft=draft)
        builder.keep(answered.chain("answer", text, answer.answer))
