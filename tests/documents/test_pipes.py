import os
import subprocess
from pathlib import Path

import pytest

from moce import InputError
from moce.documents import open as opening


def read_from(command):
    """As the shell's `<(command)` gives it."""
    with subprocess.Popen(command, shell=True, stdout=subprocess.PIPE) as writer:
        return opening.read_image_file(Path(f"/dev/fd/{writer.stdout.fileno()}"))


def test_a_pipe_with_a_slow_writer_is_read_to_its_end():
    assert read_from("sleep 0.1; printf a; sleep 0.1; printf b") == b"ab"


def test_a_pipe_with_no_writer_is_refused(tmp_path):
    os.mkfifo(path := tmp_path / "a.png")
    with pytest.raises(InputError, match="nothing is writing"):
        opening.read_image_file(path)


def test_a_pipe_is_not_cut_at_the_limit(monkeypatch):
    monkeypatch.setattr(opening, "MAX_BYTES", 3)
    assert read_from("printf abc") == b"abc"
    with pytest.raises(InputError, match="limit of 3 bytes"):
        read_from("printf abcd")
