"""The one rule for `supported`, and the verdict that follows from it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from moce.evidence.values import read_value, squash
from moce.reasoning.asking import without_weak_absence
from moce.reasoning.candidate import Candidate
from moce.reasoning.confidence import Witnesses, confidence, contenders
from moce.reasoning.weights import FittedWeights
from moce.schema.answer import Support
from moce.schema.backend import Reply

UNLIKELY = "answers on such evidence are not right often enough to rely on"
_FEW = 6
"""The print of more records is examined only where nothing else is in doubt."""
_RIVAL = 0.3
"""A rival's least share of the winner's probability."""
_WORTH_DRAFTING, _WORTH_A_CONFLICT = 0.1, 0.5


class SourceChecks(NamedTuple):
    """What is known of the files, beyond the evidence in the pictures that were chosen."""

    flaws: Callable[[Candidate], list[str]] = lambda plan: []
    """Gives the reasons why a plan's evidence may not be what a person sees."""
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
    plan: Candidate, others: Sequence[Candidate], sources: SourceChecks, likely: bool
) -> list[str]:
    """Why an answer is not `supported`. It is if, and only if, there is no objection."""

    def each() -> Iterator[str]:
        # 1. The plan answers the whole question.
        if plan.unexplained:
            yield f'no evidence covers "{" ".join(plan.unexplained)}"'
        # 2. Each link is the thing itself.
        yield from (
            f'"{name.strip(" :")}" may not be what was asked for' for name in plan.near_names
        )
        # 3. The evidence is whole and legible.
        yield from plan.doubts
        if len(plan.result.used) <= _FEW or (likely and plan.sound):
            yield from sources.flaws(plan)
        # 4. No rival is nearly as good, on this page or another.
        yield from sources.doubts
        if rivals(others, plan):
            yield "another reading of the evidence is about as good"

    # 5. The fitted probability is high.
    return list(dict.fromkeys(each())) or [UNLIKELY] * (not likely)


def judge_alone(
    plan: Candidate, others: Sequence[Candidate], sources: SourceChecks, likely: bool = True
) -> Verdict:
    """With no model's answer to weigh. `likely` is the fifth condition."""
    doubts = objections(plan, others, sources, likely)
    answer, chance = plan.result.answer, None if sources.doubts else plan.probability
    alternatives = _alternatives(answer, [other.result.answer for other in rivals(others, plan)])
    return Verdict(
        answer, "unsupported" if doubts else "supported", chance, plan, alternatives, doubts
    )


def judge(
    plans: Sequence[Candidate],
    witnesses: Witnesses,
    after_draft: Reply | None,
    sources: SourceChecks,
    weights: FittedWeights,
) -> Verdict:
    """The contender that is likeliest to be right wins."""
    plans = without_weak_absence(plans)
    scored = ((confidence(one, weights.confidence), one) for one in contenders(plans, witnesses))
    chance, (answer, winner, _) = max(scored, key=lambda pair: pair[0])
    sure, drafted = None if sources.doubts else chance, hypothesis(plans)
    if drafted and drafted is not winner:
        doubts = objections(drafted, plans, sources, drafted.probability >= _WORTH_A_CONFLICT)
        if not doubts:
            return Verdict(
                answer, "conflict", sure, drafted, _alternatives(answer, [drafted.result.answer])
            )
        if winner is None:
            return Verdict(answer, "unsupported", sure, drafted, [], doubts)
    if winner is None:
        return Verdict(answer, "unsupported", sure)
    verdict = replace(
        judge_alone(winner, plans, sources, chance >= weights.threshold), confidence=sure
    )
    replies = [reply.text for reply in (after_draft, witnesses.direct) if reply]
    dissent = (
        [] if any(_bears_out(text, winner) for text in replies) else _alternatives(answer, replies)
    )
    if dissent and verdict.doubts in ([], [UNLIKELY]) and winner.probability >= _WORTH_A_CONFLICT:
        return Verdict(answer, "conflict", sure, winner, dissent)
    return verdict


def with_record(plans: Sequence[Candidate], recorded: Candidate) -> list[Candidate]:
    """The plans and the record's answer, the best first.

    The planner does not know that the record has the field. So neither its "not there" nor a plan
    that rests on nothing the question names comes before the record.
    """
    for plan in (plan for plan in plans if plan.result.says(recorded.result.answer)):
        # What the record doubts, such as a total that does not add up, no plan makes sure.
        plan.doubts = [*plan.doubts, *(d for d in recorded.doubts if d != UNLIKELY)]
    if plans and (plans[0].named or plans[0].result.says(recorded.result.answer)):
        return sorted([*plans, recorded], key=lambda plan: -plan.probability)
    return [recorded, *plans]


def hypothesis(plans: Sequence[Candidate]) -> Candidate | None:
    """The likeliest plan, if it is worth putting to the answerer."""
    return next((plan for plan in plans[:1] if plan.probability >= _WORTH_DRAFTING), None)


def rivals(plans: Sequence[Candidate], chosen: Candidate) -> list[Candidate]:
    """Other readings of the evidence that are nearly as likely."""
    # A reader picks its answer out of a line, so a plan that gives the whole line agrees with it.
    picked = "" if chosen.ranked else chosen.result.answer or ""
    others = (
        plan
        for plan in plans
        if not (chosen.result.says(plan.result.answer) or (picked and _bears_out(picked, plan)))
    )
    return [plan for plan in others if is_rival(plan, chosen)]


def is_rival(plan: Candidate, best: Candidate) -> bool:
    return plan.probability >= _RIVAL * best.probability


def _alternatives(answer: str | None, others: Sequence[str | None]) -> list[str]:
    """Those that are of the answer's type. A model names something even when there is nothing."""
    kept = (text for text in others if text and answer and _type(text) == _type(answer))
    return list(dict.fromkeys(kept))


def _type(text: str) -> str:
    if text in ("yes", "no"):
        return "yes or no"
    return read_value(text).kind.replace("money", "number")


def _bears_out(reply: str, plan: Candidate) -> bool:
    """Asked for a phrase, a model often quotes only part of a long text. That is no dissent."""
    part, whole = squash(reply), squash(plan.result.answer or "")
    quoted = plan.domain == "text" and len(part) > 4 and not part.isdigit() and part in whole
    return plan.result.says(reply) or quoted
