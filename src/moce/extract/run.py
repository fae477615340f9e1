"""Reading from each file what no earlier run has: a schema's record, and answers to questions."""

import json
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from moce.documents.open import ImageSource, open_file
from moce.extract.output import OutputFile
from moce.extract.review import with_duplicates
from moce.extract.sheets import FileRow, Sheets
from moce.io.folders import NOT_REGULAR, is_special
from moce.io.journal import (
    Journal,
    Tally,
    digest,
    ledger_path,
    recorded_digests,
    recorded_settings,
    release_of,
)
from moce.io.rows import read_rows
from moce.io.settings import FIRST_RELEASE, chosen, in_first_release
from moce.pipelines.batch import (
    ABSENT,
    Answered,
    Engine,
    ask_all,
    default_settings,
    do_all,
    hash_file,
    in_this_process,
    row_or_error,
)
from moce.pipelines.context import QuestionContext
from moce.pipelines.extraction.extractor import check_mode
from moce.pipelines.extraction.values import value_of
from moce.pipelines.inputs import check_question
from moce.pipelines.jobs import Job
from moce.pipelines.pipeline import Pipeline
from moce.records.schema import KINDS, Schema, built_in
from moce.records.user_schema import MAX_FIELDS, SchemaSource, load_schema
from moce.schema.answer import Answer
from moce.schema.errors import InputError, MoceError
from moce.schema.extraction import Extraction, FieldValue

_RECORD = ""
"""The name, and the question, of the job that reads a file under the schema."""
_TOGETHER = 64
"""So many files are read and then asked about, while the experts' output is still in memory."""

Keys = Mapping[Path, Mapping[str, str]]


@dataclass
class Outcome(Tally):
    """It counts files, and `failed` is by their names."""

    rows: list[FileRow] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)
    """The files that were written."""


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
    *,
    schema: SchemaSource | None = None,
    engine: Engine | None = None,
) -> Outcome:
    """Write a row for each file, with the schema's fields and then the answers to `fields`.

    A value is kept under its file's bytes, its question or schema, and the settings. So files may
    be added, renamed or changed between runs, and `fields` added or reworded.
    """
    given = None if schema is None else load_schema(schema)
    check_call(pipeline, files, fields, given)
    prepared = pipeline.extractor.prepare(given) if given else None
    table = OutputFile(output, Sheets(list(fields), prepared))
    label = _label(given) if given else None
    known = _known(table, label)
    table.check(files)
    table.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Each file that cannot be read has a reason of its own.
    contents = {str(file): hash_file(file).replace(ABSENT, str(file)) for file in files}
    asked = ({_RECORD: f"schema {label}"} if label else {}) | dict(fields)
    keys = _keys(pipeline, {file: contents[str(file)] for file in files}, asked, known)
    jobs = {
        key: Job(key, (file,), fields.get(name, _RECORD), error=NOT_REGULAR if special else None)
        for file, special in zip(files, map(is_special, files), strict=True)
        for name, key in keys[file].items()
    }
    settings = release_of(pipeline.settings()) | ({"schema": label} if label else {})
    journal = Journal(table.answers, settings, known | {key: key for key in jobs})

    def file_rows() -> list[FileRow]:
        rows = _file_rows(table.answers, keys)
        return with_duplicates(rows, prepared, contents) if prepared else rows

    with journal.open():
        left = [[job] for key, job in jobs.items() if key not in journal.done]
        tasks = {str(file): own.values() for file, own in keys.items()}
        work = partial(_work, schema=prepared)
        try:
            with closing((engine or in_this_process)(pipeline, left, work)) as results:
                rows = (_journal_row(job, result) for (job,), result in results)
                tally = journal.fill(tasks, rows, progress, f"delete {output} and {table.folder}")
        except BaseException:
            # What is finished can be used at once. The first failure is the one to report.
            with suppress(OSError, MoceError, InputError):
                table.write_unfinished(file_rows())
            raise
        table.write(written := file_rows())
    return Outcome(**vars(tally), rows=written, paths=table.paths)


def check_call(
    pipeline: Pipeline,
    files: Sequence[ImageSource],
    fields: Mapping[str, str],
    schema: Schema | None,
) -> None:
    if not (schema or fields):
        raise InputError(f"give --schema {'|'.join(KINDS)}|FILE.json, or --field NAME=QUESTION")
    if len(fields) > MAX_FIELDS:
        raise InputError(f"a table takes 1 to {MAX_FIELDS:,} fields, not {len(fields)}")
    for question in fields.values():
        check_question(files[:1], question, (), ())
    if twice := [own.name for own in (schema.fields if schema else ()) if own.name in fields]:
        raise InputError(f"the schema has a field {twice[0]!r} already; rename the --field")
    check_mode(pipeline.config)


def _label(schema: Schema) -> str:
    """What tells one schema from another. A built-in one is the same in every release."""
    if schema.kind and schema is built_in(schema.kind):
        return schema.kind
    return f"{schema.name} {digest(asdict(schema))[:12]}"


def _known(table: OutputFile, label: str | None) -> dict[str, str]:
    """The ids that earlier runs kept values under. Runs under another schema are refused."""
    if not ledger_path(table.answers).is_file():
        return {}
    known, before = recorded_digests(table.answers), recorded_settings(table.answers).get("schema")
    if known and before not in (None, label):
        written = ", ".join(map(str, table.paths))
        raise InputError(
            f"{table.paths[0]}: was begun with another schema ({before}; now {label or 'none'}); "
            f"choose another output, or delete {written} and {table.folder}"
        )
    return known


def _keys(
    pipeline: Pipeline,
    contents: Mapping[Path, str],
    asked: Mapping[str, str],
    known: Container[str],
) -> Keys:
    """By file and field, the id under which the value is kept.

    It depends on the settings that the user chose and not on the defaults, so later releases give
    the same. 0.1.0 took in the defaults too, and an id of that kind is used if it is `known`.
    """
    settings, defaults = pipeline.settings() | FIRST_RELEASE, default_settings()
    now, first = (
        json.dumps(form(settings, defaults), sort_keys=True) for form in (chosen, in_first_release)
    )

    def key(content: str, question: str) -> str:
        earlier = digest((first, content, question))
        return earlier if earlier in known else digest((now, content, question))

    return {
        file: {name: key(content, question) for name, question in asked.items()}
        for file, content in contents.items()
    }


def _work(pipeline: Pipeline, questions: Collection[list[Job]], schema: Schema | None) -> Answered:
    """Runs in this process, or on a Ray worker."""
    if schema is None:
        yield from ask_all(pipeline, questions, value_row)
        return

    def read(job: Job) -> dict[str, Any]:
        def row() -> dict[str, Any]:
            found = pipeline.extractor.extract(job.images[0], schema)
            return found.model_dump(mode="json", exclude={"file"})

        return row_or_error(job, row)

    for some in _by_files(questions):
        records = [twins for twins in some if twins[0].question == _RECORD]
        yield from do_all(pipeline, records, read, _read_first_page)
        asked = [twins for twins in some if twins[0].question != _RECORD]
        yield from ask_all(pipeline, asked, value_row)


def _read_first_page(job: Job) -> None:
    """A PDF is read in another process, so on another core. A failure is left for the row."""
    with suppress(Exception):
        if not job.error:
            open_file(job.images[0]).page(0)


def _by_files(questions: Iterable[list[Job]]) -> Iterator[list[list[Job]]]:
    files = (list(own) for _, own in groupby(questions, lambda twins: twins[0].images))
    while some := list(islice(files, _TOGETHER)):
        yield [twins for own in some for twins in own]


def _journal_row(job: Job, result: dict[str, Any]) -> dict[str, Any]:
    if error := result.get("error"):
        return {"id": job.id, "error": error.removeprefix(f"{job.images[0]}: ")}
    return {"id": job.id} | result


def _file_rows(answers: Path, keys: Keys) -> list[FileRow]:
    kept = {row["id"]: row for row in read_rows(answers)}

    def file_row(file: Path) -> FileRow:
        own = {name: kept.get(key, {"error": "not read yet"}) for name, key in keys[file].items()}
        faults = dict.fromkeys(row["error"] for row in own.values() if "error" in row)
        done = {name: row for name, row in own.items() if "error" not in row}
        found = Extraction.model_validate({**done.pop(_RECORD, {}), "file": str(file)})
        found.fields |= {name: FieldValue.model_validate(row) for name, row in done.items()}
        return FileRow(found, "; ".join(faults) or None)

    return list(map(file_row, keys))


def value_row(answer: Answer, context: QuestionContext) -> dict[str, Any]:
    if context.failed:
        # Without an expert's evidence, a value would be a guess and an empty cell a claim.
        return {"error": "; ".join(answer.warnings)}
    found = value_of(answer, context)
    return found.model_dump(mode="json") | {"text": found.value}
