"""The `vllm` back end against the installed package, on a machine with no GPU.

All of vLLM that comes before and after the kernels is real: arguments, chat rendering, image
processing, grammar checks, detokenizing. Its engine core is replaced by a script.
"""

import json
import math
import os
import sys
import threading
from importlib.util import find_spec
from unittest.mock import MagicMock

import numpy as np
import pytest
from fakes import PAGE, PHOTO, Expert, NoEmbedder, objects

from moce import MoceError, Pipeline
from moce.documents.open import open_picture
from moce.models.checkpoint import Checkpoint
from moce.pipelines.batch import run_batch
from moce.pipelines.jobs import Job
from moce.reasoning.structured import ask_json, one_of, record
from moce.schema.backend import Prompt
from moce.schema.errors import ReplyError

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
SETTINGS = {"answerer": {"backend": "vllm", "model": MODEL}, "router.experts": "detr"}

installed = pytest.mark.skipif(not find_spec("vllm"), reason="needs the vllm extra")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "vllm", None)
    with pytest.raises(MoceError, match=r"pip install 'moce\[vllm\]'$"):
        Pipeline(overrides=SETTINGS).answer(PHOTO, "What?")


class Core(MagicMock):
    """Says what `reply` makes of each prompt's text, each token with a probability of 0.8."""

    def _get_child_mock(self, **settings):
        return MagicMock(**settings)

    def begin(self, reply):
        from tokenizers import Tokenizer

        self.words = Tokenizer.from_file(str(Checkpoint(model=MODEL).folder / "tokenizer.json"))
        self.reply, self.waiting, self.batches = reply, [], []
        self.get_supported_tasks.return_value = ("generate",)
        self.dp_engines_running.return_value = False

    def add_request(self, request):
        self.waiting.append(request)

    def abort_requests(self, ids):
        self.waiting = [request for request in self.waiting if request.request_id not in ids]

    def get_output(self):
        from vllm.v1.engine import EngineCoreOutput, EngineCoreOutputs, FinishReason
        from vllm.v1.outputs import LogprobsLists

        batch, self.waiting = self.waiting, []
        self.batches.append(batch)
        outputs, written, starts = [], [], [0]
        for request in batch:
            text = self.reply(self.words.decode(request.prompt_token_ids))
            whole = self.words.encode(text + "<end_of_utterance>").ids
            tokens = whole[: request.sampling_params.max_tokens]
            reason = FinishReason.STOP if tokens == whole else FinishReason.LENGTH
            outputs.append(EngineCoreOutput(request.request_id, tokens, finish_reason=reason))
            starts.append(len(written := written + tokens))
        others = [*self.words.encode(" No").ids, *range(500, 518)]
        listed = np.array([[token, token, *others] for token in written])
        shares = np.log([[0.8, 0.8, 0.1, *[0.001] * 18]] * len(written))
        packed = LogprobsLists(listed, shares, np.ones(len(written), int), starts)
        return EngineCoreOutputs(outputs=outputs, packed_logprobs=packed)


@pytest.fixture
def start(monkeypatch):
    os.environ.setdefault("VLLM_TARGET_DEVICE", "cpu")
    from vllm.platforms import current_platform
    from vllm.v1.engine.core_client import EngineCoreClient

    monkeypatch.setattr(current_platform, "check_and_update_config", lambda config: None)

    def start(reply, settings=None):
        core = Core()
        core.begin(reply)
        monkeypatch.setattr(EngineCoreClient, "make_client", core.make)
        core.make.return_value = core
        dog = Expert("detr", objects(("dog", (1, 1, 90, 90), 0.999)))
        overrides = SETTINGS | {"answerer.length": "short"} | (settings or {})
        return core, Pipeline(overrides=overrides, embedder=NoEmbedder(), experts={"detr": dog})

    return start


@installed
def test_the_engine_is_set_up_and_takes_the_drafts_grammar(start):
    core, asked = start(lambda text: " Yes", {"bloom.verbalizer": "generated"})
    result = asked.answer(PHOTO, "Is there a dog?")
    assert (result.answer, result.support) == ("yes", "supported")
    assert core.make.call_args.kwargs["vllm_config"].cache_config.enable_prefix_caching
    requests = [request for batch in core.batches for request in batch]
    (drafting,) = filter(None, (r.sampling_params.structured_outputs for r in requests))
    assert (drafting._backend, '"LIST: "' in drafting.grammar) == ("guidance", True)
    # Every prompt opens with the same tokens for the same picture, as the prefix cache needs.
    spans = {(f.identifier, f.mm_position.offset) for r in requests for f in r.mm_features}
    assert (len(requests), len(spans)) == (4, 1)


@installed
def test_scores_json_several_pictures_and_limits(start):
    core, asked = start(lambda text: '{"a": "b"}' if "JSON" in text else " Yes it is")
    backend = asked.backend
    prompt = Prompt((open_picture(PHOTO), open_picture(PAGE)), "Same <image> <end_of_utterance>?")
    scores = backend.score(prompt, ["Yes", "No", "Chart"])
    assert list(map(math.exp, scores)) == pytest.approx([0.8, 0.1, 0])
    (request,) = core.batches[0]
    assert len(request.mm_features) == 2
    assert request.prompt_token_ids.count(core.words.token_to_id("<end_of_utterance>")) == 1
    reply = backend.generate(prompt, max_tokens=2)
    assert (reply.text, reply.probability, reply.finished) == ("Yes it", pytest.approx(0.64), False)
    assert ask_json(backend, Prompt((), "JSON"), record(a=one_of("b")), 20) == {"a": "b"}
    with pytest.raises(ReplyError, match="vLLM refused the prompt"):
        backend.generate(Prompt((), "word " * 9000), max_tokens=2)
    with pytest.raises(ReplyError, match=r"(?i)grammar"):
        backend.generate(Prompt((), "Hi"), max_tokens=2, grammar="start: missing")


@installed
def test_a_batch_reaches_the_engine_in_batches(start, tmp_path):
    def reply(text):
        while (
            len(core.batches) == 1
            and len(core.batches[0] + list(asked.backend._batched._queue)) < 6
        ):
            threading.Event().wait(0.001)
        return text.split("?")[0][-2:]

    core, asked = start(reply, {"mode": "bare"})
    PHOTO.save(tmp_path / "a.png")
    jobs = [Job(n, (tmp_path / "a.png",), f"q{n}?") for n in range(6)]
    run_batch(asked, jobs, output := tmp_path / "out.jsonl")
    rows = map(json.loads, output.read_text().splitlines())
    assert {row["id"]: row["answer"] for row in rows} == {n: f"q{n}" for n in range(6)}
    assert len(core.batches) <= 2


@installed
def test_an_adapter_goes_with_every_request(start, tmp_path):
    (tmp_path / "adapter_config.json").write_text('{"r": 24}')
    core, asked = start(lambda text: "Yes", {"answerer.adapter": str(tmp_path), "mode": "bare"})
    asked.answer(PHOTO, "What?")
    assert core.make.call_args.kwargs["vllm_config"].lora_config.max_lora_rank == 32
    assert core.batches[0][0].lora_request.lora_path == str(tmp_path)
