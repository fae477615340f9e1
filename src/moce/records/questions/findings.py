"""The value that a question asks for, with the lines and the working that show it."""

import datetime
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from rapidfuzz import fuzz

from moce.evidence.dates import DATE, read_date, unaccented
from moce.evidence.values import CURRENCY, squash
from moce.records.fields import Choice
from moce.records.questions.intents import Intent, exact_intent, is_filler, unknown_words
from moce.records.read import Reading
from moce.records.record import Entry, Place
from moce.records.vocabulary import Concepts
from moce.schema.backend import Embedder

_QUOTED = re.compile(
    r"""["\u201c\u201e«](.+)["\u201d\u201c»]|(?<!\w)['\u2018](.+)['\u2019](?!\w)"""
)
_WORD = re.compile(r"[^\W_]+")
_GENERIC = {"amount", "total", "spend", "name", "seller", "date", "number", "issue"}
_CLOSE_ITEM = 0.6
_LISTED = 4
_LONG_NAME = 12


@dataclass(frozen=True)
class Finding:
    answer: str | None
    """As printed, without its currency. `None` says that the document has no such value."""
    subject: str
    """What it is: "the total"."""
    entries: tuple[Entry, ...]
    """Those that it rests on, its own first."""
    work: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    confidence: float = 0.0


def find_field(reading: Reading, intent: Intent) -> Finding | None:
    role = next(
        (r for r in intent.roles if reading.fields[r].value is not None or reading.chosen[r].spans),
        intent.roles[0],
    )
    choice, entry = reading.chosen[role], reading.fields[role]
    subject = f"the {role.replace('_', ' ')}"
    if entry.value is None and not choice.spans:
        if role in ("credits", "debits") and reading.kind == "statement":
            return _sum_of(reading, _side(reading, "_in" if role == "credits" else "_out"), subject)
        basis = reading.fields["closing" if reading.kind == "statement" else "total"]
        work = (f"the {reading.kind}'s sums hold, and nothing in it gives {subject}",)
        absent = Finding(None, subject, (basis,), work, (), entry.confidence or 0)
        return absent if entry.support == "supported" else None
    if not choice.spans or _has_own_key(reading, choice, intent.concepts):
        return None
    found = _found(reading, role, choice, subject)
    stands_in = role != intent.roles[0] and any(
        reading.chosen[r].value for r in ("paid", "discount")
    )
    return replace(
        found, doubts=(*found.doubts, *[f"it is {subject}, which may differ"] * stands_in)
    )


def find_in_list(reading: Reading, intent: Intent) -> Finding | None:
    rows = _side(reading, intent.name)
    if not rows or (intent.name.endswith(("_in", "_out")) and reading.kind != "statement"):
        return None
    entries = tuple(reading.items[at]["amount"] for at in rows)
    doubts, noun = _incomplete(reading), "transactions" if reading.kind == "statement" else "items"
    if intent.name.startswith("count"):
        counts = [reading.rows[at].get("quantity", Choice(Decimal(1))).value for at in rows]
        plain = all(count == 1 for count in counts) and all(_amount(reading, at) > 0 for at in rows)
        if noun == "items" and not plain:
            doubts += ("rows were counted, and not pieces",)
        work = (f"the number of {noun} that are listed is {len(rows)}",)
        return Finding(
            str(len(rows)), f"the number of {noun}", entries, work, doubts, _least(entries)
        )
    pick = max if intent.name.startswith("largest") else min
    at = pick(rows, key=lambda at: abs(_amount(reading, at)))
    priced = intent.concepts & {"amount", "price"} or noun == "transactions"
    role = "amount" if priced and "which_row" not in intent.concepts else "description"
    if role == "amount" and "price" in intent.concepts and "unit_price" in reading.rows[at]:
        role = "unit_price"
    found = _cell(reading, at, role)
    if found is None:
        return None
    if noun == "items" and at != pick(rows, key=lambda n: abs(_price(reading, n))):
        doubts += ("another item comes first by its unit price",)
    extreme, size = intent.name.partition("_")[0], reading.items[at]["amount"].text
    work = (f"of {len(rows)} {noun}, the {extreme} is {size}",)
    return replace(found, work=work, doubts=found.doubts + doubts)


def find_item(reading: Reading, question: str, embedder: Embedder) -> Finding | None:
    """Something about the rows that the question names by their words or their date."""
    rows, dated = list(range(len(reading.rows))), DATE.search(question)
    if dated and reading.kind == "statement":
        days = {tuple(day) for day in read_date(dated[0]).values()}
        rows = [at for at in rows if _day(reading, at) in days]
        question = question.replace(dated[0], " ")
    named = [(*match, at) for at in rows for match in _naming(question, _name(reading, at))]
    doubts: tuple[str, ...] = ()
    if not named and dated and (intent := exact_intent(question, ["items"])):
        named = [(1.0, intent, at) for at in rows]
    if not named and (guess := _by_meaning(reading, rows, question, embedder)):
        named, doubts = [guess], ("the row was matched by its meaning alone",)
    if not named:
        return None
    best, intent, _ = max(named, key=lambda match: match[0])
    rows = [at for fit, _, at in named if fit == best or best < 1]
    if reading.kind == "statement" and (sides := intent.concepts & {"credit", "debit"}):
        rows = [at for at in rows if at in _side(reading, "_in" if "credit" in sides else "_out")]
    role = intent.name
    if role == "unit_price" and all(_price(reading, at) == _amount(reading, at) for at in rows):
        role = "amount"
    found = [cell for at in rows if (cell := _cell(reading, at, role))]
    if not found:
        return None
    summed = len(found) > 1 and role == "amount"
    if summed and reading.kind == "statement" and intent.concepts & {"total", "spend"}:
        return _sum_of(reading, rows, "what those rows come to")
    if summed or len({cell.answer for cell in found}) > 1:
        doubts += (f"{len(found)} rows fit the question",)
    return replace(found[0], doubts=found[0].doubts + doubts)


def _found(reading: Reading, place: Place, choice: Choice, subject: str) -> Finding:
    """A date is quoted as printed, so it does not matter which of its parts is the day."""
    quoted = replace(choice, doubts=(), rivals=_others(choice)) if choice.spans[0].dates else choice
    entry = reading.judge.entry(place, quoted)
    checks = [c for c in reading.checks if c.holds and place in c.places and len(c.places) > 2][:2]
    terms = [reading.fields[p] for check in checks[:1] for p in check.places if isinstance(p, str)]
    answer = entry.text if entry.text and place != "currency" else str(entry.value)
    if isinstance(entry.value, Decimal):
        answer = CURRENCY.sub("", answer).replace("- ", "-").strip(" +")
    work = (f"the sums agree: {'; '.join(check.text for check in checks)}",) if checks else ()
    return Finding(answer, subject, (entry, *terms), work, entry.doubts, entry.confidence or 0)


def _others(choice: Choice) -> tuple[Choice, ...]:
    return tuple(rival for rival in choice.rivals if rival.spans != choice.spans)


def _has_own_key(reading: Reading, choice: Choice, asked: Concepts) -> bool:
    """Whether another value has the very key that was asked for, such as "Gross total"."""
    printout, specific = reading.printout, asked - _GENERIC
    own = printout.keys.get(choice.spans[0])
    if (
        not specific
        or not own
        or specific <= printout.key(own.left or own.lead or own.above).concepts
    ):
        return False
    return any(
        span.kind == choice.spans[0].kind == "number"
        and span.number != choice.value
        and (key := printout.key(keys.left)).known == 1
        and key.concepts - _GENERIC == specific
        and ("total" in key.concepts or "total" not in asked)
        for span, keys in printout.keys.items()
    )


def _cell(reading: Reading, at: int, role: str) -> Finding | None:
    choice = reading.rows[at].get(role)
    if choice is None or not choice.spans:
        return None
    subject = f'the {role.replace("_", " ")} of "{_name(reading, at)}"'
    found = _found(reading, (at, role), choice, subject)
    answer = found.answer
    if answer and role == "amount" and reading.kind == "statement":
        answer = re.sub(r"[-\u2212()]| ?[CD][Rr]$", "", answer)
    entries = (found.entries[0], reading.items[at]["description"])
    return replace(found, answer=answer, entries=entries)


def _sum_of(reading: Reading, rows: Sequence[int], subject: str) -> Finding | None:
    sizes = [abs(_amount(reading, at)) for at in rows]
    if not sizes:
        return None
    terms = (
        " plus ".join(map(str, sizes)) if len(sizes) <= _LISTED else f"the sum of {len(sizes)} rows"
    )
    entries = tuple(reading.items[at]["amount"] for at in rows)
    doubts = _incomplete(reading) + tuple(doubt for entry in entries for doubt in entry.doubts)
    if len({_amount(reading, at) > 0 for at in rows}) > 1:
        doubts += ("the rows have both money in and money out",)
    return Finding(
        str(sum(sizes)), subject, entries, (f"{terms} is {sum(sizes)}",), doubts, _least(entries)
    )


def _naming(question: str, name: str) -> Iterator[tuple[float, Intent]]:
    """How much of a row's name the question has, and what the rest of it asks."""
    if quoted := _QUOTED.search(question):
        asked, own = squash(unaccented(quoted[1] or quoted[2])), squash(unaccented(name))
        same = fuzz.ratio(asked, own) >= 90 and re.findall(r"\d{2,}", asked) == re.findall(
            r"\d{2,}", own
        )
        share = (
            1.0 if asked == own else 0.99 if same else len(asked) / len(own or "-") * (asked in own)
        )
        # The rest of a long name may not have been read as a part of it.
        share = share or 0.5 * (len(own) > _LONG_NAME and asked.startswith(own))
        rest = question.replace(quoted[0], " ")
    else:
        words = _WORD.findall(unaccented(name).casefold())
        taken = [w for w in _WORD.findall(question) if any(_alike(w, word) for word in words)]
        telling = [word for word in taken if not is_filler(word, question)]
        share = min(len(taken) / len(words), 1) if telling else 0
        rest = _WORD.sub(lambda word: "" if word[0] in taken else word[0], question)
        # A row called "Delivery of tiles" does not answer "How much was delivery?".
        share *= share > 0.5 or bool(unknown_words(" ".join(telling)))
    if share and (intent := exact_intent(rest, ["items"])):
        yield share, intent


def _alike(asked: str, printed: str) -> bool:
    """The same word, but for a plural, an ending, or a slip of OCR in a long one."""
    asked = unaccented(asked).casefold()
    short, long = sorted((asked, printed), key=len)
    inflected = long.startswith(short) and len(long) - len(short) <= (len(short) - 2) // 2
    return asked == printed or (asked.isalpha() and (inflected or fuzz.ratio(asked, printed) >= 88))


def _by_meaning(
    reading: Reading, rows: Sequence[int], question: str, embedder: Embedder
) -> tuple[float, Intent, int] | None:
    """The row that a question names in other words, as in another language than the document's."""
    unknown = unknown_words(question)
    rest = _WORD.sub(lambda word: "" if word[0].lower() in unknown else word[0], question)
    names = [_name(reading, at).lower() for at in rows]
    if not (
        0 < len(unknown) < 4 and 0 < len(names) <= 100 and (intent := exact_intent(rest, ["items"]))
    ):
        return None
    closeness = embedder.embed(names) @ embedder.embed([" ".join(unknown)])[0]
    return (1.0, intent, rows[closeness.argmax()]) if closeness.max() >= _CLOSE_ITEM else None


def _incomplete(reading: Reading) -> tuple[str, ...]:
    """Only a sum that holds shows that no row was lost."""
    sums = [
        c for c in reading.checks if c.name in ("items", "balance", "running", "credits", "debits")
    ]
    whole = bool(sums) and all(check.holds for check in sums)
    return () if whole else ("nothing confirms that every row was read",)


def _side(reading: Reading, name: str) -> list[int]:
    """The rows of money in or of money out, if the name ends so, and else all."""
    sign = 1 if name.endswith("_in") else -1 if name.endswith("_out") else 0
    return [at for at in range(len(reading.rows)) if not sign or _amount(reading, at) * sign > 0]


def _amount(reading: Reading, at: int) -> Decimal:
    return Decimal(str(reading.rows[at]["amount"].value))


def _price(reading: Reading, at: int) -> Decimal:
    row = reading.rows[at]
    return Decimal(str(row.get("unit_price", row["amount"]).value))


def _name(reading: Reading, at: int) -> str:
    return str(reading.rows[at]["description"].value or "")


def _day(reading: Reading, at: int) -> tuple[int, ...]:
    day = reading.rows[at].get("date", Choice()).value
    return day.timetuple()[:3] if isinstance(day, datetime.date) else ()


def _least(entries: Sequence[Entry]) -> float:
    return min(entry.confidence or 0 for entry in entries)
