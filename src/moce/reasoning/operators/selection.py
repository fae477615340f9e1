"""Some cells of a table, as the result of a step."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from moce.evidence.notation import rivals
from moce.evidence.records import Cell, Record, Table
from moce.evidence.scene import Scene
from moce.evidence.values import MAYBE_SCALES, format_number, read_amount
from moce.reasoning.operators.plan import Inapplicable, Phrase, Result

_TELLING = re.compile(r"[A-Z][a-z]{2}|\w \w|\+|^[A-Z]$")
"""What follows a number and is more than a unit, as in "12 Broadway", "65+" and "4A"."""
_rivals = lru_cache(maxsize=16)(rivals)


def table_of(scene: Scene) -> Table:
    if scene.table is None:
        raise Inapplicable
    return scene.table


def unsettled(scene: Scene, cells: Sequence[Cell]) -> dict[Cell, float]:
    """Those of the cells that may stand for another number, and that number."""
    # Hashing a whole table for each of a search's plans would be slow, and few cells need it.
    amounts = (read_amount(cell.text) for cell in cells)
    if not any(a and (a.open or a.unit in (*MAYBE_SCALES, "CR", "DR")) for a in amounts):
        return {}
    others = _rivals(table_of(scene).items, scene.lines or ())
    return {cell: others[cell] for cell in cells if cell in others}


def derived(cell: Cell, number: float) -> Cell:
    """A computed figure in a cell's place. It is not in the table, so it is never cited."""
    return replace(cell, text=format_number(number), number=number, box=None, check="derived")


def selection(scene: Scene, chosen: Sequence[Cell]) -> Result:
    if not chosen:
        raise Inapplicable
    name = listed(table_of(scene), chosen)
    if len(chosen) > 1:
        return Result(name, items=tuple(chosen))
    (cell,) = chosen
    if cell.number is None:
        return Result(name, "label", cell.text, items=(cell,))
    # An answer has no unit, but the M of "3.2M" and the CR of "12 CR" are part of the number.
    amount = read_amount(cell.text)
    marked = amount and (
        amount.scale or amount.unit in ("CR", "DR") or _TELLING.search(amount.unit)
    )
    rescaled = amount and abs(cell.number) not in {float(n) for n in amount.readings.values()}
    printed = cell.check != "derived" and (marked or rescaled or unsettled(scene, chosen))
    answer = cell.text if printed else format_number(cell.number, places=10)
    return Result(name, "number", answer, cell.number, (cell,))


def listed(table: Table, chosen: Sequence[Cell]) -> Phrase:
    if len(chosen) > 6:
        return (f"{len(chosen)} values",)
    phrase: list[str | Record] = []
    for cell in chosen:
        name = ", ".join(filter(None, [cell.label, cell.series if len(table.series) > 1 else ""]))
        phrase += [" and " if phrase else "", f"{cell.text} ({name})" if name else cell.text]
        phrase += [] if cell.check == "derived" else [" ", cell]
    return tuple(phrase)
