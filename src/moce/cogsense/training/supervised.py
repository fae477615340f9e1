"""Stage II: Eq. 2."""

import logging
import math
from collections.abc import Sequence

import torch
from torch import Tensor

from moce.cogsense.model.stored import Equations
from moce.cogsense.model.student import Student
from moce.cogsense.model.tree import Branch, Tree
from moce.cogsense.puzzle import Puzzle
from moce.cogsense.training.lesson import Lesson, shown

log = logging.getLogger(__name__)

_MEASURED = 64
_MEASURED_PIXELS = 32 * 512**2
"""A CPU takes a second to encode a large image, and all this comes before the first update."""
_FEWEST_MEASURED = 32


class Supervised:
    def __init__(self, student: Student, equations: Equations, beta: float, spread: float) -> None:
        self._student = student
        self._paper = equations == "paper"
        self._beta = beta
        self._unit = 1.0 if self._paper else spread

    def __call__(self, lesson: Lesson) -> tuple[Tensor, dict[str, float]]:
        student = self._student
        trees = list(map(Tree, student.examples(list(map(shown, lesson.chains)))))
        replies, pooled, targets = [], [], []
        for chain, tree, chance in zip(lesson.chains, trees, lesson.chances, strict=True):
            rationale, ending = self._reply(chain)
            replies.append(tree.root.grow(rationale + ending))
            if self._beta and chain.target is not None:
                cut = int(chance.integers(len(rationale) + 1))
                pooled.append(lvip_tokens(replies[-1], cut, paper=self._paper))
                targets.append(tree.example.seen[chain.target].mean)
        reading = student.read(trees)
        summed = -reading.log_probabilities(replies)
        by_token = summed / summed.new_tensor([len(reply.tokens) for reply in replies])
        loss = (summed if self._paper else by_token).sum() / len(lesson.batch)
        figures = {"text": by_token.sum().item()}
        if pooled:
            predicted = reading.imagery(pooled)
            errors = ((predicted - torch.stack(targets).to(predicted)) / self._unit) ** 2
            share = errors.mean(1).sum() / sum(c.target is not None for c in lesson.batch)
            loss = loss + self._beta * share
            figures["lvip"] = share.item() * len(lesson.batch)
        elif self._beta:
            # Every process has to report a gradient for the head, if only of zero.
            loss = loss + 0 * reading.imagery([(trees[0], [0])]).sum()
        return loss, figures

    def _reply(self, chain: Puzzle) -> tuple[list[int], list[int]]:
        """A Bloom trace ends with its own answer, and so gets no tag."""
        wording, stop = self._student.wording, self._student.stock.stops[0]
        tag = [] if chain.prompt else [wording.terminator, *wording.tag(chain.answer or "")]
        return wording.rationale(chain.rationale), [*tag, stop]


def lvip_tokens(rationale: Branch, cut: int | None, *, paper: bool) -> tuple[Tree, Sequence[int]]:
    """The tokens that the head pools. The paper's come before the rationale and cannot see it."""
    tree = rationale.tree
    return tree, tree.example.option_tokens if paper else rationale.show_options(cut).nodes[1:]


def feature_statistics(student: Student, chains: Sequence[Puzzle]) -> tuple[Tensor, float]:
    """The mean of the encoder's features over some options, and their spread about it."""
    panels = [panel for chain in chains[:_MEASURED] for panel in chain.option_images]
    most = max(_MEASURED_PIXELS // student.eye.edge**2, _FEWEST_MEASURED)
    panels = panels[:: math.ceil(len(panels) / most)]
    log.info("Measuring the features of %d option images", len(panels))
    means = torch.stack([seen.mean for seen in student.eye.see(panels)])
    return means.mean(0), float(means.var(0).mean().sqrt().clamp(min=1e-6))
