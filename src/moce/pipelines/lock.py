"""The lock that each question holds, with a count of the tokens that are generated for it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from moce.models.backends.messages import TokenCount
from moce.models.threads import QuestionLock, waiting
from moce.schema.backend import Backend, Prompt, Reply


class PipelineLock(QuestionLock):
    def __init__(self) -> None:
        super().__init__()
        self._tokens = TokenCount()

    @contextmanager
    def hold(self) -> Iterator[None]:
        self._tokens.total = 0
        with super().hold():
            yield

    def generated_tokens(self) -> int:
        """The tokens generated for this thread's question."""
        return self._tokens.total

    def share(self, backend: Backend) -> Backend:
        return _SharedBackend(backend, self)

    @contextmanager
    def calling(self, backend: Backend) -> Iterator[None]:
        """A server or vLLM works on many prompts at once."""
        before = backend.generated_tokens
        with waiting() if backend.abilities.concurrency > 1 else nullcontext():
            yield
        self._tokens.total += backend.generated_tokens - before


class _SharedBackend:
    def __init__(self, backend: Backend, lock: PipelineLock) -> None:
        self.abilities = backend.abilities
        self._backend, self._lock = backend, lock

    @property
    def identity(self) -> str:
        return self._backend.identity

    @property
    def generated_tokens(self) -> int:
        return self._backend.generated_tokens

    def load(self) -> None:
        self._backend.load()

    def forget(self) -> None:
        self._backend.forget()

    def generate(
        self, prompt: Prompt, *, max_tokens: int, grammar: str | None = None, guess: str = ""
    ) -> Reply:
        self.load()
        with self._lock.calling(self._backend):
            return self._backend.generate(
                prompt, max_tokens=max_tokens, grammar=grammar, guess=guess
            )

    def score(self, prompt: Prompt, choices: Sequence[str]) -> list[float]:
        self.load()
        with self._lock.calling(self._backend):
            return self._backend.score(prompt, choices)
