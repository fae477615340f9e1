"""Time and memory of one question on a usual file, and on one at least ten times as large.

    python benchmarks/files.py [--repeats 3] [--only WORD]

Models are loaded, and no cache has seen the file. Each file's peak memory is that of a whole
`moce answer` process. The exit status is 1 after a wrong answer. It needs reportlab.
"""

import argparse
import io
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont
from pillow_heif import register_heif_opener
from reportlab.pdfgen.canvas import Canvas

from moce import Pipeline

RECEIPT = Path(__file__).parent.parent / "examples/receipt.png"
TOTAL = "What is the total?"
VOCABULARY = """the a of and to in for with group board market costs sales year report staff
    customers growth quality plans sites review results risk supply training improved rose fell"""
WORDS = VOCABULARY.split()


class Case(NamedTuple):
    name: str
    make: Callable[[], bytes]
    question: str
    answer: str


def report(pages: int) -> bytes:
    """The page with the table is the same however many others there are."""
    canvas = Canvas(file := io.BytesIO())
    for page in range(pages):
        wanted = page == pages * 2 // 3
        chance = random.Random(-1 if wanted else page)
        for row in range(30 if wanted else 45):
            canvas.drawString(60, 780 - 16 * row, " ".join(chance.choices(WORDS, k=13)))
        table = [("Item", "2023", "2022"), ("Revenue", "48,210", "43,775"), ("Tax", "915", "820")]
        for row, cells in enumerate(table if wanted else ()):
            for column, text in enumerate(cells):
                canvas.drawString(60 + 150 * column, 260 - 18 * row, text)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def roll(items: int, number: int = 0) -> Image.Image:
    image = Image.new("RGB", (600, 40 * items + 160), "white")
    draw, font, chance = ImageDraw.Draw(image), ImageFont.load_default(24), random.Random(number)
    rows = [(" ".join(chance.choices(WORDS, k=2)).title(), "1.50") for _ in range(items)]
    last = ("", "") if number else ("TOTAL", f"{1.5 * items:.2f}")
    for row, (name, price) in enumerate([("CORNER SHOP", ""), *rows, last]):
        draw.text((30, 40 + 40 * row), name, "black", font)
        draw.text((570, 40 + 40 * row), price, "black", font, "ra")
    return image


def photo(width: int, degrees: float = 0) -> Image.Image:
    image = Image.open(RECEIPT).convert("RGB")
    table = Image.new("RGB", (width, width * 4 // 3), (140, 100, 60))
    scale = 0.8 * table.height / image.height
    table.paste(image.resize([round(scale * side) for side in image.size]), (width // 10,) * 2)
    return table.rotate(degrees, Image.Resampling.BILINEAR, expand=True)


def saved(kind: str, first: Image.Image, *more: Image.Image) -> bytes:
    options = {"save_all": True, "append_images": more, "compression": "tiff_lzw"} if more else {}
    first.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def cases() -> Iterator[Case]:
    for n in (1, 100, 1000):
        yield Case(
            f"PDF, {n:,} page{'s' * (n > 1)}",
            lambda n=n: report(n),
            "What was the revenue in 2022?",
            "43775",
        )
    for n in (3, 30):
        scans = [roll(12, number) for number in range(n)]
        yield Case(f"Scanned TIFF, {n} pages", lambda s=scans: saved("TIFF", *s), TOTAL, "18.00")
    for n in (25, 250):
        yield Case(
            f"Receipt, {n} items", lambda n=n: saved("PNG", roll(n)), TOTAL, f"{1.5 * n:.2f}"
        )
    for name, kind, width, degrees in (
        ("Photo, 5 megapixels", "JPEG", 1936, 0),
        ("Photo, 50 megapixels", "JPEG", 6120, 0),
        ("Photo, 50 megapixels, sideways and skewed", "JPEG", 5760, 94),
        ("Photo, 12 megapixels, HEIC", "HEIF", 3024, 0),
    ):
        yield Case(name, lambda k=kind, w=width, d=degrees: saved(k, photo(w, d)), TOTAL, "13.80")


def whole_process(path: Path, question: str) -> tuple[float, float]:
    """Seconds, and peak gigabytes."""
    command = [sys.executable, "-m", "moce", "answer", path, question, "--no-cache"]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"moce failed on {path}")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9


def main(arguments: argparse.Namespace, scratch: Path) -> None:
    register_heif_opener()
    chosen = [case for case in cases() if arguments.only in case.name]
    paths = [scratch / str(number) for number in range(len(chosen))]
    for case, path in zip(chosen, paths, strict=True):
        path.write_bytes(case.make())
    # First, since a child's peak counts what its parent held when it started.
    wholes = [whole_process(path, case.question) for case, path in zip(chosen, paths, strict=True)]
    pipeline, wrong = Pipeline(), False
    pipeline.afresh().answer(RECEIPT, TOTAL)
    print("| File | Loaded, seconds | Whole process, seconds | Peak GB |\n|---|---|---|---|")
    for case, path, (seconds, peak) in zip(chosen, paths, wholes, strict=True):
        times = []
        for repeat in range(arguments.repeats):
            # An opened file is remembered by its name and bytes.
            path = path.rename(f"{path}-{repeat}")
            fresh, started = pipeline.afresh(), time.perf_counter()
            result = fresh.answer(path, case.question)
            times.append(time.perf_counter() - started)
        print(f"| {case.name} | {median(times):.2f} | {seconds:.1f} | {peak:.2f} |", flush=True)
        print(f"{result.answer} {result.support} {result.timings}", file=sys.stderr)
        wrong |= result.answer != case.answer
    sys.exit(wrong)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", default="", help="only files with this in their name")
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args(), Path(folder))
