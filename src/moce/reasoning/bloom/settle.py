"""The steps that the user sees: the draft, brought into line with the verdict."""

from collections.abc import Sequence

from moce.evidence.store import EvidenceStore
from moce.reasoning.bloom.composed import NOT_IN_PICTURE, compose, without_plan
from moce.reasoning.bloom.parse import inert, without_citations
from moce.reasoning.verdict import Verdict
from moce.schema.answer import Draft, Level, Step


def settle(
    verdict: Verdict,
    question: str,
    levels: Sequence[Level],
    store: EvidenceStore,
    written: Draft | None,
) -> list[Step]:
    """The best working that there is, with what is unconfirmed. `written` is a model's draft."""
    final = Step(level="FINAL", text=inert(verdict.answer or NOT_IN_PICTURE))
    if (plan := verdict.candidate) is None:
        steps = [*without_plan(levels, store, question, verdict.doubts), final]
    elif plan.result.says(verdict.answer):
        steps = compose(levels, store, plan, verdict.alternatives, verdict.doubts)
    else:
        overruled = [f"the model answers {final.text}" if verdict.answer else "it may be absent"]
        steps = [*compose(levels, store, plan, (), verdict.doubts + overruled)[:-1], final]
    return with_written(steps, written, verdict, store) if written else steps


def with_written(
    steps: list[Step], written: Draft, verdict: Verdict, store: EvidenceStore
) -> list[Step]:
    """A model's draft in place of the composed steps, if it is well formed and cites as they do."""
    if [step.level for step in written.steps] != [step.level for step in steps]:
        return steps
    # Real ids can still be the wrong ones. Such a draft does not show why the answer holds.
    used = {cite for step in steps for cite in step.cites}
    cited = {cite for step in written.steps for cite in step.cites}
    if verdict.candidate and used and used.isdisjoint(cited):
        return steps
    real = frozenset(item.id for item in store.items)
    own = [
        Step(
            level=step.level,
            text=without_citations(step.text, keep=real),
            cites=[cite for cite in step.cites if cite in real],
        )
        for step in written.steps[:-1]
    ]
    if verdict.doubts:
        own[-1].text += inert(f" Unconfirmed: {'; '.join(verdict.doubts)}.")
    return [*own, steps[-1]]
