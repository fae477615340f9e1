"""Candidate plans over a table, each with how much of the question it explains."""

import math
from collections import defaultdict
from collections.abc import Iterator

from moce.evidence.charts.notation import decimal_mark
from moce.evidence.charts.order import moment
from moce.evidence.charts.totals import entries, totals
from moce.evidence.records import Cell, Table
from moce.evidence.scene import Scene
from moce.evidence.values import MONTHS, read_amount
from moce.reasoning.language import lexicon
from moce.reasoning.language.question import Mention, Question
from moce.reasoning.language.words import is_year, stems
from moce.reasoning.operators import Plan, Result, Runner
from moce.reasoning.operators.arithmetic import TESTS
from moce.reasoning.planner.candidate import Candidate, Features, unexplained
from moce.reasoning.planner.table_links import colour_words, link_table, printed_stems
from moce.reasoning.planner.table_search import ORDERS, Part, TableSearch

CHART_WORDS = frozenset(
    stems("chart graph plot diagram bar line segment slice column data point shown show all each")
)
_MONTHS = frozenset(stems(" ".join(MONTHS)))
FITTING = {
    "yesno": {"yesno"},
    "number": {"number", "count"},
    "label": {"label"},
    "color": {"color"},
    "any": {"number", "count", "label"},
}
# Words such as "total" and "number of" are as often part of a quantity's name as an operation.
_LOOSE = frozenset(
    stems("total overall many number change growth increase product last first top share")
)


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
    runner = Runner(scene)
    candidates = []
    for part in TableSearch(question, mentions, runner).plans():
        result = runner.run(part.plan)
        assert result is not None
        # "What age" may want a value, but "when" and "who" never do.
        either = question.want == "label" and not question.has("when", "who", "year")
        if result.type in FITTING[question.want] or (either and result.type == "number"):
            candidates.append(
                Candidate("table", scene.index, part.plan, result, *judge.weigh(part, result))
            )
    for sought, features in _missing(question, table, links, printed):
        if result := runner.run(plan := Plan.of("no_entry", sought)):
            candidates.append(Candidate("table", scene.index, plan, result, features))
    return candidates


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
        self._checked = bool(table.label_boxes)
        self._caption = set(
            stems(" ".join([table.title, *(table.series if len(table.series) == 1 else ())]))
        )
        self._printed = printed
        names = table.labels + (table.series if len(table.series) > 1 else ())
        self._prose = printed - {stem for name in names for stem in stems(name)}
        claimed = {at for mention in mentions for at in mention.words}
        ignored = CHART_WORDS | lexicon.QUANTITIES | lexicon.CATEGORIES
        ignored |= {"grand"} if self._totalled else set()
        self._topic = [
            at for at in question.content if at not in claimed and question.stems[at] not in ignored
        ]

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

    def weigh(self, part: Part, result: Result) -> tuple[Features, list[str]]:
        features: Features = defaultdict(float)
        covered = set(part.words)
        if self._totalled and any(mention.kind == "sum" for mention in part.mentions):
            # "The combined total" is one sum, and leaves no row named "Total" unexplained.
            covered.update(*(hint.words for hint in self._question.hinted("sum")))
        for mention in part.mentions:
            features[f"used {self._group(mention)}"] += mention.quality
        left: set[int] = set()
        for mention in sorted(
            self._mentions, key=lambda m: (m.kind not in ("row", "column"), -m.quality)
        ):
            if not mention.words & covered:
                covered |= mention.words
                features[f"unused {(group := self._group(mention))}"] += mention.quality
                left |= mention.words if group not in ("caption", "loose", "weak link") else set()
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
        doubts = self._doubts(part, left)
        if result.type == "number" and self._checked and any(c.check == "unchecked" for c in cells):
            doubts.append("a value is estimated from the drawing, and was not found in print")
        drawn = self._question.has("bar", "row", "column", "line")
        if result.type == "count" and self._totalled and drawn:
            doubts.append("the question does not say whether a total is to be counted")
        return dict(features), doubts

    def _doubts(self, part: Part, left: set[int]) -> list[str]:
        words = self._question.stems
        if not any(words[at] in self._printed for at in self._topic) and not self._named_quantity(
            part
        ):
            left = left | set(self._topic)
        years = (m for m in self._mentions if m.kind == "number" and is_year(m.value))
        left = left | {m.start for m in years if words[m.start] not in self._printed} - part.words
        doubts = [unexplained(self._question.quote(left))] if left else []
        if any(not guess.startswith(("count", "rank", "unlike")) for guess in part.guesses):
            doubts.append("the question does not say which value it means")
        return doubts

    def _named_quantity(self, part: Part) -> bool:
        """Whether the question names what the chart measures, by its column or by its caption."""
        asked = {self._question.stems[at] for at in self._question.content} - lexicon.CATEGORIES
        return any(m.kind == "column" for m in part.mentions) or bool(
            asked & self._caption - {"value"}
        )


def _size(plan: Plan) -> int:
    return 1 + sum(_size(argument) for argument in plan.arguments if isinstance(argument, Plan))


def _dated(table: Table) -> bool:
    axes = (entries(table, axis).values() for axis in ("row", "column"))
    return any(len(names) > 1 and all(map(moment, names)) for names in axes)


def _missing(
    question: Question, table: Table, links: list[Mention], printed: set[str]
) -> Iterator[tuple[str, Features]]:
    """A year or a name that the question asks about, and that the chart shows nowhere."""
    if question.want not in ("number", "any"):
        return
    linked = {at for link in links for at in link.words}
    unseen = [
        at for at in question.content if at not in linked and question.stems[at] not in printed
    ]
    if _dated(table):
        years = [when[0] for name in table.labels + table.series if (when := moment(name))]
        for at in unseen:
            if is_year(number := question.words[at].number) and number is not None:
                outside = not min(years) <= number <= max(years)
                yield question.words[at].text, {"absent year": 1, "absent year outside": outside}
    elif not any(link.kind == "row" for link in links):
        names = [at for at in unseen if at and question.words[at].text.istitle()]
        if names:
            features = {
                "absent name": 1.0,
                "absent name alone": len(unseen) == len(names) and not question.hints,
                "absent name with hints": bool(question.hinted(*ORDERS, "mean", "difference")),
                "absent name with topic": min(len(unseen) - len(names), 3),
            }
            yield question.quote(names), features
