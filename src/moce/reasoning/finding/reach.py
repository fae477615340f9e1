"""What a verdict on one page or one chart proves of the whole file."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from moce.reasoning.replies import same_answer
from moce.reasoning.verdict import Verdict


class Search(NamedTuple):
    """How one page came to stand for its document. Pages count from 1."""

    page: int
    of: int
    rivals: Mapping[int, str]
    """By page, answers that the question's words lead to about as well."""


def within_reach(verdict: Verdict, searches: Sequence[Search], doubts: Sequence[str]) -> Verdict:
    doubts, others = list(doubts), list[str]()
    plan = verdict.candidate
    for search in searches:
        rivals = {n: a for n, a in search.rivals.items() if not same_answer(a, verdict.answer)}
        others += rivals.values()
        if rivals:
            pages = ", ".join(map(str, sorted([search.page, *rivals])))
            doubts.append(f"pages {pages} give different answers; name the page in the question")
        seen = plan and plan.domain == "objects" and verdict.answer != "yes"
        if seen or verdict.answer is None:
            doubts.append("one page does not show what the others hold")
    if not doubts:
        return verdict
    alternatives = list(dict.fromkeys([*verdict.alternatives, *others]))
    return Verdict(verdict.answer, "unsupported", None, None, alternatives, verdict.doubts + doubts)
