"""Choosing an answer from several rationales."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from moce.cogsense.model.adapters import as_scorer, has_adapter
from moce.cogsense.model.stored import Equations
from moce.cogsense.model.student import Student
from moce.cogsense.model.tree import Branch, Example, Tree

Rationales = Sequence[Sequence[Sequence[int]]]
"""By example, the tokens of each."""


@dataclass(frozen=True)
class Choice:
    letter: str
    probability: float
    rationale: Sequence[int]
    """The one that speaks most for the letter."""


def answer_branches(student: Student, rationale: Branch, letters: str) -> list[Branch]:
    ended = rationale.grow([student.wording.terminator])
    return [ended.grow(student.wording.tag(letter)) for letter in letters]


@torch.no_grad()
def choose(
    student: Student,
    examples: Sequence[Example],
    letters: Sequence[str],
    rationales: Rationales,
    equations: Equations,
) -> list[Choice]:
    with as_scorer(student):
        scored = _score(student, examples, letters, rationales)
    decoded = scored
    if equations == "paper" and has_adapter(student):
        decoded = _score(student, examples, letters, rationales)
    choices = []
    for own, drawn, scores, policy in zip(letters, rationales, scored, decoded, strict=True):
        shares = scores.softmax(1)
        if equations == "paper":
            answers = policy.argmax(1).tolist()
            pairs = zip(drawn, answers, strict=True)
            lengths = [len(tokens) + len(student.wording.tag(own[y])) for tokens, y in pairs]
            best = by_length(scores[range(len(drawn)), answers].cpu(), lengths)
            answer = answers[best]
        else:
            answer = int(shares.mean(0).argmax())
            best = int(shares[:, answer].argmax())
        choices.append(Choice(own[answer], float(shares[:, answer].mean()), drawn[best]))
    return choices


def by_length(log_probabilities: Tensor, lengths: Sequence[int]) -> int:
    """Eq. 11."""
    return int((log_probabilities / torch.tensor(lengths)).argmax())


def _score(
    student: Student, examples: Sequence[Example], letters: Sequence[str], rationales: Rationales
) -> list[Tensor]:
    """By example, each letter's log-probability after each rationale."""
    trees = list(map(Tree, examples))
    tags = [
        tag
        for tree, own, drawn in zip(trees, letters, rationales, strict=True)
        for tokens in drawn
        for tag in answer_branches(student, tree.root.grow(tokens), own)
    ]
    scores = student.read(trees).log_probabilities(tags)
    shapes = [(len(drawn), len(own)) for drawn, own in zip(rationales, letters, strict=True)]
    parts = scores.split([rows * columns for rows, columns in shapes])
    return [part.view(shape) for part, shape in zip(parts, shapes, strict=True)]
