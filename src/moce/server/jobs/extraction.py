"""The job of reading the same fields from each file, and a person's review of them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from pydantic import TypeAdapter
from starlette.exceptions import HTTPException

from moce.extract.corrections import Cell, Correction, Reading, checked, corrected
from moce.extract.review import with_duplicates
from moce.extract.run import check_call, parse_fields, value_row
from moce.extract.sheets import FileRow, Sheets
from moce.pipelines.extraction.wording import question_for
from moce.pipelines.pipeline import Pipeline
from moce.records.schema import KINDS, Field, RowList, Schema
from moce.records.user_schema import UserField, load_schema
from moce.schema.errors import InputError
from moce.schema.extraction import Extraction, FieldValue
from moce.server.jobs.runner import Run
from moce.server.jobs.store import Job, Result, StoredFile
from moce.server.queue import RequestQueue, Watch

_CORRECTIONS = TypeAdapter(list[Correction])


async def request_for(
    queue: RequestQueue, client: str, given: str | None, named: Sequence[str]
) -> dict[str, Any]:
    """What the job keeps of the request: the schema with its roles, and the questions."""
    fields = parse_fields(
        text if "=" in text or not text.strip() else f"{text}={question_for(Field(text, 'text'))}"
        for text in named
    )
    if not (given or fields):
        raise InputError(f"give a schema, such as {', '.join(KINDS)}, or name a field")

    def prepare(watch: Watch) -> Schema | None:
        schema = load_schema(_source(given)) if given else None
        check_call(queue.pipeline, [b""], fields, schema)
        prepared = queue.pipeline.extractor.prepare(schema) if schema else None
        # It refuses columns whose names clash.
        Sheets(list(fields), prepared)
        return prepared

    schema = await queue.run(client, prepare)
    return {"schema": asdict(schema) if schema else None, "fields": fields}


def _source(given: str) -> str | Mapping[str, Any]:
    """Never a path."""
    if given in KINDS:
        return given
    try:
        data = json.loads(given.removeprefix("\ufeff"))
        json.dumps(data, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        raise InputError(f"the schema is not {', '.join(KINDS)} or valid JSON: {error}") from None
    if not isinstance(data, dict):
        raise InputError('the schema must be a JSON object with "properties"')
    return data


def _schema(job: Job) -> Schema | None:
    def fields(kept: Sequence[Mapping[str, Any]]) -> tuple[Field, ...]:
        return tuple((UserField if "constraints" in own else Field)(**own) for own in kept)

    if not (kept := job.request.get("schema")):
        return None
    lists = (RowList(**own | {"columns": fields(own["columns"])}) for own in kept["lists"])
    return Schema(kept["name"], fields(kept["fields"]), tuple(lists), kept["kind"])


async def work(run: Run, files: list[StoredFile]) -> Result:
    """The schema takes one turn, and each question another."""
    source, schema, pipeline = await run.content(files[0]), _schema(run.job), run.queue.pipeline
    run.stages, faults = [source.name], []

    def read(schema: Schema, watch: Watch) -> Reading:
        return Reading.of(*pipeline.extractor.with_operands(source, schema))

    def ask(pipeline: Pipeline, question: str, watch: Watch) -> dict[str, Any]:
        return value_row(*pipeline.run(source, question, watch=watch))

    blank = Reading(found=Extraction(file=source.name))
    reading = await run.step(partial(read, schema)) if schema else blank
    for name, question in run.job.request["fields"].items():
        row = await run.step(partial(ask, pipeline, question))
        if "error" in row:
            faults.append(row["error"])
        else:
            reading.found.fields[name] = FieldValue.model_validate(row)
    return Result("; ".join(dict.fromkeys(faults)) or None, reading.model_dump_json())


class Review:
    """An extraction as it stands, with the corrections."""

    def __init__(self, job: Job, files: Sequence[StoredFile], results: Mapping[int, Result]):
        self._files, self._results = files, results
        self._given, questions = _schema(job), job.request.get("fields", {})
        self.sheets = Sheets(list(questions), self._given)
        asked = tuple(Field(name, "text", question) for name, question in questions.items())
        given = self._given or Schema("fields", ())
        self.schema = replace(given, fields=given.fields + asked)
        """With a field for each question."""

    def rows(self) -> list[FileRow]:
        rows = [self.row(position) for position in range(len(self._files))]
        contents = {file.name: file.digest for file in self._files}
        return with_duplicates(rows, self._given, contents) if self._given else rows

    def changed(self, position: int, cell: Cell) -> str:
        """A file's corrections with a `Correction` made, or with that of a mere `Cell` undone."""
        if not (position in self._results or self._files[position].error):
            raise HTTPException(409, f"{self._files[position].name} has not been read yet")
        kept = [own for own in self._corrections(position) if own.key != cell.key]
        if isinstance(cell, Correction):
            kept.append(checked(cell, self.row(position).found, self.schema))
        return _CORRECTIONS.dump_json(kept).decode()

    def _corrections(self, position: int) -> list[Correction]:
        return _CORRECTIONS.validate_json(self._files[position].corrections)

    def row(self, position: int) -> FileRow:
        file = self._files[position]
        error, body = self._results.get(position, Result(file.error or "not read yet", None))
        blank = Reading(found=Extraction(file=file.name))
        reading = Reading.model_validate_json(body) if body else blank
        return FileRow(corrected(reading, self._corrections(position), self.schema), error)
