import re
import shutil
import subprocess

import pytest
from fakes import EXAMPLES, Model, page, pipeline
from served import served


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_manuals_requests_give_the_output_that_it_shows(embedder):
    shown = re.findall(
        r"^\$ (curl .*)\n(.*)", (EXAMPLES.parent / "docs/serve.md").read_text(), re.M
    )
    receipt = page("HARBOUR BAKERY LTD", ("Subtotal", "11.50"), ("Tax", "2.30"), ("Total", "13.80"))
    with served(pipeline(Model("13.80", genre="Document"), embedder, ocr=receipt)) as client:
        for command, output in shown:
            own = "export no_proxy=127.0.0.1; " + command.replace(
                "http://127.0.0.1:8765", client.url
            )
            got = subprocess.check_output(own, shell=True, cwd=EXAMPLES.parent, text=True)
            assert got.strip() == output
    assert len(shown) == 2
