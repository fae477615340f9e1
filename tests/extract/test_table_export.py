import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from fakes import PAGE, Model, page, pipeline
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook
from papers import FILLING, pdf

from moce import InputError
from moce.extract.tables import export_tables
from moce.io.spreadsheets import plain_amount
from moce.schema.tables import PrintedTable

STOCK = [
    ("Item", "Code", "Price", "Change"),
    ("=SUM(A1)", "007", "1.234,50", "12,5%"),
    ("Bolt", "3M", "1.200", "(4,0)"),
    ("Hinge", "118", "€9,90", "-3,0"),
]
FLEET = [("Depot", "Vans", "Staff"), ("North", "12", "40"), ("South", "7", "31")]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("stock.pdf").write_bytes(pdf(["Stock", *STOCK], FILLING, [*FILLING, "", *FLEET]))
    Path("broken.pdf").write_bytes(b"%PDF-1.4 and no more")


def export(output, *names, **more):
    return export_tables(pipeline(ocr=page()), list(map(Path, names)), Path(output), **more)


def test_a_line_is_as_the_manual_gives_it():
    export("out.jsonl", "stock.pdf")
    first, second = map(json.loads, Path("out.jsonl").read_text().splitlines())
    expected = {"version": 1, "file": "stock.pdf", "pages": [1], "title": "Stock", "head": 1}
    assert first.items() >= (expected | {"rows": list(map(list, STOCK)), "merged": []}).items()
    assert (second["pages"], second["rows"]) == ([3], list(map(list, FLEET)))


def test_a_workbook_has_numbers_and_no_formula():
    export("out.xlsx", "stock.pdf")
    book = load_workbook("out.xlsx")
    assert book.sheetnames == ["1 stock p1", "2 stock p3"]
    assert list(book.worksheets[0].values)[1:] == [
        ("=SUM(A1)", "007", 1234.5, 0.125),
        ("Bolt", "3M", 1200, -4),
        ("Hinge", 118, 9.9, -3),
    ]
    assert book.worksheets[0]["A2"].data_type == "s"
    assert "stock.pdf, page 1\nStock" in book.worksheets[0]["A1"].comment.text


def test_merged_cells_are_merged_in_a_workbook():
    rows = [["", "Sales", ""], ["Shop", "2022", "2023"], ["Kew", "1", "2"]]
    table = PrintedTable(
        file="a[1].pdf", pages=[1], title="", rows=rows, head=2, merged=[(0, 1, 0, 2)]
    )
    asker = pipeline()
    asker.tables = lambda file, **more: [table]
    export_tables(asker, [Path("stock.pdf")], Path("out.xlsx"))
    sheet = load_workbook("out.xlsx").active
    assert (str(sheet.merged_cells), sheet["B2"].value) == ("B1:C1", "2022")


def test_one_table_is_a_plain_csv_and_several_have_captions():
    export("one.csv", "stock.pdf", page=3)
    export("all.csv", "stock.pdf")
    one, every = (
        list(csv.reader(Path(name).read_text("utf-8-sig").splitlines()))
        for name in ("one.csv", "all.csv")
    )
    assert one == list(map(list, FLEET))
    assert (every[0], every[2][0], every[5]) == (["stock.pdf, page 1", "Stock"], "'=SUM(A1)", [])
    assert every[7:] == one


def test_an_unreadable_file_is_named_and_the_rest_go_on(caplog):
    os.mkfifo("pipe.pdf")
    done = export("out.jsonl", "broken.pdf", "pipe.pdf", "stock.pdf")
    assert (len(done.tables), done.failed) == (2, [Path("broken.pdf"), Path("pipe.pdf")])
    export("none.jsonl", "broken.pdf")
    assert not Path("none.jsonl").exists()


@pytest.mark.parametrize(
    ("output", "more", "cause"),
    [
        ("stock.pdf", {}, "saved as"),
        ("kept.csv", {}, "exists"),
        ("gone/out.csv", {}, "folder does not exist"),
        ("out.csv", {"page": 0}, "count from 1"),
    ],
)
def test_a_bad_call_is_refused_and_nothing_is_lost(output, more, cause):
    Path("kept.csv").write_text("mine")
    with pytest.raises(InputError, match=cause):
        export(output, "stock.pdf", **more)
    assert Path("kept.csv").read_text() == "mine"


def test_a_scan_needs_only_ocr():
    asker = pipeline(model := Model(), ocr=page(*(row[:2] for row in [*FLEET, ("West", "9")])))
    (table,) = asker.tables(PAGE)
    assert (table.rows[-1], model.loaded) == (["West", "9"], False)
    with pytest.raises(InputError, match="no expert reads text"):
        pipeline().tables(PAGE)
    with pytest.raises(InputError, match="has no page 4"):
        asker.tables("stock.pdf", page=4)


def test_the_command_loads_no_model_for_a_text_layer():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "moce", "tables", ".", "-o", "out.xlsx"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert "broken.pdf: the PDF is truncated or damaged" in done.stderr
    assert "out.xlsx: 2 tables from 1 file, 1 failed" in done.stderr
    assert " torch" not in done.stderr
    assert " onnxruntime" not in done.stderr


@given(st.text("0123456789.,-+() %$M", max_size=12))
def test_a_number_keeps_every_digit(text):
    if amount := plain_amount(text, None):
        digits = "".join(filter(str.isdigit, text)).lstrip("0")
        assert {
            "".join(map(str, n.as_tuple().digits)).lstrip("0") for n in amount.readings.values()
        } == {digits}
