"""Results to standard output, and progress and logs to standard error."""

import logging
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn
from rich.table import Table
from typer import Exit

if TYPE_CHECKING:
    from moce.io.journal import Tally

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)

_PLAIN_PROGRESS_SECONDS = 15


def plain(text: str) -> str:
    """The text on one line, without control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]", " ", text)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        err.print(
            plain(record.getMessage()), style="yellow" if record.levelno > logging.INFO else "dim"
        )


def show_logs(verbose: bool = False) -> None:
    logger = logging.getLogger("moce")
    logger.handlers = [_Handler()]
    logger.propagate = False
    logger.setLevel(logging.DEBUG if verbose else logging.INFO)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(plain(header), overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    # In a pipe or a file there is no screen for the rows to fit.
    console = (
        out if out.is_terminal else Console(markup=False, highlight=False, emoji=False, width=500)
    )
    console.print(table)
    console.print()


def report_tally(output: Path, tally: "Tally") -> None:
    """Print a batch's counts, and exit with status 1 if a row failed."""
    counts = f"{tally.answered} answered, {tally.resumed} already done, {len(tally.failed)} failed"
    err.print(plain(f"{output}: {counts}"))
    if tally.failed:
        raise Exit(1)


@contextmanager
def batch_progress() -> Iterator[Callable[["Tally"], None]]:
    """A bar on a terminal, and otherwise a line now and then. Both give the time left."""
    columns = BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}")
    started = time.monotonic()
    printed = float("-inf")
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as bar:
        task = bar.add_task("", total=None)

        def update(tally: "Tally") -> None:
            nonlocal printed, started
            new, now = tally.answered + len(tally.failed), time.monotonic()
            done = tally.resumed + new
            # The first row pays for loading the models, so the clock starts after it.
            started = now if new <= 1 else started
            seconds = (now - started) / max(new - 1, 1) * (tally.total - done)
            left = f"{timedelta(seconds=round(seconds))} left" if new > 1 else "starting"
            bar.update(task, total=tally.total, completed=done, description=left)
            if not err.is_terminal and new > 1 and now - printed > _PLAIN_PROGRESS_SECONDS:
                err.print(f"{done}/{tally.total} rows, {left}")
                printed = now

        yield update
