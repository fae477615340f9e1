import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from papers import pdf
from typesetting import handwritten, stream, texts

from moce import InputError
from moce.documents import limits
from moce.documents import open as opening
from moce.documents.open import open_file
from moce.documents.pdf import process, worker

HELLO = "BT/F 12 Tf 50 700 Td(Hello)Tj ET "


def nested(depth, repeats):
    """Each form draws the next several times."""
    forms = [
        stream(
            "/X Do " * repeats,
            f"/Subtype/Form/BBox[0 0 595 842]/Resources<</XObject<</X {7 + n} 0 R>>>>",
        )
        for n in range(depth)
    ]
    last = stream("0 0 9 9 re f", "/Subtype/Form/BBox[0 0 595 842]")
    return handwritten(HELLO + "/X Do", *forms, last, resources="/XObject<</X 6 0 R>>")


def running():
    assert texts(pdf([word := os.urandom(4).hex()])) == [word]
    return process._callers[os.getpid()].worker.process


@pytest.mark.parametrize(
    ("make", "limit", "value", "cause"),
    [
        (lambda: nested(12, 10), "MAX_PDF_SECONDS", 0.2, "limit of 0.2 s"),
        (lambda: nested(12, 9), "MAX_PDF_MEMORY", 20_000_000, "limit of 20 MB"),
        (lambda: handwritten(b" " * 40_000_000), "MAX_PDF_MEMORY", 10_000_000, "limit of 10 MB"),
    ],
)
def test_a_file_over_a_limit_fails_alone_and_only_once(monkeypatch, make, limit, value, cause):
    file, before = open_file(opening.ImageFile("big.pdf", make())), running()
    with monkeypatch.context() as patch:
        patch.setattr(limits, limit, value)
        with pytest.raises(InputError, match=f"big.pdf, page 1: .*{cause}"):
            file.page(0)
    after = running()
    with pytest.raises(InputError, match=cause):
        file.texts()
    assert not before.is_running()
    assert running() == after


def test_too_many_objects_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_PDF_OBJECTS", 50)
    document = worker._Document(nested(3, 5))
    with pytest.raises(InputError, match="limit of 50 objects"):
        document.answer("read", 0)
    document.pdf.close()


def test_deep_nesting_is_read():
    assert texts(nested(500, 1)) == ["Hello"]


def test_a_crash_is_an_error_of_that_file():
    file = open_file(nested(12, 8))
    threading.Timer(0.2, running().kill).start()
    with pytest.raises(InputError, match="crashed"):
        file.page(0)
    assert running().is_running()


def test_an_open_file_outlives_its_worker(monkeypatch):
    file = open_file(pdf(["One"], ["Two"]))
    (idle := running()).kill()
    idle.wait()
    assert file.page(0).lines[0].text == "One"
    large = running()
    monkeypatch.setattr(process, "_RESTART_ABOVE", 0)
    assert file.page(1).lines[0].text == "Two"
    assert not large.is_running()


def test_threads_share_one_worker():
    before, words = running(), [f"File{number}" for number in range(12)]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda word: texts(pdf([word]))[0], words)) == words
    assert running() == before


def test_a_bare_script_reads_a_pdf_and_leaves_no_worker_when_it_dies(tmp_path):
    (tmp_path / "a.pdf").write_bytes(handwritten(HELLO))
    (tmp_path / "b.pdf").write_bytes(nested(12, 10))
    (tmp_path / "script.py").write_text(
        "import os, threading, psutil\n"
        "from moce.documents.open import open_file\n"
        "text = open_file('a.pdf').page(0).lines[0].text\n"
        "print(text, len(psutil.Process().children()), flush=True)\n"
        "threading.Timer(0.2, os._exit, [0]).start()\n"
        "open_file('b.pdf').page(0)\n"
    )
    # The worker shares the script's standard error, so this returns only when both are gone.
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, timeout=60
    )
    assert (done.stdout.split(), done.stderr) == ([b"Hello", b"1"], b"")


def test_the_worker_imports_nothing_heavy():
    code = "import sys, moce.documents.pdf.worker; print({'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"set()"


def test_the_files_that_are_kept_are_bounded_in_bytes():
    files = [open_file(data := pdf([f"Kept {number}"])) for number in range(9)]
    assert open_file(data) is files[-1]
    assert len(opening._kept.cache) <= limits.KEPT_BYTES // limits.KEPT_PICTURE_BYTES


NUMBER = st.sampled_from(["0", "1", "-1", "12", "300", ".0001", "99999999", "-4000"])
OPERATORS = {
    "cm": 6,
    "Tm": 6,
    "re f": 4,
    "re W n": 4,
    "re S": 4,
    "Tz": 1,
    "Tc": 1,
    "Ts": 1,
    "w": 1,
    "Td": 2,
    "g": 1,
}
STEP = st.one_of(
    *(
        st.lists(NUMBER, min_size=n, max_size=n).map(lambda v, op=op: " ".join([*v, op]))
        for op, n in OPERATORS.items()
    ),
    NUMBER.map("/F {} Tf".format),
    st.sampled_from(["(ab 12)Tj", r"(a\302\001 . . . .)Tj", "(X)Tj"]),
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(STEP, max_size=12))
def test_odd_geometry_gives_boxes_on_the_page(steps):
    page = open_file(handwritten(f"{HELLO} BT 90 90 Td {' '.join(steps)} (end)Tj ET")).page(0)
    for x0, y0, x1, y1 in [*(line.box for line in page.lines), *page.rules] if page else ():
        assert 0 <= x0 < x1 <= page.size[0] and 0 <= y0 < y1 <= page.size[1]
