import io
import json
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import openai
import pytest
from fakes import EXAMPLES, PAGE, PHOTO, PROSE, WORD, Model, NoEmbedder, objects, pipeline, wordy
from PIL import Image
from served import Held, data_url, png, served, until
from server import serving

from moce import Answer, InputError, MoceError, Pipeline
from moce.cli.main import main
from moce.schema.backend import Reply
from moce.schema.errors import ReplyError
from moce.server.chat import split_options
from moce.server.guard import AccessRules
from moce.server.serve import listen

DOG = objects(("dog", (1, 2, 30, 40), 0.999))
URL = data_url()
BARE = {"mode": "bare"}


@pytest.fixture(scope="module")
def client():
    with served(pipeline(Model("Yes."), detr=DOG)) as client:
        yield client


def ask(client, question="Is there a dog?", image=URL, headers=None, **more):
    body = {"image": image, "question": question} | more
    return client.post("/v1/answer", json=body, headers=headers)


def official(client, key="none"):
    return openai.OpenAI(base_url=f"{client.url}/v1", api_key=key, max_retries=0)


def user(text, *images):
    parts = [{"type": "image_url", "image_url": {"url": url}} for url in images]
    return {"role": "user", "content": [*parts, {"type": "text", "text": text}]}


def raw(client, body, length=None):
    """An open connection that has sent a request, or only the start of one."""
    connection = socket.create_connection(("127.0.0.1", client.base_url.port), timeout=60)
    head = "POST /v1/answer HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    connection.sendall(f"{head}Content-Length: {length or len(body)}\r\n\r\n{body}".encode())
    return connection


def test_uploads_and_data_urls_get_the_librarys_result(client):
    direct = client.queue.pipeline.answer(PHOTO, "Is there a dog?").model_dump(mode="json")
    form = {"question": "Is there a dog?"}
    for reply in (ask(client), client.post("/v1/answer", data=form, files={"image": png()})):
        assert reply.json() | {"timings": {}} == direct | {"timings": {}}
    assert direct["support"] == "supported"


def test_options_as_texts_or_pictures():
    with served(pipeline(model := Model("B"))) as client:
        assert ask(client, "Which?", options=["x", 2]).json()["answer"] == "B"
        assert "B. 2" in model.prompts[-1].text
        files = [("image", png()), ("option_images", png(PAGE)), ("option_images", png())]
        assert client.post("/v1/answer", data={"question": "Which?"}, files=files).is_success
        assert [p.image.width for p in model.prompts[-1].pictures] == [400, 600, 400]


@pytest.mark.parametrize(
    ("sent", "status", "named"),
    [
        ({"json": {"image": URL}}, 400, "question"),
        ({"json": {"images": [URL], "question": "a"}}, 400, "images"),
        ({"json": {"image": URL, "question": " "}}, 400, "empty"),
        ({"json": {"image": URL, "question": "a" * 9000}}, 400, "8,000"),
        ({"json": {"image": [], "question": "a"}}, 400, "1 to 32"),
        ({"json": {"image": URL, "question": "a", "options": ["x"]}}, 400, "2 to 26"),
        ({"json": {"image": URL + "!", "question": "a"}}, 400, "base64"),
        ({"json": {"image": data_url(b"text"), "question": "a"}}, 400, "image 1: damaged"),
        ({"json": {"image": data_url(png()[:9000]), "question": "a"}}, 400, "truncated"),
        ({"json": {"image": URL, "question": "a", "length": "tall"}}, 400, "'short' or 'long'"),
        ({"files": {"image": png()}, "data": {"question": "a", "length": "x"}}, 400, "short or"),
        ({"files": {"image": png()}, "data": {"question": "a", "length": ["x"] * 2}}, 400, "has 2"),
        ({"json": [1]}, 400, "object"),
        ({"json": {"k" * 9000: 1}}, 400, "not permitted"),
        ({"data": {"question": "a"}}, 415, "application/json"),
        ({"files": {"image": b""}, "data": {"question": "a"}}, 400, "empty"),
        ({"files": {"image": png()}}, 400, "one question"),
        ({"files": {"image": png(), "question": b"a"}}, 400, "not text"),
        ({"files": {"file": png()}}, 400, "'file'"),
        ({"content": b"x", "headers": {"content-type": "multipart/form-data"}}, 400, "boundary"),
        ({"content": b"x" * 2_000_001}, 413, "2 MB"),
        ({"content": [b"x" * 700_000] * 3}, 413, "2 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_one_line(client, sent, status, named):
    reply = client.post("/v1/answer", **sent)
    message = reply.json()["error"]["message"]
    assert (reply.status_code, named in message, len(message) < 500) == (status, True, True)


@pytest.mark.parametrize("route", ["/v1/answer", "/v1/chat/completions", "/v1/jobs/answer"])
@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("application/json", b"{"),
        ("application/json", b"\xff\x00"),
        ("application/json", b"[" * 100_000),
        ("application/json", b'{"\\ud800": 1, "model": "\\ud800", "messages": [{"role": "user"}]}'),
        ("multipart/form-data; boundary=b", b"--b\r\n\x00\xff\r\n"),
        ("text/plain", b"{}"),
    ],
    ids=range(6),
)
def test_a_malformed_body_is_the_clients_fault(client, route, kind, body):
    reply = client.post(route, content=body, headers={"content-type": kind})
    assert reply.is_client_error and reply.json()["error"]["message"]


def test_a_tiff_with_a_broken_second_directory_is_the_clients_fault(client):
    PHOTO.save(file := io.BytesIO(), "TIFF")
    data = bytearray(file.getvalue())
    link = 10 + 12 * data[8]
    data[link : link + 4] = len(data).to_bytes(4, "little")
    reply = ask(client, image=data_url(data + bytes(6)))
    assert (reply.status_code, "Missing dimensions" in reply.text) == (400, True)


def test_small_files_cannot_add_up_to_too_many_pixels(client):
    large = data_url(png(Image.new("1", (9000, 9000))))
    assert ask(client, image=[large, large]).status_code == 413


def test_no_path_is_read_and_no_address_is_fetched(client):
    file = EXAMPLES / "chart.png"
    with socket.create_server(("127.0.0.1", 0)) as bait:
        for image in (str(file), file.as_uri(), f"http://127.0.0.1:{bait.getsockname()[1]}/a.png"):
            form = {"image": (None, image), "question": (None, "What?")}
            for reply in (
                ask(client, image=image),
                client.post("/v1/answer", files=form),
                client.post("/v1/chat/completions", json={"messages": [user("What?", image)]}),
            ):
                assert (reply.status_code, "reads no path" in reply.text) == (400, True)
        bait.setblocking(False)
        with pytest.raises(BlockingIOError):
            bait.accept()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://localhost:1", "Host": "localhost:2"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"}, 403),
        ({"Sec-Fetch-Site": "same-origin", "Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": "[oops"}, 403),
        ({"Origin": "http://localhost:2", "Host": "localhost:2"}, 200),
        ({"Host": "[::1]:2"}, 200),
    ],
)
def test_other_sites_are_refused(client, headers, status):
    assert ask(client, headers=headers).status_code == status


def test_a_key_guards_all_that_asks():
    with served(pipeline(), key="sesame") as client:
        for route in ("/v1/answer", "/v1/chat/completions", "/v1/jobs/answer"):
            assert client.post(route, headers={"Authorization": b"Bearer \xe9"}).status_code == 401
        with pytest.raises(openai.AuthenticationError):
            official(client).models.list()
        assert official(client, "sesame").models.retrieve("moce").id == "moce"
        keyed = {"Authorization": "Bearer sesame", "Host": "moce.example"}
        assert ask(client, headers=keyed).is_success
        assert ask(client, headers=keyed | {"Origin": "https://other.example"}).status_code == 403
        assert client.get("/health").json() == {"status": "ok", "waiting": 0}


def test_only_loopback_is_bound_without_a_key(monkeypatch, capsys):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it was bound"))
    monkeypatch.setenv("MOCE_SERVE_KEY", " ")
    for host in ("0.0.0.0", "::", "", "moce.example"):
        monkeypatch.setattr(sys, "argv", ["moce", "serve", "--host", host])
        with pytest.raises(SystemExit) as stop:
            main()
        assert (stop.value.code, "MOCE_SERVE_KEY" in capsys.readouterr().err) == (2, True)


def test_the_command_serves_and_finishes_its_questions_when_told_to_stop():
    script = """if True:
        import os, signal, time, fakes
        from moce.cli import main, options
        def own(prompt):
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(1)
            return "late"
        options.PipelineFlags.build = lambda *_: fakes.pipeline(fakes.Model(own))
        main.main()"""
    command = [sys.executable, "-c", script, "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=EXAMPLES.parent / "tests", stderr=subprocess.PIPE) as server:
        try:
            url = server.stderr.readline().decode().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                assert ask(client, "When?").json()["answer"] == "late"
            assert server.communicate(timeout=60)[1] == b""
        finally:
            server.kill()


def test_a_port_in_use_is_named(client):
    with pytest.raises(InputError, match="in use"):
        listen("127.0.0.1", client.base_url.port, AccessRules("", 1, 1))


def test_a_full_queue_refuses_and_a_client_that_leaves_frees_its_place():
    with served(pipeline(model := Held()), queue=2) as client, ThreadPoolExecutor() as pool:
        first = pool.submit(ask, client, "first")
        until(lambda: model.heard)
        with raw(client, json.dumps({"image": URL, "question": "left"})):
            until(lambda: client.get("/health").json()["waiting"] == 1)
            refused = ask(client)
            assert (refused.status_code, "retry-after" in refused.headers) == (429, True)
        until(lambda: ask(client, image=data_url(b"text")).status_code == 400)
        model.go.set()
        assert [r.json()["answer"] for r in (first.result(), ask(client, "last"))] == [
            "first",
            "last",
        ]
        assert "left" not in model.heard


def test_a_question_whose_client_has_left_ends_at_the_next_stage():
    with served(pipeline(model := Held(), detr=DOG), queue=1) as client:
        with raw(client, json.dumps({"image": URL, "question": "Is there a dog?"})):
            until(lambda: model.heard)
        until(lambda: ask(client, "").status_code == 400)
        model.go.set()
        ask(client)
        # Only the question that stayed went on to ask about its noun.
        assert ["in the image" in prompt.text for prompt in model.prompts] == [False, False, True]


def test_a_stalled_upload_loses_its_place():
    with served(pipeline(), queue=1, upload_seconds=0.5) as client:
        with raw(client, "{", length=99) as stalled:
            assert b" 408 " in stalled.recv(100)
        assert ask(client, "", image="").status_code == 400


def test_questions_on_a_picture_in_hand_go_first_but_starve_nobody():
    other = data_url(png(PAGE))
    with served(pipeline(model := Held(), settings=BARE)) as client, ThreadPoolExecutor(12) as pool:
        for n, image in enumerate([URL, other, *[URL] * 10]):
            pool.submit(ask, client, f"q{n}", image)
            until(lambda n=n: model.heard and client.queue.waiting == n)
        model.go.set()
    assert [int(word[1:]) for word in model.heard] == [0, *range(2, 10), 1, 10, 11]


def test_many_clients_each_get_their_own_answer_from_a_back_end_that_overlaps_them():
    together = threading.Barrier(4, timeout=60)

    def echo(request):
        together.wait()
        return request["messages"][0]["content"][-1]["text"].split()[0]

    with serving(echo) as upstream:
        remote = {"backend": "openai", "url": upstream.url, "model": "m", "concurrency": 4}
        asked = Pipeline(overrides=BARE | {"answerer": remote}, embedder=NoEmbedder())
        words = [f"q{n}" for n in range(32)]
        with served(asked) as client, ThreadPoolExecutor(16) as pool:
            assert [r.json()["answer"] for r in pool.map(lambda w: ask(client, w), words)] == words


@pytest.mark.parametrize(
    ("error", "status"), [(ReplyError("x"), 502), (MoceError("x"), 503), (KeyError("secret"), 500)]
)
def test_a_failure_is_reported_and_the_server_goes_on(error, status):
    def own(prompt):
        if prompt.text.startswith("fail"):
            raise error
        return "fine"

    with served(pipeline(Model(own))) as client:
        reply = ask(client, "fail")
        assert (reply.status_code, "secret" in reply.text) == (status, False)
        create = official(client).chat.completions.create
        with pytest.raises(openai.APIError) as raised:
            list(create(model="moce", messages=[user("fail", URL)], stream=True))
        assert raised.value.body["code"] == status
        assert ask(client, "again").json()["answer"] == "fine"


def test_the_official_client_whole_and_streamed(client):
    api = official(client)
    assert [model.id for model in api.models.list()] == ["moce"]
    asked = {"model": "moce", "messages": [user("Is there a dog?", URL)], "temperature": 0}
    whole = api.chat.completions.create(**asked)
    assert (whole.choices[0].message.content, whole.choices[0].finish_reason) == ("yes", "stop")
    assert Answer.model_validate(whole.moce).cited[0].ref.bbox == (1, 2, 30, 40)
    assert "FINAL: yes" in whole.moce["trace"]["draft"]
    chunks = list(api.chat.completions.create(**asked, stream=True))
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "yes"
    assert chunks[-1].moce["steps"] == whole.moce["steps"]
    with api.chat.completions.stream(**asked) as stream:
        assert stream.get_final_completion().choices[0].message.content == "yes"
    with pytest.raises(openai.NotFoundError, match="'moce'"):
        api.chat.completions.create(**asked | {"model": "other"})
    for wrong in (
        {"n": 2},
        {"response_format": {"type": "json_object"}},
        {"messages": [user("No image?")]},
        {"messages": [user("What?", URL), {"role": "assistant", "content": "A"}]},
    ):
        with pytest.raises(openai.BadRequestError):
            api.chat.completions.create(**asked | wrong)


def test_the_official_client_sends_a_pdf_as_a_file_part():
    PAGE.save(pdf := io.BytesIO(), "PDF")
    encoded = data_url(pdf.getvalue()).partition(",")[2]
    with served(pipeline(model := Model("Tea."), settings=BARE)) as client:

        def send(**file):
            content = [{"type": "file", "file": file}, {"type": "text", "text": "What is it?"}]
            messages = [{"role": "user", "content": content}]
            return official(client).chat.completions.create(model="moce", messages=messages)

        for data in (f"data:application/pdf;base64,{encoded}", encoded):
            assert send(filename="a.pdf", file_data=data).choices[0].message.content == "Tea"
            (picture,) = model.prompts[-1].pictures
            assert picture.frame.page == 1
        with pytest.raises(openai.BadRequestError, match="send file_data"):
            send(file_id="file-1")
        with pytest.raises(openai.BadRequestError, match="base64"):
            send(file_data="not base64!")


def test_a_follow_up_is_about_the_latest_image_and_says_what_was_not_read():
    with served(pipeline(model := Model("Tea."))) as client:
        said = {"role": "assistant", "content": "x"}
        last = {"role": "user", "content": "What is it?\nOptions:\n(A) milk\n(B) tea"}
        messages = [user("One?", URL), said, user("Two?", data_url(png(PAGE))), said, last]
        reply = official(client).chat.completions.create(model="moce", messages=messages)
    assert [picture.image.size for picture in model.prompts[-1].pictures] == [PAGE.size]
    assert reply.choices[0].message.content == "B"
    assert reply.moce["warnings"] == ["only the last message's text was read"]


def test_a_cut_answer_says_so(monkeypatch):
    monkeypatch.setattr(Model, "generate", lambda *_, **__: Reply("A dog that", 0.5, False))
    with served(pipeline()) as client:
        reply = client.post("/v1/chat/completions", json={"messages": [user("Describe it.", URL)]})
    assert reply.json()["choices"][0]["finish_reason"] == "length"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hint\nWhich?\nA. x\nB. y\nBe brief.", ("Hint\nWhich?\nBe brief.", ["x", "y"])),
        (
            "Which?\r\n\r\nA) x\r\nB) y\r\n"
            "Answer with the option's letter from the given choices directly.",
            ("Which?", ["x", "y"]),
        ),
        ("Who is\nA. Smith?", None),
        ("A. x\nB. y", None),
        ("Which?\nA. x\nB. y\nand more\nC. z", None),
    ],
)
def test_lettered_lines_become_options(text, expected):
    assert split_options(text) == (expected or (text, []))


def test_the_description_covers_the_routes(client):
    paths = client.get("/openapi.json").json()["paths"]
    assert {"/v1/answer", "/v1/chat/completions", "/v1/models", "/health"} <= set(paths)
    answer = paths["/v1/answer"]["post"]
    assert set(answer["requestBody"]["content"]) == {"application/json", "multipart/form-data"}
    assert {"200", "413", "429"} <= set(answer["responses"])


@pytest.mark.parametrize(
    ("setting", "length", "expected"),
    [
        ("long", None, PROSE),
        ("long", "short", WORD),
        ("short", "long", PROSE),
        ("long", "auto", WORD),
    ],
)
def test_every_route_takes_a_length(embedder, setting, length, expected):
    question = "What is the pattern called?"
    with served(pipeline(wordy(), embedder, {"answerer.length": setting})) as client:
        form = {"question": question, "length": length or ""}
        chat = {
            "model": "moce",
            "messages": [user(question, URL)],
            "extra_body": {"length": length},
        }
        create = official(client).chat.completions.create
        answers = [
            ask(client, question, length=length).json()["answer"],
            client.post("/v1/answer", data=form, files={"image": png()}).json()["answer"],
            create(**chat).choices[0].message.content,
            "".join(part.choices[0].delta.content or "" for part in create(**chat, stream=True)),
        ]
    assert answers == [expected] * 4


def test_the_chat_route_names_a_bad_length(client):
    body = {"messages": [user("What?", URL)], "length": "tall"}
    reply = client.post("/v1/chat/completions", json=body)
    assert (reply.status_code, reply.json()["error"]["message"][:7]) == (400, "length:")


def test_a_claim_is_checked_from_json_or_a_form(client):
    sent = client.post("/v1/check", json={"image": URL, "claim": "A dog."}).json()
    form = {"claim": "No.", "question": "Is there a dog?"}
    uploaded = client.post("/v1/check", data=form, files={"image": png()}).json()
    assert [claim["text"] for claim in sent["claims"]] == ["there is a dog"]
    assert (sent["support"], uploaded["support"]) == ("supported", "conflict")
    assert client.post("/v1/check", json={"image": URL, "claim": " "}).status_code == 400
