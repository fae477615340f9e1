"""Pages for browsing the questions on which a run lost marks."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from moce.benchmarks.items import Answers, Item, ItemScore, grade
from moce.benchmarks.predictions import answers_in, whole_rows
from moce.benchmarks.report import ANSWERS, Run, rightness
from moce.documents.open import open_pages
from moce.evidence.store import Evidence
from moce.io.rows import Row
from moce.report.view import PicturePreview, QueryPreview, preview_figure, render, small_jpeg, view
from moce.schema.answer import Answer, Trace, answer_text
from moce.schema.errors import InputError
from moce.schema.query import Figure, Picture

PAGE = Path("misses", "index.html")
_PER_PAGE = 500


class _Miss(NamedTuple):
    question: str
    expected: str
    said: str | None
    category: str
    support: str
    facts: list[str]
    notes: list[str]
    view: str


def missed(items: Sequence[Item], marks: Sequence[ItemScore], answers: Answers) -> dict[str, float]:
    """By id, how right each miss is. Of a question's rotations, the first wrong one stands."""
    groups = {item.id: item.group for item in items}
    wrong = {
        item.group: item.id
        for item in reversed(items)
        if item.group and (item.id not in answers or grade(item, answers[item.id]) < 1)
    }
    return {wrong.get(groups[m.id] or "", m.id): rightness(m) for m in marks if rightness(m) < 1}


def write_misses(
    folder: Path, run: Run, items: Sequence[Item], scores: Mapping[str, float]
) -> None:
    """Show the items in `scores`. Wrong answers that were given with most confidence come first."""
    if run.report is None or not run.marks:
        return
    run.report.files.append(str(folder / PAGE))
    title = f"{run.benchmark}: {len(scores)} missed of {len(run.marks)}"
    rows = {key: row for key, row in whole_rows(folder / ANSWERS, ()) if key in scores}
    home = (folder / PAGE).parent
    home.mkdir(exist_ok=True)
    for stale in (*home.glob("[0-9]*1.html"), *home.glob(f"{'[0-9a-f]' * 16}.jpg")):
        stale.unlink()
    answers, preview = answers_in(rows), partial(_previews, home)

    def sureness(item: Item) -> tuple[bool, float]:
        result = _result(rows.get(item.id))
        return (
            (result[0].support == "supported", result[0].confidence or 0) if result else (False, 0)
        )

    def describe(item: Item) -> _Miss:
        job, row = item.job, rows.get(item.id)
        notes = [str(row["error"])] if row and row.get("error") else []
        said = answers.get(item.id)
        # Another system's prediction is a bare answer, with nothing to back it.
        answer, trace = _result(row) or (Answer(answer=said, support="unsupported"), Trace())
        try:
            pictures = [
                preview(job.images, trace.pages, answer.decisive_first),
                preview(job.option_images),
            ]
        except InputError as error:
            notes, pictures = [*notes, str(error)], [[], []]
        subject = QueryPreview(job.question, job.options, pictures[0], pictures[1], trace.tables)
        given = item.id in answers
        support = answer.support if given else "no answer"
        score = f"scores {scores[item.id]:.2f}" if scores[item.id] else ""
        return _Miss(
            job.question,
            " or ".join(answer_text(label, job.options) for label in dict.fromkeys(item.answers)),
            answer_text(said, job.options) if given else None,
            item.category,
            support,
            list(filter(None, (support * given, score, item.category, f"id {item.id}"))),
            list(dict.fromkeys(notes)),
            view(subject, answer) if given else "",
        )

    ordered = sorted((item for item in items if item.id in scores), key=sureness, reverse=True)
    starts = range(0, len(ordered) or 1, _PER_PAGE)
    pages = [
        (f"{at + 1}.html" if at else PAGE.name, f"{at + 1} to {min(at + _PER_PAGE, len(ordered))}")
        for at in starts
    ]
    # The page may run this one script, and none that a question or an answer could bring.
    script = render("misses.js")
    digest = b64encode(sha256(script.encode()).digest()).decode()
    listing = partial(
        render, "misses.html", title=title, pages=pages, script=script, script_hash=digest
    )
    for start, (name, _) in zip(starts, pages, strict=True):
        misses = list(map(describe, ordered[start : start + _PER_PAGE]))
        facets = {
            "category": list(dict.fromkeys(miss.category for miss in misses)),
            "support": list(dict.fromkeys(miss.support for miss in misses)),
        }
        html = listing(misses=misses, facets=facets, here=name)
        (home / name).write_text(html, encoding="utf-8", errors="replace")


def _result(row: Row | None) -> tuple[Answer, Trace] | None:
    if row is None:
        return None
    try:
        return Answer.model_validate(row), Trace.model_validate(row.get("trace", {}))
    except ValidationError:
        return None


def _previews(
    home: Path,
    paths: Sequence[Path],
    pages: Sequence[int | None] = (),
    cited: Sequence[Evidence] = (),
) -> list[PicturePreview]:
    def saved(picture: Picture) -> str:
        path = home / f"{picture.digest[:16]}.jpg"
        if not path.exists():
            path.write_bytes(small_jpeg(picture))
        return path.name

    pictures = enumerate(open_pages(paths, pages))
    return [preview_figure(Figure(file, "", picture, cited), saved) for file, picture in pictures]
