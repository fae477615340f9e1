"""A plan's working: the sentences that lead to its value, and the evidence that they cite."""

from collections.abc import Callable, Iterator, Sequence
from string import Formatter

from moce.evidence.records import Record
from moce.reasoning import vocabulary
from moce.reasoning.candidate import Phrase, Result, in_words, listed
from moce.reasoning.language.quantities import Form
from moce.reasoning.operators.operands import Column, Datum, Rows
from moce.reasoning.planner.nodes import Node
from moce.reasoning.planner.wording import answer_of, converted

_MOST_NAMED = 6


def result_of(plan: Node, answer: str | None, form: Form) -> Result:
    steps = list(dict.fromkeys(plan.walk()))
    work = [sentence for step in steps for sentence in _sentences(step, step is plan)]
    own = _data(plan)
    if isinstance(plan.value, Datum) and (change := converted(plan.value, form) or form.rounding):
        how = "in the unit that was asked for" if isinstance(change, tuple) else "rounded"
        work += [(f"{how}, that is {answer}",)] * (answer != answer_of(plan.value, Form()))
    records = [record for datum in own for record in datum.records]
    records += [record for step in steps for record in _read(step)]
    used = tuple({id(record): record for record in records}.values())
    spellings = (answer_of(plan.value, form, bare=True),) if isinstance(plan.value, Datum) else ()
    return Result(
        answer, tuple(work), used, tuple(r for d in own for r in d.records[:1]), spellings
    )


def notation(plan: Node) -> str:
    """As in `change(lookup('Revenue', '2018'), lookup('Revenue', '2019'))`."""
    if plan.operator:
        return f"{plan.operator.name}({', '.join(map(notation, plan.arguments))})"
    return repr(plan.leaf.words if plan.leaf else "")


def _data(step: Node) -> Sequence[Datum]:
    if isinstance(step.value, Rows | Column):
        return ()
    return [step.value] if isinstance(step.value, Datum) else step.value


def cells_read(step: Node) -> list[Datum]:
    """The values in the rows and columns that a step takes, or by which it chose rows."""
    values = [argument.value for argument in step.arguments]
    columns = [value for value in values if isinstance(value, Column)]
    if step.leaf and step.leaf.by:
        values, columns = [step.value], [step.leaf.by]
    rows = next((value for value in values if isinstance(value, Rows)), None)
    if rows and not columns and isinstance(step.value, Datum):
        # What is counted is cited by its name, or by its first value.
        columns = [
            next(
                (c for c in rows.view.columns if not c.naming or not rows.view.across),
                rows.view.columns[0],
            )
        ]
    return [d for c in columns for row in (rows.entries if rows else ()) if (d := c[row])]


def _read(step: Node) -> Iterator[Record]:
    return (record for datum in (*_data(step), *cells_read(step)) for record in datum.records)


def _figure(datum: Datum) -> str:
    return datum.text or answer_of(datum, Form()) or "blank"


def _cited(datum: Datum, named: bool = True) -> Phrase:
    name = f" ({datum.name})" if datum.name and named else ""
    return f"{_figure(datum)}{name}", *(part for r in datum.records[:2] for part in (" ", r))


def _rows(rows: Rows) -> str:
    noun = "column" if rows.view.across else "row"
    if len(rows.at) > _MOST_NAMED:
        return f"{len(rows.at)} {noun}s"
    names = [" ".join(rows.view.paths[row][-2:]) or f"{noun} {row + 1}" for row in rows.at]
    return in_words(names) or f"no {noun}"


def _filled(template: str, fill: Callable[[str, str], Phrase]) -> Phrase:
    """`fill` takes a field and its format. Text from the page goes in as it is, braces and all."""
    parts: list[str | Record] = []
    for text, field, form, _ in Formatter().parse(template):
        parts += [text, *(fill(field, form or "") if field else ())]
    return tuple(parts)


def _said(step: Node) -> Phrase:
    """An operator's sentence, or the name of the column that it works out."""

    def fill(field: str, form: str) -> Phrase:
        if field == "value":
            return _outcome(step)
        if field.isdigit():
            return _name(step.arguments[int(field)], form)
        extreme = max if field == "highest" else min
        return _cited(extreme(_numbers(step), key=lambda datum: datum.number or 0))

    wordings = vocabulary.load("steps.en")[step.step]
    if isinstance(wordings, str):
        return _filled(wordings, fill)
    rows, data = step.arguments[0], _data(step)
    names = rows.view.paths if rows.view else ()
    cases = {
        "no": data[0].text == "no",
        "two": len(_numbers(step)) == 2,
        "found": rows.operator is not None and rows.step != "either",
        "named": all(not d.name and any(d.text in path for path in names) for d in data),
    }
    return _filled(wordings[next((c for c in wordings if cases.get(c)), "plain")], fill)


def _numbers(step: Node) -> list[Datum]:
    return [datum for datum in cells_read(step) if datum.number is not None]


def _name(step: Node, form: str = "") -> Phrase:
    """How a later step refers to this one."""
    value, leaf = step.value, step.leaf
    if isinstance(value, Datum):
        return (_ordinal(int(value.number or 0)),) if form == "place" else _cited(value)
    if isinstance(value, Column):
        article = "" if form == "bare" else "the "
        if step.operator:
            return article, *_said(step)
        header = " ".join(value.path)
        if not header:
            return (f"{article}{'name' if value.naming else 'value'}",)
        return (f'{article}value in "{header}"' if value.when else f'"{header}"',)
    assert isinstance(value, Rows)
    if leaf and leaf.kind == "all rows":
        return (leaf.words,)
    if leaf and leaf.by:
        return (f"the row{'s' * (len(value.at) > 1)} with {leaf.names[0].text}", *_under(leaf.by))
    if leaf and len(value.at) > _MOST_NAMED:
        return (f'the {_rows(value)} of "{leaf.words}"',)
    return ("those " * (len(value.at) > _MOST_NAMED) + _rows(value),)


def _under(column: Column) -> Phrase:
    return (f' under "{" ".join(column.path)}"',) if column.path else ()


def _ordinal(number: int) -> str:
    last = 0 if number % 100 in (11, 12, 13) else number % 10
    return f"{number}{ {1: 'st', 2: 'nd', 3: 'rd'}.get(last, 'th') }"


def _sentences(step: Node, last: bool) -> Iterator[Phrase]:
    value = step.value
    if step.operator is None:
        if last and isinstance(value, Datum):
            opening = f"{value.name} is " if value.name else "the text says "
            yield opening, *_cited(value, named=False)
        return
    if isinstance(value, Column) or (step.step == "lookup" and not last):
        return
    for rows in (a.value for a in step.arguments if isinstance(a.value, Rows)):
        for row in sorted(set(rows.at) - set(rows.entries)):
            yield (f'"{_rows(Rows(rows.view, (row,)))}" is a total, so it is left out',)
    if sentence := _said(step):
        yield sentence


def _outcome(step: Node) -> Phrase:
    """The rows that a step chose, or its value after the sum that gives it."""
    if not isinstance(rows := step.value, Rows):
        return *_sum(step), *listed([_cited(datum, named=False) for datum in _data(step)])
    column = next((a.value for a in step.arguments if isinstance(a.value, Column)), None)
    own = column[rows.at[0]] if column and len(rows.at) == 1 else None
    if own and own.text != _rows(rows) and any(own is read for read in cells_read(step)):
        return f"{_rows(rows)} (", *_cited(own, named=False), ")"
    return (_rows(rows),)


def _sum(step: Node) -> Phrase:
    """The arithmetic, up to its equals sign."""
    formula = step.operator.formula if step.operator else ""
    if not formula or len(terms := _numbers(step)) > _MOST_NAMED:
        return ()
    if terms:
        added = tuple(part for term in terms for part in (" + ", *_cited(term, named=False)))
        phrases = [added[1:], (str(len(terms)),)]
    else:
        data = [a.value for a in step.arguments if isinstance(a.value, Datum)]
        phrases = [(_figure(datum),) for datum in data]
        if all((datum.number or 0) >= 0 for datum in data):
            formula = formula.replace("|", "")
    return *_filled(formula, lambda field, _: phrases[int(field)]), " = "
