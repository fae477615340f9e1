"""Where the default answerer's word can still change an answer about a page or a chart.

docs/performance.md has the measurement. A larger model is asked whenever nothing is `supported`.
"""

from collections.abc import Sequence

from moce.reasoning.candidate import Candidate

LIKELY = 0.5
POSSIBLE = 0.2
_UNDERSTOOD = 0.1


def without_weak_absence(plans: Sequence[Candidate]) -> list[Candidate]:
    """An absence that is less likely than not is mostly a question that was not understood.

    It stays if it is likelier than the best answer, and that rests on nothing the question names.
    """
    best = next((plan for plan in plans if plan.result.answer), None)
    least = min(LIKELY, best.probability) if best and not best.named else LIKELY
    return [plan for plan in plans if plan.result.answer or plan.probability >= least]


def stands_alone(best: Candidate, chance: float, only_text: bool) -> bool:
    """`chance` is that of the likeliest answer so far, a plan's or a reader's.

    Where a text layer has all that the page shows, the model sees nothing more. It then helps
    only with questions that no plan has understood, and never with those about a table's cells.
    """
    if best.probability >= LIKELY:
        return True
    return only_text and (chance >= _UNDERSTOOD or (best.domain == "table" and best.named))
