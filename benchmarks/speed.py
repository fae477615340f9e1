"""Time moce against stock transformers, side by side, and print the tables of the manual.

    python benchmarks/speed.py PHOTOS.jsonl RECEIPTS.jsonl ... CHARTS.jsonl [--images N] [--rows N]

Models are loaded and every cache is cold. From each file it takes the first N images that have two
questions or more. DePlot is timed on the last file. The memory test asks `--rows` questions from
all files.
"""

import argparse
import itertools
import json
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from stock import Stock

from moce import Pipeline
from moce.documents.open import open_picture
from moce.experts.deplot import INSTRUCTION, Forecast
from moce.models.images import with_header
from moce.models.loading import load
from moce.pipelines.jobs import Job, read_jobs
from moce.schema.backend import Prompt
from moce.schema.expert import Request

HERE = Path(__file__).parent
MOCE = [sys.executable, "-m", "moce"]
FURTHER = 3
TOKENS = 96

Times = dict[str, list[float]]


def seconds(work: Callable[..., object], *arguments: Any, **keywords: Any) -> float:
    started = time.perf_counter()
    work(*arguments, **keywords)
    return time.perf_counter() - started


def run(*command: Any) -> None:
    subprocess.run(command, check=True, capture_output=True)


def by_image(file: Path) -> list[list[Job]]:
    groups: dict[tuple[Path, ...], list[Job]] = defaultdict(list)
    for job in read_jobs(file):
        groups[job.images].append(job)
    return list(groups.values())


def rows_by_image(file: Path) -> list[list[dict[str, Any]]]:
    rows = (json.loads(line) for line in file.read_text().splitlines())
    placed = (row | {"image": str(file.resolve().parent / row["image"])} for row in rows)
    return [list(group) for _, group in itertools.groupby(placed, lambda row: row["image"])]


def show(title: str, columns: dict[str, Times], ratios: Iterable[tuple[str, str]]) -> None:
    """A row for each measure, as mean (95th percentile), and then ratios of means."""
    print(f"\n| {title} | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for measure in next(iter(columns.values())):
        cells = (column[measure] for column in columns.values())
        spreads = (f"{np.mean(cell):.3g} ({np.percentile(cell, 95):.3g})" for cell in cells)
        print(f"| {measure} | {' | '.join(spreads)} |")
    for slow, fast in ratios:
        shares = (np.mean(column[slow]) / np.mean(column[fast]) for column in columns.values())
        print(f"| **{slow} / {fast}** | {' | '.join(f'{x:.2f}' for x in shares)} |", flush=True)


def time_questions(stock: Stock, full: Pipeline, groups: list[list[Job]]) -> Times:
    times: Times = defaultdict(list)
    for first, *others in groups:
        ask = partial(seconds, stock.answer, first.images[0], first.question)
        times["stock"].append(ask())
        times["stock, one tile"].append(ask(tiles=False))
        for mode in ("bare", "experts", "full"):
            pipeline = full.afresh({"mode": mode})
            jobs = [first] if mode == "bare" else [first, *others[:FURTHER]]
            spent = [seconds(pipeline.answer, job.images, job.question) for job in jobs]
            times[mode].append(spent[0])
            if spent[1:]:
                times[f"{mode}, further"] += spent[1:]
    return times


def time_answerer(stock: Stock, pipeline: Pipeline, images: list[Path]) -> Times:
    """A token's time is that of a long reply, less that of a reply of one token."""
    times: Times = defaultdict(list)
    text, backend = "Describe the image in detail.", pipeline.backend
    for image in images:
        generate = partial(stock.model.generate, **stock.inputs(image, text, tiles=False))
        short, long = (
            seconds(generate, min_new_tokens=count, max_new_tokens=count, do_sample=False)
            for count in (1, TOKENS + 1)
        )
        times["stock"].append(1000 * (long - short) / TOKENS)
        ours = partial(backend.generate, Prompt((open_picture(image),), text, edge=512))
        ours(max_tokens=1)
        short, before = seconds(ours, max_tokens=0), backend.generated_tokens
        long = seconds(ours, max_tokens=TOKENS)
        times["moce"].append(1000 * (long - short) / (backend.generated_tokens - before))
    return times


@torch.inference_mode()
def time_deplot(pipeline: Pipeline, images: list[Path]) -> Times:
    times: Times = defaultdict(list)
    expert: Any = pipeline.experts["deplot"]
    exact = pipeline.config.runtime.model_copy(update={"precision": "bfloat16"})
    model, processor = load(
        expert.options, "Pix2StructForConditionalGeneration", "AutoImageProcessor", exact
    )
    limit = expert.options.max_tokens
    for image in (open_picture(path).image for path in images):
        page = with_header(image, INSTRUCTION)
        inputs = processor(page, is_vqa=False, return_tensors="pt").to(model.dtype)
        generate = partial(
            model.generate,
            encoder_outputs=model.encoder(**inputs),
            attention_mask=inputs.attention_mask,
            use_cache=True,
            max_new_tokens=limit,
        )
        started = time.perf_counter()
        count = generate().shape[1] - 1
        times["stock"].append(1000 * (time.perf_counter() - started) / count)
        state = expert.model.open(page, expert.options.max_patches)
        forecast = Forecast(pipeline.experts["ocr"].run(image, Request()).items)
        spent = seconds(expert.model.write, state, limit, forecast)
        times["moce"].append(1000 * spent / state.length)
    return times


def time_processes(jobs: list[Job]) -> Times:
    """An untimed run first brings the files, the answerer's too, into the system's cache."""
    times: Times = defaultdict(list)
    run(*MOCE, "answer", jobs[0].images[0], jobs[0].question, "--no-cache")
    for job in jobs:
        asked = (job.images[0], job.question)
        times["stock"].append(seconds(run, sys.executable, HERE / "stock.py", *asked))
        times["moce answer"].append(seconds(run, *MOCE, "answer", *asked, "--no-cache"))
        times["moce --help"].append(seconds(run, *MOCE, "--help"))
    return times


def watch_memory(files: list[Path], rows: int, folder: Path) -> None:
    """The peak that the kernel recorded, after each hundred rows of one run."""
    mixed = itertools.chain.from_iterable(itertools.zip_longest(*map(rows_by_image, files)))
    jobs = [row for group in mixed for row in group or ()][:rows]
    questions, answers = folder / "questions.jsonl", folder / "run" / "answers.jsonl"
    questions.write_text("\n".join(json.dumps(row | {"id": n}) for n, row in enumerate(jobs)))
    command = [*MOCE, "eval", "custom", questions, "-o", answers.parent, "--no-cache", "--flops=0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        seen = {}
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            if found := re.search(r"VmHWM:\s*(\d+)", status):
                done = answers.read_bytes().count(b"\n") if answers.exists() else 0
                seen[min(100 * (done // 100 + 1), len(jobs))] = int(found[1]) * 1024e-9
            time.sleep(2)
        if process.returncode:
            raise SystemExit(f"the run ended with status {process.returncode}")
    print(f"\n| Rows | {' | '.join(map(str, seen))} |\n{'|---' * (len(seen) + 1)}|")
    print(f"| Peak so far, GB | {' | '.join(f'{peak:.2f}' for peak in seen.values())} |")


def main(files: list[Path], count: int, rows: int, keep: Path | None) -> None:
    if count:
        sets = {file.stem: [g for g in by_image(file) if g[1:]][:count] for file in files}
        compare(sets)
    if rows:
        with tempfile.TemporaryDirectory() as scratch:
            watch_memory(files, rows, keep or Path(scratch))


def compare(sets: dict[str, list[list[Job]]]) -> None:
    transformers.logging.set_verbosity_error()
    pipeline = Pipeline(overrides={"cache.enabled": False})
    for expert in pipeline.experts.values():
        expert.load()
    for job in read_jobs(HERE.parent / "examples/questions.jsonl"):
        pipeline.answer(job.images, job.question)
    stock = Stock()
    stock.answer(job.images[0], job.question, tiles=False)

    show(
        "Seconds",
        {f"{name} ({len(gs)})": time_questions(stock, pipeline, gs) for name, gs in sets.items()},
        [("stock", "full"), ("bare", "full"), ("full", "full, further"), ("full", "experts")],
    )
    firsts = [[group[0] for group in groups] for groups in sets.values()]
    images = [[job.images[0] for job in jobs] for jobs in firsts]
    decoding = {
        "Answerer": time_answerer(stock, pipeline, [path for some in images for path in some[:2]]),
        "DePlot": time_deplot(pipeline, images[-1][:6]),
    }
    show("Milliseconds a token", decoding, [("stock", "moce")])
    processes = {name: time_processes(jobs[:2]) for name, jobs in zip(sets, firsts, strict=True)}
    show("Whole process, seconds", processes, [("stock", "moce answer")])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--images", type=int, default=8, help="0 skips the timings")
    parser.add_argument("--rows", type=int, default=1000, help="0 skips the memory test (Linux)")
    parser.add_argument("--keep", type=Path, help="a folder for the memory test's run")
    arguments = parser.parse_args()
    main(arguments.files, arguments.images, arguments.rows, arguments.keep)
