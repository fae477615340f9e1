"""Candidate plans over check boxes and radio buttons: which are marked, and whether one is."""

from collections.abc import Iterator

from moce.documents.layout import Place
from moce.documents.options import MARK, Option, OptionGroup
from moce.documents.structure import Structure, structure
from moce.evidence.scene import Scene
from moce.evidence.values import squash
from moce.reasoning.language.question import Question
from moce.reasoning.language.words import word_set
from moce.reasoning.operators import Plan, PlanRunner, Result
from moce.reasoning.planner.candidate import Candidate, Features
from moce.reasoning.planner.coverage import Links, unexplained
from moce.reasoning.planner.entries import place_of
from moce.reasoning.planner.text_links import headings_over, under_headings, with_headings

_MARKING = word_set("fields", "marking")
_TRUTHS = {"yes": True, "no": False}

_Reading = tuple[Plan, Place, list[str]]
"""A plan, the key or label that a question has to name, and what is open about it."""


def option_candidates(question: Question, scene: Scene) -> list[Candidate]:
    """A plan for each key or label that has some of the question's words."""
    page, runner, candidates = structure(scene.lines or ()), PlanRunner(scene), []
    marking = frozenset(at for at, stem in enumerate(question.stems) if stem in _MARKING)
    for group in page.option_groups:
        for plan, name, caveats in _readings(question, page, group):
            if (result := runner.run(plan)) is None:
                continue
            bare = Links(marking, value=result.answer or "")
            links = bare._replace(names=(page.neighbours.text(name),))
            asked = len(unexplained(question, bare))
            if len(unexplained(question, links)) == asked:
                continue
            keys = [group.key] if group.key and group.key != name else []
            over = [*keys, *(h for h in headings_over(page, name[0]) if h not in keys)]
            links, needed = under_headings(question, links, page, over)
            left = len(unexplained(question, links))
            features: Features = {
                "option": 1,
                "unexplained": left / asked,
                "all explained": not left,
            }
            if result := runner.run(plan := with_headings(plan, needed)):
                candidates.append(
                    Candidate("text", scene.index, question, plan, result, links, features, caveats)
                )
    return candidates


def _readings(question: Question, page: Structure, group: OptionGroup) -> Iterator[_Reading]:
    def says(option: Option, answer: bool) -> Plan:
        label = Plan.of("span", option.label)
        return Plan.of("box_says", label, option.line, option.marked, answer)

    truths = [_TRUTHS.get(squash(page.neighbours.text(option.label))) for option in group.options]
    chosen = [option for option in group.options if option.marked]
    several = len(group.options) > 1
    if group.key and chosen:
        key = Plan.of("span", group.key)
        said = [t for t, option in zip(truths, group.options, strict=True) if option.marked]
        clash = ["both yes and no are marked"] if {True, False} <= set(said) else []
        if question.want != "yesno":
            labels = (Plan.of("span", option.label) for option in chosen)
            yield Plan.of("marked", key, *labels), group.key, clash
        elif said[0] is not None:
            clash = clash or ["several boxes are marked"] * (len(chosen) > 1)
            yield with_headings(says(chosen[0], said[0]), [group.key]), group.key, clash
    elif group.key and several and question.want != "yesno":
        yield Plan.of("unmarked", Plan.of("span", group.key)), group.key, []
    if question.want == "yesno" or not (several or group.key):
        # Where no box of several is marked, the choice was left open, which is not a no.
        unanswered = ["none of the boxes is marked"] if several and not chosen else []
        for option, truth in zip(group.options, truths, strict=True):
            if truth is None:
                yield says(option, option.marked), option.label, unanswered


def reads_an_option(page: Structure, result: Result) -> bool:
    """Whether a value is copied from among boxes, with no regard to which of them is marked."""
    if not page.option_groups or result.answer is None:
        return False
    if MARK.search(result.answer):
        return True
    places = [place_of(page, part) for part in result.items]
    unmarked = (o.label for group in page.option_groups for o in group.options if not o.marked)
    return any(
        number == line and start < last and first < end
        for line, first, last in unmarked
        for number, start, end in places
    )
