"""Write generated pages as JSON lines: `python -m questions OUT --count N`, run in tools/."""

import argparse
import json
from pathlib import Path

from questions import generate

parser = argparse.ArgumentParser(prog="python -m questions", description=__doc__)
parser.add_argument("out", type=Path)
parser.add_argument("--count", type=int, default=1000, help="pages, each with several questions")
parser.add_argument("--seed", type=int, default=0)
arguments = parser.parse_args()
if arguments.count < 1:
    parser.error("--count must be at least 1")
with arguments.out.open("w", encoding="utf-8") as out:
    for page in generate(arguments.seed, arguments.count):
        print(json.dumps(page, ensure_ascii=False), file=out)
