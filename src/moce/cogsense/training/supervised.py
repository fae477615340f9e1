"""Stage II (Eq. 2): supervised training on chains, together with the LVIP head."""

import logging
import math
from collections.abc import Sequence

import torch
from torch import Tensor

from moce.cogsense.model.model import CogSenseModel
from moce.cogsense.model.tokens import Branch, Nodes, TokenTree
from moce.cogsense.puzzle import Puzzle
from moce.cogsense.training.loop import MicroBatch, model_input

log = logging.getLogger(__name__)

_MEASURED = 64
_MEASURED_PIXELS = 32 * 512**2
"""Bounds the wait before the first update: a CPU takes a second to encode a large image."""
_FEWEST_MEASURED = 32


def sft_loss(
    model: CogSenseModel, beta: float, micro_batch: MicroBatch, *, shuffled: bool = False
) -> tuple[Tensor, dict[str, float]]:
    """Cross-entropy on the reply, plus `beta` times the LVIP head's squared error.

    With `shuffled`, the head's target is that of a chain drawn at random from the batch.
    """
    paper = model.info.equations == "paper"
    unit = 1.0 if paper else model.info.spread
    trees = list(map(TokenTree, model.examples(list(map(model_input, micro_batch.chains)))))
    aims = [chain.panels[chain.target] for chain in micro_batch.batch if chain.target is not None]
    replies, pooled, targets = [], [], []
    for chain, tree, rng in zip(micro_batch.chains, trees, micro_batch.rngs, strict=True):
        rationale, ending = reply_tokens(model, chain)
        replies.append(tree.root.extend(rationale + ending))
        if beta and chain.target is not None:
            cut = int(rng.integers(len(rationale) + 1))
            pooled.append(lvip_tokens(model, replies[-1], cut, paper=paper))
            aim = tree.example.features[chain.target]
            if shuffled:
                (aim,) = model.vision.encode([aims[rng.integers(len(aims))]])
            targets.append(aim.pooled(model.grid))
    output = model.run(trees)
    summed = -output.log_probabilities(replies)
    by_token = summed / summed.new_tensor([len(reply.tokens) for reply in replies])
    loss = (summed if paper else by_token).sum() / len(micro_batch.batch)
    metrics = {"text": by_token.sum().item()}
    if pooled:
        predicted = output.imagery(pooled)
        errors = ((predicted - torch.stack(targets).to(predicted)) / unit) ** 2
        share = errors.mean(1).sum() / len(aims)
        loss = loss + beta * share
        metrics["lvip"] = share.item() * len(micro_batch.batch)
    elif beta:
        # Every process has to report a gradient for the head, if only of zero.
        loss = loss + 0 * output.imagery([(trees[0], [0])]).sum()
    return loss, metrics


def reply_tokens(model: CogSenseModel, chain: Puzzle) -> tuple[list[int], list[int]]:
    """The rationale and what follows it. A Bloom trace holds its answer, and so gets no tag."""
    form = model.reply_format
    tag = [] if chain.prompt else [form.terminator, *form.tag(chain.answer or "")]
    return form.rationale(chain.rationale), [*tag, model.vlm.stops[0]]


def lvip_tokens(model: CogSenseModel, rationale: Branch, cut: int | None, *, paper: bool) -> Nodes:
    """The LVIP head's input: the prompt's option tokens, or their repeat after the rationale.

    A head that reads the letter's state gets only the token before the letter.
    """
    tree = rationale.tree
    if model.info.reads == "letter":
        return tree, rationale.extend(model.reply_format.opening, cut).nodes[-1:]
    return tree, tree.example.option_tokens if paper else rationale.repeat_options(cut).nodes[1:]


def feature_statistics(model: CogSenseModel, chains: Sequence[Puzzle]) -> tuple[Tensor, float]:
    """The mean and the standard deviation of LVIP's target, over a sample of options."""
    panels = [panel for chain in chains[:_MEASURED] for panel in chain.option_images]
    most = max(_MEASURED_PIXELS // model.vision.edge**2, _FEWEST_MEASURED)
    panels = panels[:: math.ceil(len(panels) / most)]
    log.info("Measuring the features of %d option images", len(panels))
    targets = torch.stack([features.pooled(model.grid) for features in model.vision.encode(panels)])
    return targets.mean(0), float(targets.var(0).mean().sqrt().clamp(min=1e-6))
