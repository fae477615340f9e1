"""Draws the files of the accuracy sets and writes their questions.

Run `python tests/accuracy/draw.py`. The same library versions give the same bytes. A file that
changes needs its model output recorded again. Every business, person and figure is invented.
The set `second` is held out: measure on it, and do not tune on it.
"""

import json
from pathlib import Path

import first_papers
import first_tables
import second_papers
import second_tables

SETS = {
    "first": first_papers.FILES | first_tables.FILES,
    "second": second_papers.FILES | second_tables.FILES,
}


def write_set(folder, files):
    """`files` maps a file's name to a function that draws it and returns its questions."""
    (folder / "files").mkdir(parents=True, exist_ok=True)
    rows = []
    for name, draw in files.items():
        path = folder / "files" / name
        for count, question in enumerate(draw(path), 1):
            rows.append({"id": f"{path.stem}-{count}", "image": f"files/{name}", **question})
    text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    (folder / "questions.jsonl").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    for name, files in SETS.items():
        write_set(Path(__file__).parent / "sets" / name, files)
