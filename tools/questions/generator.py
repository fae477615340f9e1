"""Pages with their questions, as records that are ready for JSON."""

from collections.abc import Iterator
from contextlib import suppress
from decimal import ROUND_HALF_UP, Decimal
from random import Random
from typing import Any

from questions import arithmetic, prose, ranking, tables  # noqa: F401 (they register categories)
from questions.categories import CATEGORIES, Answer
from questions.names import LANGUAGES, Name, members, word
from questions.pages import CURRENCIES, Page, Question
from questions.selection import Selection, UnfitError, need
from questions.wording import Phrase, Slot, Writer

Record = dict[str, Any]

QUESTIONS_PER_PAGE = 8
ENGLISH_SHARE = 0.55
SPOILED_SHARE = 0.13
BUILDERS = {
    tables.statement: 20,
    tables.income_statement: 6,
    tables.cross_table: 13,
    tables.key_figures: 5,
    tables.records: 18,
    tables.chart: 20,
    prose.form: 9,
    prose.passage: 9,
}


def generate(seed: int, count: int) -> Iterator[Record]:
    """Yield `count` pages. A page depends only on the seed and its own number."""
    for number in range(count):
        rng = Random(f"{seed}-{number}")
        foreign = rng.choice(LANGUAGES[1:])
        printed, asked = rng.choice([(foreign, foreign), (foreign, "en"), ("en", foreign)])
        if rng.random() < ENGLISH_SHARE:
            printed = asked = "en"
        currency = rng.choice(list(CURRENCIES)) if printed == "en" else "€"
        page = Page("table", printed, currency, units_in_cells=rng.random() < 0.5)
        build = rng.choices(list(BUILDERS), list(BUILDERS.values()))[0]
        build(rng, page)
        if build is tables.statement and rng.random() < 0.3:
            prose.add_figures(rng, page)
        yield {
            "id": f"generated-{seed}-{number}",
            "kind": page.kind,
            "language": printed,
            "title": page.title,
            "rows": page.rows,
            "head": page.head,
            "merged": page.merged,
            "text": page.text,
            "entries": page.entries,
            "colours": {k.printed(printed): v.printed("en") for k, v in page.colours.items()},
            "questions": _questions(rng, page, asked),
        }


def _questions(rng: Random, page: Page, language: str) -> list[Record]:
    count = min(len(page.questions), QUESTIONS_PER_PAGE // (2 if page.blocks else 1))
    found = [
        _plain(Writer(rng, language), page, each) for each in rng.sample(page.questions, count)
    ]
    weights = [category.weight for category in CATEGORIES.values()]
    while page.blocks and len(found) < QUESTIONS_PER_PAGE:
        with suppress(UnfitError):
            found.append(
                _on_figures(rng, page, language, rng.choices(list(CATEGORIES), weights)[0])
            )
    return list({record["question"]: record for record in found}.values())


def _record(writer: Writer, question: str, answer: str | None, category: str) -> Record:
    return {
        "question": writer.roughen(question),
        "language": writer.language,
        "answer": answer,
        "category": category,
    }


def _plain(writer: Writer, page: Page, question: Question) -> Record:
    if isinstance(question.phrase, Name):
        phrase = Phrase(writer.rng.choice(question.phrase.ways(writer.language)))
    else:
        phrase = Phrase(writer.wording(question.category), question.phrase.slots)
    answer = question.answer.printed(page.language) if question.answer else None
    return _record(writer, writer.sentence(phrase), answer, question.category)


def _on_figures(rng: Random, page: Page, language: str, key: str) -> Record:
    category, block = CATEGORIES[key], rng.choice(page.blocks)
    axes = [axis for axis in block.axes if axis.role in category.roles and len(axis.names) > 1]
    need(axes and (category.in_text or not block.in_text))
    s = Selection(rng, page, block, rng.choice(axes), category.totals)
    answer = category.solve(s)
    need(not (block.in_text and s.variant in ("all", "latest")))
    tags = "+-"[not s.up] + ("T" if s.axis.role == "period" else "L") + "C" * (page.kind == "chart")
    writer = Writer(rng, language, tags)
    for axis in block.axes:
        if axis.total == word("total") and axis.role == "entity":
            writer.replaced[word("total")] = Phrase("<all_together>")
    if page.kind == "chart" and isinstance(answer, Decimal | bool):
        writer.replaced |= _by_appearance(s)
    spoiled = _spoil(s, writer) if rng.random() < SPOILED_SHARE and "except" not in key else None
    slots = s.all_slots()
    slots |= _nouns(s, language, numeric=isinstance(answer, Decimal | int))
    question = writer.sentence(Phrase(writer.wording(key), slots))
    if isinstance(answer, Decimal) and answer != round(answer, 2) and rng.random() < 0.25:
        places = rng.randrange(3)
        answer = answer.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP)
        question = writer.append(question, f"<round_{places}>")
    text = None if spoiled in writer.mentioned else _answer_text(answer, page.language)
    return _record(writer, question, text, f"{key}/{s.variant}" if s.variant else key)


def _nouns(s: Selection, language: str, numeric: bool) -> dict[str, Slot]:
    """What the question calls the names along the axis: years, countries, or bars."""
    mark = word(s.page.mark)
    noun = s.axis.noun
    if s.page.kind == "chart" and len(s.block.axes) == 2 and s.page.mark != "line":
        noun = mark if s.rng.random() < (0.6 if numeric else 0.15) else noun
    singular, plural, which = noun.ways(language)
    slots: dict[str, Slot] = {"noun": singular, "nouns": plural, "which": f"{which} {singular}"}
    return slots | {"mark": mark.printed(language)}


def _by_appearance(s: Selection) -> dict[Name, Slot]:
    """Phrases that stand for some of a chart's names: a colour, or a place."""
    mark = word(s.page.mark)
    if s.page.colours and s.rng.random() < 0.4:
        return {
            name: Phrase("<coloured>", {"colour": colour, "mark": mark})
            for name, colour in s.page.colours.items()
        }
    if len(s.block.axes) > 2 or s.page.mark != "bar" or s.axis.role == "period":
        return {}
    start, end = s.rng.choice([("leftmost", "rightmost"), ("topmost", "bottommost")])
    places = {s.names[0]: start, s.names[-1]: end}
    if len(s.names) % 2:
        places[s.names[len(s.names) // 2]] = "middle"
    if s.rng.random() < 0.5:
        return {}
    return {name: Phrase(f"<{place}>") for name, place in places.items()}


def _spoil(s: Selection, writer: Writer) -> Name | None:
    """Have the writer put something that the page lacks for one name, and return that name."""
    axis = s.rng.choice(s.block.axes)
    name = s.a if axis is s.axis else s.fixed.get(axis.role)
    if name is None or name == axis.total or (name == s.a and s.variant == "except"):
        return None
    present = [each for block in s.page.blocks for axis in block.axes for each in axis.printed]
    present += s.block.attributes
    if axis.role != "period" and not name.proper and s.rng.random() < 0.3:
        qualifier = s.rng.choice(members("qualifiers"))
        writer.replaced[name] = Phrase("{a} {b}", {"a": name, "b": qualifier})
        return name
    other = s.rng.choice(axis.absent) if axis.absent else name
    if other in present or (axis.role != "period" and any(map(other.overlaps, present))):
        return None
    writer.replaced[name] = other
    return name


def _answer_text(answer: Answer, language: str) -> str:
    match answer:
        case bool():
            return "yes" if answer else "no"
        case Decimal():
            return f"{round(answer, 6).normalize() + 0:f}"
        case Name():
            return answer.printed(language)
        case list():
            return ", ".join(name.printed(language) for name in answer)
    return str(answer)
