"""How well `moce extract --schema` reads labelled documents, and how fast.

    python benchmarks/records.py score RECORDS.jsonl --schema invoice [--only QUESTIONS.jsonl]
    python benchmarks/records.py speed [--files 100] [--like RECORDS.jsonl]

A line of RECORDS has `file`, the true fields, and `items` or `transactions`. A missing key is
unknown, and `null` is known to be absent. `--only` keeps the files that those questions are about.
Numbers must agree to half a cent, and texts in their letters and digits. The F1 is over the items'
amounts of all files together. Files that carry XML are scored again with the XML ignored.

`speed` times the whole command on a folder of invoices with text layers, which it draws, or with
`--like` copies from those files. Memory is the peak of the sum over all its processes.
"""

import argparse
import random
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from moce import InputError
from moce.documents.open import open_file
from moce.documents.pdf.file import Pdf
from moce.evidence.values import squash
from moce.io.rows import read_rows
from moce.records.schema import KINDS, built_in

GOODS = ["Copy paper", "Toner", "Desk lamp", "Consulting", "Cable, 2 m", "Hosting", "Ring binder"]


def command(files: Sequence[Path], schema: str, output: Path, *more: str) -> list[str]:
    options = ["--schema", schema, "-o", str(output), *more]
    return [sys.executable, "-m", "moce", "extract", *map(str, files), *options]


def extracted(files: Sequence[Path], schema: str, *more: str) -> dict[Path, dict]:
    with TemporaryDirectory() as folder:
        output = Path(folder) / "records.jsonl"
        run = subprocess.run(command(files, schema, output, *more), capture_output=True, text=True)
        if not output.exists():
            sys.exit(run.stderr)
        return {Path(row["file"]): row for row in read_rows(output)}


def is_right(value: object, true: object) -> bool:
    if isinstance(value, str) and isinstance(true, str):
        return squash(value) == squash(true)
    if isinstance(value, int | float) and isinstance(true, int | float):
        return abs(value - true) < 0.005
    return value == true


def report(title: str, labels: dict[Path, dict], found: dict[Path, dict], schema: str) -> None:
    marks, amounts = {field.name: [] for field in built_in(schema).fields}, Counter()
    for file, true in labels.items():
        for name in marks.keys() & true.keys():
            cell = found[file]["fields"].get(name)
            right = bool(cell) and is_right(cell["value"], true[name])
            marks[name].append((right, bool(cell) and cell["support"] == "supported"))
        if (items := true.get("items", true.get("transactions"))) is not None:
            values = (item["amount"]["value"] for item in found[file]["items"])
            ours = Counter(round(value, 2) for value in values if value is not None)
            theirs = Counter(round(item["amount"], 2) for item in items)
            amounts.update(both=(ours & theirs).total(), ours=ours.total(), true=theirs.total())
    failed = sum("error" in found[file] for file in labels)
    print(f"{title}: {len(labels)} files, {failed} failed")
    print(f"  {'':10} count  right  supported  right when supported")
    marks["all"] = list(chain(*marks.values()))
    for name, own in marks.items():
        right, sure = sum(mark[0] for mark in own), [mark[0] for mark in own if mark[1]]
        shares = share(right, len(own)), share(len(sure), len(own)), share(sum(sure), len(sure))
        print(f"  {name:10} {len(own):5} {shares[0]:>6} {shares[1]:>10} {shares[2]:>21}")
    f1 = share(2 * amounts["both"], amounts["ours"] + amounts["true"])
    print(f"  F1 on {amounts['true']} item amounts: {f1}")


def share(part: int, whole: int) -> str:
    return f"{100 * part / whole:.1f}" if whole else "-"


def labelled(records: Path, only: Path | None) -> dict[Path, dict]:
    names = only and {Path(row["image"]).name for row in read_rows(only)}
    labels = {records.parent / row["file"]: row for row in read_rows(records)}
    return {file: row for file, row in labels.items() if not only or file.name in names}


def has_xml(file: Path) -> bool:
    with suppress(InputError):
        return isinstance(pdf := open_file(file), Pdf) and pdf.invoice() is not None
    return False


def has_text_layer(file: Path) -> bool:
    return all(map((pages := open_file(file)).page, range(pages.count)))


def score(given: argparse.Namespace) -> None:
    labels = labelled(given.records, given.only)
    labels = {f: row for f, row in labels.items() if not given.text_layers or has_text_layer(f)}
    found = extracted(list(labels), given.schema)
    report("All", labels, found, given.schema)
    if carrying := {file: row for file, row in labels.items() if has_xml(file)}:
        ignored = extracted(list(carrying), given.schema, "--set", "extract.xml=false")
        report("All, XML ignored", labels, found | ignored, given.schema)
        report("With XML", carrying, found, given.schema)
        report("With XML, ignored", carrying, ignored, given.schema)


def draw_invoice(path: Path, number: int) -> None:
    """With 2 to 40 items, on one page or two."""
    from reportlab.lib.styles import getSampleStyleSheet
    from reportlab.platypus import Paragraph, SimpleDocTemplate, Spacer, Table

    chance, style = random.Random(number), getSampleStyleSheet()["Normal"]
    rows, net = [["Description", "Quantity", "Unit price", "Amount"]], 0
    for _ in range(chance.choice([2, 3, 5, 8, 12, 40])):
        count, cents = chance.randint(1, 9), chance.randint(99, 19_999)
        rows.append(
            [chance.choice(GOODS), count, f"{cents / 100:.2f}", f"{count * cents / 100:,.2f}"]
        )
        net += count * cents
    sums = {"Subtotal": net, "VAT 20%": round(net / 5), "Total GBP": net + round(net / 5)}
    rows += [["", "", name, f"{cents / 100:,.2f}"] for name, cents in sums.items()]
    head = [
        "Harbour Supplies Ltd<br/>4 Quay Road<br/>Bristol BS1 4DJ",
        "Bill to:<br/>Linden Studio Ltd<br/>18 Mill Lane<br/>Leeds LS1 2AB",
        f"Invoice number: {number:06}<br/>Date: {1 + number % 28} May 2024<br/>Due: 30 June 2024",
    ]
    parts = [part for text in head for part in (Paragraph(text, style), Spacer(1, 14))]
    table = Table(
        rows, [220, 60, 80, 80], repeatRows=1, style=[("ALIGN", (1, 0), (-1, -1), "RIGHT")]
    )
    SimpleDocTemplate(str(path)).build([*parts, table])


def speed(given: argparse.Namespace) -> None:
    originals = [*filter(has_text_layer, labelled(given.like, given.only))] if given.like else []
    with TemporaryDirectory() as scratch:
        (folder := Path(scratch) / "invoices").mkdir()
        for number, original in zip(range(given.files), cycle(originals or [None])):
            path = folder / f"{number}.pdf"
            if original:
                # A file with the same bytes as another would be read only once.
                path.write_bytes(original.read_bytes() + b"\n%" + str(number).encode())
            else:
                draw_invoice(path, number)
        pages = sum(open_file(path).count for path in folder.iterdir())
        arguments = command([folder], "invoice", Path(scratch) / "out.xlsx", "--no-cache")
        started, peak, seconds = time.perf_counter(), 0, {}
        with (log := Path(scratch) / "log").open("w") as errors:
            process = psutil.Popen(arguments, stderr=errors)
            while process.poll() is None:
                with suppress(psutil.Error):
                    family = [process, *process.children(recursive=True)]
                    peak = max(peak, sum(one.memory_info().rss for one in family))
                    seconds |= {one.pid: sum(one.cpu_times()[:2]) for one in family}
                time.sleep(0.05)
        took = time.perf_counter() - started
        if process.returncode:
            sys.exit(log.read_text())
    print(
        f"{given.files} invoices of {pages} pages: {took:.1f} s, {sum(seconds.values()):.1f} s of "
        f"CPU time, {peak / 1e9:.2f} GB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(required=True)
    (scoring := commands.add_parser("score")).set_defaults(run=score)
    scoring.add_argument("records", type=Path)
    scoring.add_argument("--schema", choices=KINDS, default="invoice")
    scoring.add_argument("--text-layers", action="store_true", help="leave out what needs OCR")
    (timing := commands.add_parser("speed")).set_defaults(run=speed)
    timing.add_argument("--files", type=int, default=100)
    timing.add_argument("--like", type=Path, metavar="RECORDS")
    for own in (scoring, timing):
        own.add_argument("--only", type=Path, metavar="QUESTIONS")
    given = parser.parse_args()
    given.run(given)


if __name__ == "__main__":
    main()
