"""Tables and charts with made-up figures."""

from decimal import Decimal
from itertools import product
from random import Random

from questions.names import Name, calendar, invent, load, members, parse, word
from questions.pages import Axis, Block, Measure, Page, measure_axis


def read_measures(keys: list[str]) -> dict[Name, Measure]:
    entries = [load("names")["measures"][key] for key in keys]
    return {parse(line): Measure(*rest) for line, *rest in entries}


def measure_name(key: str) -> Name:
    return parse(load("names")["measures"][key][0])


def period_axis(rng: Random, count: int, units: str = "year " * 5 + "quarter month") -> Axis:
    unit = rng.choice(units.split())
    pool = calendar(rng, unit)
    count = min(count, len(pool))
    start = rng.randint(0, len(pool) - count)
    names = pool[start : start + count]
    absent = pool[max(0, start - 2) : start] + pool[start + count : start + count + 2]
    return Axis("period", names, word(unit), absent)


def list_axis(rng: Random, key: str, count: int, role: str = "entity") -> Axis:
    pool = members(key)
    chosen = rng.sample(range(len(pool)), min(count, len(pool)))
    in_order = role == "item" or load("names")["lists"][key].get("ordered")
    names = [pool[index] for index in (sorted(chosen) if in_order else chosen)]
    noun = word(load("names")["lists"][key].get("noun", "item"))
    return Axis(role, names, noun, [name for name in pool if name not in names])


def fill(rng: Random, block: Block, negatives: float = 0) -> Block:
    """The block with figures that drift from period to period, and totals that add up."""
    periods = block.axis("period")
    steps = [[name] for name in periods.chronological] if periods else [[]]
    lists = [axis for axis in block.axes[1:] if axis is not periods]
    for name, measure in block.measures.items():
        for place in product(*(axis.names for axis in lists)):
            level = measure.high * rng.uniform(0.2, 0.9) ** 2
            sign = -1 if rng.random() < negatives else 1
            for step in steps:
                level = min(level * rng.uniform(0.75, 1.35), measure.high * rng.uniform(0.9, 1))
                digits = sign * max(1, round(level * 10**measure.places))
                key = frozenset([name, *place, *step])
                block.values[key] = Decimal(digits).scaleb(-measure.places)
        if len(lists) == 1 and len(lists[0].names) > 3 and rng.random() < 0.15:
            one, other = (
                frozenset([name, each, *steps[0]]) for each in rng.sample(lists[0].names, 2)
            )
            block.values[one] = block.values[other]
    for axis in block.axes:
        others = [other.printed for other in block.axes if other is not axis]
        for place in product(*others) if axis.total else ():
            parts = [block.value([*place, name]) for name in axis.names]
            if block.measures[place[0]].unit == "%":
                parts = _to_hundred(parts)
                block.values |= {
                    frozenset([*place, name]): part
                    for name, part in zip(axis.names, parts, strict=True)
                }
            block.values[frozenset([*place, axis.printed[-1]])] = sum(parts, Decimal(0))
    return block


def _to_hundred(parts: list[Decimal]) -> list[Decimal]:
    shares = [(part * 100 / sum(parts)).quantize(part) for part in parts]
    shares[shares.index(max(shares))] += 100 - sum(shares)
    return shares


def _money(rng: Random, page: Page) -> Measure:
    page.scale = rng.choice(["ones", "thousands", "thousands", "millions", "millions"])
    places = int(page.scale == "millions" and rng.random() < 0.5)
    return Measure("money", rng.choice([900, 9000] if places else [4000, 60000, 800000]), places)


def _reporting_periods(rng: Random) -> Axis:
    periods = period_axis(rng, rng.choice([2, 2, 3, 3, 3, 4, 5]), "year " * 7 + "quarter")
    if rng.random() < 0.7:
        periods.names.reverse()
        periods.latest_first = True
    return periods


def statement(rng: Random, page: Page) -> None:
    """Sections of a financial statement or of one of its notes, most of them with totals."""
    entry = rng.choice(load("names")["statements"])
    periods, money = _reporting_periods(rng), _money(rng, page)
    count = rng.randint(1, len(entry["sections"]))
    keys = sorted(rng.sample(entry["sections"], count), key=entry["sections"].index)
    with_totals = rng.random() < 0.8
    for key in keys:
        section = load("names")["lists"][key]
        heading, items = parse(section["heading"]), list_axis(rng, key, rng.randint(3, 6), "item")
        if with_totals:
            items.total = parse(section["total"]) if "total" in section else word("total")
        block = Block([measure_axis([heading]), items, periods], {heading: money})
        page.blocks.append(fill(rng, block, section.get("negatives", 0)))
    page.print_head(page.blocks[0], "", [periods])
    headed = count > 1 or rng.random() < 0.4
    for block in page.blocks:
        page.print_body(block, block.axes[:2] if headed else block.axes[1:2], [periods])
    title = parse(entry["title"]) if headed else page.blocks[0].axes[0].names[0]
    page.set_title(rng, title.printed(page.language))


def income_statement(rng: Random, page: Page) -> None:
    """An income statement in which each profit follows from the lines above it."""
    periods, money = _reporting_periods(rng), _money(rng, page)
    names, absent = list(members("income")), members("key_figures")
    block = Block([measure_axis(names, absent), periods], dict.fromkeys(names, money))
    fill(rng, block)
    for period in periods.names:
        left = block.value([names[0], period])
        for cost, profit in zip(names[1::2], names[2::2], strict=True):
            spent = (left * rng.randint(150, 650) / 1000).quantize(left)
            left -= spent
            block.values |= {frozenset([cost, period]): spent, frozenset([profit, period]): left}
    page.blocks.append(block)
    page.print_head(block, "", [periods])
    page.print_body(block, block.axes[:1], [periods])
    page.set_title(rng, word("income_statement").printed(page.language))


def topic_block(rng: Random, size: int, measures: int, periods: int) -> tuple[Block, list[str]]:
    """An unfilled block on some topic, and the attributes that its entities may have."""
    lists = load("names")["lists"]
    fitting = [key for key, entry in lists.items() if "measures" in entry]
    key = rng.choice([key for key in fitting if not (periods and lists[key].get("timeless"))])
    known = read_measures(lists[key]["measures"].split())
    names = rng.sample(list(known), min(measures, len(known)))
    axes = [measure_axis(names, known)]
    if size:
        axes.append(list_axis(rng, key, size))
    if periods:
        axes.append(period_axis(rng, periods, lists[key].get("periods", "year " * 5 + "quarter")))
    block = Block(axes, {name: known[name] for name in names})
    return block, lists[key].get("attributes", "").split()


def _add_total(rng: Random, block: Block, chance: float) -> None:
    entities = block.axis("entity")
    if entities and all(each.adds for each in block.measures.values()) and rng.random() < chance:
        entities.total = word("total")


def _print(rng: Random, page: Page, block: Block, down: list[Axis], across: list[Axis]) -> None:
    page.blocks.append(block)
    page.scale = rng.choice(["ones", "ones", "thousands", "millions"])
    noun = down[-1].noun.ways(page.language)[0]
    page.print_head(block, noun[0].upper() + noun[1:] if rng.random() < 0.85 else "", across)
    page.print_body(block, down, across)
    title = word(rng.choice(["overview", "summary"])).printed(page.language)
    if len(block.measures) == 1:
        title = page.label(block.axes[0].names[0], block)
    page.set_title(rng, title)


def cross_table(rng: Random, page: Page) -> None:
    """Entities against periods, with further measures as sections or as an upper header."""
    count = rng.choice([1, 1, 2, 2, 3])
    block, _ = topic_block(rng, rng.randint(3, 9 - count), count, rng.randint(2, 6 - count))
    _add_total(rng, block, 0.5)
    measures, entities, periods = fill(rng, block).axes
    layouts = [([entities], [periods])] * 3 + [([periods], [entities])]
    if len(measures.names) > 1:
        layouts = [
            ([measures, entities], [periods]),
            ([entities, measures], [periods]),
            ([periods, entities], [measures]),
            ([entities], [measures, periods]),
            ([entities], [periods, measures]),
        ]
    _print(rng, page, block, *rng.choice(layouts))


def key_figures(rng: Random, page: Page) -> None:
    """Unlike measures against periods."""
    block, _ = topic_block(rng, 0, rng.randint(2, 7), rng.randint(3, 7))
    down, across = rng.sample(fill(rng, block).axes, 2)
    _print(rng, page, block, [down], [across])


def records(rng: Random, page: Page) -> None:
    """A row for each entity, with columns of text and columns of figures."""
    block, keys = topic_block(rng, rng.randint(4, 14), rng.randint(2, 4), 0)
    measures, entities = block.axes
    for key in rng.sample(keys, min(len(keys), rng.randint(1, 3))):
        line, kind = load("names")["attributes"][key]
        few = [invent(rng, kind) for _ in range(4)] if kind in load("names")["lists"] else []
        block.attributes[parse(line)] = {
            name: rng.choice(few) if few else invent(rng, kind) for name in entities.names
        }
    _add_total(rng, block, 0.4)
    _print(rng, page, fill(rng, block), [entities], [measures])


def chart(rng: Random, page: Page) -> None:
    """The data of a bar, line or pie chart, with its colours."""
    page.kind, page.units_in_cells = "chart", False
    length, series = rng.randint(2, 12), rng.choice([0, 0, 0, 2, 2, 3, 4])
    over_time = rng.random() < 0.45
    block, _ = topic_block(rng, *((series, 1, length) if over_time else (length, 1, series)))
    measures, *rest = fill(rng, block).axes
    if over_time:
        rest.reverse()
    _print(rng, page, block, rest[:1], rest[1:] or [measures])
    if not series and rng.random() < 0.6:
        page.rows[0][1] = "Value"
    page.mark = rng.choice(["bar", "line"] if over_time else ["bar", "bar", "slice"])
    if series and page.mark == "slice":
        page.mark = "bar"
    coloured = rest[-1].names
    if len(coloured) <= 7 and (series or (not over_time and rng.random() < 0.7)):
        colours = rng.sample(members("colours"), len(coloured))
        page.colours = dict(zip(coloured, colours, strict=True))
