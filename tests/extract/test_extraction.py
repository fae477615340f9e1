import csv
import io
import json
import os
import socket
import stat
from pathlib import Path

import pytest
from fakes import PAGE, PHOTO, Model, page, pipeline
from openpyxl import load_workbook
from papers import pdf

from moce import InputError
from moce.extract.run import extract, parse_fields
from moce.extract.sheets import FileRow, Sheets
from moce.io.folders import find_files
from moce.schema.extraction import Extraction, FieldValue

FIELDS = {"total": "What is the total?", "policy": "What is the policy?"}


@pytest.fixture
def run(tmp_path, monkeypatch, embedder):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for number in (2, 10):
        bill(f"in/{number}.pdf", ("Total", f"{number}.50"), "Policy: 007")

    def run(output="t.csv", fields=FIELDS, own="4111", ocr=page(), settings=None, **more):  # noqa: B008
        run.model = Model(own, genre="Document" if ocr.items or own == "4111" else "Photo")
        run.pipeline = pipeline(run.model, embedder, settings=settings, ocr=ocr)
        run.tally = extract(run.pipeline, find_files([Path("in")])[0], fields, Path(output), **more)
        return rows() if output == "t.csv" else None

    return run


def bill(name, *lines):
    Path(name).write_bytes(pdf([*lines, "Thank you"]))


def rows():
    with Path("t.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_row_has_each_value_its_support_and_its_place(run):
    first, second = run()
    assert list(first)[:4] == ["file", "total", "total_support", "total_place"]
    assert (first["file"], first["total"], second["total"]) == ("in/2.pdf", "2.50", "10.50")
    assert first["total_support"] == "supported"
    number, box = first["total_place"].removeprefix("page ").split(" ", 1)
    assert (number, json.loads(box)) == ("1", pytest.approx([180, 189, 204, 203], abs=3))


def test_fields_share_one_run_of_the_experts(run):
    PAGE.save("in/scan.png")
    assert run(ocr=page(("Total", "7.00"), "Policy: X1"))[2]["policy"] == "X1"
    assert run.pipeline.experts["ocr"].runs == 1


@pytest.mark.parametrize(
    "question",
    ["What is the fax number?", "Who approved the purchase?", "What is the delivery date?"],
)
def test_an_absent_field_is_empty_whatever_the_model_says(run, question):
    bill("in/3.pdf", "Date: 04/03/2018", "Phone number: 555 0100 200")
    assert {row["x"] for row in run(fields={"x": question})} == {""}


def test_a_guess_is_not_pieced_together_from_other_numbers(run):
    PAGE.save("in/scan.png")
    scan = run(
        fields={"x": "What is the year?"},
        own="2010",
        ocr=page("Year", "", "", "", "", "", "", "20", "10"),
    )[2]
    assert "2010" not in str(scan)


def test_a_photo_has_no_total_but_may_have_an_animal(run):
    PHOTO.save("in/pet.jpg")
    fields = {"total": "What is the total?", "animal": "What animal is this?"}
    photo = run(fields=fields, own=lambda prompt: "Cat" if "animal" in prompt.text else "9.99")[2]
    assert (photo["total"], photo["animal"], photo["animal_support"]) == ("", "Cat", "unsupported")
    assert "9.99" not in str(photo)


def test_an_unreadable_file_is_a_row_and_is_tried_again(run):
    Path("in/3.pdf").write_bytes(pdf(["Hello"], encrypt="secret"))
    Path("in/4.jpg").symlink_to("gone.jpg")
    errors = [row["error"] for row in run()]
    assert ["encrypted" in errors[1], "No such file" in errors[2], errors[::3]] == [1, 1, ["", ""]]
    bill("in/3.pdf", ("Total", "3.00"))
    assert (run()[1]["total"], run.tally.resumed, run.tally.answered) == ("3.00", 2, 1)


def test_only_what_is_new_is_asked(run):
    always = {"answerer.ask": "always"}
    run(settings=always)
    bill("in/2.pdf", ("Total", "8.00"), "Policy: 007")
    Path("in/11.pdf").write_bytes(Path("in/10.pdf").read_bytes())
    assert [row["total"] for row in run(settings=always)] == ["8.00", "10.50", "10.50"]
    assert len({prompt.pictures[0].digest for prompt in run.model.prompts}) == 1
    run(fields=FIELDS | {"fax": "What is the fax number?"})
    assert all("fax" in prompt.text for prompt in run.model.prompts)


def stop(tally):
    if tally.answered:
        raise KeyboardInterrupt


def test_an_interruption_leaves_a_table_of_what_was_done(run):
    with pytest.raises(KeyboardInterrupt):
        run(progress=stop)
    assert [(row["total"], row["error"]) for row in rows()] == [("2.50", ""), ("", "not read yet")]
    assert (run()[1]["total"], run.tally.resumed) == ("10.50", 1)


@pytest.mark.parametrize(
    ("change", "fields", "cause"),
    [
        (lambda: Path("t.csv").write_text("mended by hand"), FIELDS, "edited"),
        (lambda: Path("in/2.pdf").unlink(), FIELDS, "the row of in/2.pdf"),
        (lambda: None, {"total": FIELDS["total"]}, "the field policy"),
        (lambda: Path("t.csv.resume/table.json").unlink(), FIELDS, "exists"),
    ],
)
def test_a_table_is_never_replaced_at_a_loss(run, change, fields, cause):
    run()
    change()
    before = Path("t.csv").read_bytes()
    with pytest.raises(InputError, match=cause):
        run(fields=fields)
    assert Path("t.csv").read_bytes() == before
    Path("t.csv").unlink()
    assert run(fields=fields)[-1]["total"] == "10.50"
    assert not run.model.loaded


def pipe(name):
    os.mkfifo(name)


def unix_socket(name):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(name)


def device(name):
    try:
        os.mknod(name, stat.S_IFCHR | 0o600, Path(os.devnull).stat().st_rdev)
    except PermissionError:
        pytest.skip("this user may not create a device")


@pytest.mark.parametrize("make", [pipe, unix_socket, device])
def test_a_file_that_is_not_regular_is_never_opened(run, make):
    make("in/3.pdf")
    first, special, last = run()
    assert (first["total"], last["total"], list(run.tally.failed)) == (
        "2.50",
        "10.50",
        ["in/3.pdf"],
    )
    assert "not a regular file" in special["error"]
    Path("link.pdf").symlink_to("in/3.pdf")
    for name in ("in/3.pdf", "link.pdf"):
        with pytest.raises(InputError, match=f"{name}: .*not a regular file"):
            find_files([Path(name)])


@pytest.mark.parametrize("make", [pipe, unix_socket, device])
@pytest.mark.parametrize(
    "name", ["t.csv", "t.csv.resume/table.json", "t.csv.resume/answers.jsonl.resume"]
)
def test_an_output_that_is_not_regular_is_refused(run, make, name):
    Path(name).parent.mkdir(exist_ok=True)
    make(name)
    with pytest.raises(InputError, match=f"{name}: is not a regular file"):
        run()
    assert not run.model.loaded


def test_a_pipe_in_place_of_the_draft_is_not_written_to(run):
    pipe("t.csv.partial")
    assert run()[0]["total"] == "2.50"


def test_a_read_only_table_is_refused_and_a_replaced_one_keeps_its_permissions(run):
    run()
    bill("in/11.pdf", ("Total", "3.00"))
    (table := Path("t.csv")).chmod(0o444)
    before = table.read_bytes()
    with pytest.raises(InputError, match="read-only"):
        run()
    assert (table.read_bytes(), run.model.loaded) == (before, False)
    table.chmod(0o640)
    assert (len(run()), run.tally.resumed, stat.S_IMODE(table.stat().st_mode)) == (3, 2, 0o640)


def test_a_table_that_becomes_read_only_during_a_run_is_kept_and_so_are_the_answers(run):
    run()
    bill("in/11.pdf", ("Total", "3.00"))
    with pytest.raises(InputError, match="read-only"):
        run(progress=lambda tally: Path("t.csv").chmod(0o444))
    assert len(rows()) == 2
    Path("t.csv").chmod(0o644)
    assert (len(run()), run.model.loaded) == (3, False)


def test_an_interruption_never_empties_a_cell(run):
    before, reworded = run(), FIELDS | {"total": "What is the total amount?"}
    with pytest.raises(KeyboardInterrupt):
        run(fields=reworded, progress=stop)
    assert rows() == before
    with pytest.raises(KeyboardInterrupt):
        run(fields=FIELDS | {"fax": "What is the fax number?"}, progress=stop)
    assert [(row["total"], row["error"]) for row in rows()][1] == ("10.50", "not read yet")


def test_no_cell_runs_as_a_formula_and_amounts_are_numbers(run):
    bill("in/=1+1;@x\x07.pdf", ("Total", "-1.234,50"), "Policy: =SUM(A1)")
    fields = {"total": FIELDS["total"], "+policy": FIELDS["policy"]}
    last = run(fields=fields)[-1]
    assert (last["file"], last["total"]) == ("in/=1+1;'@x .pdf", "-1.234,50")
    assert last["'+policy"] == "'=SUM(A1)"
    run("t.xlsx", fields)
    sheet = load_workbook("t.xlsx").active
    assert [sheet[at].value for at in ("B2", "E2", "B4", "E4")] == [2.5, "007", -1234.5, "=SUM(A1)"]
    assert {cell.data_type for row in sheet for cell in row} == {"s", "n"}
    run("t.jsonl", fields)
    record = json.loads(Path("t.jsonl").read_text().splitlines()[-1])
    assert (record["version"], record["fields"]["+policy"]["value"]) == (1, "=SUM(A1)")


def test_folders_give_their_pictures_once_and_name_what_they_skip(tmp_path):
    for name in (
        "b/IMG_10.HEIC",
        "b/IMG_9.jpg",
        "b/._IMG_9.jpg",
        "b/c/x.pdf",
        "b/notes.txt",
        "scan",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "b/c/loop").symlink_to(tmp_path / "b")
    files, others = find_files(tmp_path / name for name in ("scan", "b", "b/IMG_9.jpg"))
    assert [file.name for file in files] == ["scan", "x.pdf", "IMG_9.jpg", "IMG_10.HEIC"]
    assert others == [tmp_path / "b/notes.txt"]


@pytest.mark.parametrize(
    ("output", "texts", "cause"),
    [
        ("t.csv", ["total"], "NAME=QUESTION"),
        ("t.csv", ["a=x?", "a=y?"], "twice"),
        ("t.csv", ["File=x?"], "two columns"),
        ("t.csv", ["a=" + "x" * 9000], "limit"),
        ("t.xls", ["a=x?"], ".xlsx"),
    ],
)
def test_a_bad_call_leaves_nothing_behind(run, output, texts, cause):
    with pytest.raises(InputError, match=cause):
        run(output, parse_fields(texts))
    assert [path.name for path in Path().iterdir()] == ["in"]


def test_only_a_plain_amount_becomes_a_number_in_a_workbook():
    numbers = {"1.234,50": 1234.5, "(12.00)": -12, "$1,500": 1500, "500 €": 500}
    texts = ["3M", "10k", "4.6 million", "12.00 CR", "€1.234", "4111", "007.50", "7 April"]
    values = [FieldValue(value=text, support="supported") for text in (*numbers, *texts)]
    rows = [FileRow(Extraction(file="f", fields={"a": value})) for value in values]
    (book,) = Sheets(["a"], None).xlsx(rows)
    _, *cells = load_workbook(io.BytesIO(book)).active["B"]
    assert [cell.value for cell in cells] == [*numbers.values(), *texts]
    assert [cell.number_format for cell in cells[1:4]] == ["0.00", '0 "$"', '0 "€"']
