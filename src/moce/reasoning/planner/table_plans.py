"""Candidate plans over a table, each with how much of the question it explains."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from moce.evidence.dates import MONTHS, is_year, moment
from moce.evidence.notation import decimal_mark
from moce.evidence.records import Cell, Table
from moce.evidence.scene import Scene
from moce.evidence.totals import entries, totals
from moce.evidence.values import read_amount, scale_named
from moce.reasoning.language import lexicon
from moce.reasoning.language.question import Mention, Question
from moce.reasoning.language.words import stems, word_set
from moce.reasoning.operators import Plan, PlanRunner, Result
from moce.reasoning.operators.arithmetic import TESTS
from moce.reasoning.planner.absence import missing_entry
from moce.reasoning.planner.candidate import Candidate, Features
from moce.reasoning.planner.coverage import unit_words
from moce.reasoning.planner.table_coverage import table_caveats, table_links, table_scale
from moce.reasoning.planner.table_links import colour_words, link_table, printed_stems
from moce.reasoning.planner.table_search import ORDERS, Part, TableSearch

_MONTHS = frozenset(stems(" ".join(MONTHS)))
FITTING = {
    "yesno": {"yesno"},
    "number": {"number", "count"},
    "label": {"label"},
    "color": {"color"},
    "any": {"number", "count", "label"},
}
# Words such as "total" and "number of" are as often part of a quantity's name as an operation.
_LOOSE = word_set("questions", "loose_hints")


def table_candidates(question: Question, scene: Scene) -> list[Candidate]:
    table = scene.table
    if table is None or not table.items:
        return []
    printed = printed_stems(
        table, [line.text for line in scene.lines or () if "©" not in line.text]
    )
    links = link_table(question, table)
    mentions = [*links, *question.hints, *colour_words(question), *_numbers(question, scene)]
    judge = _Judge(question, table, mentions, printed)
    runner = PlanRunner(scene)
    candidates = []
    for part in TableSearch(question, mentions, runner).plans():
        result = runner.run(part.plan)
        assert result is not None
        # "What age" may want a value, but "when" and "who" never do.
        either = question.want == "label" and not question.has("when", "who", "year")
        if result.type in FITTING[question.want] or (either and result.type == "number"):
            by_name = list(filter(_is_name, part.mentions))
            rest = part.words.difference(*(mention.words for mention in by_name))
            named = {(mention.kind, at) for mention in by_name for at in mention.value.indices}
            found = table_links(question, scene, part.plan, result, rest, named)
            caveats = list(table_caveats(question, table, part, result, [*filter(_is_name, links)]))
            features = judge.weigh(part, result)
            candidate = Candidate(
                "table", scene.index, question, part.plan, result, found, features, caveats
            )
            candidates.append(_as_year(_in_asked_units(candidate, runner), runner))
    sought = missing_entry(question, table, printed)
    if sought and (result := runner.run(plan := Plan.of("no_entry", question.quote(sought)))):
        # The rest of the question has to be about this table, or its silence means nothing.
        named = {(m.kind, at) for m in links if _is_name(m) for at in m.value.indices}
        about = table_links(question, scene, plan, result, frozenset(sought), named)
        absent = Candidate("table", scene.index, question, plan, result, about, {"absent": 1})
        candidates += [absent] if absent.exact else []
    return candidates


def _in_asked_units(candidate: Candidate, runner: PlanRunner) -> Candidate:
    """With its number converted, if that accounts for words such as "in millions"."""
    question, links, plan = candidate.question, candidate.links, candidate.plan
    unitless = any(name in str(plan) for name in ("ratio", "percent change", "product", "given"))
    if candidate.result.type != "number" or unitless or not candidate.unexplained:
        return candidate
    asked = {
        at: power
        for at, word in enumerate(question.words)
        if (power := scale_named(word.text)) and question.words[at - 1].number is None
    }
    printed = [record.text for record in candidate.result.used if isinstance(record, Cell)]
    words = unit_words(question, [*links.names, *links.context, *printed[:1]]) | asked.keys()
    plan = Plan.of("in_units", plan, next(iter(asked.values()), 0))
    if not words - links.operations or not (result := runner.run(plan)):
        return candidate
    links = links._replace(operations=links.operations | words)
    converted = replace(candidate, plan=plan, result=result, links=links)
    # A plan that is unconfirmed anyway keeps the figure as printed, unless a scale was asked for.
    return converted if asked or not converted.unexplained else candidate


def _as_year(candidate: Candidate, runner: PlanRunner) -> Candidate:
    """ "Which year" wants 2019, where the header says "Year ended 30 June 2019"."""
    asked = any(candidate.question.find([("which", "year"), ("what", "year")]))
    plan = Plan.of("year_of", candidate.plan)
    result = runner.run(plan) if asked and candidate.result.type == "label" else None
    return replace(candidate, plan=plan, result=result) if result else candidate


def _is_name(mention: Mention) -> bool:
    """Whether it picks a row or a column by its name, and not by its colour."""
    return mention.kind in ("row", "column") and not mention.value.swatches


def _numbers(question: Question, scene: Scene) -> Iterator[Mention]:
    for at, word in enumerate(question.words):
        here = frozenset([at])
        before = question.stems[at - 1] if at else ""
        # "Per 1,000" is a unit, and "May 31" a date.
        incidental = before == "per" or (before in _MONTHS and not is_year(word.number))
        if word.number is not None and not incidental:
            yield _number(question, at, scene)
        if lexicon.ORDINALS.get(word.stem, 0) > 1:
            yield Mention("ordinal", lexicon.ORDINALS[word.stem], here)
        digit = int(word.text) if word.text in ("2", "3", "4", "5") else 0
        if size := lexicon.CARDINALS.get(word.stem, digit):
            yield Mention("cardinal", size, here)


def _number(question: Question, at: int, scene: Scene) -> Mention:
    """In the table's terms: "2 million" is 2 if it counts in millions, and 2e6 beside "3.2M"."""
    word, *following = question.words[at : at + 2]
    cells = scene.table.items if scene.table else ()
    amount = read_amount(word.text)
    assert amount is not None
    options = [(frozenset([at]), amount.value())]
    scaled = following and read_amount(question.text[word.start : following[0].end])
    if scaled and scaled.scale:
        if scene.table and (power := table_scale(scene.table)):
            return Mention("number", scaled.value() / 10**power, frozenset([at, at + 1]))
        options.append((frozenset([at, at + 1]), scaled.value()))
    if amount.open and decimal_mark(cells, scene.lines or ()) == ",":
        options.append((frozenset([at]), amount.value(",")))
    sizes = [abs(cell.number) for cell in cells if cell.number] or [1.0]
    words, number = min(
        options, key=lambda option: min(abs(math.log(abs(option[1] or 1) / size)) for size in sizes)
    )
    return Mention("number", number, words)


class _Judge:
    def __init__(
        self, question: Question, table: Table, mentions: list[Mention], printed: set[str]
    ) -> None:
        self._question = question
        self._mentions = mentions
        self._dated = _dated(table)
        self._totalled = any(total.likely for total in totals(table))
        self._caption = set(
            stems(" ".join([table.title, *(table.series if len(table.series) == 1 else ())]))
        )
        self._printed = printed
        names = table.labels + (table.series if len(table.series) > 1 else ())
        self._prose = printed - {stem for name in names for stem in stems(name)}

    def _group(self, mention: Mention) -> str:
        """Mentions that matter alike when a plan leaves them out."""
        words = {self._question.stems[at] for at in mention.words}
        if mention.kind in ("row", "column"):
            return "link" if mention.quality >= 0.6 else "weak link"
        # "The average of" asks for a sum to be done even if the title says "average" too.
        operation = self._question.stems[max(mention.words) + 1 :][:1] in (["of"], ["between"])
        if (
            words <= self._prose
            and mention.kind not in ("number", "colour")
            and not (operation and mention.kind != "count")
        ):
            return "caption"
        if mention.kind == "number" and (
            words <= self._caption
            or (words <= self._printed and is_year(mention.value) and not self._dated)
        ):
            return "caption"
        if mention.kind == "number":
            return "number" if self._dated or not is_year(mention.value) else "caption"
        if mention.kind == "colour":
            return "link"
        if (words & _LOOSE and mention.kind != "ratio") or mention.kind in (
            "cardinal",
            "since",
            "until",
            "color",
            "count",
        ):
            return "loose"
        if mention.kind in ORDERS or mention.kind == "ordinal":
            return "order"
        return "test" if mention.kind in TESTS else "arithmetic"

    def weigh(self, part: Part, result: Result) -> Features:
        features: Features = defaultdict(float)
        covered = set(part.words)
        if self._totalled and any(mention.kind == "sum" for mention in part.mentions):
            # "The combined total" is one sum, and leaves no row named "Total" unexplained.
            covered.update(*(hint.words for hint in self._question.hinted("sum")))
        for mention in part.mentions:
            features[f"used {self._group(mention)}"] += mention.quality
        for mention in sorted(
            self._mentions, key=lambda m: (m.kind not in ("row", "column"), -m.quality)
        ):
            if not mention.words & covered:
                covered |= mention.words
                features[f"unused {self._group(mention)}"] += mention.quality
        for guess in part.guesses:
            features["guesses"] += 1
            features[f"guess {guess}"] = 1
        want = self._question.want
        features["wrong type"] = result.type not in FITTING.get(want, ())
        features[f"{result.type} for {want}"] = 1
        features[f"operator {part.plan.operator}"] = 1
        features["size"] = _size(part.plan)
        features["given operand"] = part.plan.operator == "combine" and "given" in str(part.plan)
        if result.type == "label":
            named = set(stems(result.answer or "")) <= set(self._question.stems)
            features["names what was named"] = named and not self._question.has("or")
            features["several names"] = len({*(result.answer or "").split(", ")}) > 2
            timely = self._question.has("when", "year", "month", "quarter", "date", "period")
            features["date mismatch"] = (moment(result.answer or "") is not None) != timely
        cells = [record for record in result.used if isinstance(record, Cell)]
        features["printed"] = sum(c.check in ("confirmed", "repaired") for c in cells) / max(
            len(cells), 1
        )
        return dict(features)


def _size(plan: Plan) -> int:
    return 1 + sum(_size(argument) for argument in plan.arguments if isinstance(argument, Plan))


def _dated(table: Table) -> bool:
    axes = (entries(table, axis).values() for axis in ("row", "column"))
    return any(len(names) > 1 and all(map(moment, names)) for names in axes)
