"""The fitted probability that each contending answer is right."""

import math
from collections.abc import Mapping, Sequence

from moce.evidence.records import Cell, Detection, TextLine
from moce.reasoning.planner.candidate import Candidate, Features
from moce.reasoning.planner.ranker import RankedAnswer, dot, hypothesis
from moce.reasoning.replies import same_answer
from moce.schema.backend import Reply


def choose(
    options: Sequence[RankedAnswer],
    direct: Reply,
    after_draft: Reply | None,
    weights: Mapping[str, float],
) -> tuple[RankedAnswer, float]:
    """The contender that is likeliest to be right, and that probability."""

    def probability(option: RankedAnswer, features: Features) -> float:
        fitted, plan = 1 / (1 + math.exp(-dot(weights, features))), option.candidate
        # The weights have seen few plans or none of the kinds that bring a prior of their own.
        own = plan is not None and plan.prior is not None and plan.sound
        return max(fitted, option.probability) if own else fitted

    scored = [(one, probability(one, row)) for one, row in contenders(options, direct, after_draft)]
    return max(scored, key=lambda pair: pair[1])


def contenders(
    options: Sequence[RankedAnswer], direct: Reply, after_draft: Reply | None
) -> list[tuple[RankedAnswer, Features]]:
    """The hypothesis, the direct answer and the answer after the draft, with their features."""
    drafted = hypothesis(options)
    entries = [drafted] if drafted else []
    for reply in filter(None, (direct, after_draft)):
        if not any(same_answer(entry.answer, reply.text) for entry in entries):
            known = (option for option in options if same_answer(option.answer, reply.text))
            entries.append(next(known, RankedAnswer(reply.text, 0.0, None)))
    planned = any(option.candidate for option in options)
    return [(entry, _features(entry, direct, planned)) for entry in entries]


def _features(option: RankedAnswer, direct: Reply, planned: bool) -> Features:
    own = same_answer(option.answer, direct.text)
    if not planned:
        closed = option.answer in ("yes", "no") or len(option.answer or "") == 1
        return {
            "alone": 1,
            "alone sure": own * _logit(direct.probability),
            "alone closed": closed,
        }
    rank = _logit(option.probability)
    features: Features = {"planned": 1, "rank": rank, "direct": own}
    features["direct sure"] = own * direct.probability
    if plan := option.candidate:
        features |= {plan.domain: 1, f"{plan.domain} rank": rank, f"{plan.domain} direct": own}
        features |= {"exact": plan.exact, "sound": plan.sound, f"{plan.domain} sound": plan.sound}
        features |= _evidence(plan)
    return features


def _evidence(plan: Candidate) -> Features:
    """How good the evidence is, and how much was done with it."""
    used, answer = plan.result.used, plan.result.answer
    cells = [record for record in used if isinstance(record, Cell)]
    lines = [record.score for record in used if isinstance(record, TextLine)]
    boxes = [record.score for record in used if isinstance(record, Detection)]
    return {
        "absent": answer is None,
        "printed": sum(c.check in ("confirmed", "repaired") for c in cells) / max(len(cells), 1),
        "several cells": len(cells) > 1,
        "count": plan.result.type == "count",
        "no name": plan.domain != "objects" and not plan.links.names,
        "text unsure": 10 * (1 - min(lines, default=1)),
        "text long": math.log(len((answer or "").split()) or 1) if lines else 0,
        "text without digits": bool(lines) and not any(map(str.isdigit, answer or "")),
        "weakest box": _logit(min(boxes)) / 3 if boxes else 0,
    }


def _logit(probability: float) -> float:
    bounded = min(max(probability, 0.005), 0.995)
    return math.log(bounded / (1 - bounded))
