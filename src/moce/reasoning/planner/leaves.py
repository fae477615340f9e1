"""What plans start from: a page's rows, columns, entries and quoted values, each with its names."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from moce.documents.layout import Passage
from moce.documents.structure import structure
from moce.evidence.dates import is_year
from moce.evidence.notation import rivals
from moce.evidence.records import Cell, Record, Table, TextLine
from moce.evidence.scene import Scene
from moce.evidence.values import read_amount, read_value, squash
from moce.reasoning.language.identify import clearly_not
from moce.reasoning.operators.operands import Column, Datum, Operand, Rows, View, date_key
from moce.reasoning.planner.quotations import quotations

ROLES = (
    *("label", "section", "value", "word", "header", "outer header", "own header", "title"),
    *("colour", "sample", "key", "heading", "before", "after", "date", "sentence", "given"),
)
"""How a name stands to the thing that it names."""

BOX = "whether"
"""The wording of a check box begins so."""
_SAMPLES = 3
_NEAR = 7
"""In words, around a value in a sentence."""


class Name(NamedTuple):
    role: str
    text: str


class Leaf(NamedTuple):
    kind: str
    value: Operand
    words: str
    """How a plan refers to it."""
    names: tuple[Name, ...]
    scene: int = 0
    by: Column | None = None
    """The column whose values chose these rows."""
    sureness: float = 1.0
    doubts: tuple[str, ...] = ()


def _names(**texts: Sequence[str]) -> tuple[Name, ...]:
    return tuple(Name(r.replace("_", " "), t) for r, some in texts.items() for t in some if t)


def sources_of(scenes: Sequence[Scene]) -> list[tuple[Scene, list[Leaf]]]:
    """The leaves of each table, and of each page's text."""
    tables = [(scene, table_leaves(table)) for scene in scenes for table in tables_of(scene)]
    pages = [(s, text_leaves(s.lines)) for s in scenes if s.lines and s.genre == "document"]
    return [(scene, leaves) for scene, leaves in (*tables, *pages) if leaves]


def tables_of(scene: Scene) -> list[Table]:
    drawn = [scene.table] if scene.table and scene.table not in scene.printed_tables else []
    printed = scene.printed_tables if scene.genre != "chart" or not drawn else ()
    # Keys beside their values come out as a table with no header. They are read as entries.
    return [
        t
        for t in (*drawn, *printed)
        if t.items and (any(t.series) or len(t.series) > 1 or not t.printed)
    ]


@lru_cache(maxsize=32)
def table_leaves(table: Table) -> list[Leaf]:
    """Down the rows, and also along them where the cells are numbers."""
    numeric = 2 * sum(cell.number is not None for cell in table.items) >= len(table.items)
    numbers = _unsettled(table)
    views = [
        View(table, across, numbers)
        for across in (False, True)[: 1 + (numeric and len(table.series) > 1)]
    ]
    return [leaf for view in views for leaf in (*_columns(view), *_rows(view))]


def _unsettled(table: Table) -> dict[Cell, float]:
    """The cells that may stand for another number, each with the likelier one."""
    numbers = {cell: cell.number or 0 for cell in rivals(table.items)}
    grouped = {cell: a for cell in numbers if (a := read_amount(cell.text)) and a.open}
    # Only in English is "1.234" no thousand.
    if grouped and clearly_not("en", " ".join((table.title, *table.series, *table.labels))):
        numbers |= {cell: amount.value(",") for cell, amount in grouped.items()}
    return numbers


def _columns(view: View) -> Iterator[Leaf]:
    title = [view.table.title]
    for column in view.columns:
        if column.filled:
            sample = " ".join(cell.text[:30] for cell in column.filled[:_SAMPLES])
            path, corner = column.path, [view.table.corner] * view.across
            names = _names(header=path[-1:], outer_header=path[:-1], own_header=corner)
            names += _names(colour=[column.colour], title=title, sample=[sample])
            unnamed = "the name" if column.naming else "the value"
            words = " ".join(filter(None, (*path, column.colour))) or unnamed
            yield Leaf("measure" if column.ordered else "text column", column, words, names)


def _rows(view: View) -> Iterator[Leaf]:
    corner = [] if view.across else [view.table.corner]
    every = tuple(range(len(view.paths)))
    noun = "all columns" if view.across else "all rows"
    yield Leaf(
        "all rows", Rows(view, every), noun, _names(own_header=corner, title=[view.table.title])
    )
    single = "row across" if view.across else "row"
    groups: dict[tuple[Name, Column | None], list[int]] = {}
    for row, (path, swatch) in enumerate(zip(view.paths, view.swatches, strict=True)):
        colour = [swatch.colour] if swatch else []
        names = _names(label=path[-1:], section=path[:-1], colour=colour)
        words = " ".join((*path, *colour)) or "the row with no name"
        yield Leaf(single, Rows(view, (row,)), words, names + _names(own_header=corner))
        for name in dict.fromkeys(names):
            groups.setdefault((name, None), []).append(row)
    for column in () if view.across else view.columns:
        for row, cell in enumerate(column.cells):
            if cell and not column.naming:
                groups.setdefault((Name("value", cell.text), column), []).append(row)
    for (name, by), rows in groups.items():
        if by or 1 < len(rows) < len(every):
            yield chosen_rows(view, name, by, rows)


def chosen_rows(view: View, name: Name, by: Column | None, rows: Sequence[int]) -> Leaf:
    """The rows that have a name, or that have a value or a word in the column `by`."""
    header = " ".join(by.path) if by else ""
    verb = "has" if name.role == "word" else "is"
    words = f"rows where {header or 'the name'} {verb} {name.text}" if by else name.text
    kind = "group" if len(rows) > 1 else "row across" if view.across else "row"
    return Leaf(kind, Rows(view, tuple(rows)), words, (name, *_names(own_header=[header])), by=by)


def _datum(text: str, records: tuple[Record, ...], name: str, when: float | None) -> Datum:
    amount = read_value(text).amount
    if amount is None or is_year(text):
        return Datum(text, records=records, name=name)
    number = Decimal(repr(amount.value())).scaleb(-amount.scale).normalize()
    return Datum(text, number, amount.unit or amount.currency, amount.scale, when, records, name)


@lru_cache(maxsize=32)
def text_leaves(lines: tuple[TextLine, ...]) -> list[Leaf]:
    page, leaves = structure(lines), []

    def printing(*passages: Passage) -> tuple[TextLine, ...]:
        return tuple(dict.fromkeys(lines[place[0]] for one in passages for place in one.places))

    for entry in page.entries:
        key, headings = entry.key.text.strip(" :"), [one.text for one in entry.headings[:2]]
        datum = _datum(entry.value.text, printing(entry.value, entry.key), key, date_key(key))
        words = "the entry " + ", ".join([key, *headings[:1]])
        names = _names(key=[key], heading=headings, sample=[entry.value.text[:60]])
        leaves.append(Leaf("entry", datum, words, names, 0, None, entry.probability, entry.doubts))
    for address in page.addresses:
        over = [place for place in (address.key, *address.lead) if place]
        whose = [page.neighbours.text(place).strip(" :") for place in over]
        text = " ".join(map(page.neighbours.text, address.places))
        datum = Datum(
            text,
            records=tuple(lines[place[0]] for place in (*address.places, *over)),
            name="the address",
        )
        names = _names(key=["address"], heading=whose, sample=[text[:60]])
        leaves.append(Leaf("entry", datum, f"the entry {', '.join(['address', *whose])}", names))
    for group in page.option_groups:
        keys = [page.neighbours.text(group.key).strip(" :")] if group.key else []
        # Where no box of several is marked, the choice was left open, which is not a no.
        left_open = len(group.options) > 1 and not any(option.marked for option in group.options)
        # Boxes that are labelled yes and no are answered by their group's own entry.
        labels = (squash(page.neighbours.text(option.label)) for option in group.options)
        for option in () if "no" in labels else group.options:
            label, said = (
                page.neighbours.text(option.label).strip(" :"),
                "yes" if option.marked else "no",
            )
            records = tuple(dict.fromkeys((lines[option.line], lines[option.label[0]])))
            datum = Datum(said, records=records, name=f'the box "{label}"')
            words, names = (
                f"{BOX} {' '.join(keys)} {label} is marked",
                _names(key=[label], heading=keys, sample=[said]),
            )
            doubts = ("none of the boxes is marked",) * left_open
            leaves.append(Leaf("entry", datum, words, names, doubts=doubts))
    for sentence in page.sentences:
        text, headings = sentence.text, [one.text for one in sentence.headings[:1]]
        for start, end, date in quotations(text):
            own = (lines[place[0]] for place in sentence.within(start, end))
            records = tuple(dict.fromkeys((*own, *printing(sentence))))
            before, after = text[:start].split(), text[end:].split()
            names = _names(before=[" ".join(before[-_NEAR:])], after=[" ".join(after[:_NEAR])])
            names += _names(
                date=[date], sentence=[text], heading=headings, sample=[text[start:end]]
            )
            words = " ".join([*before[-3 * _NEAR :], f"[{text[start:end]}]", *after[: 2 * _NEAR]])
            datum = _datum(text[start:end], records, "", date_key(date))
            leaves.append(Leaf("quoted", datum, f'"{words}"', names))
    return leaves
