"""The answer to a request such as "Extract the table as CSV"."""

import csv
import io
from collections.abc import Sequence

from moce.evidence.records import Table
from moce.evidence.scene import Scene
from moce.reasoning.candidate import Candidate, Result
from moce.reasoning.language.question import FILLER, Question
from moce.reasoning.language.words import stems, word_set

_COPYING = word_set("questions", "copying")
_NEUTRAL = _COPYING | word_set("questions", "about_a_copy") | FILLER
COPY = "copy_of"


def copy_plan(question: Question, scene: Scene) -> tuple[Candidate, Sequence[Table]] | None:
    """Also the tables that it copies: all that the question's other words fit by their titles."""
    asked = question.stems
    if "table" not in asked or not question.has(*_COPYING) or question.want == "yesno":
        return None
    # In "give the revenue from the table", the table is only where to look.
    before = asked[: asked.index("table")]
    if {"in", "from", "of", "on"} & set(before) and not set(before) <= _NEUTRAL:
        return None
    drawn = [scene.table] if scene.table and scene.table.items and not scene.table.printed else []
    tables = [
        t for t in drawn or scene.printed_tables if set(asked) <= _NEUTRAL.union(stems(t.title))
    ]
    if not tables:
        return None
    form = next((form for form in ("markdown", "tsv") if form in asked), "csv")
    text = "\n\n".join(_written(table, form) for table in tables)
    used = tuple(cell for table in tables for cell in table.items)
    doubts = [] if all(table.complete for table in tables) else ["the table was not read whole"]
    if any(cell.check not in ("confirmed", "repaired") for cell in used):
        doubts.append("a value is estimated from the drawing, and was not found in print")
    result = Result(text, ((f"the table is copied as {form}",),), used)
    return Candidate("table", scene.index, f"{COPY}({form!r})", result, 1, doubts=doubts), tables


def _written(table: Table, form: str) -> str:
    texts = {(cell.row, cell.column): cell.text for cell in table.items}
    rows = table.printed or [
        (table.corner, *table.series),
        *(
            (label, *(texts.get((r, c), "") for c in range(len(table.series))))
            for r, label in enumerate(table.labels)
        ),
    ]
    if form == "markdown":
        rows = [rows[0], ("---",) * len(rows[0]), *rows[1:]]
        escaped = ([text.replace("|", r"\|") for text in row] for row in rows)
        return "\n".join(f"| {' | '.join(row)} |" for row in escaped)
    file = io.StringIO()
    csv.writer(file, delimiter="\t" if form == "tsv" else ",", lineterminator="\n").writerows(rows)
    return file.getvalue().removesuffix("\n")
