"""All the plans for a question, from whichever planners suit each picture."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from moce.evidence.scene import Scene
from moce.reasoning.language.lexicon import ORDINALS, PICTURE
from moce.reasoning.language.question import Question
from moce.reasoning.operators.text import Span
from moce.reasoning.planner.candidate import Candidate
from moce.reasoning.planner.object_plans import object_candidates
from moce.reasoning.planner.table_plans import table_candidates
from moce.reasoning.planner.text_links import read_sought
from moce.reasoning.planner.text_plans import text_candidates
from moce.reasoning.replies import bare, same_answer
from moce.schema.query import Query


def propose(
    query: Query,
    question: Question,
    scenes: Sequence[Scene],
    direct: str,
    further: Callable[[Question, Scene], list[Candidate]] = lambda question, scene: [],
) -> list[Candidate]:
    """`direct` is the model's own answer. `further` gives plans that no search would find."""
    if question.want == "prose" or query.option_pictures:
        return []
    shown = [scene for scene in scenes if scene.shown]
    named, question = _named_picture(question, len(shown))
    candidates: list[Candidate] = []
    for scene in scenes:
        if named is None or shown[named].file == scene.file:
            searched = search(question, scene, direct)
            others = further(question, scene) if scene.shown else []
            # A search that found nothing says little, once something else has found an answer.
            found = bool(sound(others))
            absent = scene.shown and not found
            candidates += [c for c in searched if c.result.answer or (c.sound and absent)]
            candidates += others
    if len(shown) > 1 and named is None:
        # One picture cannot show that a thing is in none of them, nor how many there are in all.
        candidates = [
            c
            for c in candidates
            if c.result.answer not in (None, "no") and c.result.type != "count"
        ]
    return _as_letters(query, candidates) if query.options else candidates


def search(question: Question, scene: Scene, direct: str) -> list[Candidate]:
    tabular = table_candidates(question, scene)
    if tabular and scene.genre != "document":
        return tabular
    others = object_candidates(question, scene) or text_candidates(question, scene, direct)
    if scene.genre == "chart" and scene.table is not None and not scene.table.items:
        # A chart that could not be read may well draw what its print lacks.
        return [candidate for candidate in others if candidate.result.answer]
    sought = read_sought(question)
    if (sought.exact_field or sought.quoted) and any(c.result.answer and c.exact for c in others):
        # A document's total, or a key in quotation marks, is its own and not that of a table on it.
        return others
    # A page's table is only a part of it, so a plan over that has to name a row or a column.
    named = [c for c in tabular if c.links.names or c.sound]
    if any(c.result.answer is None for c in named):
        return named
    return named if named and _table_first(question, scene, named, sound(others)) else others


def _table_first(
    question: Question, scene: Scene, tabular: list[Candidate], keyed: list[Candidate]
) -> bool:
    """What stands by its key is copied as printed, but for sums and keys with several values."""
    if not keyed:
        return bool(sound(tabular)) or _all_named(tabular)
    if any(h.kind != "count" and question.stems[h.start] != "total" for h in question.hints):
        return bool(sound(tabular))
    wide = scene.table is not None and len(scene.table.series) > 1
    return wide and (_all_named(sound(tabular)) or all(_in_table(c, scene) for c in keyed))


def _in_table(candidate: Candidate, scene: Scene) -> bool:
    lines = {part.line.box for part in candidate.result.items if isinstance(part, Span)}
    return scene.table is not None and any(cell.box in lines for cell in scene.table.items)


def _all_named(candidates: list[Candidate]) -> bool:
    """Whether the question names both a row and a column, or a row or column and what to do."""
    return any(
        len(c.links.names) - len(c.near_names) / 2 + (c.plan.operator != "cells") > 1
        for c in candidates
    )


def sound(candidates: list[Candidate]) -> list[Candidate]:
    return [c for c in candidates if c.result.answer and c.sound]


def _named_picture(question: Question, count: int) -> tuple[int | None, Question]:
    """The picture meant by "the second image" or "image 2", and the question without that word."""
    words = question.words
    for at in range(len(words) if count > 1 else 0):
        if words[at].stem in PICTURE:
            before = [
                (w, ORDINALS.get(w.stem, count * (w.stem == "last")))
                for w in words[max(at - 1, 0) : at]
            ]
            for word, number in [*before, *((w, w.number) for w in words[at + 1 : at + 2])]:
                if number in range(1, count + 1):
                    return int(number or 0) - 1, question.without(word.start, word.end)
    return None, question


def _as_letters(query: Query, candidates: list[Candidate]) -> list[Candidate]:
    """Keep the plans whose value is exactly one of the options."""
    kept = []
    for candidate in candidates:
        pairs = zip(query.letters, query.options, strict=True)
        letters = [
            letter for letter, text in pairs if same_answer(bare(text), candidate.result.answer)
        ]
        if len(letters) == 1:
            kept.append(replace(candidate, result=replace(candidate.result, answer=letters[0])))
    return kept
