"""Split every labelled set in a folder into a part to develop on and a part that is held out.

    python tools/split.py DATA OUT [--hold-out SET]... [--develop SET]...

Where a `records.jsonl` gives each file's layout or vendor, every second layout is held out.
Otherwise the last 30% of the files are. A set that is named goes whole into that part.
"""

import argparse
import json
from hashlib import sha256
from pathlib import Path
from typing import Any

Row = dict[str, Any]
DEVELOP = 0.7


def read(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def held_out(folder: Path, files: list[str]) -> set[str]:
    if not (folder / "records.jsonl").exists():
        return set(files[round(DEVELOP * len(files)) :])
    layouts = {
        record["file"]: (record.get("layout") or record.get("vendor") or record["file"]).lower()
        for record in read(folder / "records.jsonl")
    }
    chosen = sorted(set(layouts.values()), key=shuffled)[::2]
    return {file for file in files if layouts[file] in chosen}


def shuffled(name: str) -> bytes:
    return sha256(name.encode()).digest()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--hold-out", action="append", default=[], metavar="SET")
    parser.add_argument("--develop", action="append", default=[], metavar="SET")
    given = parser.parse_args()
    for path in sorted(given.data.rglob("questions.jsonl")):
        rows, folder = read(path), path.parent
        files = list(dict.fromkeys(row["image"] for row in rows))
        held = held_out(folder, files)
        if folder.name in given.hold_out + given.develop:
            held = set(files) if folder.name in given.hold_out else set()
        # Shuffled, the first files of a part are a fair sample of it.
        rows.sort(key=lambda row: shuffled(row["image"]))
        for part in ("develop", "held-out"):
            lines = [
                json.dumps(row | {"image": str((folder / row["image"]).resolve())}) + "\n"
                for row in rows
                if (row["image"] in held) == (part == "held-out")
            ]
            if lines:
                target = given.out / part / folder.relative_to(given.data) / path.name
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_text("".join(lines))


if __name__ == "__main__":
    main()
