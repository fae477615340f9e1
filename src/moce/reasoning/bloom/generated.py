"""The paper's Bloom verbalizer: a language model writes the steps, under a grammar or freely."""

from collections.abc import Sequence
from dataclasses import replace

from moce.reasoning.bloom.base import Brief
from moce.reasoning.bloom.composed import word_step
from moce.reasoning.bloom.parse import parse_steps
from moce.reasoning.prompts import list_evidence
from moce.schema.answer import Draft, Level
from moce.schema.backend import Backend

_TASKS: dict[Level, str] = {
    "LIST": "state the facts that matter",
    "EXPLAIN": "say why they matter",
    "ILLUSTRATE": "apply them to the question",
    "COMPARE": "weigh the possible answers",
    "HYPOTHESIZE": "choose the best one",
    "FINAL": "give the answer alone",
}
_STEP_CHARACTERS = 100


class Generated:
    def __init__(self, backend: Backend, *, grammar: bool, max_tokens: int) -> None:
        self._backend = backend
        self._grammar = grammar
        self._max_tokens = max_tokens

    def draft(self, brief: Brief) -> Draft:
        worked = ""
        first: list[str] = []
        if (candidate := brief.candidate) is not None:
            work = candidate.result.work or (candidate.result.name,)
            step = word_step("ILLUSTRATE", work, brief.store, candidate.image)
            worked, first = f"Worked out: {step.text}\n", step.cites
        evidence, ids = list_evidence(brief.store.items, brief.question, brief.warnings, first)
        tasks = "\n".join(f"{level}: {_TASKS[level]}" for level in brief.levels)
        text = (
            f"{worked}Question: {brief.question}\n"
            f"Reason in these steps, one line each, citing evidence like [E1].\n{tasks}"
        )
        reply = self._backend.generate(
            replace(brief.view, context=evidence, text=text),
            max_tokens=self._max_tokens,
            grammar=grammar(brief.levels, ids) if self._grammar else None,
        )
        if not reply.finished:
            brief.warnings.append(f"the draft was cut at bloom.max_tokens = {self._max_tokens}")
        return Draft(text=reply.text, steps=parse_steps(reply.text))


def grammar(levels: Sequence[Level], ids: Sequence[str]) -> str:
    """Admits each level once and in order: one sentence, and citations of these ids only.

    A small model repeats itself for as long as it may, so a full stop ends the step.
    """
    sentence = rf"[^\s\[\]():.]([^\n\[\]():.]|\.[0-9]){{0,{_STEP_CHARACTERS}}}"
    cites = rf"( \[({'|'.join(ids)})\]){{1,3}}" if ids else ""
    lines = " ".join(f'"{level}: " STEP' for level in levels[:-1])
    return (
        f'start: " "? {lines} "FINAL: " LAST\n'
        f"STEP: /{sentence}\\.{cites}\\n/\n"
        f"LAST: /{sentence}\\.?/"
    )
