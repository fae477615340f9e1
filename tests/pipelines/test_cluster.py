import json
import os
import socket
import sys
from contextlib import suppress
from functools import partial
from ipaddress import ip_address
from pathlib import Path

import psutil
import pytest
import workers
from fakes import PHOTO
from invoices import attached, cii, invoice

from moce import InputError, MoceError, Pipeline
from moce.benchmarks.evaluate import Evaluation
from moce.cli.main import main
from moce.cli.options import PipelineFlags
from moce.extract.run import extract
from moce.pipelines import cluster
from moce.pipelines.batch import run_batch
from moce.pipelines.cluster import Cluster, plan_workers, starting_locally
from moce.pipelines.config import PRESETS, load_config
from moce.pipelines.jobs import read_jobs


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(workers.__file__).parent), prepend=":")
    monkeypatch.setenv("RAY_AUTH_TOKEN", "for-tests")
    monkeypatch.chdir(tmp_path)
    for n in range(12):
        PHOTO.rotate(n).save(f"{n}.png")


def jobs_of(rows):
    Path("q.jsonl").write_text("\n".join(json.dumps({"id": n} | r) for n, r in enumerate(rows)))
    return read_jobs(Path("q.jsonl"))


def rows_in(name):
    rows = map(json.loads, Path(name).read_text().splitlines())
    return sorted((row | {"timings": None} for row in rows), key=lambda row: row["id"])


def on_ray(address="local"):
    return Cluster(address, 1, partial(workers.build, Path("notes").resolve()))


def notes():
    return [line.split() for line in Path("notes").read_text().splitlines()]


def test_a_local_cluster_resumes_loses_a_worker_and_gives_the_rows_of_one_process(capsys):
    rows = [{"image": f"{n}.png", "question": f"q{n}-{k}"} for k in range(3) for n in range(12)]
    rows += [
        {"image": "5.png", "question": "once"},
        {"image": "5.png", "question": "Is there a dog?"},
        {"image": "7.png", "question": "q7-2"},
        {"image": ["1.png", "2.png"], "question": "Which?", "option_images": ["3.png", "4.png"]},
        {"image": "gone.png", "question": "What?"},
        {"image": "q.jsonl", "question": "What?"},
        {"image": "1.png"},
    ]
    jobs, addresses, commands = jobs_of(rows), set(), set()

    def look(tally):
        for process in psutil.Process().children(recursive=True) if tally.answered == 9 else ():
            with suppress(psutil.NoSuchProcess):
                commands.update(Path(word).name for word in process.cmdline())
                for end in process.net_connections("tcp"):
                    addresses.update(ip_address(side.ip) for side in (end.laddr, end.raddr) if side)

    run_batch(workers.build(), jobs, Path("alone"), traces=True)
    run_batch(workers.build(), jobs[:2], Path("ray"), traces=True)
    driver = workers.build()
    tally = run_batch(driver, jobs, Path("ray"), traces=True, progress=look, engine=on_ray())

    assert rows_in("ray") == rows_in("alone")
    assert (tally.resumed, tally.answered, len(tally.failed)) == (2, 38, 3)
    assert (driver.backend.loaded, capsys.readouterr().out) == (False, "")
    killed, survivor = (pid for word, pid, _ in notes() if word == "once")
    assert killed != survivor
    last = {word: pid for word, pid, _ in notes()}
    assert "q0-0" not in last
    assert all(last[f"q{n}-0"] == last[f"q{n}-1"] == last[f"q{n}-2"] for n in range(2, 12))
    assert addresses and all((getattr(a, "ipv4_mapped", 0) or a).is_loopback for a in addresses)
    assert "raylet" in commands and "dashboard.py" not in commands
    assert run_batch(workers.build(), jobs, Path("ray"), traces=True).resumed == 40


def test_an_extraction_gives_the_lines_of_one_process():
    files = [Path(f"{number}.pdf") for number in range(4)]
    for number, file in enumerate(files):
        file.write_bytes(attached(invoice(number=f"45{number}"), cii()) if number else b"%PDF-")
    fields = {"policy": "What is the policy?"}
    for name, engine in (("alone.jsonl", None), ("ray.jsonl", on_ray())):
        done = extract(workers.build(), files, fields, Path(name), schema="invoice", engine=engine)
        assert (done.answered, list(done.failed)) == (3, ["0.pdf"])
    assert Path("ray.jsonl").read_text() == Path("alone.jsonl").read_text()


def test_a_cluster_of_two_nodes_gets_a_worker_for_each_gpu_and_stops_for_what_cannot_work(
    monkeypatch,
):
    """The GPUs are only declared."""
    with starting_locally():
        from ray.cluster_utils import Cluster as Nodes

        nodes = Nodes(initialize_head=True, head_node_args={"num_cpus": 0})
        try:
            nodes.add_node(num_cpus=2, num_gpus=2)
            engine = on_ray(nodes.address)
            asked = {"question": "Is there a dog?", "answers": ["yes"]}
            jobs_of([{"image": f"{n}.png"} | asked for n in range(12)])
            report = Evaluation("custom", "q.jsonl").run(
                workers.build(), Path("ray"), engine=engine
            )
            alone = Evaluation("custom", "q.jsonl").run(workers.build(), Path("alone"))
            assert (report.score, report.count) == (alone.score, 12)
            assert rows_in("ray/answers.jsonl") == rows_in("alone/answers.jsonl")
            assert {gpu for *_, gpu in notes()} <= {"0", "1"}

            jobs = jobs_of([{"image": "0.png", "question": q} for q in ("kept", "fatal")])
            with pytest.raises(MoceError, match="on a Ray worker: the weights are gone"):
                run_batch(workers.build(), jobs, Path("fatal"), engine=engine)
            assert [row["id"] for row in rows_in("fatal")] == [0]

            monkeypatch.setattr(cluster, "_RETRIES", 1)
            jobs = jobs_of([{"image": "0.png", "question": "always"}])
            with pytest.raises(MoceError, match="Ray gave up"):
                run_batch(workers.build(), jobs, Path("never"), engine=engine)
        finally:
            nodes.shutdown()


@pytest.mark.parametrize("before", [None, "1"])
def test_ray_is_left_as_it_was_found(before, monkeypatch):
    from ray._private import node, ray_constants

    def state():
        return ray_constants.ENABLE_RAY_CLUSTER, node.Node.start_api_server, os.environ.get(switch)

    monkeypatch.delenv(switch := ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR, raising=False)
    if before:
        monkeypatch.setenv(switch, before)
    found = state()
    with starting_locally():
        assert state()[::2] == (False, "0") and state()[1] is not found[1]
    assert state() == found


def test_an_address_with_no_cluster_is_reported_at_once():
    jobs = jobs_of([{"image": "0.png", "question": "What?"}])
    with socket.socket() as closed, pytest.raises(MoceError, match="could not join Ray"):
        closed.bind(("127.0.0.1", 0))
        engine = on_ray(f"127.0.0.1:{closed.getsockname()[1]}")
        run_batch(workers.build(), jobs, Path("out"), engine=engine)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_worker_rebuilds_a_pipeline_from_its_settings(preset, monkeypatch):
    here = Pipeline(preset, overrides={"experts.detr.threshold": 0.5})
    monkeypatch.setenv("MOCE_CACHE", "elsewhere")
    there = Pipeline(overrides=cluster._portable(here.config))
    assert (there.settings(), there.calibrated) == (here.settings(), here.calibrated)
    assert there.config.cache.folder == Path("elsewhere")


def test_parts_of_ones_own_are_not_swapped_for_the_defaults():
    jobs = jobs_of([{"image": "0.png", "question": "What?"}])
    with pytest.raises(InputError, match="parts of your own"):
        run_batch(workers.build(), jobs, Path("out"), engine=Cluster())


def test_a_worker_with_other_settings_answers_nothing():
    settings = workers.build().settings() | {"release": "0.0"}
    reply = json.loads(cluster._Worker(workers.build, settings, False)({})["reply"])
    assert reply["rows"] == [] and "release" in reply["fatal"]


@pytest.mark.parametrize(
    ("nodes", "settings", "cores", "expected"),
    [
        ([(2, 0)], {}, None, (1, 2, 0)),
        ([(0, 0), (32, 0), (20, 0)], {}, None, (6, 8, 0)),
        ([(6, 0), (6, 0)], {}, 4, (2, 4, 0)),
        ([(8, 0), (64, 8), (12, 2)], {}, None, (10, 6, 1)),
        ([(64, 8), (8, 1)], {"answerer.backend": "vllm", "answerer.gpus": 4}, None, (2, 32, 4)),
        ([(16, 1)], {"runtime.device": "cpu"}, None, (2, 8, 0)),
        ([(16, 0)], {"runtime.device": "cuda"}, None, "no node"),
        ([(16, 2)], {"runtime.device": "cuda:1"}, None, "not cuda:1"),
        ([(2, 0)], {}, 3, "no node"),
    ],
)
def test_workers_fit_the_nodes(nodes, settings, cores, expected):
    resources = [{"CPU": float(cpus), "GPU": float(gpus)} for cpus, gpus in nodes]
    plan = partial(plan_workers, resources, load_config(overrides=settings), cores)
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            plan()
    else:
        assert plan() == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("q.jsonl -o out --ray", [("local", None)]),
        ("--ray q.jsonl -o out", [("local", None)]),
        ("q.jsonl --ray -o out --ray-cores 3", [("local", 3)]),
        ("--ray auto q.jsonl -o out", [("auto", None)]),
        ("q.jsonl -o out --ray localhost:6379", [("localhost:6379", None)]),
        ("q.jsonl -o out --ray ray://localhost:10001", []),
        ("q.jsonl -o out --ray localhost", []),
        ("q.jsonl -o out --ray-cores 3", []),
    ],
)
def test_the_address_is_optional(line, expected, monkeypatch):
    called = []

    def engine(self, *_):
        yield from called.append((self.address, self.cores)) or ()

    jobs_of([{"image": "0.png", "question": "What?"}])
    monkeypatch.setattr(Cluster, "__call__", engine)
    monkeypatch.setattr(PipelineFlags, "build", lambda *_: workers.build())
    monkeypatch.setattr(sys, "argv", ["moce", "batch", *line.split()])
    with pytest.raises(SystemExit) as stop:
        main()
    assert (called, stop.value.code) == (expected, 0 if expected else 2)
