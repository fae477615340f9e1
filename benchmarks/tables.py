"""How well and how fast printed tables are found, beside camelot and pdfplumber.

    python benchmarks/tables.py DATA SPLIT [--part held-out] [--only SET]... [--rival NAME]...

DATA holds `tables/` and `documents/structure`; SPLIT is what `tools/split.py` made of it. Half of
`structure` is held out, by a hash of each document's name.

The score is the ICDAR 2013 competition's: F1 over pairs of neighbouring cells that hold text,
here as the mean over files. Case and white space do not count, and a merged cell stands in its
first row and column. Times are CPU times, and include reading the file. Rivals need camelot-py
and pdfplumber. `--scans` also reads the files as pictures, by OCR.
"""

import argparse
import io
import json
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from hashlib import sha256
from itertools import pairwise
from pathlib import Path
from statistics import mean

import psutil
from PIL import Image

from moce.documents.pdf.file import Pdf
from moce.documents.rulings import rules_in
from moce.documents.tables import document_grids, find_grids
from moce.evidence.page import Grid, Page
from moce.experts.ocr import Ocr, OcrOptions
from moce.schema.expert import Request
from moce.schema.runtime import Runtime

Rows = list[list[str]]
Files = dict[Path, list[dict]]


def read(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def labelled(data: Path, split: Path, part: str) -> dict[str, Files]:
    """The true tables of each file, by set."""
    sets: dict[str, Files] = {}
    for labels in [
        *sorted(data.glob("tables/*/tables.jsonl")),
        data / "documents/structure/tables.jsonl",
    ]:
        folder = labels.parent
        questions = split / "develop" / folder.relative_to(data) / "questions.jsonl"
        seen = {Path(row["image"]).name for row in read(questions)} if questions.exists() else ()
        for table in read(labels):
            path = folder / table["file"]
            even = sha256(path.name.encode()).digest()[0] % 2 == 0
            if (even if folder.name == "structure" else path.name in seen) == (part == "develop"):
                sets.setdefault(folder.name, {}).setdefault(path, []).append(table)
    return sets


def plain(text: str | None) -> str:
    letters = "".join(unicodedata.normalize("NFKC", text or "").casefold().split())
    return "".join(letter for letter in letters if unicodedata.category(letter) != "Cf")


def neighbours(tables: list[Rows]) -> Counter:
    pairs: Counter = Counter()
    for rows in tables:
        for way, lines in (("across", rows), ("down", zip(*rows, strict=False))):
            for line in lines:
                pairs.update((way, *pair) for pair in pairwise(filter(None, map(plain, line))))
    return pairs


def f1(found: list[Rows], true: list[Rows]) -> float:
    ours, theirs = neighbours(found), neighbours(true)
    return 2 * (ours & theirs).total() / max(ours.total() + theirs.total(), 1)


def without_blanks(rows: Rows) -> Rows:
    filled = [row for row in ([plain(text) for text in row] for row in rows) if any(row)]
    return [list(row) for row in zip(*filter(any, zip(*filled, strict=False)), strict=False)]


def text_layer(path: Path) -> Iterator[Page]:
    pdf = Pdf(path.read_bytes(), path.name)
    return filter(None, map(pdf.page, range(pdf.count)))


@cache
def ocr() -> Ocr:
    return Ocr(OcrOptions(), Runtime())


def scanned(path: Path) -> Iterator[Page]:
    """Pages as OCR reads them from a grey JPEG at 144 dots an inch, turned by half a degree."""
    pdf = Pdf(path.read_bytes(), path.name)
    for number in range(1, pdf.count + 1):
        image, file = pdf.picture(number - 1).image.convert("L"), io.BytesIO()
        image.rotate(0.5, Image.Resampling.BICUBIC, fillcolor=255).save(file, "JPEG", quality=70)
        yield page_of(Image.open(file).convert("RGB"), number)


def as_read(path: Path) -> Iterator[Page]:
    """Pages from the text layer, or from OCR where that cannot be read whole."""
    pdf = Pdf(path.read_bytes(), path.name)
    return (pdf.page(index) or by_ocr(path, index) for index in range(pdf.count))


@cache
def by_ocr(path: Path, index: int) -> Page:
    return page_of(Pdf(path.read_bytes(), path.name).picture(index).image, index + 1)


def page_of(image: Image.Image, number: int) -> Page:
    return Page(number, image.size, ocr().run(image, Request()).items, rules_in(image))


def cpu_time() -> float:
    """With that of the process in which moce reads PDF files."""
    own = psutil.Process()
    return sum(sum(one.cpu_times()[:4]) for one in (own, *own.children(recursive=True)))


def moce(pages: Iterable[Page], by_page: bool) -> list[Grid]:
    if by_page:
        return [grid for page in pages for grid in find_grids(page)]
    return list(document_grids(pages))


def camelot(flavor: str, path: Path) -> list[Rows]:
    import camelot

    return [table.data for table in camelot.read_pdf(str(path), pages="all", flavor=flavor)]


def pdfplumber(strategy: str, path: Path) -> list[Rows]:
    import pdfplumber

    settings = {"vertical_strategy": strategy, "horizontal_strategy": strategy}
    with pdfplumber.open(path) as pdf:
        return [rows for page in pdf.pages for rows in page.extract_tables(settings)]


RIVALS = {
    f"camelot-{flavor}": partial(camelot, flavor)
    for flavor in ("stream", "network", "lattice", "hybrid", "auto", "ml")
} | {f"pdfplumber-{way}": partial(pdfplumber, way) for way in ("lines", "text")}


def is_right(grid: Grid, table: dict) -> bool:
    """Whether a grid is exact but for where in a merged cell its text is, which print may hide."""
    true = table["rows"]
    rows = [at for at, row in enumerate(true) if any(row)]
    columns = [at for at, column in enumerate(zip(*true, strict=True)) if any(column)]
    found = without_blanks(grid.texts)
    if (len(found), len(found[0])) != (len(rows), len(columns)):
        return False
    moved = [[""] * len(row) for row in true]
    for r, row in zip(rows, found, strict=True):
        for c, text in zip(columns, row, strict=True):
            around = (m[:2] for m in table["merged"] if m[0] <= r <= m[2] and m[1] <= c <= m[3])
            top, left = next(around, (r, c))
            moved[top][left] += text
    return without_blanks(moved) == without_blanks(true)


def report(name: str, files: Files, pages: int, find: Callable[[Path], list]) -> None:
    found, failures, started = {}, 0, cpu_time()
    for path in files:
        try:
            found[path] = find(path)
        except Exception:
            found[path], failures = [], failures + 1
    speed, scores, grids = pages / (cpu_time() - started), [], []
    for path, tables in files.items():
        true = [table["rows"] for table in tables]
        scores.append(f1([getattr(one, "texts", one) for one in found[path]], true))
        for grid in filter(lambda one: isinstance(one, Grid), found[path]):
            exact = without_blanks(grid.texts) in map(without_blanks, true)
            right = exact or any(is_right(grid, table) for table in tables)
            grids.append((grid.sound and grid.complete, exact, right))
    print(f"  {name:18} F1 {100 * mean(scores):5.1f} {speed:6.1f} pages/s {failures:3} failed")
    for kind, chosen in (("grids", grids), ("sound and complete", [g for g in grids if g[0]])):
        if chosen:
            _, exact, right = map(sum, zip(*chosen, strict=True))
            print(f"    {len(chosen)} {kind}: {exact} exact, {right} but for merged cells' places")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("split", type=Path)
    parser.add_argument("--part", choices=["develop", "held-out"], default="develop")
    parser.add_argument("--only", action="append", metavar="SET")
    parser.add_argument("--limit", type=int, help="files of each set")
    parser.add_argument("--rival", action="append", default=[], choices=RIVALS)
    parser.add_argument("--scans", action="store_true")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    for name, files in labelled(given.data, given.split, given.part).items():
        if given.only and name not in given.only:
            continue
        files = dict(list(files.items())[: given.limit])
        print(f"{name}: {len(files)} files, {sum(map(len, files.values()))} tables")
        by_page = "page" in next(iter(files.values()))[0]
        by_ocr.cache_clear()
        count = sum(len(list(as_read(path))) for path in files)
        print(
            f"  {count} pages, of which {by_ocr.cache_info().currsize} need OCR, which is not timed"
        )
        report("moce", files, count, lambda path, by_page=by_page: moce(as_read(path), by_page))
        if given.scans:
            report(
                "moce, scanned",
                files,
                count,
                lambda path, by_page=by_page: moce(scanned(path), by_page),
            )
        for rival in given.rival:
            report(rival, files, count, RIVALS[rival])


if __name__ == "__main__":
    main()
