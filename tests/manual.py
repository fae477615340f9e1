"""The examples that the manual's pages show."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_PROGRAM = re.compile(
    r"([A-Z_]+=\S+ )*(moce|pip|python3?|pytest|torchrun|curl|ray|export|source)( |$)"
)


class Example(NamedTuple):
    language: str
    """`sh` for one command, or the language of a whole block."""
    text: str
    output: tuple[str, ...] = ()

    @property
    def words(self):
        """Without comments, and without the variables that are set before a command."""
        words = shlex.split(self.text, comments=True)
        while re.match(r"[A-Z_]+=", words[0]):
            words.pop(0)
        return words


def examples(text):
    """A command follows `$ `, fills a line of an `sh` block, or begins with a known program."""
    for language, block in _FENCE.findall(text):
        if language not in ("", "sh", "bash", "console"):
            yield Example(language, block)
            continue
        found = []
        for line in block.replace("\\\n", " ").splitlines():
            bare = language in ("sh", "bash") or (not language and _PROGRAM.match(line))
            if line.startswith("$ ") or (bare and line.partition("#")[0].strip()):
                found += [(command, []) for command in line.removeprefix("$ ").split(" && ")]
            elif found:
                found[-1][1].append(line)
        yield from (Example("sh", command, tuple(output)) for command, output in found)


def mentions(text):
    """The commands that are named within sentences."""
    return re.findall(r"`(moce [^`]+)`", _FENCE.sub("", text))


def missing(shown, printed):
    """The shown lines that were not printed. `...` stands for anything.

    Spacing, the ids of evidence and a confidence may differ from one machine to another.
    """

    def plain(text):
        return " ".join(re.sub(r"\bE\d+|confidence [\d.]+", "", text).split())

    parts = (part for line in shown for part in line.split("..."))
    return [part for part in parts if plain(part) not in plain(printed)]


def anchors(text):
    headings = re.findall(r"^#+ (.*)", _FENCE.sub("", text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
