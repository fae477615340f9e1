import pytest
from browser import HOSTILE, injected, lit, overflows
from fakes import PAGE, PHOTO, PROSE, WORD, Model, objects, page, pipeline, wordy
from PIL import Image
from playwright.sync_api import expect
from served import Held, data_url, png, served, until

from moce.schema.errors import ReplyError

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
        web.set_input_files("#files", {"name": HOSTILE, "mimeType": "image/png", "buffer": data})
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
        expect(web.locator("#stages li")).to_have_text(stages)
        web.click("#stop")
        expect(web.locator("#send")).to_be_enabled()
        ask(web, "second")
        expect(web.locator("#stages li")).to_have_text(["Waiting"])
        web.click("#stop")
        until(lambda: not client.queue.waiting)
        assert (model.heard, web.inner_text("#error")) == (["Is"], "")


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
        expect(web.locator("#error")).to_contain_text("needs its key")
        web.fill("#key", "sesame")
        ask(web, "Which?")
        expect(web.locator("#error")).to_contain_text("truncated")
        give(web, png(PAGE))
        ask(web, "fail")
        expect(web.locator("#error")).to_have_text("no reply came")
        web.get_by_text("Multiple choice").click()
        web.fill("#options", f"milk\n\n{HOSTILE}\n")
        ask(web, "Which?")
        expect(web.locator(".moce-answer")).to_have_text(f"B. {HOSTILE}")
        assert injected(web) == 0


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


def test_the_api_docs_need_no_network(web):
    with served(pipeline()) as client:
        web.goto(f"{client.url}/docs")
        expect(web.locator("[data-path='/v1/answer']")).to_be_visible()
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
