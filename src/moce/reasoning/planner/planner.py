"""From a question and some scenes to the likeliest answers: enumerate, rank, rerank, explain."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import dist

import numpy as np

from moce.evidence.dates import is_year
from moce.evidence.records import Absence, TextLine
from moce.evidence.scene import Scene
from moce.models.embedder import default_embedder
from moce.models.engine import Engine
from moce.reasoning.candidate import Candidate, Result
from moce.reasoning.language.quantities import Form, form_of
from moce.reasoning.operators.operands import Datum
from moce.reasoning.planner import coverage, doubts
from moce.reasoning.planner.explain import notation, result_of
from moce.reasoning.planner.features import ABSENT, OUTCOMES, problem_of
from moce.reasoning.planner.leaves import tables_of
from moce.reasoning.planner.links import MATCHES, MOST_WORDS, Array, words_of
from moce.reasoning.planner.nodes import Node
from moce.reasoning.planner.reranker import CONSIDERED, UNEXPLAINED, shipped_networks, shortlist
from moce.reasoning.planner.search import Search
from moce.reasoning.planner.wording import answers_of, for_reranker
from moce.reasoning.replies import same_answer
from moce.reasoning.weights import shipped

_NEGLIGIBLE = 0.02
_RULED_OUT = 20
_WRITTEN = 2.5
"""What it adds to a plan's log-odds that a large model wrote it."""
_LACKING, _LONGEST_NAME = 0.3, 4
"""How surely each word of a missing name is unexplained, and the most words that it has."""
_SIBLING = 0.25
"""The share of its probability that an entry of a similar name gives up to an absence."""
_RELATED = 0.6
"""The cosine from which a word on the page may be another word for what was asked."""


def plans(
    question: str,
    scenes: Sequence[Scene],
    closed: bool = False,
    write: Callable[[Search], Node | None] | None = None,
    engine: Engine = "lean",
) -> list[Candidate]:
    """A candidate for each likely answer, best first.

    A `closed` question wants yes or no. `write` may add a plan of its own. `engine` runs the
    text encoders.
    """
    words = words_of(question)
    if not 0 < len(words) <= MOST_WORDS:
        return []
    search, form = Search(question, scenes, default_embedder(engine)), form_of(words)
    written = write(search) if write and search.answers else None
    if not search.answers:
        return []
    networks = shipped_networks(engine)
    ranked, left = networks.rank(problem_of(search, scenes, form))
    ranked[OUTCOMES:] -= _RULED_OUT * np.array(coverage.misfits(search, closed))
    if written:
        at = OUTCOMES + search.answers.index(written)
        ranked[at] = max(ranked[at], ranked[OUTCOMES:].max() - _WRITTEN) + 2 * _WRITTEN
    order = np.argsort(-ranked[OUTCOMES:], kind="stable")[:CONSIDERED]
    nodes = [search.answers[at] for at in order]
    answers = answers_of(nodes, form, scenes)
    texts = for_reranker(nodes, answers)
    chosen = shortlist(ranked[OUTCOMES:][order], list(zip(texts, answers, strict=True)))
    chances = shipped().mixture(
        ranked[np.r_[:OUTCOMES, order[chosen] + OUTCOMES]],
        networks.rerank(question, [texts[at] for at in chosen]),
    )
    # The same figure by several plans, or on several pages, is agreement.
    pooled: dict[int, float] = {}
    for chance, at in sorted(zip(chances[OUTCOMES:].tolist(), chosen, strict=True), reverse=True):
        first = next((n for n in pooled if same_answer(answers[n], answers[at])), at)
        pooled[first] = pooled.get(first, 0) + chance
    likeliest = sorted(pooled, key=lambda at: -pooled[at])
    found = [
        _candidate(search, nodes[at], answers[at], form, pooled[at], left[order[at]])
        for at in likeliest
        if at == likeliest[0] or pooled[at] > _NEGLIGIBLE
    ]
    absent, unmet = float(chances[ABSENT]), left[order[likeliest[0]]]
    if years := _missing_years(search, found[0]):
        # Among other years, one that is printed nowhere is a fact, and no matter of wording.
        absent, unmet = (
            absent + sum(one.probability for one in found),
            np.isin(range(len(words)), years),
        )
        found = [replace(one, probability=one.probability / 10) for one in found]
    elif _is_chart(scenes, found[0]) and not coverage.picks_unnamed(search, nodes[likeliest[0]]):
        # A chart seldom prints its whole subject, so a word that it lacks may be just that.
        found = [replace(one, probability=one.probability / max(1 - absent, 0.01)) for one in found]
        absent = 0
    elif _is_sibling(search, nodes[likeliest[0]], found[0]) and absent < found[0].probability:
        moved = _SIBLING * found[0].probability
        found[0], absent = (
            replace(found[0], probability=found[0].probability - moved),
            absent + moved,
        )
    if absent > _NEGLIGIBLE:
        found += filter(
            None, [_absent(search, scenes, found[0], 0.9 * absent if years else absent, unmet)]
        )
    return sorted(found, key=lambda candidate: -candidate.probability)


def _is_sibling(search: Search, plan: Node, best: Candidate) -> bool:
    """Whether its key and the question share some words, and each has one of its own."""
    return best.named and bool(best.unexplained) and any(coverage.other_keys(search, plan))


def _is_chart(scenes: Sequence[Scene], best: Candidate) -> bool:
    return any(scene.index == best.image and scene.genre == "chart" for scene in scenes)


def _candidate(
    search: Search, plan: Node, answer: str | None, form: Form, chance: float, left: Array
) -> Candidate:
    leaf = next(step.leaf for step in plan.walk() if step.leaf and step.leaf.kind != "given")
    scene = next(scene for scene, _ in search.sources if scene.index == leaf.scene)
    missed = {
        *np.flatnonzero(left >= UNEXPLAINED).tolist(),
        *coverage.unmet_words(search, plan, form),
    }
    return Candidate(
        "text" if isinstance(leaf.value, Datum) else "table",
        scene.index,
        notation(plan),
        _under_heading(result_of(plan, answer, form), search, plan, scene),
        chance,
        [search.links.question[at].text for at in sorted(missed)],
        list(dict.fromkeys(coverage.near_names(search, plan))),
        list(
            dict.fromkeys(
                [
                    *doubts.doubts_of(plan, scene.lines or ()),
                    *coverage.hedges(search, plan),
                    *coverage.other_keys(search, plan),
                    *coverage.longer_names(search, plan),
                ]
            )
        ),
        ranked=True,
        named=coverage.is_named(search, plan),
    )


def _under_heading(result: Result, search: Search, plan: Node, scene: Scene) -> Result:
    """An entry that the question picks out by its heading rests on that heading too."""
    named = coverage.named_headings(search, plan)
    key = result.used[-1] if result.used else None
    lines = [line for line in scene.lines or () if line.text in named]
    if not (lines and isinstance(key, TextLine)):
        return result
    heading = min(lines, key=lambda line: dist(line.box[:2], key.box[:2]))
    work = (*result.work, (f'it stands under "{heading.text.strip(" :")}" ', heading))
    return result._replace(work=work, used=(*result.used, heading))


def _missing_years(search: Search, best: Candidate) -> list[int]:
    """The years in the question that a table of other years lacks."""
    links = search.links
    printed = {
        word.number
        for place in search.printed
        for word in links.words[place]
        if is_year(word.number)
    }
    asked = [
        at
        for at, word in enumerate(links.question)
        if is_year(word.number) and (word.text in best.unexplained or best.probability < 0.5)
    ]
    dated = best.domain == "table" and len(printed) > 1
    return [at for at in asked if dated and not links.strength[search.printed, at].any()]


def _absent(
    search: Search, scenes: Sequence[Scene], best: Candidate, chance: float, left: Array
) -> Candidate | None:
    """That something which the question names is not there, unless it was just not understood.

    `best` is the nearest thing that is there, and `left` the words that it leaves unexplained.
    """
    links = search.links
    lacking = np.flatnonzero(left >= _LACKING).tolist()
    if not 0 < len(lacking) <= _LONGEST_NAME or coverage.in_other_language(search):
        return None
    sought = " ".join(links.question[at].text for at in lacking)
    absence = Absence("table" if best.domain == "table" else "text", f'entry for "{sought}"')
    result = Result(None, ((f'nothing on the page is named "{sought}" ', absence),), (absence,))
    printed = links.matches[search.printed][:, lacking].max(0)
    if printed[:, MATCHES.index("same")].all():
        return None
    tables = [table for scene in scenes for table in tables_of(scene)]
    reasons = {
        "the page may have another word for it": printed[:, MATCHES.index("meaning")].max()
        > _RELATED,
        "a table was not read whole": not all(table.complete and table.sound for table in tables),
    }
    against = [reason for reason, holds in reasons.items() if holds]
    return Candidate(
        best.domain, best.image, f"absent({sought!r})", result, chance, doubts=against, ranked=True
    )
