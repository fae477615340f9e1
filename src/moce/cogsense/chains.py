"""Stage I: a teacher model writes a chain for each puzzle. Those that pass the checks are kept."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from moce.cogsense.puzzle import Puzzle
from moce.cogsense.sets import FAILED, Outcome, building, image_key, read_set
from moce.cogsense.teacher import checker_prompt, find_false_claims, parse_reply, teacher_prompt
from moce.documents.open import open_picture
from moce.io.atomic import refuse_occupied
from moce.io.journal import Journal, Tally, digest, ledger_path
from moce.io.rows import read_rows
from moce.io.threads import in_threads
from moce.pipelines.jobs import refuse_duplicates
from moce.pipelines.pipeline import Pipeline
from moce.reasoning.replies import bare, read_letter, same_answer
from moce.schema.backend import Prompt
from moce.schema.errors import InputError, ReplyError

REPLIES = "replies.jsonl"

_FEWEST_WORDS = 5
_VERDICT_TOKENS = 16


def make_chains(
    pipeline: Pipeline,
    source: Path,
    folder: Path,
    *,
    limit: int | None = None,
    recheck: bool = True,
    progress: Callable[[Tally], None] = lambda tally: None,
) -> Outcome:
    """Ask about the first `limit` items that `folder` lacks, and write the set of all kept so far.

    With `recheck`, the teacher also has to confirm its chain against the images.
    """
    keyed = [(puzzle.id, _digest(puzzle)) for puzzle in read_set(source)]
    refuse_duplicates(key for key, _ in keyed)
    digests = dict(keyed)
    if not ledger_path(folder / REPLIES).exists():
        refuse_occupied(folder)
    settings = {key: pipeline.settings()[key] for key in ("answerer", "runtime")}
    journal = Journal(folder / REPLIES, settings | {"recheck": recheck}, digests)
    with journal.open():
        wanted = {key: (key,) for key in islice(digests, limit)}
        pending = (p for p in islice(read_set(source), limit) if p.id not in journal.done)
        if wanted.keys() - journal.done.keys():
            pipeline.backend.load()
        ask = partial(_ask, pipeline, recheck)
        with in_threads(ask, pending, pipeline.backend.abilities.concurrency) as rows:
            journal.fill(wanted, rows, progress)
        return _write_set(source, folder)


def _digest(puzzle: Puzzle) -> str:
    return digest((teacher_prompt(puzzle), puzzle.answers, list(map(image_key, puzzle.panels))))


def _ask(pipeline: Pipeline, recheck: bool, puzzle: Puzzle) -> dict[str, Any]:
    try:
        return {"id": puzzle.id} | _write_chain(pipeline, puzzle, recheck)
    except (InputError, ReplyError) as error:
        return {"id": puzzle.id, "error": str(error)}


def _write_chain(pipeline: Pipeline, puzzle: Puzzle, recheck: bool) -> dict[str, Any]:
    if puzzle.prompt:
        raise InputError("a Bloom trace is a chain already")
    teacher, options = pipeline.backend, pipeline.config.answerer
    pictures = tuple(map(open_picture, puzzle.panels))
    prompt = Prompt(pictures, teacher_prompt(puzzle), edge=options.edge or None)
    reply = teacher.generate(prompt, max_tokens=options.max_tokens)
    row = {"reply": reply.text, "finished": reply.finished, "models": {"teacher": teacher.identity}}
    if recheck and _drop_reason(puzzle, row) is None:
        check = replace(prompt, text=checker_prompt(puzzle, parse_reply(reply.text)[0]))
        row["recheck"] = teacher.generate(check, max_tokens=_VERDICT_TOKENS).text
    return row


def _drop_reason(puzzle: Puzzle, row: Mapping[str, Any]) -> tuple[str, str] | None:
    """Why a reply is dropped and the words that show it, or `None` to keep it."""
    if "error" in row:
        return FAILED, row["error"]
    if not row["finished"]:
        return "was cut at answerer.max_tokens", ""
    rationale, said = parse_reply(row["reply"])
    answer = read_letter(said, puzzle.options or puzzle.letters) if puzzle.letters else bare(said)
    if not answer:
        return "names no answer", said
    if not any(same_answer(answer, right) for right in puzzle.answers):
        return "has the wrong answer", f"{answer}, not {puzzle.answer}"
    if len(rationale.split()) < _FEWEST_WORDS:
        return "gives no reasoning", ""
    if fault := next(find_false_claims(puzzle, rationale), None):
        return fault
    if "recheck" in row and not row["recheck"].lower().lstrip(" *\n").startswith("yes"):
        return "was not confirmed on a second look", row["recheck"]
    return None


def _write_set(source: Path, folder: Path) -> Outcome:
    replies = {row["id"]: row for row in read_rows(folder / REPLIES)}
    with building(folder) as builder:
        for puzzle in read_set(source):
            if (row := replies.get(puzzle.id)) is None:
                continue
            if reason := _drop_reason(puzzle, row):
                builder.drop(puzzle.id, *reason)
            else:
                rationale = parse_reply(row["reply"])[0]
                builder.keep(puzzle.replace(rationale=rationale, author=row["models"]["teacher"]))
    return builder.outcome
