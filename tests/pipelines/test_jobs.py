"""Files of questions as spreadsheets and people save them, for a batch and for `eval custom`."""

import csv
import io
import json
import os
from dataclasses import replace
from pathlib import Path

import pytest
from fakes import PHOTO
from openpyxl import Workbook

from moce import InputError
from moce.benchmarks.evaluate import Evaluation
from moce.pipelines.jobs import Job, read_jobs

HEADER = ["ID", "Image", "Question", "Options", "Length", "Answers"]
ROWS = [
    [1, "a.png", 'Is it "café", or; not?\nSay.', None, None, "37.80"],
    ["007", "scans\\b.png", "Which?", '["x", 2.50]', "Short ", "x"],
    [3, '["a.png", "a.png"]', "Why?", None, "long", '["one", null]'],
]
JOBS = [
    Job("1", (Path("a.png"),), ROWS[0][2]),
    Job("007", (Path("scans/b.png"),), "Which?", ("x", "2.50"), length="short"),
    Job("3", (Path("a.png"),) * 2, "Why?", length="long"),
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def workbook(*sheets):
    book = Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    return book


def saved(name, rows, delimiter=",", encoding="utf-8-sig"):
    if name.lower().endswith(".xlsx"):
        workbook(rows).save(name)
    else:
        csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
        Path(name).write_bytes(text.getvalue().encode(encoding))
    return Path(name)


FORMS = [("q.csv", ","), ("q.CSV", ";"), ("q.tsv", "\t"), ("q.xlsx", ","), ("q.XLSX", ",")]
LAYOUTS = {
    "plain": [HEADER, *ROWS],
    "under a title": [["Questions, March", None, None], [], HEADER, *ROWS],
    "with empty rows": [HEADER, ROWS[0], [None] * 6, *ROWS[1:], [" "], []],
    "from column B": [[None, *row] for row in (HEADER, *ROWS)],
    "with the header again": [HEADER, ROWS[0], HEADER, *ROWS[1:]],
    "reversed": [row[::-1] for row in (HEADER, *ROWS)],
}


@pytest.mark.parametrize(("name", "delimiter"), FORMS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_form_gives_the_same_jobs(name, delimiter, layout):
    assert read_jobs(saved(name, LAYOUTS[layout], delimiter)) == JOBS


def test_a_table_typed_by_hand():
    Path("q.csv").write_text('id, image, question\n 1 , a.png , "Red, or not?"\n2,a.png,A 5" disk?')
    assert [(job.id, *job.images, job.question) for job in read_jobs(Path("q.csv"))] == [
        ("1", Path("a.png"), "Red, or not?"),
        ("2", Path("a.png"), 'A 5" disk?'),
    ]


def test_a_batch_does_not_read_the_labels():
    assert read_jobs(saved("q.csv", [HEADER, [*ROWS[0][:5], "['yes']"]])) == JOBS[:1]


def test_a_bad_row_says_why_and_the_others_go_on():
    bad = [[None, "a.png", "Who?"], [4, None, "Who?"], [5, "a.png", "Who?", "x; y"]]
    *failed, good = read_jobs(saved("q.xlsx", [HEADER, *bad, ROWS[0]]))
    assert good == JOBS[0]
    assert [(job.id, job.error) for job in failed] == [
        ("row 2", "the row needs an id, as text or a whole number"),
        ("4", "the row needs an image and a question, or an image and a claim"),
        ("5", 'write options as a JSON list, such as ["a", "b"]'),
    ]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("q.csv", "id,image,question\n1,a.png,Café?".encode("cp1252"), 'save it as "CSV UTF-8"'),
        ("q.tsv", "id\timage\tquestion".encode("utf-16"), "not UTF-8"),
        ("q.csv", b"id,image,question\n1,a.png,Red, or not?", "line 2: has more cells"),
        ("q.tsv", b'id\timage\tquestion\n1\ta.png\t"Total" is?', "line 2: a quoted cell"),
        ("q.csv", b"id,file,question\n1,a.png,Who?", "the columns id, image, question"),
        ("q.csv", b"id,image,question,Image\n", "two columns named image"),
        ("q.csv", b"id,image,question\n", "holds no questions"),
        ("q.txt", b"id,image,question\n1,a.png,Who?", r"be named \.csv"),
        ("q.xls", b"\xd0\xcf\x11\xe0", r"save this workbook as \.xlsx"),
        ("q.xlsx", b"id,image,question", "not a readable xlsx"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(name, data, cause):
    Path(name).write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_jobs(Path(name))


def test_the_questions_are_on_one_visible_sheet():
    book = workbook([["Notes", "by me"], ["a", "b"]], [HEADER], [HEADER, *ROWS], [HEADER, ROWS[0]])
    book.save("q.xlsx")
    with pytest.raises(InputError, match="the sheets Sheet3, Sheet4; keep one"):
        read_jobs(Path("q.xlsx"))
    book["Sheet4"].sheet_state = "hidden"
    book.save("q.xlsx")
    assert read_jobs(Path("q.xlsx")) == JOBS


def test_a_formula_with_no_saved_result_is_not_taken_for_an_empty_cell():
    with pytest.raises(InputError, match="A2 has no saved result"):
        read_jobs(saved("q.xlsx", [HEADER, ["=ROW()", "a.png", "Who?"]]))


def test_json_lines_may_come_from_a_pipe():
    reader, writer = os.pipe()
    with os.fdopen(writer, "w") as file:
        json.dump({"id": 1, "image": "/a.png", "question": "Who?"}, file)
    with os.fdopen(reader):
        (job,) = read_jobs(Path(f"/dev/fd/{reader}"))
    assert replace(job, images=()) == Job(1, question="Who?")


@pytest.mark.parametrize(("name", "delimiter"), FORMS[:4])
@pytest.mark.parametrize("column", ["Answers", "Answer"])
@pytest.mark.parametrize("listed", [False, True])
def test_labels_in_a_table_match_predictions_as_written(name, delimiter, column, listed):
    PHOTO.save("a.png")
    saved(name, [[*HEADER[:5], column], *ROWS], delimiter)
    said = [
        '{"id": 1, "answer": 37.80}',
        '{"id": "007", "answer": "A"}',
        '{"id": 3, "answer": null}',
    ]
    Path("p.json").write_text(f"[{','.join(said)}]" if listed else "\n".join(said))
    report = Evaluation("custom", name).score(Path("p.json"))
    assert (report.score, report.count) == (100, 3)


def test_a_list_may_hold_the_nan_that_pandas_writes():
    Path("q.json").write_text('[{"id": 1, "image": "a.png", "question": "Who?", "hint": NaN}]')
    assert read_jobs(Path("q.json")) == [Job(1, (Path("a.png"),), "Who?")]


def test_an_evaluation_stops_at_a_bad_row():
    saved("q.csv", [HEADER, [1, "a.png", "Who?", None, None, "['x']"]])
    with pytest.raises(InputError, match=r"line 2: .*a JSON list"):
        Evaluation("custom", "q.csv").score(Path("unread.jsonl"))
