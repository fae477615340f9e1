"""The paper's Bloom verbalizer: a language model writes the steps, under a grammar or freely."""

from collections.abc import Sequence
from dataclasses import replace
from string import ascii_uppercase

from moce.evidence.store import Evidence
from moce.reasoning.bloom.base import DraftRequest, as_text
from moce.reasoning.bloom.composed import word_step
from moce.reasoning.bloom.parse import inert, parse_steps, without_citations
from moce.reasoning.prompts import list_evidence
from moce.reasoning.structured import Malformed, Schema, ask_json, one_of, record, several
from moce.schema.answer import Draft, Level, Step
from moce.schema.backend import Backend, Prompt

_TASKS: dict[Level, str] = {
    "LIST": "state the facts that matter",
    "EXPLAIN": "say why they matter",
    "ILLUSTRATE": "apply them to the question",
    "COMPARE": "weigh the possible answers",
    "HYPOTHESIZE": "choose the best one",
    "FINAL": "give the answer alone",
}
_STEP_CHARACTERS = 100
_MOST_CITES = 3


class Generated:
    def __init__(self, backend: Backend, *, grammar: bool, max_tokens: int) -> None:
        self._backend = backend
        self._grammar = grammar
        self._max_tokens = max_tokens

    def draft(self, request: DraftRequest) -> Draft | None:
        # First, since citing a relation or an empty search adds it to the store.
        worked = worked_step(request)
        lettered = map("{}. {}".format, ascii_uppercase, request.options)
        evidence, text, ids = draft_prompt(
            "\n".join([request.question, *lettered]),
            request.levels,
            request.store.items,
            worked,
            request.warnings,
        )
        prompt = replace(request.view, context=evidence, text=text)
        if self._grammar and not self._backend.abilities.grammar:
            return self._through_json(prompt, request, ids)
        reply = self._backend.generate(
            prompt,
            max_tokens=self._max_tokens,
            grammar=grammar(request.levels, ids) if self._grammar else None,
        )
        if not reply.finished:
            request.warnings.append(f"the draft was cut at bloom.max_tokens = {self._max_tokens}")
        return Draft(text=reply.text, steps=parse_steps(reply.text))

    def _through_json(
        self, prompt: Prompt, request: DraftRequest, ids: Sequence[str]
    ) -> Draft | None:
        """Servers differ in the grammars that they take, but all take a JSON schema."""
        form = (
            '\nReply in JSON, with a key for each step. Each but FINAL holds {"text": one sentence'
            + (', "cites": [evidence ids]}' if ids else "}")
            + ", and FINAL holds a string."
        )
        prompt = replace(prompt, text=prompt.text + form)
        try:
            written = ask_json(self._backend, prompt, schema(request.levels, ids), self._max_tokens)
        except Malformed as error:
            request.warnings.append(f"the draft {error}, and was left out")
            return None
        steps = []
        for level in request.levels[:-1]:
            cites = list(dict.fromkeys(written[level].get("cites", ())))
            words = [inert(without_citations(written[level]["text"])), *(f"[{c}]" for c in cites)]
            steps.append(Step(level=level, text=" ".join(words), cites=cites))
        steps.append(Step(level="FINAL", text=inert(written["FINAL"])))
        return Draft(text=as_text(steps), steps=steps)


def worked_step(request: DraftRequest) -> Step | None:
    if (candidate := request.candidate) is None:
        return None
    return word_step("ILLUSTRATE", candidate.result.work, request.store, candidate.image)


def draft_prompt(
    question: str,
    levels: Sequence[Level],
    items: Sequence[Evidence],
    worked: Step | None,
    warnings: list[str],
) -> tuple[str, str, list[str]]:
    """A prompt's context and its text, and the ids that may be cited."""
    evidence, ids = list_evidence(items, question, warnings, worked.cites if worked else ())
    tasks = "\n".join(f"{level}: {_TASKS[level]}" for level in levels)
    text = (f"Worked out: {worked.text}\n" if worked else "") + (
        f"Question: {question}\n"
        f"Reason in these steps, one line each, citing evidence like [E1].\n{tasks}"
    )
    return evidence, text, ids


def schema(levels: Sequence[Level], ids: Sequence[str]) -> Schema:
    """What `grammar` admits, as JSON."""
    sentence = {"type": "string", "minLength": 1, "maxLength": 2 * _STEP_CHARACTERS}
    cites = {"cites": several(one_of(*ids), 1, _MOST_CITES)} if ids else {}
    step = record(text=sentence, **cites)
    return record(**{level: sentence if level == "FINAL" else step for level in levels})


def grammar(levels: Sequence[Level], ids: Sequence[str]) -> str:
    """Admits each level once and in order: one sentence, and citations of these ids only.

    A small model repeats itself for as long as it may, so a full stop ends the step.
    """
    sentence = rf"[^\s\[\]():.]([^\n\[\]():.]|\.[0-9]){{0,{_STEP_CHARACTERS}}}"
    cites = rf"( \[({'|'.join(ids)})\]){{1,{_MOST_CITES}}}" if ids else ""
    lines = " ".join(f'"{level}: " STEP' for level in levels[:-1])
    return (
        f'start: " "? {lines} "FINAL: " LAST\n'
        f"STEP: /{sentence}\\.{cites}\\n/\n"
        f"LAST: /{sentence}\\.?/"
    )
