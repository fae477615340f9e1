"""Small questions to the vision-language model, about a whole picture or one crop of it."""

import math
from collections.abc import Sequence
from dataclasses import replace

from moce.claims.calibration import logit
from moce.claims.english.words import COLOURS
from moce.evidence.colours import NAMES
from moce.evidence.frame import Frame
from moce.evidence.geometry import Box, area, clip, height, width
from moce.evidence.records import Opinion
from moce.reasoning.prompts import SHORT
from moce.reasoning.replies import bare
from moce.schema.backend import EVEN_ODDS, Backend, Prompt, Reply
from moce.schema.progress import Progress
from moce.schema.query import Picture

_USUAL = 0.8
"""Stands for the probability of a reply where a server reports none."""
_MOST_CROPS = 3
_WHOLE = 0.5
_MARGIN = 0.1
_LEAST_SIDE = 32
_COLOUR_WORDS = (*NAMES, "grey", "silver")


def sureness(reply: Reply) -> float:
    return _USUAL if reply.probability == EVEN_ODDS else reply.probability


def leaning(reply: Reply) -> float:
    """The log-odds of "yes" that a reply implies, or zero if it is neither yes nor no."""
    sign = {"yes": 1, "no": -1}.get(bare(reply.text).split(",")[0].lower(), 0)
    return sign * max(logit(sureness(reply)), 0.1)


class Opinions:
    """Asks about one picture. A crop costs a pass of the vision encoder, so only a few are made."""

    def __init__(self, backend: Backend, view: Prompt, progress: Progress, max_tokens: int) -> None:
        self._backend, self._view, self._progress = backend, view, progress
        self._max_tokens = max_tokens
        self._crops: dict[Box, Picture] = {}
        self._replies: dict[Prompt, Reply] = {}

    def reply(self, question: str, box: Box | None = None) -> Reply:
        prompt = self._prompt(question, box)
        if prompt not in self._replies:
            with self._progress.timed("answerer"):
                self._replies[prompt] = self._backend.generate(prompt, max_tokens=self._max_tokens)
        return self._replies[prompt]

    def remember(self, prompt: Prompt, reply: Reply) -> None:
        """The user's own question need not be asked twice."""
        self._replies[prompt] = reply

    def yes_or_no(self, question: str, box: Box | None = None) -> tuple[float, Opinion]:
        """The log-odds of "yes", and the reply as evidence."""
        reply = self.reply(question, box)
        said = Opinion(question, bare(reply.text), round(reply.probability, 3), self._shown(box))
        return leaning(reply), said

    def colours(self, noun: str, box: Box | None) -> tuple[dict[str, float], Opinion]:
        """The model's probability of each colour, and the likeliest as evidence."""
        question = f"What color is the {noun}?"
        shares = dict.fromkeys(NAMES, 0.0)
        chances = self.chances(question, _COLOUR_WORDS, box)
        for word, chance in zip(_COLOUR_WORDS, chances, strict=True):
            shares[COLOURS[word]] += chance
        best = max(shares, key=shares.__getitem__)
        said = best if shares[best] else "no colour"
        return shares, Opinion(question, said, round(min(shares[best], 1), 3), self._shown(box))

    def chances(self, question: str, answers: Sequence[str], box: Box | None = None) -> list[float]:
        """The model's probability of each answer. Without exact scores, only its reply has any."""
        if self._backend.abilities.scores:
            with self._progress.timed("answerer"):
                prompt = self._prompt(question, box)
                scores = self._backend.score(prompt, [answer.capitalize() for answer in answers])
            return [math.exp(score) for score in scores]
        reply = self.reply(question, box)
        return [sureness(reply) * (bare(reply.text).lower() == answer) for answer in answers]

    def _prompt(self, question: str, box: Box | None) -> Prompt:
        shown = self._shown(box)
        pictures = (self._crops[shown],) if shown else self._view.pictures
        return replace(self._view, pictures=pictures, text=f"{question}\n{SHORT}")

    def _shown(self, box: Box | None) -> Box | None:
        """`box` if the model is shown a crop of it, and `None` if it sees the whole picture."""
        image = self._view.pictures[0].image
        if box is None or box in self._crops:
            return box
        if len(self._crops) == _MOST_CROPS or area(box) > _WHOLE * image.width * image.height:
            return None
        x, y = (max(_MARGIN * side, (_LEAST_SIDE - side) / 2) for side in (width(box), height(box)))
        crop = image.crop(clip((box[0] - x, box[1] - y, box[2] + x, box[3] + y), image.size))
        self._crops[box] = Picture.of(crop, Frame(crop.size))
        return box
