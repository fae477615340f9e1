import csv
import datetime
import json
import shlex
import signal
import subprocess
import sys
from functools import partialmethod
from pathlib import Path

import pytest
from fakes import PAGE, Model, page, pipeline
from invoices import ITEMS, attached, cii, invoice, rows
from openpyxl import load_workbook
from papers import pdf
from pydantic import BaseModel, Field

from moce import InputError, Pipeline
from moce.cli.main import app
from moce.pipelines.extraction.wording import question_for
from moce.records.user_schema import load_schema


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Path("in/a.pdf").write_bytes(invoice())
    Path("in/b.pdf").write_bytes(invoice(number="000452", total="290.00"))


@pytest.fixture
def moce(capsys, monkeypatch, embedder):
    def moce(options):
        capsys.readouterr()
        assert not app(["extract", "in", *shlex.split(options)], standalone_mode=False)
        return capsys.readouterr().err

    moce.model = Model("4111", genre="Document")
    parts = {"backend": moce.model, "embedder": embedder}
    monkeypatch.setattr(Pipeline, "__init__", partialmethod(Pipeline.__init__, **parts))
    return moce


def table(name):
    return list(csv.DictReader(Path(name).read_text("utf-8-sig").splitlines()))


def values(cells):
    return {name: cell.value for name, cell in cells.items()}


def test_a_line_has_typed_values_their_print_items_and_checks(moce):
    moce("--schema invoice --field 'policy=What is the policy?' -o t.jsonl")
    line = json.loads(Path("t.jsonl").read_text().splitlines()[0])
    assert list(line) == ["version", "file", "fields", "items", "checks", "warnings"]
    assert {name: cell["value"] for name, cell in line["fields"].items()} == {
        "number": "000451",
        "date": "2024-05-14",
        "due_date": "2024-06-13",
        "vendor": "Harbour Supplies Ltd",
        "buyer": "Linden Studio Ltd",
        "currency": "GBP",
        "net": 200,
        "tax": 40,
        "total": 240,
        "policy": "P-77",
    }
    total = line["fields"]["total"]
    assert (total["text"], total["page"], total["support"]) == ("240.00", 1, "supported")
    assert total["bbox"] == pytest.approx([440, 531, 477, 545], abs=3)
    assert [item["amount"]["value"] for item in line["items"]] == [60, 140]
    assert line["checks"] and all(check["holds"] for check in line["checks"])


def test_a_workbook_has_real_dates_and_numbers_and_shades_what_is_doubtful(moce):
    formula = (("=HYPERLINK(A1)", *ITEMS[0][1:]), ITEMS[1])
    Path("in/a.pdf").write_bytes(attached(invoice(items=formula), cii(items=formula)))
    moce("--schema invoice -o t.xlsx")
    book = load_workbook("t.xlsx")
    assert book.sheetnames == ["documents", "items"]
    (sound, wrong), (item, *_) = (
        [dict(zip((c.value for c in sheet[1]), row, strict=True)) for row in list(sheet)[1:]]
        for sheet in book
    )
    assert [sound[name].value for name in ("number", "date", "total")] == [
        "000451",
        datetime.datetime(2024, 5, 14),
        240,
    ]
    assert (sound["total"].fill.fill_type, wrong["total"].fill.fill_type) == (None, "solid")
    assert [item[name].value for name in ("document", "row", "quantity")] == ["000451", 1, 3]
    assert (item["description"].value, item["description"].data_type) == ("=HYPERLINK(A1)", "s")


def test_the_summary_gives_failed_sums_and_files_that_are_the_same_invoice(moce):
    Path("in/c.pdf").write_bytes(pdf([*rows(), "Sent again on request"]))
    Path("in/d.pdf").write_bytes(Path("in/a.pdf").read_bytes())
    for _ in ("at first", "when resumed"):
        said = moce("--schema invoice -o t.csv")
        failed = next(line for line in said.splitlines() if "in/b.pdf: failed check" in line)
        assert all(number in failed for number in ("200.00", "40.00", "290.00"))
        assert "in/c.pdf: the same as in/a.pdf" in said
    assert [row["duplicate_of"] for row in table("t.csv")] == ["", "", "in/a.pdf", "in/a.pdf"]
    assert [row["amount"] for row in table("t.items.csv")] == ["60", "140"] * 4


def test_a_file_in_the_place_of_the_items_is_never_overwritten(moce):
    (items := Path("t.items.csv")).write_text("mine")
    with pytest.raises(InputError, match=r"t\.items\.csv: exists"):
        moce("--schema invoice -o t.csv")
    assert (items.read_text(), Path("t.csv").exists()) == ("mine", False)
    items.unlink()
    moce("--schema invoice -o t.csv")
    items.write_text("mended")
    Path("t.csv").unlink()
    with pytest.raises(InputError, match=r"t\.items\.csv: it has been edited"):
        moce("--schema invoice -o t.csv")
    assert items.read_text() == "mended"


@pytest.mark.parametrize("other", ["--schema receipt", "--schema s.json", "--field a=What?"])
def test_another_schema_is_refused(moce, other):
    Path("s.json").write_text('{"properties": {"total": {"type": "number"}}}')
    moce("--schema invoice -o t.csv")
    with pytest.raises(InputError, match=r"begun with another schema \(invoice; now"):
        moce(f"{other} -o t.csv")
    assert "2 already done" in moce("--schema invoice -o t.csv")


@pytest.mark.parametrize(
    ("options", "cause"),
    [("", "give --schema"), ("--schema invoice --field total=What?", "has a field 'total'")],
)
def test_a_bad_call_leaves_nothing_behind(moce, options, cause):
    with pytest.raises(InputError, match=cause):
        moce(f"{options} -o t.csv")
    assert [path.name for path in Path().iterdir()] == ["in"]


KILLED = """
import os, sys
from pathlib import Path
from moce import Pipeline
from moce.documents.pdf.file import Pdf
from moce.extract.run import extract

def watch(tally):
    if tally.answered:
        print({"torch", "onnxruntime", "transformers"} & sys.modules.keys(), flush=True)
        os.kill(os.getpid(), 9)

del Pdf.picture
extract(Pipeline(), [Path("in/a.pdf")], {}, Path("whole.xlsx"), schema="invoice")
extract(Pipeline(), sorted(Path("in").iterdir()), {}, Path("t.csv"), watch, schema="invoice")
"""


def test_a_text_layer_needs_no_picture_and_no_model_and_a_killed_run_resumes(moce):
    run = subprocess.run([sys.executable, "-c", KILLED], capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (-signal.SIGKILL, "set()\n"), run.stderr
    assert "1 answered, 1 already done" in moce("--schema invoice -o t.csv")
    assert [row["number"] for row in table("t.csv")] == ["000451", "000452"]


def test_a_scan_is_read_by_ocr_alone():
    lines = page(*(row if isinstance(row, str) else row[-2:] for row in rows()))
    reader = pipeline(model := Model(), ocr=lines)
    total = reader.extract(PAGE.resize((600, 900)), "invoice").fields["total"]
    assert (total.value, total.page, total.bbox) == (240, None, lines.items[-1].box)
    assert not model.loaded


class Line(BaseModel):
    sku: str | None = Field(description="The article's code")
    product_name: str
    qty: int
    line_total: float


class Supplier(BaseModel):
    name: str


class Bill(BaseModel):
    invoiceNo: int
    date: datetime.date = Field(description="The date by which the invoice is due")
    supplier: Supplier
    grand_total: str = Field(description="Total amount including VAT. Use a decimal point.")
    lines: list[Line]


def test_a_users_fields_that_mean_built_in_ones_are_read_from_the_record(embedder):
    header = ("Description", "SKU", "Quantity", "Amount")
    items = (("Copy paper", "007", "3", "60.00"), ("Desk lamp", "L-2", "2", "140.00"))
    found = pipeline(model := Model(), embedder).extract(invoice(items=items, header=header), Bill)
    assert values(found.fields) == {
        "invoiceNo": 451,
        "date": "2024-06-13",
        "supplier.name": "Harbour Supplies Ltd",
        "grand_total": "240.00",
    }
    assert list(map(values, found.items)) == [
        {"sku": "007", "product_name": "Copy paper", "qty": 3, "line_total": 60},
        {"sku": "L-2", "product_name": "Desk lamp", "qty": 2, "line_total": 140},
    ]
    assert not model.loaded


def test_a_name_alone_does_not_make_another_thing_supported(embedder):
    schema = {"properties": {"total": {"type": "number", "description": "Total weight in kg"}}}
    total = (
        pipeline(Model("12", genre="Document"), embedder).extract(invoice(), schema).fields["total"]
    )
    assert total.support != "supported"


def test_other_fields_are_asked_and_then_typed(embedder):
    form = ["Inspected: 03/04/2024", "Next visit: 25/04/2024", "Weight: 1.250,5 kg", "Grade: GOOD"]
    properties = {
        "inspected": {"type": "string", "format": "date"},
        "weight": {"type": "number", "maximum": 1000},
        "grade": {"enum": ["good", "poor"]},
        "grade_number": {"type": "integer", "description": "The grade"},
    }
    reader = pipeline(Model("x", genre="Document"), embedder)
    found = reader.extract(pdf(form), {"properties": properties}).fields
    assert list(values(found).values()) == ["2024-04-03", 1250.5, "good", None]
    assert [cell.support == "supported" for cell in found.values()] == [True, False, True, False]
    assert found["grade_number"].warnings == ['"GOOD" is not a whole number']


def test_a_list_is_filled_from_the_table_whose_headers_mean_its_columns(moce):
    people = [("Name", "Role"), ("Ada", "Chair"), ("Ben", "Clerk"), ("Cy", "Guest")]
    towns = [("Town", "Inhabitants", "Area"), ("Alby", "1,200", "3.5"), ("Bree", "800", "4.5")]
    towns += [("Crail", "500", "1.0"), ("Total", "2,500", "9.0")]
    Path("in/a.pdf").write_bytes(pdf(people, towns))
    row = {"town": {}, "population": {"type": "integer"}, "notes": {}}
    lists = {"towns": row, "people": {"name": {}, "role": {}}}
    properties = {name: {"items": {"properties": own}} for name, own in lists.items()}
    Path("s.json").write_text(json.dumps({"properties": properties}))
    said = moce("--schema s.json -o t.csv")
    found = table("t.towns.csv")
    assert [(row["town"], row["population"], row["notes"]) for row in found] == [
        ("Alby", "1200", ""),
        ("Bree", "800", ""),
        ("Crail", "500", ""),
    ]
    assert (found[0]["town_support"], found[0]["population_support"]) == (
        "supported",
        "unsupported",
    )
    assert 'the column "Inhabitants" is taken for it' in found[0]["moce_notes"]
    assert [row["role"] for row in table("t.people.csv")] == ["Chair", "Clerk", "Guest"]
    assert "towns: no table was found" in said and not moce.model.loaded


@pytest.mark.parametrize(
    ("name", "entry", "question"),
    [
        ("policyHolderID", {}, "What is the policy holder id?"),
        (
            "a",
            {"description": "The policy, e.g. P-1. Null if absent."},
            "What is the policy, e.g. P-1?",
        ),
        ("a", {"description": "who signed it"}, "Who signed it?"),
        ("a", {"description": "Whether it is paid"}, "Is it true that it is paid?"),
        ("a", {"description": "Wer hat unterschrieben?"}, "Wer hat unterschrieben?"),
    ],
)
def test_a_description_becomes_a_question(name, entry, question):
    assert question_for(load_schema({"properties": {name: entry}}).fields[0]) == question


@pytest.mark.parametrize(
    ("name", "entry", "role"),
    [
        ("Rechnungsdatum", {}, "date"),
        ("x", {"description": "Montant TTC"}, "total"),
        ("currency_code", {}, "currency"),
        ("seller", {"properties": {"address": {}}}, "address"),
        ("buyer", {"properties": {"address": {}}}, ""),
        ("policy_number", {}, ""),
        ("paid", {"type": "boolean"}, ""),
        ("x", {"description": "The weight", "x-role": "net"}, "net"),
    ],
)
def test_a_field_has_a_role_only_if_it_means_that(name, entry, role):
    assert pipeline().extractor.prepare({"properties": {name: entry}}).fields[0].role == role


def test_a_list_of_taxes_is_not_taken_for_the_items():
    row = {"items": {"properties": {"name": {}, "amount": {"type": "number"}}}}
    schema = pipeline().extractor.prepare({"properties": {"taxes": row, "lineItems": row}})
    roles = [[column.role for column in rows.columns] for rows in schema.lists]
    assert roles == [["", ""], ["description", "amount"]]
