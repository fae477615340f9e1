"""Whatever stops a batch, it loses no finished row and gives no wrong one."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and rlimits")

DOOMED = Path(__file__).parent.parent / "doomed.py"
IDS = [1, 2, 3, 4]


class Batch:
    def __init__(self, folder):
        self.folder, self.output = folder, folder / "out.jsonl"
        self.cache = folder / "cache" / "experts"
        for n in IDS:
            Image.new("RGB", (600 + n, 800), "white").save(folder / f"{n}.png")
        rows = ({"id": n, "image": f"{n}.png", "question": f"q{n} width?"} for n in IDS)
        (folder / "q.jsonl").write_text("\n".join(map(json.dumps, rows)))

    def start(self, fault, *arguments, stdout=None):
        return subprocess.Popen(
            [sys.executable, "-B", DOOMED, fault, *arguments],
            cwd=self.folder,
            env=os.environ | {"MOCE_CACHE": str(self.cache.parent), "PYTHONUNBUFFERED": ""},
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, fault="none"):
        process = self.start(fault, "batch", "q.jsonl", "-o", "out.jsonl")
        lines = process.communicate()[1].splitlines()
        said = (line for line in lines if not line.startswith("Loading "))
        return process.returncode, [line for line in said if not line.endswith(" left")]

    def rows(self, name="out.jsonl"):
        rows = map(json.loads, (self.folder / name).read_text().splitlines())
        return [{k: v for k, v in row.items() if k != "timings"} for row in rows]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    batch = Batch(tmp_path_factory.mktemp("clean"))
    assert batch.run()[0] == 0
    assert [row["evidence"][0]["text"] for row in batch.rows()] == [f"Width: 60{n}" for n in IDS]
    return batch


@pytest.fixture
def batch(tmp_path):
    return Batch(tmp_path)


def resumes(batch, clean, fault="none"):
    """It keeps every row as written, and ends with what an undisturbed run gives."""
    before = batch.output.read_bytes()
    status, lines = batch.run(fault)
    assert status == 0, lines
    assert batch.output.read_bytes().startswith(before[: before.rfind(b"\n") + 1])
    assert batch.rows() == clean.rows()
    assert {path.name for path in batch.folder.glob("out*")} == {"out.jsonl", "out.jsonl.resume"}


def test_ctrl_c(batch, clean):
    assert batch.run("SIGINT:q3") == (130, ["out.jsonl: interrupted; run again to resume"])
    assert batch.rows() == clean.rows()[:2]
    resumes(batch, clean)


@pytest.mark.parametrize(
    ("moment", "kept"),
    [("q3", 2), ("fsync:4", 1), ("replace:3", 1)],
    ids=["mid-answer", "between ledger and row", "mid-cache-entry"],
)
def test_kill_9(batch, clean, moment, kept):
    assert batch.run(f"SIGKILL:{moment}")[0] == -signal.SIGKILL
    assert batch.rows() == clean.rows()[:kept]
    resumes(batch, clean)


def test_a_kill_while_failed_rows_are_being_cleared(batch, clean):
    (image := batch.folder / "1.png").rename(hidden := batch.folder / "hidden")
    assert batch.run()[0] == 1
    hidden.rename(image)
    assert batch.run("SIGKILL:replace:1")[0] == -signal.SIGKILL
    assert batch.run() == (0, ["out.jsonl: 1 answered, 3 already done, 0 failed"])
    assert sorted(batch.rows(), key=lambda row: row["id"]) == clean.rows()


def test_a_disk_that_fills_within_a_row_leaves_whole_rows(batch, clean):
    status, (line,) = batch.run(f"full:{clean.output.stat().st_size * 7 // 8}")
    assert status == 1
    assert line.startswith("moce: out.jsonl: cannot be written: File too large")
    assert batch.rows() == clean.rows()[:3]
    resumes(batch, clean)


def test_a_resume_needs_no_room_for_a_copy(batch, clean):
    for name in ("out.jsonl", "out.jsonl.resume"):
        shutil.copy(clean.folder / name, batch.folder)
    with batch.output.open("a") as file:
        file.write('{"id": 5, "ans')
    resumes(batch, clean, "full:0")


def test_a_full_cache_warns_once_and_stops_nothing(batch, clean):
    batch.cache.parent.write_text("a file, so nothing can be made under it")
    status, (warning, _) = batch.run()
    assert (status, batch.rows()) == (0, clean.rows())
    assert str(batch.cache) in warning


def test_damaged_cache_entries_change_no_answer(batch, clean):
    shutil.copytree(clean.cache, batch.cache)
    cut, altered, swapped, folder = sorted(batch.cache.iterdir())
    swapped.write_bytes(cut.read_bytes())
    cut.write_bytes(cut.read_bytes()[:90])
    altered.write_bytes(altered.read_bytes().replace(b"Width: 6", b"Width: 9"))
    folder.unlink()
    folder.mkdir()
    assert (batch.run()[0], batch.rows()) == (0, clean.rows())


def test_two_processes_share_a_cache(batch, clean):
    # The first is held with an entry half made, while the second makes the same one.
    first = batch.start("SIGSTOP:replace:2", "batch", "q.jsonl", "-o", "first.jsonl")
    try:
        assert os.WIFSTOPPED(os.waitpid(first.pid, os.WUNTRACED)[1])
        assert list(batch.cache.glob("partial-*"))
        assert (batch.run()[0], batch.rows()) == (0, clean.rows())
    finally:
        first.send_signal(signal.SIGCONT)
        first.communicate()
    assert (first.returncode, batch.rows("first.jsonl")) == (0, clean.rows())
    assert len(list(batch.cache.iterdir())) == len(IDS)


def test_an_answer_that_cannot_be_printed_fails_in_one_line(batch):
    with batch.output.open("w") as file:
        process = batch.start("full:400", "answer", "1.png", "Width?", "--json", stdout=file)
    said = [line for line in process.communicate()[1].splitlines() if not line.startswith("Load")]
    assert said == ["moce: standard output: File too large"]
    assert process.returncode == 1


@pytest.mark.parametrize(
    ("fault", "status"),
    [("SIGKILL:fsync:5", -signal.SIGKILL), ("SIGINT:fsync:5", 130), ("full:400", 1)],
)
def test_an_extraction_resumes(batch, fault, status):
    def extract(fault, output):
        process = batch.start(
            fault, "extract", ".", "--field", "w=What is the width?", "-o", output
        )
        return process.communicate()[1], process.returncode

    assert extract("none", "clean.csv")[1] == 0
    assert extract(fault, "t.csv")[1] == status
    said, again = extract("none", "t.csv")
    assert (again, " 0 already done" in said) == (0, False)
    assert (batch.folder / "t.csv").read_bytes() == (batch.folder / "clean.csv").read_bytes()
