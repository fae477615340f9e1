"""Asking each file for each field that no earlier run has answered."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from moce.extract.output import FileRow, OutputFile
from moce.extract.values import FieldValue, value_of
from moce.io.folders import NOT_REGULAR, is_special
from moce.io.journal import Journal, Tally, digest, ledger_path, recorded_digests, release_of
from moce.io.rows import read_rows
from moce.pipelines.batch import ABSENT, ask_all, hash_file
from moce.pipelines.context import QuestionContext
from moce.pipelines.inputs import check_question
from moce.pipelines.jobs import Job
from moce.pipelines.pipeline import Pipeline
from moce.schema.answer import Answer
from moce.schema.errors import InputError, MoceError

MAX_FIELDS = 1_000

_KEYED_AS = {"release": "0.1.0", "weights": "6ffd6c25743c"}
_LATER_SETTINGS = [
    ("answerer", "length", "auto"),
    ("runtime", "engine", "auto"),
    *product(("answerer", "writer"), ("reasoning_effort", "thinking_tokens"), [None]),
]
"""The section, name and default of each setting that 0.1.0 did not have."""


def parse_fields(texts: Iterable[str]) -> dict[str, str]:
    """From `NAME=QUESTION` texts."""
    fields: dict[str, str] = {}
    for text in texts:
        name, _, question = (part.strip() for part in text.partition("="))
        if not name or not question:
            raise InputError(
                f'--field takes NAME=QUESTION, as in "total=What is the total?", not {text!r}'
            )
        if name in fields:
            raise InputError(f"the field {name!r} is given twice")
        fields[name] = question
    return fields


def extract(
    pipeline: Pipeline,
    files: Sequence[Path],
    fields: Mapping[str, str],
    output: Path,
    progress: Callable[[Tally], None] = lambda tally: None,
) -> Tally:
    """Write a row for each file. The tally counts files, and `failed` is by their names.

    An answer is kept under its file's bytes, its question and the settings. So files may be
    added, renamed or changed between runs, and fields added or reworded.
    """
    if not 1 <= len(fields) <= MAX_FIELDS:
        raise InputError(f"a table takes 1 to {MAX_FIELDS:,} fields, not {len(fields)}")
    for question in fields.values():
        check_question(files[:1], question, (), ())
    if pipeline.config.mode != "full":
        raise InputError("extract needs --mode full: no other can tell that a field is absent")
    table = OutputFile(output, list(fields))
    table.check(files)
    table.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    keys = _keys(pipeline, files, fields)
    jobs = {key: Job(key, (f,), fields[name]) for f in files for name, key in keys[f].items()}
    known = recorded_digests(table.answers) if ledger_path(table.answers).exists() else {}
    journal = Journal(table.answers, release_of(pipeline.settings()), known | {k: k for k in jobs})
    with journal.open():
        left = [
            [replace(job, error=NOT_REGULAR) if is_special(job.images[0]) else job]
            for key, job in jobs.items()
            if key not in journal.done
        ]
        tasks = {str(file): own.values() for file, own in keys.items()}
        to_redo = f"delete {output} and {table.folder}"
        try:
            with closing(ask_all(pipeline, left, _value_row)) as results:
                rows = (_journal_row(job, result) for (job,), result in results)
                tally = journal.fill(tasks, rows, progress, to_redo)
        except BaseException:
            # What is finished can be used at once. The first failure is the one to report.
            with suppress(OSError, MoceError, InputError):
                found = _file_rows(table.answers, keys)
                if any(row.values for row in found):
                    table.write_unfinished(found)
            raise
        table.write(_file_rows(table.answers, keys))
    return tally


def _keys(
    pipeline: Pipeline, files: Sequence[Path], fields: Mapping[str, str]
) -> dict[Path, dict[str, str]]:
    """By file and field, the id under which the value is kept. Every release gives the same."""
    settings: dict[str, Any] = pipeline.settings() | _KEYED_AS
    for section, name, default in _LATER_SETTINGS:
        if (name, default) in (settings[section] or {}).items():
            del settings[section][name]
    text = json.dumps(settings, sort_keys=True)
    # Each file that cannot be read has a reason of its own.
    contents = {file: hash_file(file).replace(ABSENT, str(file)) for file in files}
    return {
        file: {name: digest((text, content, question)) for name, question in fields.items()}
        for file, content in contents.items()
    }


def _journal_row(job: Job, result: dict[str, Any]) -> dict[str, Any]:
    if error := result.get("error"):
        return {"id": job.id, "error": error.removeprefix(f"{job.images[0]}: ")}
    return {"id": job.id} | result


def _file_rows(answers: Path, keys: Mapping[Path, Mapping[str, str]]) -> list[FileRow]:
    kept = {row["id"]: row for row in read_rows(answers)}

    def file_row(file: Path) -> FileRow:
        own = {name: kept.get(key, {"error": "not read yet"}) for name, key in keys[file].items()}
        values = {n: FieldValue.model_validate(row) for n, row in own.items() if "error" not in row}
        faults = dict.fromkeys(row["error"] for row in own.values() if "error" in row)
        return FileRow(str(file), values, "; ".join(faults) or None)

    return list(map(file_row, keys))


def _value_row(answer: Answer, context: QuestionContext) -> dict[str, Any]:
    if context.failed:
        # Without an expert's evidence, a value would be a guess and an empty cell a claim.
        return {"error": "; ".join(answer.warnings)}
    return value_of(answer, context).model_dump(mode="json")
