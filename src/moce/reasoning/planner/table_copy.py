"""The plan for a request such as "Extract the table as CSV"."""

from collections.abc import Sequence

from moce.evidence.records import Table
from moce.evidence.scene import Scene
from moce.reasoning.language import lexicon
from moce.reasoning.language.question import Question
from moce.reasoning.language.words import word_set
from moce.reasoning.operators import Plan, PlanRunner
from moce.reasoning.operators.tables import copyable
from moce.reasoning.planner.candidate import Candidate
from moce.reasoning.planner.coverage import Links, unexplained

_COPYING = word_set("questions", "copying")
_NEUTRAL = _COPYING | word_set("questions", "about_a_copy")


def copy_plan(question: Question, scene: Scene) -> tuple[Candidate, Sequence[Table]] | None:
    """Also the tables that it copies: all that the question's other words fit by their titles."""
    stems = question.stems
    if "table" not in stems or not question.has(*_COPYING) or question.want == "yesno":
        return None
    # In "give the revenue from the table", the table is only where to look.
    before = stems[: stems.index("table")]
    if any(word in lexicon.PREPOSITIONS for word in before) and not set(before) <= (
        _NEUTRAL | lexicon.POINTING | lexicon.FUNCTION_WORDS
    ):
        return None
    said = frozenset(at for at, word in enumerate(stems) if word in _NEUTRAL)
    tables = copyable(scene)
    fitting = [
        n
        for n, table in enumerate(tables)
        if not unexplained(question, Links(said, (), (table.title,)))
    ]
    form = next((form for form in ("markdown", "tsv") if form in stems), "csv")
    plan = Plan.of("copy_of", tuple(fitting), form)
    if not fitting or not (result := PlanRunner(scene).run(plan)):
        return None
    links = Links(frozenset(range(len(stems))))
    return Candidate("table", scene.index, question, plan, result, links), [
        tables[n] for n in fitting
    ]
