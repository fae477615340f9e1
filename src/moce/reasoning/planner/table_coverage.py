"""What a plan over a table rests on: the names that it chose, the headings, and its assumptions."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from moce.evidence.dates import DATE, moment
from moce.evidence.notation import scale_of
from moce.evidence.records import Cell, Table
from moce.evidence.scene import Scene
from moce.evidence.totals import entries, totals
from moce.evidence.values import parse_number
from moce.reasoning.language import lexicon
from moce.reasoning.language.question import Mention, Question
from moce.reasoning.language.words import split_words, stems
from moce.reasoning.operators import Plan, Result
from moce.reasoning.planner.coverage import Links
from moce.reasoning.planner.table_search import Part

_OF_THE_CLASS = 0.25
"""The least cosine between a noun such as "fruit" and a table's labels or their header."""
_PERCENT = re.compile(r"(?i)%|\bper ?cent|\bshare\b")


def table_links(
    question: Question,
    scene: Scene,
    plan: Plan,
    result: Result,
    operations: frozenset[int],
    named: Iterable[tuple[str, int]],
) -> Links:
    """`named` holds the axis and index of each row or column that the plan picks by its name."""
    table = scene.table
    assert table is not None
    distinct = {"row": _distinct(table.labels), "column": _distinct(table.series)}
    named = sorted(named)
    names, context = [distinct[axis][at] for axis, at in named], list(headings(scene))
    cells = [record for record in result.used if isinstance(record, Cell)]
    sections = {table.sections[cell.row] for cell in cells if table.sections}
    context += [(table.labels if axis == "row" else table.series)[at] for axis, at in named]
    context += sorted(sections) if len(sections) == 1 or len(cells) == 2 else []
    texts = [*(cell.text for cell in cells), *names, *context]
    percent = "percent change" in str(plan) or any(map(_PERCENT.search, texts))
    value = result.answer or ""
    context += ["%"] * percent
    if result.type in ("label", "count"):
        operations |= _class_noun(question, table, plan)
    if result.type != "number" and (result.type != "label" or question.want == "label"):
        # In "which has the highest value", the word describes the cells and not the answer.
        kinds = lexicon.VALUE_WORDS | {"number"} | (lexicon.SHARE_WORDS if percent else set())
        operations |= {at for at, stem in enumerate(question.stems) if stem in kinds}
    elif percent and "ratio" not in str(plan):
        value += "%"
    if len(cells) == 1 and not any("total" in stems(n) for n in table.labels + table.series):
        operations |= {at for at, stem in enumerate(question.stems) if stem == "total"}
    grand = len(named) == 2 and all(at not in entries(table, axis) for axis, at in named)
    if grand or "'sum'" in str(plan):
        # "The combined total" is one sum.
        operations = operations.union(*(hint.words for hint in question.hinted("sum")))
    return Links(operations, tuple(dict.fromkeys(names)), tuple(context), value)


def headings(scene: Scene) -> tuple[str, ...]:
    """What holds for the whole table. A word that tells its rows or columns apart is left out."""
    table = scene.table
    assert table is not None
    lines = [line.text for line in scene.lines or () if scene.genre == "chart"]
    return _headings(table, tuple(lines))


@lru_cache(maxsize=16)
def _headings(table: Table, lines: tuple[str, ...]) -> tuple[str, ...]:
    texts, labels, series = (table.title, table.corner, *lines), table.labels, table.series
    columns = [
        tuple(cell.text for cell in table.items if cell.column == at and cell.number is None)
        for at in range(len(series))
    ]
    axes = [names for names in (labels, series, *columns) if len(set(names)) > 1]
    telling = {stem for names in axes for name in _distinct(names) for stem in stems(name)}
    worded = [text for text in texts if "©" not in text and parse_number(text) is None]
    shared = (*labels[:1], *series[:1])
    return tuple(_without(text, telling - lexicon.GRAMMAR) for text in (*worded, *shared) if text)


def table_caveats(
    question: Question, table: Table, part: Part, result: Result, names: Sequence[Mention]
) -> Iterator[str]:
    cells = [record for record in result.used if isinstance(record, Cell)]
    read = {"row": {cell.row for cell in cells}, "column": {cell.column for cell in cells}}
    for name in names:
        unread = read[name.kind].isdisjoint(name.value.indices)
        if name.quality == 1 and unread and name.words.isdisjoint(part.words):
            yield f'"{question.quote(name.words)}" names a {name.kind} that was not read'
    columns = {at for name in names if name.kind == "column" for at in name.value.indices}
    if table.printed and len(read["row"]) > 2 and len(read["column"] - columns) > 1:
        yield "the question does not say which column it means"
    if part.plan.operator == "name_of" and len(cells) > 1 == len(read[part.plan.arguments[-1]]):
        yield f"all the values that were compared are in one {part.plan.arguments[-1]}"
    changed = question.hinted("change", "difference") and not question.has(*lexicon.SHARE_WORDS)
    if changed and len(cells) == 1 and _PERCENT.search(f"{cells[0].text} {cells[0].series}"):
        yield "the table gives the change in percent, and the question may mean its amount"
    if not table.sound:
        yield "the table's headings or labels may not have been read whole"
    if any(not guess.startswith("count") for guess in part.guesses):
        yield "the question does not say which value it means"
    if table.label_boxes and any(cell.check == "unchecked" for cell in cells):
        yield "a value is estimated from the drawing, and was not found in print"
    drawn = question.has("bar", "slice", "segment", "row", "column", "line")
    if result.type == "count" and drawn and any(total.likely for total in totals(table)):
        yield "the question does not say whether a total is to be counted"
    assumed = {
        table_scale(table) if len(m.words) > 1 else 0 for m in part.mentions if m.kind == "number"
    }
    if any(_steps(part.plan, "given")) and len(assumed | {scale_of(table, c) for c in cells}) > 1:
        yield "the table has a scale, which the number in the question may not share"
    if len(cells) > 1 and all((cell.number or 0) < 0 for cell in cells):
        yield "the figures are negative, and the question may mean their size"
    for formula, *operands in (step.arguments for step in _steps(part.plan, "combine")):
        dates = [_date(table, operand) for operand in operands]
        if "change" in formula and not (dates[0] and dates[1] and dates[0] < dates[1]):
            yield "the question does not say which value comes first"
    in_points = question.has("point") and "percent change" not in str(part.plan)
    if len(cells) > 1 and "%" in cells[0].text and question.hinted("change") and not in_points:
        yield "a change in a percentage may be meant in points or in percent"


@lru_cache(maxsize=16)
def table_scale(table: Table) -> int:
    """The power of ten that a number in the question is brought to. 0 if there is no one scale."""
    scales = {scale for cell in table.items if (scale := scale_of(table, cell))}
    return scales.pop() if len(scales) == 1 else 0


def _steps(plan: Plan, operator: str) -> Iterator[Plan]:
    if plan.operator == operator:
        yield plan
    for argument in plan.arguments:
        if isinstance(argument, Plan):
            yield from _steps(argument, operator)


def _date(table: Table, plan: Plan) -> tuple[int, ...] | None:
    """When the one value that a plan selects is dated."""
    if plan.operator != "cells":
        return None
    pairs = zip((table.labels, table.series), plan.arguments, strict=False)
    return moment(" ".join(names[chosen[0]] for names, chosen in pairs if chosen))


@lru_cache(maxsize=64)
def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    """Each name without the words that all of them have, such as a unit or "31 December"."""
    shared = set.intersection(*(set(stems(name)) for name in names)) if len(names) > 1 else set()
    years = [when.year if (when := moment(name)) else None for name in names]
    rests = [frozenset(stems(_undated(name))) for name in names]
    # Periods that are worded alike, as "Year ended 26 January 2020" is, are known by their years.
    counts, alike = (
        Counter(years),
        Counter(rest for rest, year in zip(rests, years, strict=True) if year),
    )
    return tuple(
        str(year)
        if year and counts[year] == 1 and alike[rest] > 1 and not re.search(r"\d", _undated(name))
        else (text if stems(text := _without(name, shared)) else name)
        for name, year, rest in zip(names, years, rests, strict=True)
    )


def _undated(name: str) -> str:
    return re.sub(r"(?<![\d/-])\d{4}(?![\d/-])", " ", DATE.sub(" ", name))


def _without(text: str, unwanted: set[str]) -> str:
    for word in reversed(split_words(text)):
        if word.stem in unwanted:
            text = f"{text[: word.start]} {text[word.end :]}"
    return text


def _class_noun(question: Question, table: Table, plan: Plan) -> frozenset[int]:
    """The noun of "which country" or "how many years", if the names given are of that class."""
    by_column = plan.arguments[-1] == "column"
    names = table.series if by_column else table.labels
    found = set()
    for at in range(1, len(question.stems)):
        noun = question.stems[at]
        if question.stems[at - 1] not in ("which", "what", "many") or noun in lexicon.GRAMMAR:
            continue
        if noun == "year":
            fits = all(map(moment, names))
        else:
            worded = {cell.series for cell in table.items if cell.number is None}
            vectors = question.embedder.embed([noun, "" if by_column else table.corner, *names[:8]])
            cosines = vectors[1:] @ vectors[0]
            fits = not worded and max(cosines[0], cosines[1:].mean()) > _OF_THE_CLASS
            fits = fits and (by_column or noun not in stems(" ".join(table.series)))
        found |= {at} if fits else set()
    return frozenset(found)
