"""Putting one question to the vision-language model, and making its reply bare."""

import math
from dataclasses import replace

from moce.evidence.verbalize import with_article
from moce.reasoning.prompts import SHORT, question_text
from moce.reasoning.replies import bare, read_letter
from moce.schema.backend import Backend, Prompt, Reply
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

    def view(self, edge: int | None, context: str = "") -> Prompt:
        pictures = self._query.pictures + self._query.option_pictures
        return Prompt(pictures, question_text(self._query, prose=self._prose), context, edge)

    def sees(self, view: Prompt, noun: str) -> bool:
        """Whether the model itself thinks that a thing is there."""
        text = f"Is there {with_article(noun)} in the image?\n{SHORT}"
        return self._forced_yes_or_no(replace(view, text=text)).text == "yes"

    def ask(self, view: Prompt, draft: str = "", guess: str = "") -> Reply:
        """With a draft, this is Eq. 5."""
        prompt = view
        if draft:
            prompt = replace(view, text=question_text(self._query, prose=self._prose, draft=draft))
        reply = self._backend.generate(prompt, max_tokens=self._max_tokens, guess=guess)
        if letters := self._query.letters:
            if letter := read_letter(reply.text, self._query.options or letters):
                return Reply(letter, reply.probability)
            scores = self._backend.score(prompt, letters)
            return Reply(letters[scores.index(max(scores))], math.exp(max(scores)))
        if self._yes_or_no and bare(reply.text) not in ("yes", "no"):
            return self._forced_yes_or_no(prompt)
        return reply if self._prose else replace(reply, text=bare(reply.text))

    def _forced_yes_or_no(self, prompt: Prompt) -> Reply:
        yes, no = self._backend.score(prompt, ["Yes", "No"])
        return Reply("yes" if yes > no else "no", math.exp(max(yes, no)))
