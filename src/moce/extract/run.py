"""Asking each file for each field, but for what an earlier run has answered."""

import json
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from moce.extract.output import Table
from moce.extract.sheets import Row
from moce.extract.sources import NOT_REGULAR, is_special
from moce.extract.values import Value, value_of
from moce.io.journal import ledger_path, open_journal, recorded_digests
from moce.io.rows import read_rows
from moce.pipelines.batch import ABSENT, Tally, ask_all, hash_file
from moce.pipelines.context import QuestionContext
from moce.pipelines.inputs import check_question
from moce.pipelines.jobs import Job
from moce.pipelines.pipeline import Pipeline
from moce.schema.answer import Answer
from moce.schema.errors import InputError, MoceError

log = logging.getLogger(__name__)

MAX_FIELDS = 1_000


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
    table = Table(output, list(fields))
    table.check(files)
    keys = _keys(pipeline, files, fields)
    answers = table.answers
    table.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    known = recorded_digests(answers) if ledger_path(answers).exists() else {}
    wanted = {key: key for row in keys.values() for key in row.values()}
    with open_journal(answers, {}, known | wanted) as journal:
        values = {
            row["id"]: Value.model_validate(row)
            for row in read_rows(answers)
            if row["id"] in wanted
        }
        errors = {
            key: NOT_REGULAR for file in files if is_special(file) for key in keys[file].values()
        }

        def row_of(file: Path) -> Row:
            own = keys[file]
            faults = (errors.get(key, "not read yet") for key in own.values() if key not in values)
            found = {name: values[key] for name, key in own.items() if key in values}
            return Row(str(file), found, "; ".join(dict.fromkeys(faults)) or None)

        left = [file for file in files if row_of(file).error]
        progress(tally := Tally(len(files), resumed=len(files) - len(left)))
        jobs = {
            key: [Job(key, (file,), fields[name])]
            for file in left
            for name, key in keys[file].items()
            if key not in values and key not in errors
        }
        try:
            with closing(ask_all(pipeline, jobs.values(), _shape)) as results:
                for file in left:
                    while any(k not in values and k not in errors for k in keys[file].values()):
                        (job,), result = next(results)
                        if "error" in result:
                            errors[str(job.id)] = result["error"].removeprefix(f"{job.images[0]}: ")
                        else:
                            journal.write({"id": job.id} | result, str(job.id))
                            values[str(job.id)] = Value.model_validate(result)
                    if error := row_of(file).error:
                        tally.failed[str(file)] = error
                        log.warning("%s: %s", file, error)
                    else:
                        tally.answered += 1
                    progress(tally)
        except BaseException:
            # What is finished can be used at once. The first failure is the one to report.
            with suppress(OSError, MoceError):
                if tally.answered:
                    table.write_unfinished(list(map(row_of, files)))
            raise
        table.write(list(map(row_of, files)))
    return tally


def _keys(
    pipeline: Pipeline, files: Sequence[Path], fields: Mapping[str, str]
) -> dict[Path, dict[str, str]]:
    settings = json.dumps(pipeline.settings(), sort_keys=True)
    keys = {}
    for file in files:
        # Each file that cannot be read has a reason of its own.
        content = hash_file(file).replace(ABSENT, str(file))
        keys[file] = {
            name: sha256(ascii((settings, content, question)).encode()).hexdigest()[:32]
            for name, question in fields.items()
        }
    return keys


def _shape(answer: Answer, context: QuestionContext) -> dict[str, Any]:
    if context.failed:
        # Without an expert's evidence, a value would be a guess and an empty cell a claim.
        return {"error": "; ".join(answer.warnings)}
    return value_of(answer, context).model_dump(mode="json")
