"""The back end that runs vLLM in this process, and batches the calls of concurrent threads."""

import logging
import math
import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, Generic, Literal, TypeVar

from pydantic import Field

from moce.models.backends.messages import TOP, TokenCount, as_messages, choice_scores
from moce.models.checkpoint import Checkpoint, LoraCheckpoint
from moce.models.libraries import first_line, import_extra
from moce.schema.backend import Abilities, Prompt, Reply
from moce.schema.errors import MoceError, ReplyError
from moce.schema.runtime import Runtime

log = logging.getLogger(__name__)
ItemT = TypeVar("ItemT")
OutputT = TypeVar("OutputT")


class VllmOptions(LoraCheckpoint):
    backend: Literal["vllm"] = "vllm"
    concurrency: int = Field(32, ge=1, le=256)
    gpus: int = Field(1, ge=1)
    memory: float = Field(0.75, gt=0, le=1)
    """The share of each GPU's memory that vLLM takes. The experts need some of the rest."""
    context: int | None = Field(None, ge=256)
    """The most tokens in a prompt and its reply. `None` is as many as model and memory allow."""
    images: int = Field(10, ge=1, le=64)
    """The most pictures in a prompt. vLLM sets memory aside for them."""


class VllmBackend:
    engine = "vllm"

    def __init__(self, options: VllmOptions, runtime: Runtime) -> None:
        self.abilities = Abilities(grammar=True, scores=False, concurrency=options.concurrency)
        self._options = options
        self._runtime = runtime
        self._engine: Any = None
        self._adapter: Any = None
        self._batched = Batcher(self._run)
        self._tokens = TokenCount()

    @property
    def identity(self) -> str:
        return self._options.identity

    @property
    def generated_tokens(self) -> int:
        return self._tokens.total

    def load(self) -> None:
        if self._engine is not None:
            return
        # vLLM would report usage to its makers, and log to standard output, where results go.
        os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")
        os.environ.setdefault("VLLM_LOGGING_STREAM", "ext://sys.stderr")
        os.environ.setdefault("VLLM_LOGGING_LEVEL", "WARNING")
        vllm = import_extra("vllm", "vllm")
        options = self._options
        folder = str(options.folder)
        lora = {}
        if options.adapter:
            from vllm.lora.request import LoRARequest

            adapter = Checkpoint(model=options.adapter)
            rank = adapter.settings("adapter_config").get("r")
            if not isinstance(rank, int):
                raise MoceError(f"{options.adapter} is no adapter: it lacks adapter_config.json")
            lora = {"enable_lora": True, "max_lora_rank": max(8, 1 << (rank - 1).bit_length())}
            self._adapter = LoRARequest("adapter", 1, str(adapter.folder))
        log.info("Loading %s into vLLM", options.model)
        try:
            self._engine = vllm.LLM(
                folder,
                dtype=self._runtime.precision,
                tensor_parallel_size=options.gpus,
                gpu_memory_utilization=options.memory,
                max_model_len=options.context or -1,
                limit_mm_per_prompt={"image": options.images, "video": 0},
                enable_prefix_caching=True,
                # The drafts' grammars are written for llguidance.
                structured_outputs_config={"backend": "guidance"},
                **lora,
            )
        except (OSError, RuntimeError, ValueError) as error:
            raise MoceError(
                f"vLLM could not start {options.model}: {first_line(error)} (it needs a GPU; "
                "if memory is short, raise memory or gpus, or choose a smaller model)"
            ) from error

    def forget(self) -> None:
        if self._engine is not None:
            self._engine.reset_prefix_cache()

    def generate(
        self, prompt: Prompt, *, max_tokens: int, grammar: str | None = None, guess: str = ""
    ) -> Reply:
        output = self._complete(prompt, max_tokens, 0, grammar)
        probability = math.exp(output.cumulative_logprob)
        return Reply(output.text.strip(), probability, output.finish_reason != "length")

    def score(self, prompt: Prompt, choices: Sequence[str]) -> list[float]:
        """Score each choice by its first token. Whole choices would bypass vLLM's prefix cache."""
        likeliest = self._complete(prompt, 1, TOP, None).logprobs[0].values()
        return choice_scores(choices, ((top.decoded_token, top.logprob) for top in likeliest))

    def _complete(self, prompt: Prompt, max_tokens: int, top: int, grammar: str | None) -> Any:
        self.load()
        from vllm.exceptions import VLLMClientError
        from vllm.sampling_params import SamplingParams, StructuredOutputsParams
        from vllm.v1.engine.exceptions import EngineDeadError

        sampling = SamplingParams(
            temperature=0,
            max_tokens=max_tokens,
            logprobs=top,
            structured_outputs=StructuredOutputsParams(grammar=str(grammar)) if grammar else None,
        )
        messages = as_messages(prompt, lambda image: {"type": "image_pil", "image_pil": image})
        try:
            output = self._batched((messages, sampling)).outputs[0]
        except EngineDeadError as error:
            raise MoceError(
                "vLLM's engine has stopped; if it ran out of memory, lower memory or concurrency"
            ) from error
        except (VLLMClientError, ValueError) as error:
            raise ReplyError(f"vLLM refused the prompt: {first_line(error)}") from error
        if output.finish_reason not in ("stop", "length"):
            raise ReplyError(f"vLLM gave up on the prompt ({output.finish_reason})")
        self._tokens.total += len(output.token_ids)
        return output

    def _run(self, batch: list[tuple[Any, Any]]) -> list[Any]:
        conversations, sampling = map(list, zip(*batch, strict=True))
        return list(
            self._engine.chat(conversations, sampling, use_tqdm=False, lora_request=self._adapter)
        )


class Batcher(Generic[ItemT, OutputT]):
    """The thread that finds the engine idle runs all queued items, so a lone call never waits."""

    def __init__(self, run: Callable[[list[ItemT]], Sequence[OutputT]]) -> None:
        self._run = run
        self._queue: deque[tuple[ItemT, Future[OutputT]]] = deque()
        self._changed = threading.Condition()
        self._busy = False

    def __call__(self, item: ItemT) -> OutputT:
        future: Future[OutputT] = Future()
        with self._changed:
            self._queue.append((item, future))
            self._changed.wait_for(lambda: future.done() or not self._busy)
            if future.done():
                return future.result()
            batch, self._busy = list(self._queue), True
            self._queue.clear()
        try:
            self._complete(batch)
        finally:
            with self._changed:
                # After an interrupt, the others must not wait for ever.
                for _, other in batch:
                    other.cancel()
                self._busy = False
                self._changed.notify_all()
        return future.result()

    def _complete(self, batch: list[tuple[ItemT, Future[OutputT]]]) -> None:
        try:
            outputs = self._run([item for item, _ in batch])
        except Exception as error:
            if len(batch) == 1:
                batch[0][1].set_exception(error)
            else:
                # One bad item, such as too long a prompt, must not fail those beside it.
                for entry in batch:
                    self._complete([entry])
        else:
            for (_, future), output in zip(batch, outputs, strict=True):
                future.set_result(output)
