"""All the answers that the evidence gives to a question, from whichever source suits each scene."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from moce.documents.scripts import UNREAD
from moce.evidence.records import TextLine
from moce.evidence.scene import Scene
from moce.models.engine import Engine
from moce.reasoning.candidate import Candidate, Result
from moce.reasoning.language.quantities import number_word
from moce.reasoning.language.question import PICTURE, Question
from moce.reasoning.planner.nodes import Node
from moce.reasoning.planner.planner import plans
from moce.reasoning.planner.search import Search
from moce.reasoning.proposals.labels import label_candidates
from moce.reasoning.replies import bare
from moce.schema.expert import Card
from moce.schema.query import Query


def propose(
    query: Query,
    question: Question,
    scenes: Sequence[Scene],
    cards: Iterable[Card],
    write: Callable[[Search], Node | None] | None,
    engine: Engine = "lean",
) -> list[Candidate]:
    """The likeliest first."""
    if question.want == "prose" or query.option_pictures:
        return []
    named, question = _named_picture(question, len(query.pictures))
    scenes = [scene for scene in scenes if named in (None, scene.file)]
    found = plans(question.text, scenes, question.want == "yesno", write, engine)
    found += [one for scene in scenes for one in label_candidates(question, scene, cards)]
    # The model may well read a script that OCR lacks.
    found = [one for one in found if UNREAD not in (one.result.answer or "")]
    return sorted(
        _as_letters(query, found) if query.options else found, key=lambda one: -one.probability
    )


def lines_printing(text: str, lines: Sequence[TextLine]) -> Sequence[TextLine]:
    """The first lines that hold a text, and not just as a part of a longer number."""
    words, page = re.findall(r"\w+", text), "\n".join(line.text for line in lines)
    pattern = r"(?<!\d)(?<!\d[.,])" + r"\W*".join(words) + r"(?![.,]?\d)"
    if not words or not (found := re.search(pattern, page, re.IGNORECASE)):
        return []
    first, last = (page.count("\n", 0, at) for at in found.span())
    return lines[first : last + 1]


def quotation(answer: str | None, scenes: Sequence[Scene]) -> Candidate | None:
    """The model's own answer in the printed text, so that the steps can point to it."""
    for scene in scenes if answer not in (None, "yes", "no") and len(answer or "") > 1 else ():
        if lines := tuple(lines_printing(answer or "", scene.lines or ())):
            result = Result(answer, ((f'the text has "{answer}" ', *lines),), lines, lines)
            untied = "the text is in the picture, but nothing ties it to the question"
            return Candidate("text", scene.index, f"span({answer!r})", result, 0, doubts=[untied])
    return None


def _named_picture(question: Question, count: int) -> tuple[int | None, Question]:
    """The picture meant by "the second image" or "image 2", and the question without that word."""
    words = question.words
    for at in range(len(words) if count > 1 else 0):
        if words[at].stem in PICTURE:
            before = [
                (w, count if w.stem == "last" else number_word(w.text)) for w in words[:at][-1:]
            ]
            for word, number in [*before, *((w, w.number) for w in words[at + 1 : at + 2])]:
                if number in range(1, count + 1) and not words[at].text.endswith("s"):
                    return int(number or 0) - 1, question.without(word.start, word.end)
    return None, question


def _as_letters(query: Query, candidates: list[Candidate]) -> list[Candidate]:
    """Keep the plans whose value is exactly one of the options."""
    kept = []
    for candidate in candidates:
        pairs = zip(query.letters, query.options, strict=True)
        letters = [letter for letter, text in pairs if candidate.result.says(bare(text))]
        if len(letters) == 1:
            kept.append(
                replace(
                    candidate, result=candidate.result._replace(answer=letters[0], spellings=())
                )
            )
    return kept
