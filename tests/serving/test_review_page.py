import io
import threading

from browser import HOSTILE, injected, overflows, saved, tab, upload
from fakes import Model, pipeline
from invoices import ITEMS, invoice
from openpyxl import load_workbook
from playwright.sync_api import expect
from served import served, until

expect.set_options(timeout=30_000)

GOOD, WRONG = invoice(), invoice(number="000452", total="290.00")


def begin(web, url, files, tab="extract"):
    web.goto(f"{url}/#{tab}")
    web.set_input_files("#many", files)
    web.click("#start")


def drop(web, path):
    session = web.context.new_cdp_session(web)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 300, "y": 200, "data": data})


def test_a_folder_is_reviewed_from_the_keyboard_and_only_its_owner_sees_it(
    web, browser, embedder, tmp_path
):
    (folder := tmp_path / "may").mkdir()
    for name, data in {"a.pdf": GOOD, "b.pdf": WRONG, "c.txt": b"Milk", ".hidden": b"x"}.items():
        (folder / name).write_bytes(data)
    with served(pipeline(Model(), embedder)) as client:
        web.goto(f"{client.url}/#extract")
        drop(web, folder)
        expect(web.locator("#many-names")).to_contain_text("3 files: a.pdf and 2 more")
        web.reload()
        web.set_input_files("#directory", folder)
        web.click("#start")
        expect(web.locator("#job-status")).to_contain_text("2 files read, 1 not read")
        expect(web.locator("#job-refused")).to_contain_text("c.txt: damaged, or neither")
        expect(web.locator(".state")).to_have_text(["Done", "Check fails", "Not read"])

        for key in ("n", "n", "n", "p", "ArrowRight"):
            web.keyboard.press(key)
        expect(web.locator("td:focus")).to_have_text("290.00, Unconfirmed")
        expect(web.locator("#reasons")).to_contain_text("200.00 plus 40.00 is 240.00, not 290.00")
        expect(web.get_by_alt_text("Page 1 of b.pdf")).to_be_visible()
        expect(web.locator(".mark")).to_be_in_viewport(ratio=1)
        assert web.locator(".mark").bounding_box()["height"] >= 18

        web.keyboard.press("Enter")
        web.keyboard.type("lots\n")
        expect(web.locator("#edit-error")).to_contain_text('"lots" is not a number')
        web.fill("#value", "240,00")
        web.keyboard.press("Enter")
        expect(web.locator("#saved")).to_contain_text("Total corrected: 240.00. Its sums hold.")
        expect(web.locator("#value-label")).to_have_text("net in b.pdf")
        web.keyboard.press("Enter")
        expect(web.locator("#saved")).to_contain_text("Net confirmed")

        web.reload()
        expect(web.locator("td.corrected")).to_have_text("240.00, Corrected by you")
        head, _, row, refused = load_workbook(io.BytesIO(saved(web, "Download workbook"))).active
        cells = {name.value: cell.value for name, cell in zip(head, row, strict=True)}
        marks = cells["total"], cells["total_support"], cells["net_support"], refused[0].value
        assert marks == (240, "corrected", "confirmed", "c.txt")
        web.click("td.corrected")
        web.click("#undo")
        expect(web.locator("#checks .bad")).to_contain_text("not 290.00")

        with tab(browser) as other:
            other.goto(web.url)
            expect(other.locator("#job-error")).to_contain_text("no such job")
            assert "b.pdf" not in other.content()
        assert all(url.startswith(client.url) for url in web.requests)


def test_on_a_phone_a_missed_row_is_added_and_every_name_stays_text(web, embedder):
    with served(pipeline(Model(), embedder)) as client:
        web.set_viewport_size({"width": 390, "height": 800})
        begin(web, client.url, upload(HOSTILE * 2, invoice(items=ITEMS[:1])))
        expect(web.locator(".state")).to_have_text("Check fails")
        web.click("#first")
        expect(web.locator(".mark")).to_be_in_viewport(ratio=1)
        web.get_by_text("Add a row").click()
        web.keyboard.type(f"{HOSTILE}\n")
        expect(web.locator("#lists td.corrected")).to_contain_text(HOSTILE)
        for key in ("Escape", "End", "Enter", "1", "4", "0", "Enter"):
            web.keyboard.press(key)
        expect(web.locator("#saved")).to_contain_text("Its sums hold")
        cell, sheet = (web.locator(own).bounding_box() for own in ("[aria-selected]", "#inspector"))
        assert 0 < cell["y"] + cell["height"] <= sheet["y"]
        assert (overflows(web), injected(web), web.title()) == (False, 0, "moce")


def test_a_folder_goes_on_after_a_reload_in_its_upload_and_after_a_stop(web, embedder):
    reader, go = pipeline(Model(), embedder), threading.Event()
    read = reader.extractor.with_operands
    reader.extractor.with_operands = lambda *given: go.wait(60) and read(*given)
    files = [upload("a.pdf", GOOD), upload("big.pdf", bytes(2_400_000)), upload("b.pdf", GOOD)]
    with served(reader) as client:
        web.route("**/files", lambda route: route.abort())
        begin(web, client.url, files)
        expect(web.locator("#job-status")).to_contain_text("3 to upload")
        web.reload()
        web.unroute("**/files")
        expect(web.locator(".state")).to_have_text(["Waiting", "Waiting"])
        web.click("#job-stop")
        expect(web.locator("#job-status")).to_contain_text("Stopped, with 0 of 2")
        go.set()
        until(lambda: not client.queue.waiting)
        web.reload()
        expect(web.locator("#job-refused")).to_contain_text("big.pdf is 2.4 MB")
        web.click("#job-resume")
        expect(web.locator(".state")).to_have_text(["Done", "Duplicate"])


def test_tables_are_shown_and_downloaded_and_their_files_asked_about(web, embedder):
    with served(pipeline(Model(genre="Document"), embedder)) as client:
        web.set_viewport_size({"width": 390, "height": 800})
        files = [upload("a.pdf", GOOD), upload("b.pdf", invoice(number="000452"))]
        begin(web, client.url, files, "tables")
        expect(web.locator("#job-status")).to_contain_text("2 files read")
        expect(web.get_by_role("cell", name="Desk lamp")).to_have_count(2)
        web.get_by_text("Show the page").last.click()
        expect(web.get_by_alt_text("Page 1 of b.pdf")).to_be_visible()
        web.click("#job-more summary")
        assert not overflows(web)
        assert b"Desk lamp,2,70.00,140.00" in saved(web, "Download CSV")
        web.click("#job-more summary")
        web.click("#job-ask")
        web.fill("#question", "What is the sum of all totals?")
        web.click("#send")
        expect(web.locator(".moce-answer")).to_contain_text("480")
        web.click("nav a[href='#tables']")
        web.get_by_role("link", name="a.pdf and 1 more").click()
        web.once("dialog", lambda dialog: dialog.accept())
        web.click("#job-more summary")
        web.click("#job-delete")
        expect(web.locator("#begin")).to_be_visible()
        expect(web.locator("#kept")).to_be_hidden()
