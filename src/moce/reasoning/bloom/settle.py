"""The steps that the user sees: the draft, brought into line with the verdict."""

from collections.abc import Sequence

from moce.evidence.store import EvidenceStore
from moce.reasoning.bloom.composed import NOT_IN_PICTURE, compose, uncited
from moce.reasoning.bloom.parse import inert, without_citations
from moce.reasoning.replies import same_answer
from moce.reasoning.verdict import Verdict
from moce.schema.answer import Draft, Level, Step


def settle(
    verdict: Verdict, levels: Sequence[Level], store: EvidenceStore, written: Draft | None
) -> list[Step]:
    """`written` is a draft by a model. Only an answer that follows from evidence cites it."""
    if verdict.candidate is None:
        steps = uncited(levels, verdict.answer, verdict.doubts)
    else:
        overruled = not same_answer(verdict.candidate.result.answer, verdict.answer)
        rivals = [verdict.answer or NOT_IN_PICTURE] if overruled else verdict.alternatives
        steps = compose(levels, store, verdict.candidate, rivals)
        if overruled:
            steps[-1] = Step(level="FINAL", text=inert(verdict.answer or NOT_IN_PICTURE))
    if written is None or [step.level for step in written.steps] != list(levels):
        return steps
    # Real ids can still be the wrong ones. Such a draft does not show why the answer holds.
    used = {cite for step in steps for cite in step.cites}
    cited = {cite for step in written.steps for cite in step.cites}
    if used and used.isdisjoint(cited):
        return steps
    real = frozenset(item.id for item in store.items if verdict.candidate)
    own = [
        Step(
            level=step.level,
            text=without_citations(step.text, keep=real),
            cites=[cite for cite in step.cites if cite in real],
        )
        for step in written.steps[:-1]
    ]
    return [*own, steps[-1]]
