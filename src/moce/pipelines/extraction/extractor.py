"""Each of a schema's fields and lists from its source: the record, a table or a question."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from string import ascii_uppercase

from moce.documents.open import ImageFile, ImageSource, open_file, read_image_file
from moce.documents.pdf.file import Pdf
from moce.documents.scripts import script_warnings
from moce.documents.tables import document_grids
from moce.evidence.frame import Frame
from moce.evidence.page import Grid, Page
from moce.pipelines.config import Config
from moce.pipelines.context import QuestionContext
from moce.pipelines.extraction.convert import Notation, as_json, from_record, from_text
from moce.pipelines.extraction.roles import record_schema, with_roles
from moce.pipelines.extraction.rows import Filled, Row, from_tables, further_columns
from moce.pipelines.extraction.values import value_of
from moce.pipelines.extraction.wording import question_for
from moce.pipelines.gather import Gatherer
from moce.pipelines.inputs import MAX_OPTIONS, check_question
from moce.pipelines.lock import PipelineLock
from moce.pipelines.tables import read_or_refuse
from moce.records.einvoice import in_doubt, with_einvoice
from moce.records.read import read_record
from moce.records.record import Entry, Operands, Record
from moce.records.schema import Field, RowList, Schema
from moce.records.user_schema import SchemaSource, UserField, load_schema
from moce.schema.answer import Answer
from moce.schema.backend import Embedder
from moce.schema.errors import InputError
from moce.schema.extraction import CheckResult, Extraction, FieldValue, Rows
from moce.schema.query import Pages

Run = Callable[..., tuple[Answer, QuestionContext]]


def check_mode(config: Config) -> None:
    if config.mode != "full":
        raise InputError("extract needs --mode full: no other can tell that a field is absent")


class Extractor:
    def __init__(
        self, config: Config, gatherer: Gatherer, embedder: Embedder, lock: PipelineLock, run: Run
    ) -> None:
        self._config, self._gatherer, self._embedder = config, gatherer, embedder
        self._lock, self._run = lock, run

    def prepare(self, source: SchemaSource) -> Schema:
        """The schema, with a role for each field and column that means a built-in one."""
        check_mode(self._config)
        schema = load_schema(source)
        for field in schema.fields:
            check_question([b""], question_for(field), (), ())
        with self._lock.hold():
            return with_roles(schema, self._embedder)

    def extract(self, source: ImageSource, schema: Schema) -> Extraction:
        """`schema` is one that `prepare` gave."""
        return self.with_operands(source, schema)[0]

    def with_operands(self, source: ImageSource, schema: Schema) -> tuple[Extraction, Operands]:
        """Also all that its checks were run on, which may be more than the schema asks for."""
        if isinstance(source, str | os.PathLike):
            # Once for all questions, since it may be a pipe.
            source = ImageFile(os.fspath(source), read_image_file(Path(source)))
        with self._lock.hold():
            file = _File(open_file(source), schema, self._config, self._gatherer, self._embedder)
            read = {field.name: file.field(field) for field in schema.fields}
            lists = {rows.name: file.rows(rows) for rows in schema.lists}
        found = Extraction(
            file=file.name,
            fields={f.name: read[f.name] or self._ask(source, f) for f in schema.fields},
            items=lists.pop(schema.lists[0].name) if lists else [],
            lists=lists,
            checks=[CheckResult(name=c.name, holds=c.holds, text=c.text) for c in file.checks],
            warnings=list(dict.fromkeys(file.warnings)),
        )
        return found, file.operands

    def _ask(self, source: ImageSource, field: Field) -> FieldValue:
        question = question_for(field)
        answer, context = self._answer(source, question, ())
        said = value_of(answer, context)
        notation = Notation(context.store.scenes[0].lines or ())
        text = None if said.value is None else str(said.value)
        entry = from_text(Entry(text=text, support=said.support), field, notation)
        choices = field.choices if isinstance(field, UserField) and field.type == "text" else []
        absent = answer.answer is None and answer.support == "supported"
        if 1 < len(choices) <= MAX_OPTIONS and entry.value not in choices and not absent:
            # The page may say it in other words, as "paid by Visa" for `card`.
            answer, _ = self._answer(source, question, [str(c).replace("_", " ") for c in choices])
            if choice := dict(zip(ascii_uppercase, choices, strict=False)).get(answer.answer or ""):
                entry = Entry(choice, text, doubts=("it was chosen from the schema's list",))
        rivals = (
            v for rival in said.alternatives for v in notation.readings(str(rival), field.type)
        )
        entry = replace(entry, alternatives=(*entry.alternatives, *rivals))
        typed = _field_value(entry, field, {})
        warnings = [*typed.warnings, *said.warnings]
        return typed.model_copy(update={"page": said.page, "bbox": said.bbox, "warnings": warnings})

    def _answer(
        self, source: ImageSource, question: str, options: Sequence[str]
    ) -> tuple[Answer, QuestionContext]:
        answer, context = self._run(source, question, options, length="short")
        if context.failed:
            # Without an expert's evidence, a value would be a guess and an empty cell a claim.
            raise InputError("; ".join(answer.warnings))
        return answer, context


class _File:
    """One file under one schema. Its pages, record and tables are read when first needed."""

    def __init__(
        self, file: Pages, schema: Schema, config: Config, gatherer: Gatherer, embedder: Embedder
    ) -> None:
        self._file, self._schema, self._config = file, schema, config
        self._gatherer, self._embedder = gatherer, embedder
        self._frames: dict[int | None, Frame] = {}
        self._read: list[Page] = []
        self._found: list[Grid] | None = None
        self.name = file.name
        self.warnings: list[str] = []
        self._record = self._read_record()
        self.checks = self._record.checks if self._record else ()
        self.operands = self._record.operands if self._record else Operands()

    def field(self, field: Field) -> FieldValue | None:
        """`None` if it has to be asked."""
        if not (self._record and field.role):
            return None
        return self._from_record(self._record.fields, field)

    def rows(self, wanted: RowList) -> Rows:
        items = self._record.items if self._record else ()
        if any(column.role for column in wanted.columns) and (items or self._schema.kind):
            grids = self._grids if not all(column.role for column in wanted.columns) else ()
            further = further_columns(wanted, items, grids, self._embedder)
            return [self._row(wanted, *pair) for pair in zip(items, further, strict=True)]
        filled: Filled = from_tables(wanted, self._grids, self._embedder)
        self.warnings += filled.warnings
        return [self._row(wanted, {}, row) for row in filled.rows]

    def _row(self, wanted: RowList, item: Row, printed: Row) -> dict[str, FieldValue]:
        return {
            column.name: _field_value(printed[column.name], column, self._frames)
            if column.name in printed
            else self._from_record(item, column)
            for column in wanted.columns
        }

    def _from_record(self, entries: Row, field: Field) -> FieldValue:
        entry = entries.get(field.role, Entry())
        if isinstance(field, UserField):
            entry = entries.get(field.fallback, entry) if entry.value is None else entry
            doubt = f'it is taken for the {field.role}; if so, give it "x-role": "{field.role}"'
            entry = in_doubt(entry, *[doubt] * field.guessed)
        return _field_value(from_record(entry, field), field, self._frames)

    def _read_record(self) -> Record | None:
        """By role. `None` if no field has one, or if this is no invoice, receipt or statement."""
        if not (schema := record_schema(self._schema)):
            return None
        record = read_record(schema, self._pages, self._embedder)
        if self._config.extract.xml and isinstance(self._file, Pdf) and schema.kind != "statement":
            try:
                invoice = self._file.invoice()
            except InputError as error:
                self.warnings.append(f"the attached XML was not used: {error}")
            else:
                record = with_einvoice(record, invoice, self._pages) if invoice else record
        if record.kind is None and schema.kind:
            self.warnings.append(f"it does not look like any {schema.kind}")
        return record if record.kind or schema.kind else None

    @property
    def _pages(self) -> list[Page]:
        """No `cached_property`, since OCR lets other questions go on."""
        self._read = self._read or [self._page(index) for index in range(self._file.count)]
        return self._read

    def _page(self, index: int) -> Page:
        file, document = self._file, self._gatherer.document(self._file)
        if layer := file.layer(index):
            self._frames[layer.page.number] = layer.frame
            return layer.page
        picture = document.picture(index, lambda seen: read_or_refuse(self._gatherer, file, seen))
        self.warnings += script_warnings(picture.lines)
        page = document.page_of(picture)
        self._frames[page.number] = picture.frame
        return page

    @property
    def _grids(self) -> list[Grid]:
        if self._found is None:
            self._found = list(document_grids(self._pages))
        return self._found


def _field_value(entry: Entry, field: Field, frames: Mapping[int | None, Frame]) -> FieldValue:
    frame = frames.get(entry.page)
    others = (as_json(other, field.type) for other in entry.alternatives)
    return FieldValue(
        value=as_json(entry.value, field.type),
        text=entry.text,
        support=entry.support,
        page=frame.page if frame else None,
        bbox=frame.box(entry.box) if frame and entry.box else None,
        alternatives=[other for other in dict.fromkeys(others) if other is not None],
        warnings=list(entry.doubts),
    )
