"""The `openai` back end against mocks of servers whose models think before they answer."""

import base64
import io
import math

import pytest
from fakes import PHOTO
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from server import completion, serving

from moce.documents.open import open_picture
from moce.models.backends.completions import Completion
from moce.models.backends.openai import OpenAIBackend, OpenAIOptions
from moce.schema.backend import Prompt
from moce.schema.errors import ReplyError

PROMPT = Prompt((open_picture(PHOTO),), "What?")
THINKS = 900


def backend(server, **options):
    return OpenAIBackend(OpenAIOptions(url=server.url, model="m", **options))


def refusal(message):
    return 400, {"error": {"message": message}}


def hosted(request):
    """As OpenAI's reasoning models refuse settings."""
    if "max_tokens" in request:
        return refusal(
            "Unsupported parameter: 'max_tokens' is not supported with this model. "
            "Use 'max_completion_tokens' instead."
        )
    if "temperature" in request:
        return refusal("Unsupported value: 'temperature' does not support 0 with this model.")
    if "logprobs" in request:
        return 403, {"error": {"message": "You are not allowed to request logprobs"}}
    return "Yes" if request["max_completion_tokens"] > THINKS else refusal("Could not finish")


def apart(field):
    """As Ollama and llama.cpp send thinking: in a field of its own, and within the limit."""

    def respond(request):
        if request.get("reasoning_effort") == "none":
            return "Yes"
        done = request["max_tokens"] > THINKS
        status, body = completion("Yes" if done else "", finish="stop" if done else "length")
        body["choices"][0]["message"][field] = "No, wait."
        return status, body

    return respond


def inline(request):
    if request["max_tokens"] > THINKS:
        return "<think>\nNo, wait.\n</think>\n\nYes"
    return completion("<think>\nNo", finish="length")


@pytest.mark.parametrize(
    "respond", [hosted, apart("reasoning"), apart("reasoning_content"), inline]
)
def test_a_model_that_thinks_answers_with_no_setting_and_is_learnt_once(respond):
    with serving(respond) as server:
        remote = backend(server)
        assert remote.score(PROMPT, ["No", "Yes"]) == [-math.inf, 0]
        before = len(server.requests)
        reply = remote.generate(PROMPT, max_tokens=4)
    assert (reply.text, reply.finished, len(server.requests)) == ("Yes", True, before + 1)


def test_a_plain_model_keeps_its_limit_and_gets_no_new_setting():
    with serving(lambda request: completion("It is", finish="length")) as server:
        assert not backend(server).generate(PROMPT, max_tokens=2).finished
    (request,) = server.requests
    assert (request["max_tokens"], request["temperature"]) == (2, 0)
    assert "reasoning_effort" not in request


def test_thinking_can_be_turned_off():
    with serving(apart("reasoning")) as server:
        reply = backend(server, reasoning_effort="none").generate(PROMPT, max_tokens=4)
    assert (reply.text, len(server.requests)) == ("Yes", 1)


def test_thinking_that_never_ends_is_an_error_and_not_an_empty_answer():
    with serving(inline) as server, pytest.raises(ReplyError, match=r"104 tokens.*thinking_tokens"):
        backend(server, thinking_tokens=100).generate(PROMPT, max_tokens=4)


def test_a_refusal_that_goes_on_is_reported():
    with serving(lambda request: refusal("temperature too high in the rack")) as server:
        with pytest.raises(ReplyError, match="rack"):
            backend(server).generate(PROMPT, max_tokens=4)
        assert len(server.requests) == 2


def test_probabilities_are_those_of_the_answer_and_not_of_the_thinking():
    spelled = {"<think>": 0.0, "No": -3.0, "</think>": -1.0, "\n\n": 0.0, "Yes": -0.25}
    tokens = [{"token": token, "logprob": value} for token, value in spelled.items()]
    status, body = completion("".join(spelled))
    body["choices"][0]["logprobs"] = {"content": [t | {"top_logprobs": [t]} for t in tokens]}
    with serving(lambda request: (status, body)) as server:
        assert backend(server).score(PROMPT, ["No", "Yes"]) == [-math.inf, pytest.approx(-0.25)]
        reply = backend(server).generate(PROMPT, max_tokens=9)
    assert reply.probability == pytest.approx(math.exp(-0.25))


@settings(derandomize=True, max_examples=50)
@given(
    thinking=st.text("ab \n<>"), answer=st.text("ab \n<>"), opening=st.sampled_from(["<think>", ""])
)
def test_only_a_leading_block_is_thinking(thinking, answer, opening):
    def text(content):
        return Completion.model_validate(completion(content)[1]).text

    assert text(f"{opening}{thinking}\n</think>{answer}") == answer.strip()
    assert text(quoted := f"It reads <think>{answer.replace(chr(10), '')}</think>") == quoted


def test_a_thin_strip_is_padded():
    strip = Prompt((open_picture(PHOTO.resize((2048, 10))),), "What?", edge=1024)
    with serving(lambda request: "A line.") as server:
        backend(server).generate(strip, max_tokens=4)
    url = server.requests[0]["messages"][0]["content"][0]["image_url"]["url"]
    assert Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))).size == (1024, 64)
