"""Weighing the draft's hypothesis against the model's answers, and checking the winner."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from moce.evidence.values import squash
from moce.reasoning.planner.candidate import Candidate, Features
from moce.reasoning.planner.ranker import Option, dot
from moce.reasoning.replies import same_answer
from moce.schema.answer import Support
from moce.schema.backend import Reply

_WORTH_DRAFTING = 0.1
_RIVAL = 0.5
_CONVINCING = 0.8


@dataclass
class Verdict:
    answer: str | None
    support: Support
    confidence: float | None
    candidate: Candidate | None = None
    """The plan that the steps should show: the winner's, or in a conflict the loser's."""
    alternatives: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)


def hypothesis(options: Sequence[Option]) -> Option | None:
    """The likeliest answer that some plan gives, if it is worth putting to the answerer."""
    best = next((option for option in options if option.candidate), None)
    return best if best and best.probability >= _WORTH_DRAFTING else None


def rivals(options: Sequence[Option], chosen: Option) -> list[Option]:
    """Other readings of the evidence that are nearly as likely."""
    return [
        option
        for option in options
        if option is not chosen
        and option.candidate
        and option.probability >= _RIVAL * chosen.probability
    ]


def contenders(
    options: Sequence[Option], witness: Reply, informed: Reply | None
) -> list[tuple[Option, Features]]:
    """The hypothesis, the draft-free answer and the answer after the draft, with their features."""
    drafted = hypothesis(options)
    entries = [drafted] if drafted else []
    for reply in filter(None, (witness, informed)):
        if not any(same_answer(entry.answer, reply.text) for entry in entries):
            known = (option for option in options if same_answer(option.answer, reply.text))
            entries.append(next(known, Option(reply.text, 0.0, None)))
    planned = any(option.candidate for option in options)
    return [(entry, _features(entry, witness, informed, planned)) for entry in entries]


def _features(option: Option, witness: Reply, informed: Reply | None, planned: bool) -> Features:
    own = same_answer(option.answer, witness.text)
    if not planned:
        closed = option.answer in ("yes", "no") or len(option.answer or "") == 1
        return {
            "alone": 1,
            "alone sure": own * _logit(witness.probability),
            "alone closed": closed,
            "alone after draft": not own,
        }
    features: Features = {"planned": 1, "rank": _logit(option.probability), "witness": own}
    features["witness sure"] = own * witness.probability
    if candidate := option.candidate:
        features |= {
            candidate.domain: 1,
            f"{candidate.domain} rank": _logit(option.probability),
            f"{candidate.domain} witness": own,
            "sound": not candidate.doubts,
            "printed": candidate.features.get("printed", 0),
            "answerer": option.answer is not None
            and informed is not None
            and same_answer(option.answer, informed.text),
        }
    return features


def judge(
    options: Sequence[Option], witness: Reply, informed: Reply | None, weights: Mapping[str, float]
) -> Verdict:
    """`witness` never saw the draft. `informed` did, so its agreement proves little."""
    scored = [
        (_sigmoid(dot(weights, f)), entry) for entry, f in contenders(options, witness, informed)
    ]
    confidence, winner = max(scored, key=lambda pair: pair[0])
    drafted, candidate = hypothesis(options), winner.candidate
    if drafted and drafted is not winner and drafted.candidate and not drafted.candidate.doubts:
        return Verdict(
            winner.answer, "conflict", confidence, drafted.candidate, _answers([drafted])
        )
    if candidate is None:
        return Verdict(winner.answer, "unsupported", confidence)
    others = _answers(rivals(options, winner))
    doubts = [
        *candidate.doubts,
        *(["another reading of the evidence is about as good"] if others else []),
    ]
    if doubts:
        return Verdict(winner.answer, "unsupported", confidence, None, others, doubts)
    heard = [reply.text for reply in filter(None, (informed, witness))]
    dissent = list(dict.fromkeys(text for text in heard if text and not _bears_out(text, winner)))
    # A model names something even when there is nothing, so its dissent from "absent" is no news.
    unanimous = winner.answer is not None and not any(_bears_out(t, winner) for t in heard)
    if dissent and (unanimous or confidence < _CONVINCING):
        return Verdict(winner.answer, "conflict", confidence, candidate, dissent)
    if confidence < _CONVINCING:
        return Verdict(
            winner.answer, "unsupported", confidence, doubts=["the evidence is too weak to rely on"]
        )
    return Verdict(winner.answer, "supported", confidence, candidate)


def _bears_out(reply: str, option: Option) -> bool:
    """Asked for a phrase, a model often quotes only part of a long text. That is no dissent."""
    part, whole = squash(reply), squash(option.answer or "")
    copied = option.candidate is not None and option.candidate.domain == "text"
    return same_answer(option.answer, reply) or (
        copied and len(part) > 4 and not part.isdigit() and part in whole
    )


def _answers(options: Sequence[Option]) -> list[str]:
    return [option.answer for option in options if option.answer is not None]


def _logit(probability: float) -> float:
    bounded = min(max(probability, 0.005), 0.995)
    return math.log(bounded / (1 - bounded))


def _sigmoid(score: float) -> float:
    return 1 / (1 + math.exp(-score))
