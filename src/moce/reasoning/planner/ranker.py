"""Ranking plans, and the model's own answer among them, with a small log-linear model."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rapidfuzz import fuzz

from moce.evidence.values import parse_number, squash
from moce.reasoning.planner.candidate import Candidate, Features
from moce.reasoning.replies import same_answer
from moce.schema.backend import Reply

_NO_PLAN: Features = {"no plan": 1}
_NEGLIGIBLE = 1e-4
_WORTH_DRAFTING = 0.1


@dataclass
class RankedAnswer:
    """An answer, with the probability of all the ways that lead to it."""

    answer: str | None
    probability: float
    candidate: Candidate | None
    """Its best plan, or `None` if only the model gives it."""


def describe(candidates: Sequence[Candidate], direct: Reply) -> list[Features]:
    """The features of each candidate, and last those of "no plan", the model's own answer."""
    rows = []
    numeric = parse_number(direct.text) is not None
    for candidate in candidates:
        answer = candidate.result.answer
        agrees = same_answer(answer, direct.text)
        features = candidate.features | {
            "exact": candidate.exact,
            "agrees": agrees,
            "agrees surely": agrees * direct.probability,
        }
        if answer is not None and candidate.domain == "text":
            features["like the model's"] = fuzz.ratio(squash(answer), squash(direct.text)) / 100
        if (
            candidate.domain == "objects"
            and candidate.result.type == "count"
            and direct.text.isdecimal()
        ):
            ratio = (1 + (candidate.result.number or 0)) / (1 + int(direct.text[:6]))
            features["far from the model's"] = abs(math.log(ratio))
        if answer is not None and candidate.domain == "table":
            features["other type than the model's"] = (parse_number(answer) is not None) != numeric
        rows.append(_in_domain(candidate.domain, features))
    own = _NO_PLAN | {"no plan surely": direct.probability}
    own["no plan for yes or no"] = candidates[0].result.type == "yesno"
    return [*rows, _in_domain(candidates[0].domain, own)]


def _in_domain(domain: str, features: Features) -> Features:
    return {f"{domain}: {name}": float(value) for name, value in features.items()}


def dot(weights: Mapping[str, float], features: Features) -> float:
    """A feature that has no weight is an error: it was renamed, or added and never fitted."""
    try:
        return sum(weights[name] * value for name, value in features.items())
    except KeyError as error:
        raise LookupError(f"the feature {error} has no weight; add it, and refit") from None


def log_odds(plan: Candidate, weights: Mapping[str, float]) -> float:
    """Of a plan against having none, before the model has been asked."""
    own, none = (_in_domain(plan.domain, features) for features in (plan.features, _NO_PLAN))
    return dot(weights, own) - dot(weights, none)


def rank(
    candidates: Sequence[Candidate], direct: Reply, weights: Mapping[str, float]
) -> list[RankedAnswer]:
    """The distinct answers, likeliest first."""
    if not candidates:
        return [RankedAnswer(direct.text, 1.0, None)]
    scores = [dot(weights, features) for features in describe(candidates, direct)]
    # A plan with a prior may draw level with a sound plan of the ranker's own, but not pass it.
    own = (s for s, c in zip(scores, candidates, strict=False) if c.prior is None and c.sound)
    ceiling = max(scores[-1], max(own, default=math.inf))
    for at, plan in enumerate(candidates):
        if plan.prior is not None:
            scores[at] = min(scores[-1] + plan.prior, ceiling)
    top = max(scores)
    masses = [math.exp(score - top) for score in scores]
    total = sum(masses)
    options: list[RankedAnswer] = []
    ways = sorted(zip(masses, candidates, strict=False), key=lambda way: -way[0])
    for mass, candidate in [*ways, (masses[-1], None)]:
        if candidate and options and mass < _NEGLIGIBLE * ways[0][0]:
            continue
        answer = candidate.result.answer if candidate else direct.text
        option = next((o for o in options if same_answer(o.answer, answer)), None)
        if option is None:
            options.append(option := RankedAnswer(answer, 0.0, candidate))
        elif (
            candidate
            and candidate.sound
            and option.candidate
            and not option.candidate.sound
            and mass / total > 0.1 * option.probability
        ):
            # A sound plan is the better account of an answer, unless it is far less likely.
            option.candidate, option.answer = candidate, answer
        option.probability += mass / total
    return sorted(options, key=lambda option: -option.probability)


def hypothesis(options: Sequence[RankedAnswer]) -> RankedAnswer | None:
    """The likeliest answer that some plan gives, if it is worth putting to the answerer."""
    best = next((option for option in options if option.candidate), None)
    return best if best and best.probability >= _WORTH_DRAFTING else None
