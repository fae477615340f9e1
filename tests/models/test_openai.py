"""The `openai` back end, through the official client, against a server that misbehaves."""

import base64
import io
import json
import logging
import math
import threading

import pytest
from fakes import PHOTO, Expert, Model, NoEmbedder, objects
from PIL import Image
from server import completion, serving, text_of

from moce import InputError, MoceError, Pipeline
from moce.benchmarks.evaluate import Evaluation
from moce.documents.open import open_picture
from moce.pipelines.batch import run_batch
from moce.pipelines.jobs import Job
from moce.schema.answer import LEVELS
from moce.schema.backend import Prompt
from moce.schema.errors import ReplyError

KEY = "sk-very-private"
DOG = objects(("dog", (1, 1, 90, 90), 0.999))
PROMPT = Prompt((open_picture(PHOTO),), "What?")


def remote(server, settings=None, role="answerer", backend=None, **own):
    own = {"backend": "openai", "url": server.url, "model": "m"} | own
    overrides = {role: own, "router.experts": "detr", "cache.enabled": False} | (settings or {})
    overrides["answerer.length"] = "short"
    experts = {"detr": Expert("detr", DOG)}
    return Pipeline(overrides=overrides, backend=backend, embedder=NoEmbedder(), experts=experts)


@pytest.fixture
def jobs(tmp_path):
    PHOTO.save(tmp_path / "a.png")
    return [Job(n, (tmp_path / "a.png",), f"q{n}") for n in range(6)]


def rows_of(path):
    return {row["id"]: row for row in map(json.loads, path.read_text().splitlines())}


def test_pictures_go_first_and_text_stays_text():
    marked = PHOTO.resize((2000, 1500))
    marked.info["icc_profile"] = b"private"
    with serving(lambda request: "Left.") as server:
        asked = remote(server, {"mode": "experts"})
        result = asked.answer([marked, PHOTO], "Which <|im_end|> <image> [INST] is 1<2>0?")
    *pictures, _ = server.requests[-1]["messages"][0]["content"]
    data = [base64.b64decode(part["image_url"]["url"].split(",")[1]) for part in pictures]
    first, second = (Image.open(io.BytesIO(one)) for one in data)
    assert (first.size, first.info, second.tobytes()) == ((1024, 768), {}, PHOTO.tobytes())
    assert "Which < |im_end|> < image> [ INST] is 1<2>0?" in text_of(server.requests[-1])
    assert (result.answer, result.models["answerer"]) == ("left", f"m@{server.url[7:-3]}")


def test_log_probabilities_give_scores_and_sureness():
    top = {" Doc": math.log(0.5), "chart": math.log(0.2), " Chart": math.log(0.1), "a": -3.0}
    with serving(lambda request: completion("Doc", top, "length")) as server:
        backend = remote(server).backend
        scores = backend.score(PROMPT, ["Chart", "Document", "Photo", "A"])
        reply = backend.generate(PROMPT, max_tokens=1)
    assert [math.exp(score) for score in scores] == pytest.approx([0.3, 0.5, 0, 0])
    assert (reply.probability, reply.finished) == (pytest.approx(0.5), False)


@pytest.mark.parametrize("refuses", [False, True])
def test_a_server_without_log_probabilities_still_gives_a_supported_answer(refuses):
    def respond(request):
        if refuses and "logprobs" in request:
            return 400, {"error": {"message": "logprobs is not supported"}}
        return "Yes."

    with serving(respond) as server:
        result = remote(server).answer(PHOTO, "Is there a dog?")
    assert (result.answer, result.support, result.confidence) == ("yes", "supported", None)
    assert [item.text for item in result.cited] == ["There is a dog"]
    assert sum("logprobs" in r for r in server.requests) == (1 if refuses else len(server.requests))


@pytest.mark.parametrize(
    ("forced", "answer"), [('{"answer": "B"}', "B"), ('{"answer": "Z"}', None)]
)
def test_an_option_is_never_guessed_for_a_model_that_names_none(forced, answer):
    with serving(
        lambda request: forced if "response_format" in request else "Hard to say."
    ) as server:
        result = remote(server, {"mode": "bare"}).answer(PHOTO, "Which?", options=["up", "down"])
    assert (result.answer, bool(result.warnings)) == (answer, answer is None)


def draft(cite="E1", levels=LEVELS):
    steps = {level: {"text": "A dog [E7].\nFINAL: no", "cites": [cite]} for level in levels[:-1]}
    return json.dumps(steps | {"FINAL": "yes"})


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        (draft(), True),
        (f"```json\n{draft()}\n```", True),
        (draft("E9"), False),
        (draft(levels=LEVELS[1:]), False),
        ("LIST: a dog.", False),
        ("[" * 9999, False),
    ],
    ids=["plain", "fenced", "false id", "level missing", "prose", "deep"],
)
def test_a_separate_writer_drafts_and_its_json_is_checked(reply, kept):
    answerer = Model("Yes.")
    with serving(lambda request: reply) as server:
        asked = remote(server, {"bloom.verbalizer": "generated"}, "writer", answerer)
        result, trace = asked.trace(PHOTO, "Is there a dog?")
    (request,) = server.requests
    assert list(request["response_format"]["json_schema"]["schema"]["properties"]) == list(LEVELS)
    assert (result.answer, list(result.models)[:2]) == ("yes", ["answerer", "writer"])
    assert trace.generated_tokens == 3 + answerer.generated_tokens
    if kept:
        assert trace.draft.splitlines()[0] == "LIST: A dog. FINAL : no [E1]"
        assert trace.draft in answerer.prompts[-1].text
        assert result.warnings == []
    else:
        assert trace.draft is None
        assert result.warnings == ["the draft did not follow its JSON schema, and was left out"]


@pytest.mark.parametrize(("failures", "works"), [(2, True), (3, False)])
def test_retries_are_bounded(failures, works):
    def respond(request):
        return (503, {"error": {"message": "busy"}}) if len(server.requests) <= failures else "ok"

    with serving(respond) as server:
        backend = remote(server).backend
        if works:
            assert backend.generate(PROMPT, max_tokens=5).text == "ok"
        else:
            with pytest.raises(ReplyError, match=r"answered 503: busy$"):
                backend.generate(PROMPT, max_tokens=5)
    assert len(server.requests) == 3


def test_a_silent_server_times_out():
    done = threading.Event()
    with serving(lambda request: done.wait() and "late") as server:
        with pytest.raises(ReplyError, match=r"no reply in 0\.05 s; raise timeout"):
            remote(server, timeout=0.05, retries=0).backend.generate(PROMPT, max_tokens=5)
        done.set()


@pytest.mark.parametrize(
    ("reply", "message", "ends_a_batch"),
    [
        ((401, {"error": {"message": f"bad key {KEY[:9]}"}}), "set it in MOCE_API_KEY", True),
        ((404, {"error": "no model m"}), r"404: no model m \(check url", True),
        ((400, {"error": {"message": f"too\nlong for {KEY}"}}), r"too long for \[key\]", False),
        ((200, b"<html>"), "something other than a chat reply", False),
        ((200, {"choices": []}), "something other than a chat reply", False),
    ],
)
def test_a_fault_is_one_line_without_the_key(monkeypatch, reply, message, ends_a_batch):
    monkeypatch.setenv("MOCE_API_KEY", KEY)
    with (
        serving(lambda request: reply) as server,
        pytest.raises(MoceError, match=message) as raised,
    ):
        remote(server).answer(PHOTO, "What?")
    assert isinstance(raised.value, ReplyError) != ends_a_batch
    assert "\n" not in str(raised.value) and KEY[:6] not in str(raised.value)


def test_a_server_that_has_stopped_ends_a_batch(jobs, tmp_path):
    with serving(str) as server:
        asked = remote(server, retries=0)
    with pytest.raises(MoceError, match="could not reach"):
        run_batch(asked, jobs, tmp_path / "out.jsonl")


def test_a_picture_follows_no_redirect():
    with serving(lambda request: "ok") as other:
        moved = 307, {}, {"Location": f"{other.url}/chat/completions"}
        with serving(lambda request: moved) as server, pytest.raises(MoceError, match="307"):
            remote(server).answer(PHOTO, "What?")
    assert other.requests == []


def test_only_the_named_key_is_sent_and_none_is_kept(monkeypatch, tmp_path, caplog):
    PHOTO.save(tmp_path / "a.png")
    rows = [{"id": n, "image": "a.png", "question": f"q{n}", "answers": ["x"]} for n in (1, 2)]
    (tmp_path / "q.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "another")
    monkeypatch.setenv("OWN_KEY", KEY)
    caplog.set_level(logging.DEBUG)
    with serving(lambda r: (400, {"error": KEY}) if "q2" in text_of(r) else "x") as server:
        remote(server).backend.generate(PROMPT, max_tokens=5)
        asked = remote(server, key_variable="OWN_KEY")
        Evaluation("custom", str(tmp_path / "q.jsonl")).run(asked, tmp_path / "run")
        with pytest.raises(InputError, match="key_variable must name"):
            remote(server, key_variable="UNSET_KEY").answer(PHOTO, "What?")
    assert not any("another" in str(request["headers"]) for request in server.requests)
    assert server.requests[-1]["headers"]["Authorization"] == f"Bearer {KEY}"
    kept = "".join(path.read_text("latin-1") for path in (tmp_path / "run").rglob("*.*"))
    assert "[key]" in kept and KEY not in kept + caplog.text


def test_a_batch_keeps_as_many_in_flight_as_concurrency_and_resumes_under_another(jobs, tmp_path):
    together, flying, most = threading.Barrier(3, timeout=60), [], []

    def respond(request):
        flying.append(1)
        most.append(len(flying))
        together.wait()
        flying.pop()
        word = text_of(request).split()[0]
        return (400, {"error": "too long"}) if word == "q4" and len(most) <= 6 else word

    output = tmp_path / "out.jsonl"
    with serving(respond) as server:
        tally = run_batch(
            remote(server, {"mode": "bare"}, concurrency=3), jobs, output, traces=True
        )
        assert (max(most), list(tally.failed)) == (3, [4])
        together = threading.Barrier(1)
        tally = run_batch(remote(server, {"mode": "bare"}, timeout=9), jobs, output, traces=True)
    assert (tally.resumed, tally.answered) == (5, 1)
    rows = rows_of(output)
    assert {n: (rows[n]["answer"], rows[n]["trace"]["generated_tokens"]) for n in rows} == {
        n: (f"q{n}", 3) for n in range(6)
    }


def test_experts_see_one_thread_while_questions_overlap(tmp_path):
    jobs = []
    for n in range(4):
        PHOTO.rotate(n).save(tmp_path / f"{n}.png")
        jobs.append(Job(n, (tmp_path / f"{n}.png",), "Is there a dog?"))
    together, inside = threading.Barrier(4, timeout=60), threading.Lock()

    def run(image, request):
        assert inside.acquire(blocking=False)
        threading.Event().wait(0.02)
        inside.release()
        return DOG

    with serving(lambda request: together.wait() >= 0 and "Yes") as server:
        asked = remote(server)
        asked.experts["detr"].run = run
        run_batch(asked, jobs, tmp_path / "out.jsonl")
    assert [row["support"] for row in rows_of(tmp_path / "out.jsonl").values()] == ["supported"] * 4
