"""Printing an answer, its support, its steps, and the evidence that they cite."""

from collections.abc import Iterable, Sequence

from rich.table import Table

from moce.cli.terminal import out, plain
from moce.evidence.store import Evidence
from moce.schema.answer import Answer, answer_text

_COLOURS = {"supported": "green", "conflict": "yellow", "unsupported": "red"}


def print_answer(result: Answer, options: Sequence[str]) -> None:
    for line in answer_text(result.answer, options).splitlines():
        out.print(plain(line), style="bold", soft_wrap=True)
    out.print(result.support_text, style=_COLOURS[result.support])
    if result.alternatives:
        out.print(plain(f"Also possible: {'; '.join(result.alternatives)}"))
    for warning in result.warnings:
        out.print(plain(f"Warning: {warning}"), style="yellow")
    _print_columns((step.level, step.text) for step in result.steps)
    several = any(item.ref.image and not item.ref.file for item in result.evidence)
    _print_columns((item.id, item.text, _source(item, several)) for item in result.cited)


def _source(item: Evidence, several_images: bool) -> str:
    parts = [
        item.expert,
        "" if item.score is None else f"{item.score:.2f}",
        item.ref.file or (f"image {item.ref.image + 1}" if several_images else ""),
        f"page {item.ref.page}" if item.ref.page else "",
        str(list(item.ref.bbox)) if item.ref.bbox else "",
    ]
    return " ".join(filter(None, parts))


def _print_columns(rows: Iterable[Sequence[str]]) -> None:
    grid = Table.grid(padding=(0, 2))
    for style in ("cyan", "", "dim"):
        grid.add_column(style=style, overflow="fold")
    for row in rows:
        grid.add_row(*map(plain, row))
    if grid.rows:
        out.print()
        out.print(grid)
