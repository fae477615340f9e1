"""Forms and running text."""

from decimal import Decimal
from random import Random

from questions.names import Name, invent, load, parse, word
from questions.pages import Block, Page, Question, measure_axis
from questions.tables import fill, list_axis, period_axis, read_measures
from questions.wording import SLOT, Phrase, Slot, Writer


def form(rng: Random, page: Page) -> None:
    """Keys and values under headings, with questions on present and absent keys."""
    page.kind = "form"
    data = load("forms")
    entry = rng.choice(data["forms"])
    page.title = parse(entry["title"]).printed(page.language)
    sections = [
        (parse(data["headings"][key]), keys.split()) for key, keys in entry["parts"].items()
    ]
    chosen = [
        (heading, key)
        for heading, keys in sections
        for key in sorted(rng.sample(keys, rng.randint(3, min(5, len(keys)))), key=keys.index)
    ]
    printed = [key for _, key in chosen]
    values = {place: invent(rng, data["keys"][place[1]][0]) for place in chosen}
    for heading, keys in sections:
        for key in keys:
            _, line, meanings = data["keys"][key]
            name, value = parse(line), values.get((heading, key))
            if value:
                texts = (each.printed(page.language) for each in (name, value, heading))
                page.entries.append(dict(zip(("key", "value", "heading"), texts, strict=True)))
            elif rng.random() < 0.8:
                continue
            if value and list(values.values()).count(value) > 1:
                continue
            alone = printed.count(key) == int(value is not None)
            slots: dict[str, Slot] = {"key": name, "heading": heading}
            if not alone or rng.random() < 0.15:
                question = Question("field_under", Phrase("", slots), value)
            elif rng.random() < 0.55:
                question = Question("field_by_meaning", parse(meanings), value)
            else:
                question = Question("field", Phrase("", slots), value)
            page.questions.append(question)


def passage(rng: Random, page: Page) -> None:
    """A page of paragraphs alone."""
    page.kind, page.scale = "text", rng.choice(["ones", "millions"])
    page.title = word(rng.choice(["overview", "summary"])).printed(page.language)
    add_figures(rng, page)
    for story in rng.sample(load("forms")["stories"], rng.randint(1, 2)):
        _add_story(rng, page, story["text"], story["slots"], story["questions"])
    rng.shuffle(page.text)


def add_figures(rng: Random, page: Page) -> None:
    """Add paragraphs that give figures for two periods, or for several entities."""
    known = read_measures(load("names")["in_text"].split())
    taken = [name for block in page.blocks for axis in block.axes for name in axis.names]
    free = [name for name in known if not any(name.overlaps(other) for other in taken)]
    names = rng.sample(free, rng.randint(2, 3))
    absent = free if page.kind == "text" else []
    if rng.random() < 0.7:
        axis = period_axis(rng, 2, "year")
        shared = page.blocks[0].axis("period") if page.blocks else None
        if shared:
            axis.names, axis.noun, axis.absent = shared.chronological[-2:], shared.noun, []
    else:
        axis = list_axis(rng, rng.choice(["companies", "regions", "segments"]), 2)
    measures = {name: known[name] for name in names}
    block = fill(rng, Block([measure_axis(names, absent), axis], measures, in_text=True))
    page.blocks.append(block)
    page.text.append(" ".join(_sentence(rng, page, block, name) for name in names))


def _sentence(rng: Random, page: Page, block: Block, name: Name) -> str:
    axis, measure = block.axes[1], block.measures[name]
    first, second = (block.value([name, each]) for each in axis.names)
    other = (second * rng.choice([70, 85, 120, 140]) / 100).quantize(second)

    def amount(value: Decimal) -> Phrase:
        if measure.unit != "money" or page.scale == "ones":
            return Phrase("{n}", {"n": page.figure(value, measure, True)})
        slots: dict[str, Slot] = {"n": value, "sign": page.currency}
        return Phrase("<amount>", slots | {"scale": Phrase(f"<{page.scale[:-1]}>")})

    slots: dict[str, Slot] = {"m": name, "a": axis.names[0], "b": axis.names[1]}
    slots |= {"u": amount(first), "v": amount(second), "w": amount(other)}
    category = "text_periods" if axis.role == "period" else "text_entities"
    if axis.role == "period" and (rng.random() < 0.3 or first == second):
        category = "text_planned"
        block.planned[frozenset([name, axis.names[1]])] = other
    writer = Writer(rng, page.language, "+" if second > first else "-", exact=True)
    return writer.sentence(Phrase(writer.wording(category), slots))


def _add_story(
    rng: Random, page: Page, text: str, kinds: dict[str, str], questions: dict[str, str]
) -> None:
    """Add a paragraph of names and dates. A question on a slot that it lacks has no answer."""
    values: dict[str, Name] = {}
    for slot, kind in kinds.items():
        while (value := invent(rng, kind)) in values.values():
            pass
        values[slot] = value
    template = rng.choice(parse(text).ways(page.language))
    page.text.append(SLOT.sub(lambda found: values[found[1]].printed(page.language), template))
    for slot, line in questions.items():
        if slot in values or rng.random() < 0.5:
            page.questions.append(Question("story", parse(line), values.get(slot)))
