"""The level of Bloom's hierarchy at which a question starts."""

from moce.reasoning.language.question import Question
from moce.reasoning.language.words import phrases
from moce.schema.answer import LEVELS, Level

_OPENINGS: dict[Level, tuple[tuple[str, ...], ...]] = {
    "HYPOTHESIZE": phrases(
        "what if, what would, what will, likely, probably, might, predict, suppose"
    ),
    "EXPLAIN": phrases("why, explain, how come, purpose, reason"),
    "ILLUSTRATE": phrases("example, illustrate, demonstrate"),
    "COMPARE": phrases("compare, compared, than, versus, vs, difference, ratio, gap, left, right"),
}


def levels_for(question: Question) -> tuple[Level, ...]:
    """The first level and all that follow it. Recall, the commonest demand, starts at `LIST`."""
    asked = (level for level, wordings in _OPENINGS.items() if any(question.find(wordings)))
    return LEVELS[LEVELS.index(next(asked, "LIST")) :]
