"""The fitted probability that each contending answer is right, given what else was said."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from moce.evidence.records import Cell
from moce.reasoning.candidate import Candidate
from moce.schema.backend import Reply

Features = dict[str, float]

_AGREEMENT = 0.75


class Contender(NamedTuple):
    answer: str | None
    plan: Candidate | None
    features: Features


class Witnesses(NamedTuple):
    """What was said of a question besides the plans."""

    direct: Reply | None
    """The model's answer without a draft, if it was asked."""
    read: Candidate | None = None
    drawn: bool = False
    """Whether the picture is a chart."""


def contenders(plans: Sequence[Candidate], witnesses: Witnesses) -> list[Contender]:
    """The answers of the likeliest plan, of the model and of a reader."""
    direct, read, drawn = witnesses
    place, heard = "chart" if drawn else "page", direct.probability if direct else 0
    agreeing = next((plan for plan in plans if direct and plan.result.says(direct.text)), None)
    found = [Contender(direct.text, None, _of_model(plans, direct, place))] if direct else []
    found = [] if agreeing else found
    for plan in {id(plan): plan for plan in filter(None, (*plans[:1], agreeing))}.values():
        cells = [record for record in plan.result.used if isinstance(record, Cell)]
        features: Features = {
            f"plan on {place}": 1,
            f"likely on {place}": _logit(plan.probability),
            f"agrees on {place}": plan is agreeing,
            "agrees surely": (plan is agreeing) * heard,
            "opposed surely": (plan is not agreeing) * heard,
            "read too": bool(read and plan.result.says(read.result.answer)),
            "sound": plan.sound,
            "estimated": drawn
            and any(cell.check not in ("confirmed", "repaired") for cell in cells),
        }
        found.append(Contender(plan.result.answer, plan, features))
    if read and not any(one.plan and one.plan.result.says(read.result.answer) for one in found):
        own: Features = {
            "read": 1,
            "read sure": _logit(read.probability),
            "read and said": read.result.says(direct.text) if direct else 0.5,
        }
        own["read against"] = max((plan.probability for plan in plans), default=0)
        found.append(Contender(read.result.answer, read, own))
    return found


def _of_model(plans: Sequence[Candidate], direct: Reply, place: str) -> Features:
    sure = _logit(direct.probability)
    if any(plan.ranked for plan in plans):
        return {f"model on {place}": 1, "model sure": sure, "model against": plans[0].probability}
    closed = direct.text in ("yes", "no") or len(direct.text) == 1
    return {"alone": 1, "alone sure": sure, "alone closed": closed}


def confidence(contender: Contender, weights: Mapping[str, float]) -> float:
    """A feature that has no weight is an error: it was renamed, or added and never fitted."""
    if (plan := contender.plan) and not plan.ranked and "read" not in contender.features:
        # No such plans were fitted to. The model's agreement is taken to remove most of the doubt.
        agreed = contender.features["agrees surely"]
        return 1 - (1 - plan.probability) * (1 - _AGREEMENT * agreed)
    features = contender.features
    fitted = 1 / (1 + math.exp(-sum(weights[name] * x for name, x in features.items())))
    if plan and plan.sound and "plan on chart" in features and not features["estimated"]:
        # Values that were found in print are as good as a page's.
        return max(fitted, plan.probability)
    return fitted


def _logit(probability: float) -> float:
    bounded = min(max(probability, 0.005), 0.995)
    return math.log(bounded / (1 - bounded))
