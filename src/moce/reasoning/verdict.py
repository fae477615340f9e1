"""The one rule for `supported`, and the verdict that follows from it."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from moce.evidence.values import read_value, squash
from moce.reasoning.confidence import choose
from moce.reasoning.planner.candidate import Candidate
from moce.reasoning.planner.ranker import RankedAnswer, hypothesis
from moce.reasoning.replies import same_answer
from moce.reasoning.weights import FittedWeights
from moce.schema.answer import Support
from moce.schema.backend import Reply
from moce.schema.progress import PageSearch

_RIVAL = 0.5
_SOUND_RIVAL = 0.1
"""A rival's least share of the winner's probability. One with a sound plan needs less."""


class SourceChecks(NamedTuple):
    """What is known of the files, beyond the evidence in the pictures that were chosen."""

    flaws: Callable[[Candidate], list[str]]
    """Gives the reasons why a plan's evidence may not be what a person sees."""
    searches: Sequence[PageSearch] = ()
    doubts: Sequence[str] = ()
    """Why the pictures may not be the ones that were meant."""


@dataclass
class Verdict:
    answer: str | None
    support: Support
    confidence: float | None = None
    candidate: Candidate | None = None
    """The plan that the steps show. It may lead to another answer than this one."""
    alternatives: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    """What is unconfirmed about that plan."""


def objections(
    option: RankedAnswer, options: Sequence[RankedAnswer], sources: SourceChecks
) -> Iterator[str]:
    """Why a plan does not prove its answer, by the first four conditions for `supported`."""
    plan = option.candidate
    assert plan is not None
    # 1. The plan answers the whole question.
    if plan.unexplained:
        yield f'no evidence covers "{" ".join(plan.unexplained)}"'
    yield from plan.caveats
    # 2. Each link is the thing itself.
    yield from (f'"{name.strip(" :")}" may not be what was asked for' for name in plan.near_names)
    # 3. The evidence is whole and legible.
    yield from plan.result.doubts
    yield from sources.flaws(plan)
    if sources.searches and plan.domain == "objects" and option.answer != "yes":
        yield "one page does not show what the others hold"
    # 4. No rival is nearly as good, on this page or another.
    yield from sources.doubts
    if rivals(options, option):
        yield "another reading of the evidence is about as good"


def judge(
    options: Sequence[RankedAnswer],
    direct: Reply,
    after_draft: Reply | None,
    sources: SourceChecks,
    weights: FittedWeights,
) -> Verdict:
    """`direct` is the model's answer without the draft, so only its agreement is independent."""
    winner, confidence = choose(options, direct, after_draft, weights.verdict)
    shown = winner if winner.candidate and not winner.candidate.quotes else None
    drafted = hypothesis(options)
    if drafted and drafted is not winner and not any(objections(drafted, options, sources)):
        loser = _alternatives(drafted.answer, [drafted.answer])
        return Verdict(winner.answer, "conflict", confidence, drafted.candidate, loser)
    shown = shown or drafted or (winner if winner.candidate else None)
    shown = shown or next((option for option in options if option.candidate), None)
    if shown is None:
        return Verdict(winner.answer, "unsupported", confidence)
    doubts = list(dict.fromkeys(objections(shown, options, sources)))
    others = [option.answer for option in rivals(options, winner)]
    verdict = Verdict(
        winner.answer,
        "unsupported",
        None if sources.doubts else confidence,
        shown.candidate,
        _alternatives(winner.answer, others),
        doubts,
    )
    replies = [reply.text for reply in (after_draft, direct) if reply]
    dissent = _alternatives(winner.answer, [t for t in replies if not _bears_out(t, winner)])
    # 5. The fitted probability is high.
    likely = shown is winner and confidence >= _threshold(shown, weights)
    if doubts:
        return verdict
    if dissent and shown is winner and not any(_bears_out(text, winner) for text in replies):
        verdict.support, verdict.alternatives = "conflict", dissent
    elif likely:
        verdict.support = "supported"
    else:
        verdict.doubts.append("answers on such evidence are not right often enough to rely on")
    return verdict


def judge_copy(plan: Candidate, sources: SourceChecks) -> Verdict:
    """A copy has no other reading to weigh, so the first four conditions decide."""
    doubts = list(dict.fromkeys(objections(RankedAnswer(plan.result.answer, 1, plan), (), sources)))
    return Verdict(
        plan.result.answer, "unsupported" if doubts else "supported", None, plan, [], doubts
    )


def judge_value(doubts: Sequence[str], probability: float, threshold: float) -> list[str]:
    """Why a value of a record is not `supported`. Its `doubts` are the first four conditions'."""
    unlikely = "values on such evidence are not right often enough to rely on"
    return list(dict.fromkeys(doubts)) or [unlikely] * (probability < threshold)


def rivals(options: Sequence[RankedAnswer], chosen: RankedAnswer) -> list[RankedAnswer]:
    """Other readings of the evidence that are nearly as likely."""
    return [
        option
        for option in options
        if option is not chosen
        and option.candidate
        and option.probability >= chosen.probability * _least_share(option.candidate, chosen)
    ]


def _threshold(option: RankedAnswer, weights: FittedWeights) -> float:
    """A plan with a prior is of no kind that a threshold was chosen for."""
    plan, thresholds = option.candidate, weights.thresholds
    return thresholds[plan.domain] if plan and plan.prior is None else min(thresholds.values())


def _least_share(plan: Candidate, chosen: RankedAnswer) -> float:
    if chosen.candidate and chosen.candidate.exact and not plan.exact:
        return 1
    if chosen.candidate and {plan.result.type, chosen.candidate.result.type} == {"label", "number"}:
        # A value and the name of its row are one reading of the evidence.
        return 1
    own, whole = plan.result.items, chosen.candidate.result.items if chosen.candidate else ()
    if plan.domain == "text" and not plan.sound and own and own == whole[: len(own)]:
        # The first line of an entry is no other reading of it.
        return math.inf
    # Every cut-off for a detector's scores gives a sound count, so that says little there.
    return _SOUND_RIVAL if plan.domain != "objects" and plan.sound else _RIVAL


def _alternatives(answer: str | None, others: Sequence[str | None]) -> list[str]:
    """Those that are of the answer's type. A model names something even when there is nothing."""
    kept = (text for text in others if text and answer and _type(text) == _type(answer))
    return list(dict.fromkeys(kept))


def _type(text: str) -> str:
    if text in ("yes", "no"):
        return "yes or no"
    return read_value(text).kind.replace("money", "number")


def _bears_out(reply: str, option: RankedAnswer) -> bool:
    """Asked for a phrase, a model often quotes only part of a long text. That is no dissent."""
    part, whole = squash(reply), squash(option.answer or "")
    copied = option.candidate is not None and option.candidate.domain == "text"
    return same_answer(option.answer, reply) or (
        copied and len(part) > 4 and not part.isdigit() and part in whole
    )
