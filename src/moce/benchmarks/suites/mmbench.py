"""MMBench: multiple choice, scored by CircularEval."""

import base64
import binascii
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from moce.benchmarks.items import Answers, Item, ItemScore, Scoring, Suite, grouped
from moce.benchmarks.sources import ImageStore, find_table
from moce.io.rows import Row, read_rows
from moce.pipelines.jobs import Job
from moce.schema.errors import InputError

_HUB = ("en/dev-*.parquet",)
_LETTERS = "ABCD"
_OFFSET = 1_000_000
_LONGEST_REFERENCE = 64
_NAMES_A_LETTER = re.compile(r"\b[A-D](?:,| and| or| &) ?[A-D]\b")
_ABILITIES = {
    "coarse": "CP",
    "cross": "FP-C",
    "instance": "FP-S",
    "attribute": "AR",
    "relation": "RR",
    "logic": "LR",
}


def read(data: Path, store: ImageStore) -> Iterator[Item]:
    rows: list[tuple[Row, tuple[Path, ...] | str]] = []
    for path in find_table(data, "*.tsv", *_HUB, "*.parquet"):
        for row in read_rows(path, ("index", "question", "image")):
            rows.append(
                (row, store.embedded(row) if path.suffix == ".parquet" else _image(row, store))
            )
            row.pop("image", None)
    held = {_index(row): image for row, image in rows if not isinstance(image, str)}
    items = []
    for row, image in rows:
        if isinstance(image, str):
            source = int(float(image)) if re.fullmatch(r"\d+(\.0)?", image) else -1
            image = held.get(source, (Path(f"the image of index {_index(row)}"),))
        items.append(_item(row, image))
    if len({item.group for item in items}) < len(items):
        yield from items
        return
    offset = _OFFSET
    while any(int(item.id) >= offset for item in items):
        offset *= 10
    for item in items:
        yield from _rotations(item, offset)


def _image(row: Row, store: ImageStore) -> tuple[Path, ...] | str:
    """The row's own image, or the index of the row that holds it."""
    if len(cell := row.text("image")) <= _LONGEST_REFERENCE:
        return cell
    try:
        return (store.put(base64.b64decode(cell)),)
    except (binascii.Error, ValueError) as error:
        raise InputError(
            f"{row.place}: the image is not whole base64; spreadsheets cut long cells"
        ) from error


def _index(row: Row, name: str = "index") -> int:
    if not (key := row.key(name)).isdecimal():
        raise InputError(f"{row.place}: {name} is {key!r}, not a whole number")
    return int(key)


def _item(row: Row, images: tuple[Path, ...]) -> Item:
    def cell(name: str) -> str:
        """Published tables spell an empty cell "nan". "None" is a real option."""
        return "" if row.text(name) == "nan" else row.text(name)

    options = [cell(letter.lower()) for letter in _LETTERS]
    while options and not options[-1]:
        options.pop()
    answer = cell("answer").upper()
    if len(options) < 2 or not all(options) or answer not in ("", *_LETTERS[: len(options)]):
        raise InputError(
            f"{row.place}: needs options from A on without gaps, and an answer among them"
        )
    question = str(row.need("question")).strip()
    job = Job(_index(row), images, f"{cell('hint')}\n{question}".strip(), tuple(options))
    group = _index(row, "g_index") if row.text("g_index") else _index(row) % _OFFSET
    ability = cell("l2_category")
    short = next((short for word, short in _ABILITIES.items() if word in ability.lower()), ability)
    extra = {"leaf": cell("category"), "question": question, "split": cell("split")}
    return Item(job, (answer,) if answer else (), "choice", short, str(group), extra)


def _rotations(item: Item, offset: int) -> Iterator[Item]:
    """Turn k moves the last k options to the front. Options that name letters cannot be moved."""
    yield item
    options = item.job.options
    for turn in range(1, 0 if any(map(_NAMES_A_LETTER.search, options)) else len(options)):
        job = replace(
            item.job, id=int(item.id) + turn * offset, options=options[-turn:] + options[:-turn]
        )
        answers = tuple(
            _LETTERS[(_LETTERS.index(a or "") + turn) % len(options)] for a in item.answers
        )
        yield replace(item, job=job, answers=answers, extra={**item.extra, "made": True})


def score(items: Sequence[Item], answers: Answers) -> Scoring:
    questions: dict[str | None, list[Item]] = {}
    for item in sorted((item for item in items if item.answers), key=lambda item: int(item.id)):
        questions.setdefault(item.group, []).append(item)
    firsts = [rows[0] for rows in questions.values()]
    single = [item.score(answers) for item in firsts]
    circular = [
        ItemScore(rows[0].id, rows[0].image, min(row.score(answers).earned for row in rows))
        for rows in questions.values()
    ]
    rotated = not any(item.extra.get("single pass") for item in items)
    return Scoring(
        "circular accuracy" if rotated else "single-pass accuracy",
        circular,
        grouped((item.category, one) for item, one in zip(firsts, circular, strict=True)),
        {"single-pass accuracy": single}
        | grouped(
            (f"leaf: {i.extra['leaf']}", m)
            for i, m in zip(firsts, circular, strict=True)
            if i.extra["leaf"]
        ),
    )


def without_unasked_rotations(items: Sequence[Item], answers: Answers) -> Sequence[Item]:
    """Predictions for a file that has no rotations of its own are scored as a single pass."""
    made = {item.id for item in items if item.extra.get("made")}
    if not made or made & answers.keys():
        return items
    return [replace(i, extra={**i.extra, "single pass": True}) for i in items if i.id not in made]


def export(items: Sequence[Item], answers: Answers, folder: Path) -> Path:
    """The workbook that the MMBench server takes. Only the index is not a text cell."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def text(value: str | None) -> object:
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value or ""))
        cell.data_type = "s"
        return cell if value else None

    labelled = any(item.answers for item in items)
    sheet.append(["index", "question", *_LETTERS, "prediction", "split", *["answer"] * labelled])
    for item in items:
        reply = answers.get(item.id) or ""
        options = [*item.job.options, "", ""][: len(_LETTERS)]
        cells = [
            item.extra["question"],
            *options,
            item.read(reply) or reply,
            item.extra["split"],
        ]
        sheet.append([int(item.id), *map(text, [*cells, *item.answers])])
    book.save(path := folder / "submission.xlsx")
    return path


SUITE = Suite(read, score, _HUB, export)
