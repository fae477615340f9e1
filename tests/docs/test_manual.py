"""Every example in the manual is run, in order, in an empty folder for each page.

The default models' output is replayed from a recording, and a call that it lacks goes to the real
model. With MOCE_RECORD=1, the recording is made anew. Commands in `ONLY_PARSED` cannot run here.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from contextlib import ExitStack

import pytest
from manual import PAGES, ROOT, Example, anchors, examples, mentions, missing
from openpyxl import load_workbook
from served import served
from typer.main import get_command

from moce import InputError, Pipeline
from moce.benchmarks.recording import Recording, recorded
from moce.cli.main import app, main
from moce.cli.options import PipelineFlags
from moce.cogsense.training.recipe import load_recipe
from moce.pipelines.config import load_config, parse_assignments

RECORDING = ROOT / "tests/docs/recording.jsonl"
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
ADDRESS = "http://127.0.0.1:8765"

ONLY_PARSED = {
    r"^(pip|source|export|python3 -m venv|python -m lmms_eval)\b": "an install",
    r"^pytest": "this suite",
    r"^ray |--ray auto": "a cluster",
    r"^torchrun|--preset large|--recipe 8b": "a GPU",
    r"^python (benchmarks|tools)/|^moce cogsense build raven": "data that is not shipped",
}
"""What each needs."""

SMALLER = {
    r"^moce eval": "--flops 0",
    r"^moce eval cogsense": "--set answerer.max_tokens=4 --mode bare",
    r"^moce cogsense (sft|rl)": "--recipe tiny --set sft.steps=1 --set rl.steps=1",
    r"^moce cogsense rl": "--set rl.batch=2 --set rl.max_tokens=256",
    r"^moce cogsense ablate": "--set sft.steps=5 --set ablation.train=32 --set ablation.test=8",
}
"""Flags that are added, to make a long job short."""

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def subcommand(words):
    """The command that `words` name after `moce`, and the rest of them."""
    command = get_command(app)
    while hasattr(command, "commands") and words and not words[0].startswith("-"):
        command, words = command.commands[words[0]], words[1:]
    return command, words


def validate(words):
    """Flags, settings, extras and paths have to exist."""
    if "moce" in words[: words.index("-m") + 2 if "-m" in words else 1]:
        command, rest = subcommand(words[words.index("moce") + 1 :])
        given = command.make_context("moce", rest).params
        settings = parse_assignments(given.get("sets") or ())
        if "preset" in given:
            load_config(given["preset"], None, settings)
        elif "recipe" in given:
            load_recipe(given["recipe"], settings)
    for word in words:
        if extras := re.fullmatch(r"(?:\.|moce)\[(.*)\]", word):
            assert set(extras[1].split(",")) <= EXTRAS.keys()
        if re.match(r"(\./)?(examples|benchmarks|tools|tests)/", word):
            assert (ROOT / word).exists()
    if words[0] == "python" and words[1].endswith(".py"):
        source = (ROOT / words[1]).read_text()
        assert all(f'"{word}"' in source for word in words if word.startswith("--"))


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    copy = tmp_path_factory.mktemp("manual") / RECORDING.name
    anew = os.environ.get("MOCE_RECORD") == "1"
    if not anew:
        shutil.copy(RECORDING, copy)
    yield Recording(copy)
    if anew:
        shutil.copyfile(copy, RECORDING)


@pytest.fixture
def run(recording, tmp_path, monkeypatch, capfd):
    """Runs an example in this process, and gives what it printed."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    build, variables, addresses = PipelineFlags.build, {}, []

    def replayed(*arguments, **named):
        return recorded(Pipeline(*arguments, **named), recording)

    def serve(pipeline, *_):
        """On a free port, which then stands in for the usual one."""
        addresses.append(servers.enter_context(served(pipeline)).url)
        print(f"Serving on {ADDRESS}")

    monkeypatch.setattr(PipelineFlags, "build", lambda *own: recorded(build(*own), recording))
    monkeypatch.setattr("moce.Pipeline", replayed)
    monkeypatch.setattr("moce.server.serve.run", serve)
    # Ray itself is tested with the cluster.
    monkeypatch.setattr("moce.pipelines.cluster.Cluster", lambda *_: None)

    def install(package):
        """The example's entry point, as pip would register it."""
        project = tomllib.loads((package / "pyproject.toml").read_text())["project"]
        points = project["entry-points"]["moce.experts"].items()
        (info := package / "example-1.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {project['name']}")
        lines = ["[moce.experts]", *(f"{name} = {path}" for name, path in points)]
        (info / "entry_points.txt").write_text("\n".join(lines))
        monkeypatch.syspath_prepend(package)

    def command(example):
        words = example.words
        if words[:2] == ["pip", "install"] and (tmp_path / words[2] / "pyproject.toml").exists():
            install(tmp_path / words[2])
        elif any(re.search(pattern, " ".join(words)) for pattern in ONLY_PARSED):
            validate(words)
            return False
        elif words[0] == "curl":
            assert re.findall(r"http://[^/]+", example.text) == addresses[-1:] != []
            strict = example.text.replace("curl", "curl --fail --noproxy '*'", 1)
            subprocess.run(["bash", "-o", "pipefail", "-c", strict], check=True)
        else:
            assert words[0] == "moce", "give the test a way to run or to validate this program"
            more = [flags for at, flags in SMALLER.items() if re.search(at, example.text)]
            monkeypatch.setattr(sys, "argv", [*words, *" ".join(more).split()])
            with pytest.raises(SystemExit) as stop:
                main()
            assert stop.value.code == 0
        return True

    def run(example):
        if ADDRESS in example.text:
            assert addresses, "the page has not started the server"
            example = example._replace(text=example.text.replace(ADDRESS, addresses[-1]))
        shown = example.output
        if example.language == "python":
            exec(example.text, variables)
            shown = re.findall(r"^print\(.*  # (.*)", example.text, re.MULTILINE)
        elif example.language == "toml":
            (tmp_path / "shown.toml").write_text(example.text)
            load_config(file="shown.toml")
        elif example.language == "json":
            json.loads(example.text)
        elif example.language == "sh" and not command(example):
            shown = ()
        printed = "".join(capfd.readouterr())
        assert not missing(shown, printed), f"{example.text}\n{printed}"

    with ExitStack() as servers:
        yield run


@pytest.mark.weights
@every_page
def test_the_examples_run_and_print_what_is_shown(page, run):
    found = list(examples(page.read_text()))
    assert any(example.language == "sh" for example in found)
    for example in found:
        run(example)


@pytest.mark.weights
@pytest.mark.parametrize(
    "example",
    [
        Example("sh", "moce experts", ("Finds unicorns",)),
        Example("sh", "moce experts --colour"),
        Example("sh", "moce serve --preset large --set answerer.colour=red"),
        Example("sh", "pip install '.[colour]'"),
        Example("sh", "make manual"),
        Example("python", "print(1)  # 2"),
    ],
    ids=lambda example: example.text,
)
def test_a_wrong_example_is_caught(example, run):
    with pytest.raises((AssertionError, InputError)):
        run(example)


@pytest.mark.weights
def test_the_readmes_table_is_what_the_workbook_holds(run):
    text = PAGES[0].read_text()
    run(next(example for example in examples(text) if "moce extract" in example.text))
    header, *rows = load_workbook("invoices.xlsx")["documents"].values
    columns = re.search(r"^\| (number .*) \|$", text, re.MULTILINE)[1].split(" | ")
    assert len(rows) == 2
    for row in rows:
        cells = (str(row[header.index(name)]).removesuffix(" 00:00:00") for name in columns)
        assert f"| {' | '.join(cells)} |" in text


@every_page
def test_the_commands_and_flags_that_sentences_name_exist(page):
    for mention in mentions(page.read_text()):
        command, rest = subcommand(mention.split()[1:])
        flags = {"--help", *(flag for option in command.params for flag in option.opts)}
        assert {word for word in rest if word.startswith("--")} <= flags, mention


def test_every_link_leads_somewhere():
    broken = []
    for page in (*PAGES, ROOT / "CHANGELOG.md", ROOT / "examples/README.md"):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target.read_text())):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken
