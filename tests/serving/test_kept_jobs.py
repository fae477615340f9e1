import io
import json
import os
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from fakes import Model, pipeline
from invoices import invoice, rows
from openpyxl import load_workbook
from papers import FILLING, pdf
from PIL import Image
from served import Held, data_url, png, served, until

from moce import InputError, MoceError
from moce.documents.open import ImageFile
from moce.server.jobs.store import JobStore

ME, OTHER = ({"Moce-Client": letter * 16} for letter in "ab")
FILES = {"a.pdf": invoice(), "b.pdf": invoice(number="000452", total="290.00")}


@pytest.fixture(scope="module")
def client(embedder):
    with served(pipeline(Model(genre="Document"), embedder)) as client:
        yield client


def begin(client, kind, files=FILES, headers=ME, **data):
    sent = [("file", pair) for pair in files.items()] or {"file": (None, "")}
    return client.post(f"/v1/jobs/{kind}", data=data, files=sent, headers=headers)


def path_of(reply):
    assert reply.status_code == 202, reply.text
    return f"/v1/jobs/{reply.json()['id']}"


def ended(client, path, headers=ME):
    until(lambda: client.get(path, headers=headers).json()["status"] != "running")
    return client.get(path, headers=headers).json()


def test_an_extraction_gives_the_librarys_values_and_marks_corrections(client):
    path = path_of(begin(client, "extract", schema="invoice", field="policy"))
    line = ended(client, path)["rows"][1]
    assert line["fields"].pop("policy")["value"] == "P-77"
    direct = client.queue.pipeline.extract(ImageFile("b.pdf", FILES["b.pdf"]), "invoice")
    assert line == direct.model_dump(mode="json", exclude={"lists"})

    for field, value in (("total", 240), ("policy", "=1+1"), ("number", "000451")):
        sent = {"field": field, "value": value}
        line = client.put(f"{path}/files/1/correction", json=sent, headers=ME).json()
    assert all(check["holds"] for check in line["checks"])
    head, first, second = load_workbook(
        io.BytesIO(client.get(f"{path}/result.xlsx", headers=ME).content)
    ).active
    cells = {name.value: cell for name, cell in zip(head, second, strict=True)}
    assert (cells["total"].value, cells["total"].fill.fgColor.rgb) == (240, "00BDD7EE")
    assert (cells["policy"].value, cells["policy"].data_type) == ("=1+1", "s")
    assert "total: corrected by the reviewer; moce read 290" in cells["notes"].value
    assert "corrected" not in [cell.value for cell in first]
    assert "Desk lamp" in client.get(f"{path}/result.csv?sheet=1", headers=ME).text
    lines = client.get(f"{path}/result.jsonl", headers=ME).text.splitlines()
    assert json.loads(lines[1]) == line | {"duplicate_of": "a.pdf"}

    page = client.get(f"{path}/files/1/pages/1", headers=ME)
    assert (page.headers["moce-page-size"], page.headers["cache-control"]) == (
        "600 800",
        "no-store",
    )
    assert Image.open(io.BytesIO(page.content)).width > 1000


def test_a_schema_of_ones_own_is_read_and_checked_again(client):
    schema = {"properties": {"grand total": {"type": "number", "x-role": "total", "minimum": 0}}}
    path = path_of(begin(client, "extract", schema=json.dumps(schema)))
    assert not all(check["holds"] for check in ended(client, path)["rows"][1]["checks"])

    def correct(value):
        sent = {"field": "grand total", "value": value}
        return client.put(f"{path}/files/1/correction", json=sent, headers=ME)

    assert "the schema forbids it" in correct(-1).text
    checks = correct(240).json()["checks"]
    assert {"name": "total", "holds": True, "text": "200.00 plus 40.00 is 240.00"} in checks


@pytest.mark.parametrize(
    ("data", "named"),
    [
        ({}, "give a schema"),
        ({"schema": __file__}, "valid JSON"),
        ({"schema": json.dumps(__file__)}, "JSON object"),
        ({"schema": "[" * 100_000}, "valid JSON"),
        ({"schema": '{"properties": {"\\ud800": {}}}'}, "valid JSON"),
        ({"schema": "invoice", "field": "total"}, "already"),
        ({"field": "file"}, "two columns"),
        ({"field": "a="}, "NAME=QUESTION"),
    ],
    ids=range(8),
)
def test_a_bad_schema_is_refused_and_no_path_is_read(client, data, named):
    reply = begin(client, "extract", **data)
    assert (reply.status_code, named in reply.text) == (400, True)


def test_tables_page_by_page_are_those_of_the_whole_file(client):
    head = ("Town", "Homes", "Shops")
    body = [(f"Town {n}", str(100 + n), str(n)) for n in range(62)]
    data = pdf(rows(), FILLING, [head, *body[:31]], [head, *body[31:]], rows())
    path = path_of(begin(client, "tables", {"a.pdf": data}))
    whole = client.queue.pipeline.tables(ImageFile("a.pdf", data))
    assert [3, 4] in [table.pages for table in whole]
    assert ended(client, path)["tables"] == [table.model_dump(mode="json") for table in whole]
    for address, status in (
        ("result.html", 400),
        ("files/0/pages/6", 404),
        ("files/1/pages/1", 404),
    ):
        assert client.get(f"{path}/{address}", headers=ME).status_code == status


def test_uploads_are_asked_about_as_a_folder_is(client, tmp_path):
    files, question = FILES | {"0.pdf": b"%PDF-broken"}, "Which invoice has the highest total?"
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    direct = client.queue.pipeline.answer(tmp_path, question).model_dump(mode="json")
    form, sent = {"question": question, "folder": "true"}, [("image", f) for f in files.items()]
    served = client.post("/v1/answer", data=form, files=sent).json()
    assert served | {"timings": {}} == direct | {"timings": {}}
    assert "b.pdf" in json.dumps(served["evidence"]) and "0.pdf" in served["warnings"][0]


def test_a_job_is_its_owners_alone(client):
    path = path_of(begin(client, "extract", schema="invoice"))
    correction = {"json": {"field": "total", "value": 1}}
    for headers in (OTHER, {}):
        for method, rest, more in (
            ("GET", "", {}),
            ("GET", "/result.xlsx", {}),
            ("GET", "/files/0/pages/1", {}),
            ("POST", "/cancel", {}),
            ("POST", "/resume", {}),
            ("POST", "/files", {"files": {"file": png()}}),
            ("PUT", "/files/0/correction", correction),
            ("DELETE", "/files/0/correction?field=total", {}),
            ("DELETE", "", {}),
        ):
            assert client.request(method, path + rest, headers=headers, **more).status_code == 404
        assert begin(client, "tables", {}, headers, files_of=path[9:]).status_code == 404
    unowned = path_of(begin(client, "tables", {}, {}))
    assert [client.get("/v1/jobs", headers=own).json()["jobs"] for own in (OTHER, {})] == [[], []]
    assert client.get(unowned).is_success and ended(client, path)["status"] == "done"
    assert client.get("/v1/jobs", headers={"Moce-Client": "ann"}).status_code == 400


def test_jobs_are_under_the_guard():
    with served(pipeline(Held()), key="sesame", queue=1) as client:
        assert client.get("/v1/jobs", headers=ME).status_code == 401
        keyed = ME | {"Authorization": "Bearer sesame"}
        foreign = keyed | {"Origin": "https://other.example"}
        assert client.get("/v1/jobs", headers=foreign).status_code == 403
        assert begin(client, "tables", {"a": bytes(2_000_001)}, keyed).status_code == 413
        replies = [begin(client, "answer", {"a": png()}, keyed, question="a") for _ in range(2)]
        assert [reply.status_code for reply in replies] == [202, 429]


def test_a_new_client_waits_neither_for_a_folder_nor_for_a_line_of_questions():
    def ask(word, headers):
        body = {"image": data_url(), "question": word}
        return client.post("/v1/answer", json=body, headers=headers)

    with served(pipeline(model := Held())) as client, ThreadPoolExecutor(14) as pool:
        pictures = {f"{n}.png": png(Image.new("RGB", (40, 40), (n, 0, 0))) for n in range(3)}
        path = path_of(begin(client, "extract", pictures, field="a=folder"))
        until(lambda: model.heard)
        for waiting, (word, headers) in enumerate([*[("line", OTHER)] * 12, ("new", {})], 1):
            pool.submit(ask, word, headers)
            until(lambda waiting=waiting: client.queue.waiting == waiting)
        model.go.set()
        assert ended(client, path)["status"] == "done"
    assert model.heard[:3] == ["folder", "line", "new"]


def test_a_cancelled_job_keeps_what_is_done_and_outlasts_the_server(tmp_path):
    permits, heard = threading.Semaphore(1), []

    def own(prompt):
        heard.append(prompt)
        assert permits.acquire(timeout=60)
        return "Yes."

    def store():
        return JobStore(tmp_path / "jobs", 9_000_000, 1)

    files = {f"{n}.png": png() for n in range(3)}
    with served(pipeline(Model(own)), store()) as client:
        path = path_of(begin(client, "extract", files, field="red=Is it red?"))
        until(lambda: heard[1:])
        state = client.post(f"{path}/cancel", headers=ME).json()
        permits.release()
        assert (state["status"], [f["done"] for f in state["files"]]) == ("stopped", [1, 0, 0])
        sent = {"json": {"field": "red", "value": "pink"}, "headers": ME}
        assert [client.put(f"{path}/files/{n}/correction", **sent).status_code for n in (0, 1)] == [
            200,
            409,
        ]
        partial = client.get(f"{path}/result.csv", headers=ME)
        assert "unfinished" in partial.headers["content-disposition"]
        assert partial.text.count("not read yet") == 2
        with pytest.raises(InputError, match="another server"):
            store()
    assert len(heard) == 2
    with served(pipeline(Model("No.")), store()) as client:
        client.post(f"{path}/resume", headers=ME)
        values = [row["fields"]["red"]["value"] for row in ended(client, path)["rows"]]
    assert values == ["pink", "no", "no"]


def test_a_model_out_of_reach_stops_the_job_and_says_why():
    def own(prompt):
        raise MoceError("the model's server is down")

    with served(pipeline(Model(own))) as client:
        state = ended(client, path_of(begin(client, "extract", {"a": png()}, field="a=Is it?")))
    assert (state["status"], state["error"]) == ("stopped", "the model's server is down")


def test_a_full_store_refuses_files_and_drops_nothing(tmp_path):
    def picture():
        return {"a.png": png() + os.urandom(16)}

    with served(pipeline(), JobStore(tmp_path, 1_000_000, 1)) as client:
        paths = [path_of(begin(client, "tables", own)) for own in [picture()] * 3 + [picture()]]
        refused = begin(client, "tables", last := picture())
        assert (refused.status_code, "--max-store" in refused.text) == (507, True)
        assert len(client.get("/v1/jobs", headers=ME).json()["jobs"]) == 4
        client.delete(paths[0], headers=ME)
        assert client.get(f"{paths[1]}/files/0/pages/1", headers=ME).is_success
        client.delete(paths[3], headers=ME)
        again = path_of(begin(client, "tables", last))
        # A page that is loaded again midway may send a file twice.
        files = [("file", ("a.png", last["a.png"])), ("file", ("b.txt", b"Milk"))]
        state = client.post(f"{again}/files", files=files, headers=ME).json()
        assert [file["name"] for file in state["files"]] == ["a.png", "b.txt"]
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) <= 1_000_000


def test_a_job_whose_time_is_up_leaves_a_notice_and_nothing_else(tmp_path, monkeypatch):
    now = time.time()
    with served(pipeline(), store := JobStore(tmp_path, 9_000_000, 1)) as client:
        path = path_of(begin(client, "answer", {"secret.png": png()}, question="A secret?"))
        ended(client, path)
        for days, statuses in ((0.9, ["done"]), (1.1, ["expired"]), (2.1, [])):
            monkeypatch.setattr(time, "time", lambda days=days: now + days * 86400)
            store.sweep()
            jobs = client.get("/v1/jobs", headers=ME).json()["jobs"]
            assert [job["status"] for job in jobs] == statuses
            if statuses == ["expired"]:
                assert client.get(f"{path}/result.json", headers=ME).status_code == 410
    assert not any(b"secret" in file.read_bytes() for file in tmp_path.iterdir())


def test_a_store_of_a_later_release_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "jobs.sqlite")) as later:
        later.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="version 2; upgrade"):
        JobStore(tmp_path, 9_000_000, 1)
