"""Time each job through the command line, Python and the server, at two sizes (Linux).

    python benchmarks/interfaces.py DATA [--only WORD]

`DATA` holds the labelled sets. The command line's time is that of a whole process.
Python and the server have loaded their models on other files. No cache has seen a file.
"""

import argparse
import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import httpx
from jobs import run

from moce import Pipeline

EXAMPLES = Path(__file__).parent.parent / "examples"
QUESTION, CLAIM = "What was the total revenue in 2019?", "A person is standing next to a table."


class Job(NamedTuple):
    name: str
    data: list[str]
    small: int
    """How many files. The large size is ten times that."""
    example: str
    command: Callable[[Path, Path], list[Any]]
    """From the folder of files, and a folder for output."""
    call: Callable[[Pipeline, Path], object]
    route: str
    form: dict[str, str]


def each(work: Callable[[Pipeline, Path], object]) -> Callable[[Pipeline, Path], object]:
    return lambda pipeline, folder: [work(pipeline, file) for file in sorted(folder.iterdir())]


def claims(folder: Path, scratch: Path) -> list[Any]:
    rows = ({"id": file.name, "image": str(file), "claim": CLAIM} for file in folder.iterdir())
    (scratch / "claims.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return ["batch", scratch / "claims.jsonl", "-o", scratch / "out.jsonl"]


JOBS = [
    Job(
        "tables",
        ["tables/hitab/files"],
        10,
        "invoices/paper.pdf",
        lambda folder, out: ["tables", folder, "-o", out / "out.xlsx"],
        each(Pipeline.tables),
        "tables",
        {},
    ),
    Job(
        "extract --schema",
        ["documents/invoices/files", "documents/receipts/files", "vqa/sroie/images"],
        10,
        "receipt.png",
        lambda folder, out: ["extract", folder, "--schema=invoice", "-o", out / "out.xlsx"],
        each(lambda pipeline, file: pipeline.extract(file, "invoice")),
        "extract",
        {"schema": "invoice"},
    ),
    Job(
        "a question on a folder",
        ["tables/tatqa/files"],
        10,
        "invoices/paper.pdf",
        lambda folder, out: ["answer", folder, QUESTION],
        lambda pipeline, folder: pipeline.answer(folder, QUESTION),
        "answer",
        {"question": QUESTION, "folder": "true"},
    ),
    Job(
        "check",
        ["vqa/coco/images"],
        5,
        "coffee.jpg",
        claims,
        each(lambda pipeline, file: pipeline.check(file, CLAIM)),
        "check",
        {"claim": CLAIM},
    ),
]


def seconds(work: Callable[..., object], *arguments: Any) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


@contextmanager
def served() -> Iterator[httpx.Client]:
    command = [sys.executable, "-m", "moce", "serve", "--port=0", "--no-cache"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            urls = (re.search(r"Serving on (\S+)", line) for line in server.stderr or ())
            url = next(filter(None, urls))[1]
            with httpx.Client(base_url=url, timeout=600, trust_env=False) as client:
                yield client
        finally:
            server.terminate()


def request(client: httpx.Client, job: Job, folder: Path) -> None:
    files = [(file.name, file.read_bytes()) for file in sorted(folder.iterdir())]
    if job.route in ("answer", "check"):
        for some in [files] if job.route == "answer" else [[file] for file in files]:
            parts = [("image", file) for file in some]
            client.post(f"/v1/{job.route}", data=job.form, files=parts).raise_for_status()
        return
    parts = [("file", file) for file in files]
    begun = client.post(f"/v1/jobs/{job.route}", data=job.form, files=parts).raise_for_status()
    address = f"/v1/jobs/{begun.json()['id']}"
    while client.get(address).json()["status"] == "running":
        time.sleep(0.1)
    client.get(f"{address}/result.xlsx").raise_for_status()


def folder_of(files: list[Path], scratch: Path) -> Path:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for file in files:
        shutil.copy(file, folder)
    return folder


def main(given: argparse.Namespace, scratch: Path) -> None:
    pipeline = Pipeline(overrides={"cache.enabled": False})
    print("| Job | Files | Command line | Python | Server |\n|---|---|---|---|---|")
    with served() as client:
        for job in (job for job in JOBS if given.only in job.name):
            example = folder_of([EXAMPLES / job.example], scratch)
            job.call(pipeline, example)
            request(client, job, example)
            files = [file for name in job.data for file in sorted((given.data / name).iterdir())]
            random.Random(0).shuffle(files)
            for some in files[: job.small], files[job.small : 11 * job.small]:
                folder = folder_of(some, scratch)
                times = (
                    run(*job.command(folder, folder_of([], scratch))).seconds,
                    seconds(job.call, pipeline, folder),
                    seconds(request, client, job, folder),
                )
                cells = " | ".join(f"{spent:.1f}" for spent in times)
                print(f"| {job.name} | {len(some)} | {cells} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", default="", help="only jobs with this in their name")
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args(), Path(folder))
