"""What a generated page holds: its figures, and how they are printed."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import product
from random import Random

from questions.names import Name, word
from questions.wording import Phrase, Writer, write_number

CURRENCIES = {"$": "dollars", "€": "euros", "£": "pounds"}
SCALES = {"ones": 1, "thousands": 10**3, "millions": 10**6, "billions": 10**9}


@dataclass
class Axis:
    """Names that figures are filed under, in printed order.

    The role is "measure" (revenue, weight), "entity" (a country, a person), "item" (a line of a
    statement) or "period". `absent` holds names of the same kind that the page lacks.
    """

    role: str
    names: list[Name]
    noun: Name
    absent: list[Name] = field(default_factory=list)
    total: Name | None = None
    latest_first: bool = False

    @property
    def printed(self) -> list[Name]:
        return [*self.names, self.total] if self.total else self.names

    @property
    def chronological(self) -> list[Name]:
        return self.names[::-1] if self.latest_first else self.names


@dataclass(frozen=True)
class Measure:
    """What the figures of one measure are like. The unit "money" takes the page's scale."""

    unit: str = "money"
    high: int = 90000
    places: int = 0
    adds: bool = True


@dataclass
class Block:
    """One figure for every combination of its axes' names; the first axis holds the measures."""

    axes: list[Axis]
    measures: dict[Name, Measure]
    values: dict[frozenset[Name], Decimal] = field(default_factory=dict)
    attributes: dict[Name, dict[Name, Name]] = field(default_factory=dict)
    planned: dict[frozenset[Name], Decimal] = field(default_factory=dict)
    in_text: bool = False

    def value(self, names: Iterable[Name]) -> Decimal:
        return self.values[frozenset(names)]

    def axis(self, *roles: str) -> Axis | None:
        return next((axis for axis in self.axes if axis.role in roles), None)


@dataclass(frozen=True)
class Question:
    """A question with a known answer that needs no arithmetic."""

    category: str
    phrase: Phrase | Name
    answer: Name | None


@dataclass
class Page:
    kind: str
    language: str
    currency: str
    scale: str = "ones"
    units_in_cells: bool = False
    title: str = ""
    rows: list[list[str]] = field(default_factory=list)
    head: int = 0
    merged: list[list[int]] = field(default_factory=list)
    text: list[str] = field(default_factory=list)
    entries: list[dict[str, str]] = field(default_factory=list)
    colours: dict[Name, Name] = field(default_factory=dict)
    mark: str = "bar"
    blocks: list[Block] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)

    def figure(self, value: Decimal, measure: Measure, with_unit: bool) -> str:
        """A figure as this page prints it."""
        digits = write_number(abs(value), self.language)
        if self.kind == "chart":
            digits = write_number(abs(value), self.language, grouped=False)
        if with_unit and measure.unit in ("money", "price"):
            before = self.language in ("en", "nl")
            digits = f"{self.currency}{digits}" if before else f"{digits} {self.currency}"
        elif with_unit and measure.unit:
            digits += "%" if measure.unit == "%" and self.language == "en" else f" {measure.unit}"
        if value >= 0:
            return digits
        return f"({digits})" if self.language == "en" and self.kind == "table" else f"-{digits}"

    def label(self, name: Name, block: Block) -> str:
        """A name as a header, with its unit if the cells do not carry it."""
        unit = block.measures[name].unit if name in block.measures else ""
        unit = {"money": "", "price": self.currency}.get(unit, unit)
        suffix = f" ({unit})" if unit and not self.units_in_cells else ""
        return name.printed(self.language) + suffix

    def set_title(self, rng: Random, title: str) -> None:
        """Give the page its title, with a note of the scale if it prints money."""
        self.title = title
        units = {measure.unit for block in self.blocks for measure in block.measures.values()}
        if "money" in units and self.scale != "ones":
            slots = {
                "scale": Phrase(f"<{self.scale}>"),
                "money": Phrase(f"<{CURRENCIES[self.currency]}>"),
                "sign": self.currency,
            }
            self.title += f" ({Writer(rng, self.language).write(Phrase('<scale_note>', slots))})"

    def print_head(self, block: Block, corner: str, across: list[Axis]) -> None:
        columns = list(product(*(axis.printed for axis in across)))
        left = [corner, *(name.printed(self.language) for name in block.attributes)]
        self.head = len(across)
        self.rows = [left + [self.label(column[-1], block) for column in columns]]
        if len(across) == 2:
            width, top = len(across[1].printed), [""] * len(left)
            for name in across[0].printed:
                self.merged.append([0, len(top), 0, len(top) + width - 1])
                top += [self.label(name, block)] + [""] * (width - 1)
            self.rows.insert(0, top)

    def print_body(self, block: Block, down: list[Axis], across: list[Axis]) -> None:
        """Add the block's rows. Of two axes down the page, the first makes the sections."""
        columns = list(product(*(axis.printed for axis in across)))
        unprinted = [axis.names[0] for axis in block.axes if axis not in down + across]
        for row in product(*(axis.printed for axis in down)):
            if len(down) == 2 and row[1] == down[1].names[0]:
                self.rows.append([self.label(row[0], block)] + [""] * (len(self.rows[0]) - 1))
            cells = [self.label(row[-1], block)]
            for values in block.attributes.values():
                cells.append(values[row[-1]].printed(self.language) if row[-1] in values else "")
            for column in columns:
                names = [*row, *column, *unprinted]
                measure = next(block.measures[name] for name in names if name in block.measures)
                edge = row[-1] in (down[-1].names[0], down[-1].total)
                with_unit = self.units_in_cells and (edge or measure.unit != "money")
                cells.append(self.figure(block.value(names), measure, with_unit))
            self.rows.append(cells)


def measure_axis(names: list[Name], absent: Iterable[Name] = ()) -> Axis:
    return Axis("measure", names, word("item"), [name for name in absent if name not in names])
