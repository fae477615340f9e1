"""Putting one question to the vision-language model, and making its reply bare."""

import math
from collections.abc import Sequence
from dataclasses import replace

from moce.reasoning.prompts import question_text
from moce.reasoning.replies import bare, read_letter
from moce.reasoning.structured import Malformed, ask_json, one_of, record
from moce.schema.backend import EVEN_ODDS, Backend, Prompt, Reply
from moce.schema.query import Query


class Answerer:
    def __init__(
        self, backend: Backend, query: Query, *, prose: bool, yes_or_no: bool, max_tokens: int
    ) -> None:
        self._backend = backend
        self._query = query
        self._prose = prose
        self._yes_or_no = yes_or_no
        self._max_tokens = max_tokens
        self.rationale = ""

    def about(self, query: Query, *, yes_or_no: bool = False) -> "Answerer":
        """One for another short question."""
        limit = self._max_tokens
        return Answerer(self._backend, query, prose=False, yes_or_no=yes_or_no, max_tokens=limit)

    def view(self, edge: int | None, context: str = "") -> Prompt:
        pictures = self._query.pictures + self._query.option_pictures
        text = question_text(self._query, prose=self._prose)
        return Prompt(pictures, text, context, edge, self._query.letters)

    def ask(self, view: Prompt, draft: str = "", guess: str = "") -> Reply:
        """With a draft, this is Eq. 5."""
        prompt = view
        if draft:
            prompt = replace(view, text=question_text(self._query, prose=self._prose, draft=draft))
        reply = self._backend.generate(prompt, max_tokens=self._max_tokens, guess=guess)
        self.rationale = reply.rationale
        if letters := self._query.letters:
            if letter := read_letter(reply.text, self._query.options or letters):
                # A letter is whole even where words after it were cut, but reasoning is not.
                return Reply(letter, reply.probability, reply.finished or not reply.rationale)
            return self._forced(prompt, letters)
        if self._yes_or_no and bare(reply.text) not in ("yes", "no"):
            return self._forced_yes_or_no(prompt)
        return reply if self._prose else replace(reply, text=bare(reply.text))

    def _forced_yes_or_no(self, prompt: Prompt) -> Reply:
        reply = self._forced(prompt, ["No", "Yes"])
        return replace(reply, text=reply.text.lower())

    def _forced(self, prompt: Prompt, choices: Sequence[str]) -> Reply:
        """The likeliest choice. A model that cannot be brought to make one gives an empty reply."""
        scores = self._backend.score(prompt, choices)
        if max(scores) > -math.inf:
            return Reply(choices[scores.index(max(scores))], math.exp(max(scores)))
        text = f'{prompt.text}\nReply in JSON, as {{"answer": one of {", ".join(choices)}}}.'
        schema = record(answer=one_of(*choices))
        try:
            chosen = ask_json(
                self._backend, replace(prompt, text=text, letters=""), schema, self._max_tokens
            )
        except Malformed:
            return Reply("", 0.0)
        return Reply(chosen["answer"], EVEN_ODDS)
