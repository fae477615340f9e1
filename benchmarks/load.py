"""Load `moce serve` with many clients, then run `moce batch` on the same questions (Linux).

    python benchmarks/load.py QUESTIONS.jsonl ... [--clients 16] [--seconds 300] [--set KEY=VALUE]

Each client takes the next image and asks its questions one after another, by /v1/answer, chat and
streamed chat in turn. A tenth of the requests are bad, and a twentieth are dropped midway. Every
ten seconds a new client asks one question on a new image, and its wait is given apart. Every
reply is compared with the batch's row for that question. The exit status is 1 after a 5xx, an
unexpected status or a reply that differs.
"""

import argparse
import base64
import itertools
import json
import random
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from typing import Any
from uuid import uuid4

import psutil

from moce.pipelines.jobs import Job, read_jobs

MOCE = [sys.executable, "-m", "moce"]
ANSWER, CHAT = "/v1/answer", "/v1/chat/completions"
JSON = {"Content-Type": "application/json"}
EXAMPLES = Path(__file__).parent.parent / "examples/questions.jsonl"
TOO_LARGE = b" " * 32_000_001
NEW_EVERY = 10


def by_image(file: Path) -> list[list[Job]]:
    jobs = (job for job in read_jobs(file) if not job.options)
    return [list(group) for _, group in itertools.groupby(jobs, lambda job: job.images)]


def url_of(data: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"


def request_for(question: str, url: str, turn: int) -> tuple[str, bytes]:
    if turn % 3 == 0:
        return ANSWER, json.dumps({"image": url, "question": question}).encode()
    parts = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": question}]
    body = {"messages": [{"role": "user", "content": parts}], "stream": turn % 3 == 2}
    return CHAT, json.dumps(body).encode()


def result_in(reply: bytes) -> dict[str, Any]:
    last = reply.rpartition(b"data: {")[2].partition(b"\n")[0]
    found = json.loads(b"{" + last if reply.startswith(b"data: ") else reply)
    return comparable(found.get("moce", found))


def comparable(row: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in row.items() if key not in ("id", "timings", "trace")}


class Load:
    def __init__(self, port: int, groups: list[list[Job]], seconds: float) -> None:
        self._port, self._groups = port, iter(groups)
        self._end = time.monotonic() + seconds
        self.counts: Counter[str] = Counter()
        self.faults: list[str] = []
        self.replies: list[tuple[Job, dict[str, Any]]] = []
        self.waits: list[float] = []
        self.new_waits: list[float] = []

    def client(self, seed: int) -> None:
        """An image that was begun in time is finished, as the batch will finish it."""
        chance = random.Random(seed)
        while time.monotonic() < self._end and (group := next(self._groups, None)):
            data = group[0].images[0].read_bytes()
            for turn, job in enumerate(group, chance.randrange(3)):
                route, body = request_for(job.question, url_of(data), turn)
                while (roll := chance.random()) < 0.15:
                    if roll < 0.1:
                        self._bad(chance, data, body, route)
                    else:
                        self._drop(chance, body, route)
                self.waits.append(self._ask(job, route, body, f"steady client {seed:04}"))

    def new_clients(self) -> None:
        while time.monotonic() + NEW_EVERY < self._end and (group := next(self._groups, None)):
            time.sleep(NEW_EVERY)
            request = request_for(group[0].question, url_of(group[0].images[0].read_bytes()), 0)
            self.new_waits.append(self._ask(group[0], *request, uuid4().hex))

    def _ask(self, job: Job, route: str, body: bytes, client: str) -> float:
        """The seconds to the reply."""
        started = time.monotonic()
        reply = self.post(route, body, 200, **{"Moce-Client": client})
        self.replies.append((job, result_in(reply)))
        return time.monotonic() - started

    def post(self, route: str, body: bytes, expected: int, **headers: str) -> bytes:
        connection = HTTPConnection("127.0.0.1", self._port, timeout=1800)
        connection.request("POST", route, body, JSON | headers)
        reply = connection.getresponse()
        text = reply.read()
        connection.close()
        self.counts[str(reply.status)] += 1
        if reply.status != expected:
            self.faults.append(f"{reply.status} for {expected}: {text[:200]!r}")
        return text

    def _bad(self, chance: random.Random, data: bytes, body: bytes, route: str) -> None:
        match chance.randrange(6):
            case 0:
                self.post(route, body[:-9], 400)
            case 1:
                self.post(*request_for("What?", url_of(data[: len(data) // 2]), 0), 400)
            case 2:
                self.post(*request_for("What?", "photo.jpg", 1), 400)
            case 3:
                self.post(*request_for("", url_of(data), 2), 400)
            case 4:
                self.post(route, TOO_LARGE, 413)
            case 5:
                self.post(route, body, 403, Origin="https://other.example")

    def _drop(self, chance: random.Random, body: bytes, route: str) -> None:
        """During the upload, or within half a second after it."""
        head = f"POST {route} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        with socket.create_connection(("127.0.0.1", self._port)) as connection:
            connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode())
            connection.sendall(body[: len(body) // chance.choice((1, 1, 2))])
            time.sleep(chance.uniform(0, 0.5))
        self.counts["dropped"] += 1


def clock(process: psutil.Process) -> tuple[float, float]:
    times = process.cpu_times()
    return time.monotonic(), times.user + times.system


def show_memory(memory: list[float]) -> None:
    fifths = [memory[n * len(memory) // 5 : (n + 1) * len(memory) // 5] for n in range(5)]
    print("Resident GB in each fifth, median (peak):", end=" ")
    print(*(f"{median(part):.2f} ({max(part):.2f})" for part in fifths if part), sep=", ")


def serve(
    groups: list[list[Job]], warm: list[Job], arguments: argparse.Namespace, settings: list[str]
) -> tuple[Load, list[float]]:
    server = psutil.Popen(
        [*MOCE, "serve", "--port=0", *settings], stderr=subprocess.PIPE, text=True
    )
    try:
        ports = (re.search(r"Serving on .*:(\d+)", line) for line in server.stderr)
        port = int(next(filter(None, ports))[1])
        threading.Thread(target=sys.stderr.writelines, args=(server.stderr,), daemon=True).start()
        for job in warm:
            request = request_for(job.question, url_of(job.images[0].read_bytes()), 0)
            Load(port, [], 0).post(*request, 200)
        load, start, memory = Load(port, groups, arguments.seconds), clock(server), []
        with ThreadPoolExecutor(arguments.clients + 1) as pool:
            clients = [pool.submit(load.client, seed) for seed in range(arguments.clients)]
            clients.append(pool.submit(load.new_clients))
            while not all(client.done() for client in clients):
                memory.append(server.memory_info().rss / 1e9)
                time.sleep(0.25)
        spent = [now - then for now, then in zip(clock(server), start, strict=True)]
        for client in clients:
            client.result()
    finally:
        server.terminate()
        server.wait()
    show_memory(memory)
    print(f"Requests: {dict(load.counts)}")
    for who, waits in (("steady", load.waits), ("new", load.new_waits)):
        if waits:
            figures = f"median {median(waits):.1f}, most {max(waits):.1f}"
            print(f"Seconds to each of {len(waits)} replies to {who} clients: {figures}")
    return load, spent


def batch(jobs: list[Job], warm: list[Job], settings: list[str]) -> tuple[list[Any], list[float]]:
    """The clock starts once the warming questions, which load the models, are answered."""
    with tempfile.TemporaryDirectory() as scratch:
        questions, answers = Path(scratch, "questions.jsonl"), Path(scratch, "answers.jsonl")
        rows = (
            {"id": n, "image": str(job.images[0].resolve()), "question": job.question}
            for n, job in enumerate(warm + jobs)
        )
        questions.write_text("\n".join(map(json.dumps, rows)))
        answers.touch()
        process = psutil.Popen([*MOCE, "batch", questions, "-o", answers, *settings])
        ledger, clocks = Path(f"{answers}.resume"), []
        memory: list[float] = []
        for count in (len(warm), len(warm + jobs)):
            while not ledger.exists() or ledger.read_bytes().count(b"\n") <= count:
                if process.status() == psutil.STATUS_ZOMBIE:
                    raise SystemExit("the batch ended early")
                if clocks:
                    memory.append(process.memory_info().rss / 1e9)
                time.sleep(0.1)
            clocks.append(clock(process))
        process.wait()
        show_memory(memory)
        written = sorted(map(json.loads, answers.read_text().splitlines()), key=lambda r: r["id"])
    return written[len(warm) :], [now - then for then, now in zip(*clocks, strict=True)]


def main(arguments: argparse.Namespace) -> None:
    mixed = itertools.chain.from_iterable(itertools.zip_longest(*map(by_image, arguments.files)))
    settings = ["--no-cache", *(f"--set={setting}" for setting in arguments.set)]
    warm = [group[0] for group in by_image(EXAMPLES)]
    load, serving = serve(list(filter(None, mixed)), warm, arguments, settings)
    print(f"serve: {serving[0]:.0f} s, {serving[1]:.0f} s of CPU", flush=True)
    jobs = [job for job, _ in load.replies]
    rows, batching = batch(jobs, warm, settings)
    print(f"batch: {batching[0]:.0f} s, {batching[1]:.0f} s of CPU")
    print(f"{len(jobs)} questions on {len({job.images for job in jobs})} images")
    wall, cpu = (alone / served for alone, served in zip(batching, serving, strict=True))
    print(f"Throughput against the batch: {wall:.0%} by wall time, {cpu:.0%} by CPU time")
    for (job, reply), row in zip(load.replies, rows, strict=True):
        if reply != comparable(row):
            load.faults.append(f"{job.id}: got {reply}, and the batch {comparable(row)}")
    print(f"Faults: {len(load.faults)}", *load.faults, sep="\n")
    sys.exit(bool(load.faults))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=300, help="until no new image is begun")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    main(parser.parse_args())
