"""Time whole jobs in new processes with cold caches, beside an earlier release (Linux).

    python benchmarks/jobs.py SPLIT [--earlier FOLDER] [--only WORD] [--together]

`SPLIT` is a part that `tools/split.py` made, and `FOLDER` holds the earlier release's source.
With `--together`, each job also runs twice at once.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

Row = dict[str, Any]


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


def by_file(part: Path, name: str) -> list[list[Row]]:
    rows = map(json.loads, (part / name / "questions.jsonl").read_bytes().splitlines())
    return [list(group) for _, group in itertools.groupby(rows, lambda row: row["image"])]


def run(*arguments: Any, source: Path | None = None) -> Cost:
    """One moce process."""
    command = [sys.executable, "-m", "moce", *arguments, "--no-cache"]
    variables = os.environ | ({"PYTHONPATH": str(source / "src")} if source else {})
    started, quiet = time.perf_counter(), subprocess.DEVNULL
    with subprocess.Popen(command, stdout=quiet, stderr=quiet, env=variables) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"this failed: {command}")
    return Cost(time.perf_counter() - started, usage.ru_maxrss * 1024e-9)


def batch(rows: list[Row], source: Path | None = None) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        asked = ({key: row[key] for key in ("id", "image", "question")} for row in rows)
        (questions := Path(scratch, "questions.jsonl")).write_text(
            "\n".join(map(json.dumps, asked))
        )
        return run("batch", questions, "-o", Path(scratch, "answers.jsonl"), source=source)


def singly(rows: list[Row], source: Path | None = None) -> Cost:
    """The mean time of a process for each question."""
    costs = [run("answer", row["image"], row["question"], source=source) for row in rows]
    return Cost(sum(c.seconds for c in costs) / len(costs), max(c.gigabytes for c in costs))


def jobs(part: Path) -> Iterator[tuple[str, Any, list[Row]]]:
    """The files of a part are shuffled, so the first ones are a fair sample."""

    def first(name: str, count: int) -> list[Row]:
        return [row for rows in by_file(part, name)[:count] for row in rows]

    tables = first("tables/tatqa", 10) + first("tables/hitab", 10)
    yield "20 PDF tables", batch, tables
    invoices = [g for g in by_file(part, "documents/invoices") if g[0]["image"].endswith(".pdf")]
    # Each file's questions come in the same order, so a different one is taken from each.
    yield "One invoice, as a PDF", singly, [g[n % len(g)] for n, g in enumerate(invoices[:10])]
    yield "7 scanned receipts", batch, first("vqa/sroie", 7)
    yield "10 charts", batch, first("vqa/chartqa", 10)


def main(given: argparse.Namespace) -> None:
    for name, job, rows in jobs(given.part):
        if given.only not in name:
            continue
        # An untimed run brings the models' files into the system's cache.
        job(rows)
        now = job(rows)
        line = f"{name}, {len(rows)} questions: {now.seconds:.2f} s, {now.gigabytes:.2f} GB"
        if given.earlier:
            then = job(rows, given.earlier).seconds
            line += f"; earlier {then:.2f} s, {then / now.seconds:.2f} times as long"
        if given.together:
            with ThreadPoolExecutor(2) as pool:
                both = max(cost.seconds for cost in pool.map(job, [rows, rows]))
            line += f"; two at once {both:.2f} s, {both / now.seconds:.2f} times as long"
        print(line, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", type=Path)
    parser.add_argument("--earlier", type=Path)
    parser.add_argument("--only", default="", help="only jobs with this in their name")
    parser.add_argument("--together", action="store_true")
    main(parser.parse_args())
