"""Printing the results of the `moce cogsense` commands."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel
from typer import Exit

from moce.cli.terminal import err, out, plain, print_table
from moce.cogsense.inspection import SHORTCUTS, Audit
from moce.cogsense.sets import DROPPED, FAILED, Outcome, Progress
from moce.cogsense.splits import SplitCounts
from moce.cogsense.training.results import Estimate, Result

_PLAIN_SECONDS = 15
_EXAMPLE = 200
_RESULT_COLUMNS = (
    *("variant", "accuracy", "greedy", "sampled", "diversity"),
    *("distinct_valid", "lvip_nearest"),
)


@contextmanager
def count_progress() -> Iterator[Progress]:
    """A running count on a terminal, and otherwise a line now and then."""
    printed = time.monotonic()
    with err.status("starting") as status:

        def update(done: int) -> None:
            nonlocal printed
            if err.is_terminal:
                status.update(f"{done:,} done")
            elif time.monotonic() - printed > _PLAIN_SECONDS:
                err.print(f"{done:,} done")
                printed = time.monotonic()

        yield update


def print_outcome(outcome: Outcome, folder: Path, as_json: bool) -> None:
    """Print what was kept and dropped. Exit with 1 if an item failed, or none was kept."""
    if as_json:
        print(outcome.model_dump_json(indent=2, ensure_ascii=True))
    else:
        dropped = outcome.dropped.total()
        if dropped:
            print_table(
                ["Dropped", "Items", "First"],
                (
                    [reason, str(count), _cut(outcome.examples[reason])]
                    for reason, count in outcome.dropped.most_common()
                ),
            )
        rest = f", {dropped} dropped (see {DROPPED})" if dropped else ""
        out.print(plain(f"{folder}: {outcome.kept} kept{rest}"), soft_wrap=True)
    if outcome.dropped[FAILED] or not outcome.kept:
        raise Exit(1)


def print_split(shares: Sequence[SplitCounts], folder: Path, as_json: bool) -> None:
    if as_json:
        return _print_json(shares)
    counts = [(s.train, s.test, s.withheld, s.repeats) for s in shares]
    totals = list(map(sum, zip(*counts, strict=True)))
    names = [*((s.category, _task(s)) for s in shares), ("All", "")]
    print_table(
        ["Category", "Task", "Train", "Test", "Withheld", "Repeats"],
        ([*name, *map(str, row)] for name, row in zip(names, [*counts, totals], strict=True)),
    )
    if totals[2]:
        out.print("Withheld items share a source problem or an image with a test item.")
    out.print(plain(f"Wrote {folder / 'train'} and {folder / 'test'}"), soft_wrap=True)


def print_audit(audits: Sequence[Audit], as_json: bool) -> None:
    if as_json:
        return _print_json(audits)
    print_table(
        ["Task", "Items", "With option images", *(f"{name.capitalize()} %" for name in SHORTCUTS)],
        (
            [
                *(_task(one), str(one.items), str(one.with_option_images)),
                *(f"{one.solved[name]:.1f}" if one.solved else "-" for name in SHORTCUTS),
            ]
            for one in audits
        ),
    )


def print_results(rows: Sequence[Result], as_json: bool) -> None:
    if as_json:
        return print(json.dumps(rows))
    columns = [key for key in _RESULT_COLUMNS if any(row.get(key) is not None for row in rows)]
    cells = ([row.get(key) for key in columns] for row in rows)
    print_table(columns, (["-" if x is None else str(x) for x in row] for row in cells))


def print_estimates(estimates: Sequence[Estimate], as_json: bool) -> None:
    if as_json:
        return _print_json(estimates)
    print_table(["Measure", "Variant", "Mean", "Gain", "95% interval"], map(_cells, estimates))


def _cells(one: Estimate) -> list[str]:
    form = ".2f" if one.measure == "distinct_valid" else ".1f"
    gain = "" if one.gain is None else f"{one.gain:+{form}}"
    interval = " to ".join(f"{end:+{form}}" for end in one.interval or ())
    return [one.measure, one.variant, f"{one.mean:{form}}", gain, interval]


def _task(part: SplitCounts | Audit) -> str:
    return f"{part.task} {part.level}" if part.level else part.task


def _cut(text: str) -> str:
    return text if len(text) <= _EXAMPLE else f"{text[:_EXAMPLE]}..."


def _print_json(parts: Sequence[BaseModel]) -> None:
    print(json.dumps([part.model_dump() for part in parts], indent=2))
