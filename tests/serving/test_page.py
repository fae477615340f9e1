import json

import pytest
from browser import HOSTILE, injected, lit, overflows, saved, upload
from fakes import PAGE, PHOTO, PROSE, WORD, Model, objects, page, pipeline, wordy
from invoices import rows
from papers import FILLING, pdf
from PIL import Image
from playwright.sync_api import expect
from served import Held, data_url, png, served, until

from moce.schema.errors import ReplyError
from moce.server.jobs.store import JobStore

DOG = objects(("dog", (40, 60, 200, 240), 0.999))
HAND_OVER = """([how, encoded]) => {
    const bytes = Uint8Array.from(atob(encoded), (c) => c.charCodeAt(0));
    const data = new DataTransfer();
    data.items.add(new File([bytes], "a.png", { type: "image/png" }));
    document.body.dispatchEvent(how == "drop"
        ? new DragEvent(how, { dataTransfer: data, bubbles: true })
        : new ClipboardEvent(how, { clipboardData: data, bubbles: true }));
}"""

expect.set_options(timeout=30_000)


def give(web, data, how="choose"):
    if how == "choose":
        web.set_input_files("#files", upload(HOSTILE, data))
    else:
        web.evaluate(HAND_OVER, [how, data_url(data).partition(",")[2]])


def ask(web, question):
    web.fill("#question", question)
    web.press("#question", "Enter")


@pytest.mark.parametrize(("how", "width"), [("choose", 1200), ("drop", 1200), ("paste", 360)])
def test_give_an_image_ask_and_follow_up(web, how, width):
    model = Model(lambda prompt: "Yes." if "Is there" in prompt.text else "1")
    with served(pipeline(model, detr=DOG)) as client:
        web.set_viewport_size({"width": width, "height": 760})
        web.goto(client.url)
        give(web, png(), how)
        ask(web, "Is there a dog?")
        expect(web.locator(".moce-answer")).to_have_text(["yes"])
        ask(web, "How many dogs are there?")
        expect(web.locator(".moce-answer")).to_have_text(["1", "yes"])
        web.locator("dd .moce-cite").first.focus()
        assert (lit(web), overflows(web)) == (["E1"], False)
        assert all(url.startswith(client.url) for url in web.requests)


def test_progress_is_shown_by_stage_and_a_question_can_be_stopped(web):
    with served(pipeline(model := Held(), detr=DOG)) as client:
        web.goto(client.url)
        give(web, png())
        ask(web, "Is there a dog?")
        stages = ["Waiting", "Looking at the image", "Finding objects", "Asking the model"]
        expect(web.locator(".stages li")).to_contain_text(stages)
        web.click(".stop")
        expect(web.locator(".answer")).to_contain_text("Stopped")
        ask(web, "second")
        until(lambda: client.queue.waiting)
        expect(web.locator(".stages li")).to_have_text(["Waiting"])
        web.click(".stop")
        until(lambda: not client.queue.waiting)
        assert model.heard == ["Is"]
        model.go.set()
        web.locator(".answer").first.get_by_text("Try again").click()
        expect(web.locator(".moce-answer")).to_have_text("second")


def test_errors_the_key_and_options(web):
    def own(prompt):
        if prompt.text.startswith("fail"):
            raise ReplyError("no reply came")
        return "B"

    with served(pipeline(Model(own)), key="sesame") as client:
        web.goto(client.url)
        ask(web, "Which?")
        expect(web.locator("#error")).to_contain_text("Choose an image")
        give(web, png(PHOTO)[:9000])
        ask(web, "Which?")
        for said, key in (("needs its key", "guess"), ("key is wrong", "sesame")):
            expect(web.locator("#unlock")).to_contain_text(said)
            web.fill("#key", key)
            web.press("#key", "Enter")
        expect(web.locator("#error")).to_contain_text("truncated")
        give(web, png(PAGE))
        ask(web, "fail")
        expect(web.locator(".answer .problem")).to_have_text("no reply came")
        web.reload()
        expect(web.locator(".answer .problem")).to_have_text("no reply came")
        web.get_by_text("Multiple choice").click()
        web.fill("#options", f"milk\n\n{HOSTILE}\n")
        ask(web, "Which?")
        expect(web.locator(".moce-answer")).to_have_text(f"B. {HOSTILE}")
        assert injected(web) == 0
        give(web, png())
        ask(web, "Which?")
        expect(web.locator(".moce-answer")).to_have_text(["B", f"B. {HOSTILE}"])
        assert web.input_value("#options") == ""


def test_text_from_the_question_and_the_picture_stays_text(web):
    with served(pipeline(Model(HOSTILE, genre="Document"), ocr=page(HOSTILE))) as client:
        web.goto(client.url)
        give(web, png(Image.new("RGB", (1400, 300), "white")))
        ask(web, HOSTILE)
        expect(web.locator(".moce-question")).to_have_text(HOSTILE)
        expect(web.locator(".moce-evidence")).to_contain_text(HOSTILE)
        assert (injected(web), web.title()) == (0, "moce")


def test_another_sites_page_cannot_ask(web):
    post = """async ([url, image]) => {
        const body = new FormData();
        body.append("image", image);
        body.append("question", "What?");
        await fetch(url + "/v1/answer", { method: "POST", body, mode: "no-cors" });
    }"""
    with served(pipeline(model := Model())) as client, served(pipeline()) as other:
        for origin, heard in ((other, False), (client, True)):
            web.goto(f"{origin.url}/docs")
            web.evaluate(post, [client.url, data_url()])
            assert bool(model.prompts) == heard


def test_the_api_docs_need_no_network_and_their_form_gets_an_answer(web):
    with served(pipeline(Model("Tea."))) as client:
        web.goto(f"{client.url}/docs")
        web.click("[data-path='/v1/answer']")
        web.get_by_text("Try it out").click()
        image = web.locator("[data-property-name=image]")
        image.locator("input[type=file]").set_input_files(upload("a.png", png()))
        web.fill("[data-property-name=question] input", "What is it?")
        # The form takes in what is typed after a pause.
        web.wait_for_timeout(500)
        with web.expect_response("**/v1/answer") as reply:
            web.get_by_role("button", name="Execute").click()
        assert reply.value.json()["answer"] == "Tea"
        assert all(url.startswith(client.url) for url in web.requests)


def test_the_select_sets_the_length_and_starts_at_the_servers(web, embedder):
    with served(pipeline(wordy(), embedder, {"answerer.length": "long"})) as client:
        web.goto(client.url)
        give(web, png())
        shown = []
        for label, expected in (("", PROSE), ("Short", WORD), ("Long", PROSE), ("As asked", WORD)):
            if label:
                web.select_option("#length", label=label)
            ask(web, "What is the pattern called?")
            expect(web.locator(".moce-answer")).to_have_text(shown := [expected, *shown])


def test_a_double_click_asks_once_and_the_answer_outlasts_the_page(web):
    with served(pipeline(model := Held())) as client:
        web.goto(client.url)
        give(web, png())
        web.fill("#question", "first")
        web.dblclick("#send", delay=40)
        until(lambda: model.heard)
        web.fill("#question", "second")
        web.reload()
        expect(web.locator(".stop")).to_have_count(1)
        model.go.set()
        expect(web.locator(".moce-answer")).to_have_text(["first"])
        web.click("a[href=docs]")
        web.go_back()
        expect(web.locator(".moce-answer")).to_have_text(["first"])
        assert json.loads(saved(web, "Save JSON"))["answer"] == "first"
        assert b'dir="auto">first</p>' in saved(web, "Save report")
        # Both the file and the half-typed question are still there.
        web.click("#send")
        expect(web.locator(".moce-answer")).to_have_text(["second", "first"])
        web.get_by_text("Delete", exact=True).last.click()
        expect(web.locator(".moce-answer")).to_have_text(["second"])


def test_the_view_stays_while_a_new_answer_arrives(web):
    with served(pipeline(model := Held())) as client:
        web.set_viewport_size({"width": 800, "height": 300})
        web.goto(client.url)
        give(web, png(PAGE))
        model.go.set()
        ask(web, "first")
        expect(web.locator(".moce-answer")).to_have_count(1)
        model.go.clear()
        ask(web, "second")
        expect(web.locator(".stop")).to_be_attached()
        (earlier := web.locator(".answer").last).evaluate("card => card.scrollIntoView()")
        before = earlier.bounding_box()["y"]
        model.go.set()
        expect(web.locator(".moce-answer")).to_have_count(2)
        assert earlier.bounding_box()["y"] == pytest.approx(before, abs=2)


def test_on_a_phone_a_pdfs_name_and_page_are_by_its_answer_and_it_can_be_turned(web, embedder):
    name = "quarterly_" * 12 + ".pdf"
    with served(pipeline(Model(genre="Document"), embedder)) as client:
        web.set_viewport_size({"width": 390, "height": 800})
        web.goto(client.url)
        web.set_input_files("#files", upload(name, pdf(FILLING, rows(), FILLING)))
        ask(web, "What is the policy?")
        expect(web.locator(".moce-answer")).to_have_text("P-77")
        expect(web.locator(".source")).to_have_text(f"{name}, page 2 of 3")
        expect(web.locator(".source")).to_be_in_viewport(ratio=1)
        web.get_by_role("button", name="Next page").click()
        expect(web.get_by_alt_text(f"Page 3 of {name}")).to_be_visible()
        assert not overflows(web)
        web.get_by_text("Back to the cited page").click()
        expect(web.locator(".moce-box.moce-cited").first).to_be_visible()


def test_a_claim_is_checked_in_the_page(web):
    with served(pipeline(Model("Yes."), detr=DOG)) as client:
        web.goto(f"{client.url}/#check")
        give(web, png())
        web.get_by_text("The claim answers a question").click()
        web.fill("#claim-question", "Is there a dog?")
        ask(web, "No.")
        expect(web.locator("p.moce-support b")).to_have_text("conflict")


def test_a_wrong_file_a_large_one_and_a_lost_server_say_what_to_do(web, tmp_path):
    def store():
        return JobStore(tmp_path / "jobs", 9_000_000, 1)

    with served(pipeline(model := Held()), store()) as client:
        web.goto(client.url)
        expect(web.locator("#storage")).to_contain_text("only to this browser")
        for name, data, said in (
            ("notes.txt", b"Milk", "notes.txt: damaged, or neither an image nor a PDF. Save or"),
            ("scan.tif", bytes(2_400_000), "scan.tif is 2.4 MB, and this server takes 2 MB at"),
        ):
            web.set_input_files("#files", upload(name, data))
            ask(web, "What?")
            expect(web.locator("#error")).to_contain_text(said)
        give(web, png())
        ask(web, "first")
        until(lambda: model.heard)
        ask(web, "second")
        until(lambda: client.queue.waiting)
        client.stop()
        expect(web.locator("#offline")).to_contain_text("Check that moce serve is still running")
        ask(web, "third")
        expect(web.locator("#error")).to_contain_text("still running, and try again")
    with served(pipeline(Model("late")), store(), client.base_url.port):
        web.get_by_text("Try again", exact=True).first.click()
        expect(web.locator(".moce-answer")).to_have_text("late")
        expect(web.locator("#offline")).to_be_empty()
