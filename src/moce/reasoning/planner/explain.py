"""A plan's working: the sentences that lead to its value, and the evidence that they cite."""

from collections.abc import Iterator, Sequence
from string import Formatter

from moce.evidence.records import Record
from moce.reasoning.candidate import Phrase, Result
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
        how = "as it was asked for" if isinstance(change, tuple) else "rounded"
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


def _joined(phrases: Sequence[Phrase], joint: str) -> Phrase:
    return tuple(part for at, phrase in enumerate(phrases) for part in (joint * bool(at), *phrase))


def _rows(rows: Rows) -> str:
    if len(rows.at) > _MOST_NAMED:
        return f"{len(rows.at)} {'columns' if rows.view.across else 'rows'}"
    names = (" ".join(rows.view.paths[row][-2:]) or f"row {row + 1}" for row in rows.at)
    return ", ".join(names) or "none"


def _filled(template: str, phrases: Sequence[Phrase]) -> Phrase:
    """Text from the page is put in as it is, so braces in it stay text."""
    parts: list[str | Record] = []
    for text, field, _, _ in Formatter().parse(template):
        parts += [text, *(phrases[int(field)] if field else ())]
    return tuple(parts)


def _name(step: Node) -> Phrase:
    """How a later step refers to this one."""
    if isinstance(step.value, Datum):
        return _cited(step.value)
    if step.leaf:
        return (step.leaf.words,)
    assert step.operator is not None
    if isinstance(step.value, Rows):
        return (_rows(step.value),) if len(step.value.at) <= _MOST_NAMED else ("those",)
    return _filled(step.operator.wording, list(map(_name, step.arguments)))


def _sentences(step: Node, last: bool) -> Iterator[Phrase]:
    value, operator = step.value, step.operator
    if operator is None or step.step == "lookup":
        if last and isinstance(value, Datum):
            opening = f"{value.name} is " if value.name else "the text says "
            yield opening, *_cited(value, named=False)
        return
    if isinstance(value, Column) or (isinstance(value, Rows) and operator.name == "either"):
        return
    subject = _filled(operator.wording, list(map(_name, step.arguments)))
    for rows in (a.value for a in step.arguments if isinstance(a.value, Rows)):
        for row in sorted(set(rows.at) - set(rows.entries)):
            yield (f'"{_rows(Rows(rows.view, (row,)))}" is a total, so it is left out',)
    if isinstance(value, Rows):
        shown = cells_read(step)
        own = [d for d in shown if len(value.at) == 1 and d is _column(step)[value.at[0]]]
        yield *subject, f": {_rows(value)}", *((", with ", *_cited(own[0], False)) if own else ())
    elif isinstance(value, Datum) and value.text in ("yes", "no") and not value.records:
        yield *subject, f": {value.text}"
    else:
        found = _joined([_cited(datum, named=False) for datum in _data(step)], ", ")
        yield *subject, " is ", *_sum(step), *found


def _column(step: Node) -> Column:
    return next(a.value for a in step.arguments if isinstance(a.value, Column))


def _sum(step: Node) -> Phrase:
    """The arithmetic, up to its equals sign."""
    formula = step.operator.formula if step.operator else ""
    if terms := cells_read(step):
        phrases = [
            _joined([_cited(term, named=False) for term in terms], " + "),
            (str(len(terms)),),
        ]
    else:
        phrases = [(_figure(a.value),) for a in step.arguments if isinstance(a.value, Datum)]
    return (*_filled(formula, phrases), " = ") if formula and len(terms) <= _MOST_NAMED else ()
