"""Chooses each field's value. The amounts are chosen together, so that the sums hold."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import combinations, product

from rapidfuzz import fuzz

from moce.documents.addresses import POSTCODE
from moce.evidence.dates import Order
from moce.evidence.geometry import overlap_x
from moce.evidence.values import squash
from moce.records.checks import CENT, EXTRAS, field_checks, item_targets
from moce.records.record import Typed
from moce.records.schema import ROLES
from moce.records.scorer.network import FIELDS, Scores
from moce.records.text.printout import Printout
from moce.records.text.regions import Region, other_order
from moce.records.text.spans import Span
from moce.records.vocabulary import Key

_JOINT = ("net", "tax", "total")
BALANCES = ("opening", "closing", "credits", "debits")
_WEIGHED = 5
_SURE = 0.9
_BALANCED = 5.0
_LONGEST_NAME = 10
_LEAST = 1e-4
_CHECK_ODDS = {"total": 3.0, "rate": 1.0, "change": 2.0, "due": 0.5, "items": 1.5}
"""The log odds that a check adds to a reading in which it holds."""
_NAMES = ("vendor", "buyer")
_TAIL = re.compile(r",?(?: ?[A-Z]{0,3} ?\d{4,6}(?:-\d{4})?$)?")
"""A state and a postcode, which look like a code and so are not a part of the text before them."""
_BRANCH = re.compile(r"[\s,]*(?:\([^)]*\d{4}[^)]*\)?|#\s?\d+)$")


@dataclass(frozen=True)
class Choice:
    """A reading of one value. With no spans, it says that the document has none."""

    value: Typed = None
    probability: float = 0.0
    spans: tuple[Span, ...] = ()
    """Those that make it up: one, or the lines of an address, or the terms of a sum."""
    prints: int = 1
    """How often the value is printed."""
    doubts: tuple[str, ...] = ()
    rivals: tuple["Choice", ...] = field(default=(), repr=False)


def choose_fields(
    printout: Printout, scores: Scores, items_sum: Decimal | None, movement: Decimal | None
) -> dict[str, Choice]:
    """By role, given what the items or else the transactions add up to.

    Dates are left to `with_day`, since the currency helps to settle them.
    """
    options = {role: _options(role, printout, scores) for role in FIELDS}
    for role in ("net", "tax"):
        options[role] = _with_parts(options[role], printout, scores, f"{role}_part")
    chosen = {role: replace(best, rivals=tuple(rest)) for role, (best, *rest) in options.items()}
    chosen |= _sums(options, numbers_of(chosen), items_sum)
    chosen |= _balances(options, movement)
    chosen |= _misfits(chosen)
    chosen |= _unnamed_extras(chosen, printout)
    chosen |= _parties(options)
    for role in _NAMES:
        chosen[role] = _whole_name(chosen[role], printout, scores)
    return chosen | {"address": _address(printout, scores)}


def numbers_of(chosen: Mapping[str, Choice]) -> dict[str, Decimal]:
    return {role: one.value for role, one in chosen.items() if isinstance(one.value, Decimal)}


def with_day(choice: Choice, region: Region, order: Order, settled: bool) -> Choice:
    """The choice with its date, and a doubt if day and month could be the other way round."""
    if not choice.spans:
        return choice
    day, other = (region.day(choice.spans[0], one) for one in (order, other_order(order)))
    rivals = [with_day(rival, region, order, True) for rival in choice.rivals]
    doubts = ["no year is printed"] * (day is None)
    if day != other and not settled:
        doubts.append("the day and month may be the other way round")
        rivals.insert(0, Choice(other, choice.probability / 2, choice.spans))
    return replace(choice, value=day, doubts=(*choice.doubts, *doubts), rivals=tuple(rivals))


def _options(role: str, printout: Printout, scores: Scores) -> list[Choice]:
    """The likeliest values, each with the probabilities of all its prints added up."""
    column = scores.fields[:, FIELDS.index(role)]
    prints: dict[Hashable, list[tuple[float, Span]]] = defaultdict(list)
    for at in column[:-1].argsort()[::-1][:40]:
        span = printout.spans[at]
        if column[at] > _LEAST**2 and len(span.text.split()) <= _LONGEST_NAME:
            prints[_identity(role, span)].append((float(column[at]), span))
    found = [Choice(None, float(column[-1]))]
    for own in prints.values():
        span = own[0][1]
        found.append(Choice(_value(role, span), sum(p for p, _ in own), (span,), len(own)))
    found.sort(key=lambda choice: -choice.probability)
    return _pooled(found)[:_WEIGHED] if role in _NAMES else found[:_WEIGHED]


def _identity(role: str, span: Span) -> Hashable:
    value = _value(role, span)
    if span.dates:
        return frozenset(span.dates.values())
    return squash(value) if isinstance(value, str) else value


def _value(role: str, span: Span) -> Typed:
    if ROLES[role] == "number":
        return span.number
    if role == "payment_method":
        return re.sub(r"\s*(?:[*xX#]{3,}|\S*\d).*", "", span.text) or span.text
    return _BRANCH.sub("", span.text) or span.text if role in _NAMES else span.text


def _same_party(one: Choice, other: Choice) -> bool:
    a, b = squash(str(one.value or "")), squash(str(other.value or ""))
    return min(len(a), len(b)) > 3 and fuzz.partial_ratio(a, b) >= 90


def _pooled(names: Sequence[Choice]) -> list[Choice]:
    """A logo's short name and the full one are the same party, and so no rivals."""
    kept: list[Choice] = []
    for name in names:
        for at, other in enumerate(kept):
            if _same_party(name, other):
                both = other.probability + name.probability
                kept[at] = replace(other, probability=both, prints=other.prints + name.prints)
                break
        else:
            kept.append(name)
    return sorted(kept, key=lambda name: -name.probability)


def _with_parts(
    options: list[Choice], printout: Printout, scores: Scores, tag: str
) -> list[Choice]:
    """Where only the amounts at each rate are printed, the field is their sum."""
    odds = scores.tag(tag)
    tagged = [(float(p), s) for p, s in zip(odds, printout.spans, strict=True) if p > 0.03]
    parts = sorted((one for one in tagged if one[1].kind == "number"), key=lambda one: -one[0])[:6]
    none = sum(option.probability for option in options if option.value is None)
    sums: dict[Decimal, Choice] = {}
    for count in range(2, len(parts) + 1):
        for chosen in combinations(parts, count):
            values = [span.number or Decimal(0) for _, span in chosen]
            # A part that is left out costs nothing if it repeats one that is taken.
            left = [
                p for p, s in parts if (p, s) not in chosen and s.number and s.number not in values
            ]
            odds_of = math.prod(p for p, _ in chosen) * math.prod(1 - p for p in left)
            spans = tuple(sorted((span for _, span in chosen), key=printout.row))
            whole, probability = sum(values, Decimal(0)), odds_of * max(none, 0.05)
            if probability > sums.get(whole, Choice()).probability:
                sums[whole] = Choice(whole, probability, spans)
    likeliest = max((p for p, _ in parts[1:]), default=0)
    found = []
    for option in options:
        if option.value is None:
            found.append(replace(option, probability=option.probability * (1 - likeliest)))
        else:
            same = sums.pop(Decimal(str(option.value)), Choice())
            found.append(replace(option, probability=option.probability + same.probability))
    found += sorted(sums.values(), key=lambda option: -option.probability)[:3]
    return sorted(found, key=lambda option: -option.probability)


def _sums(
    options: Mapping[str, Sequence[Choice]],
    others: Mapping[str, Decimal],
    items_sum: Decimal | None,
) -> dict[str, Choice]:
    others = {role: value for role, value in others.items() if role not in _JOINT}
    return _together(options, _JOINT, lambda reading: _fit(reading, others, items_sum))


def _balances(
    options: Mapping[str, Sequence[Choice]], movement: Decimal | None
) -> dict[str, Choice]:
    def log_odds(reading: Sequence[Choice]) -> float:
        opening, closing, credits, debits = (choice.value for choice in reading)
        if not (isinstance(opening, Decimal) and isinstance(closing, Decimal)):
            return 0
        moves = [movement]
        if isinstance(credits, Decimal) and isinstance(debits, Decimal):
            moves.append(abs(credits) - abs(debits))
        return sum(_BALANCED for move in moves if move and abs(move) == abs(closing - opening))

    return _together(options, BALANCES, log_odds)


def _misfits(chosen: Mapping[str, Choice]) -> dict[str, Choice]:
    """A lesser amount that is unsure and fits no sum was misjudged. It proves nothing wrong."""
    checks = list(field_checks(numbers_of(chosen)))
    failing = {place for check in checks if not check.holds for place in check.places}
    failing -= {place for check in checks if check.holds for place in check.places}
    taken = {span for role in _JOINT for span in chosen[role].spans}
    return {
        role: Choice()
        for role in (*EXTRAS, "subtotal", "tendered", "change")
        if (role in failing and chosen[role].probability < _SURE)
        or (role in EXTRAS and taken.intersection(chosen[role].spans))
    }


def _parties(options: Mapping[str, Sequence[Choice]]) -> dict[str, Choice]:
    """Hardly anyone bills themselves."""
    return _together(options, _NAMES, lambda pair: -4 * _same_party(*pair))


def _together(
    options: Mapping[str, Sequence[Choice]],
    roles: Sequence[str],
    log_odds: Callable[[Sequence[Choice]], float],
) -> dict[str, Choice]:
    """The likeliest reading of several fields, with each value's share of all readings."""
    likely = [
        [o for o in options[role] if o.probability > _LEAST] or options[role] for role in roles
    ]
    readings = [
        (math.prod(option.probability for option in reading) * math.exp(log_odds(reading)), reading)
        for reading in product(*likely)
    ]
    whole = sum(weight for weight, _ in readings) or 1
    best, chosen = max(readings, key=lambda pair: pair[0])[1], {}
    for at, role in enumerate(roles):
        shares = [
            replace(option, probability=sum(w for w, r in readings if r[at] is option) / whole)
            for option in likely[at]
        ]
        own = shares.pop(likely[at].index(best[at]))
        chosen[role] = replace(own, rivals=tuple(sorted(shares, key=lambda o: -o.probability)))
    return chosen


def _fit(
    reading: Sequence[Choice], others: Mapping[str, Decimal], items_sum: Decimal | None
) -> float:
    net, tax, total = reading
    fields = {**others, **numbers_of(dict(zip(_JOINT, reading, strict=True)))}
    holding = {check.name for check in field_checks(fields) if check.holds}
    if items_sum and any(abs(items_sum - target) <= CENT for target in item_targets(fields)):
        holding.add("items")
    # That an amount equals itself proves nothing.
    if tax.value is None and net.value in (None, total.value):
        holding.discard("total")
    # An amount that equals the total includes its tax, and a tax is less than either.
    absurd = tax.value and (
        net.value == total.value is not None or tax.value in (net.value, total.value)
    )
    return sum(_CHECK_ODDS[name] for name in holding) - 4 * bool(absurd)


def _unnamed_extras(chosen: Mapping[str, Choice], printout: Printout) -> dict[str, Choice]:
    """Amounts between the net and the total that close the sum, whatever they are called."""
    fields = numbers_of(chosen)
    failed = any(check.name == "total" and not check.holds for check in field_checks(fields))
    if not failed or "net" not in fields:
        return {}
    first, last = (printout.row(chosen[role].spans[0]) for role in ("net", "total"))
    taken = {span for role in _JOINT for span in chosen[role].spans}
    between = [
        span
        for span in printout.spans
        if first < printout.row(span) < last and span.kind == "number" and span not in taken
    ]
    gap = fields["total"] - fields["net"] - fields.get("tax", 0)
    for count in (1, 2, 3):
        for spans in combinations(between[-10:], count):
            size = sum((span.number or Decimal(0) for span in spans), Decimal(0))
            role = "discount" if gap < 0 else "fee"
            if abs(size) == abs(gap):
                unused = {
                    extra: Choice() for extra in EXTRAS if set(chosen[extra].spans) & {*spans}
                }
                return unused | {
                    role: Choice(abs(size), 0.5, spans, doubts=("its key is not known",))
                }
    return {}


def _whole_name(name: Choice, printout: Printout, scores: Scores) -> Choice:
    """With its second line, or a legal form that stands apart, and without a "Ms"."""
    title, _, rest = str(name.value).partition(" ")
    if " " in rest and printout.key(title) == Key(frozenset({"person"}), 1, 1):
        name = name if "legal_form" in printout.key(rest).concepts else replace(name, value=rest)
    for span, odds in zip(printout.spans, scores.tag("more_name").tolist(), strict=True):
        keys = printout.keys[span]
        key = printout.key(keys.own)
        legal = key.concepts == {"legal_form"} and key.known == 1 and span.kind == "text"
        lines = [keys.above_line] * (legal or odds > 0.5) + [keys.left_line] * legal
        if name.spans and any(line and name.spans[-1] is line.spans[-1] for line in lines):
            name = replace(name, value=f"{name.value} {span.text}", spans=(*name.spans, span))
    return name


def _address(printout: Printout, scores: Scores) -> Choice:
    """The first run of lines that are the vendor's address, unless a later one is far surer."""
    odds = dict(zip(printout.spans, map(float, scores.tag("address")), strict=True))
    likely = [
        span
        for span in printout.spans
        if span.kind == "text" and (odds[span] > 0.5 or _is_postal(span, printout))
    ]
    runs = [run for run in _runs(likely, printout) if any(odds[span] > 0.5 for span in run)]
    if not runs:
        return Choice(None, 1 - max(odds.values()))
    run = max(runs, key=lambda run: sum(odds[s] for s in run) - runs.index(run) / 2)
    texts = []
    for line in dict.fromkeys(span.line for span in run):
        own = [span for span in run if span.line is line]
        end = own[-1].end + len(tail[0] if (tail := _TAIL.match(line.text, own[-1].end)) else "")
        texts.append(line.text[own[0].start : end])
    rows = range(printout.row(run[0]) - 1, printout.row(run[-1]) + 2)
    near = [s for s in printout.spans if s.kind == "text" and printout.row(s) in rows]
    probability = math.prod(max(odds[span], 1 - odds[span]) for span in near)
    return Choice(" ".join(texts).rstrip(","), probability, tuple(run))


def _is_postal(span: Span, printout: Printout) -> bool:
    """A postcode or a street is a part of the address that it stands next to."""
    keys = printout.keys[span]
    concepts = printout.key(keys.own).concepts | printout.key(keys.left).concepts
    numbered = "street" in concepts or (
        POSTCODE.search(span.line.text[span.start :]) and "number" not in concepts
    )
    return bool(numbered) and not concepts & {"legal_form", "tax_id", "tax", "phone", "fax", "till"}


def _runs(spans: Sequence[Span], printout: Printout) -> Iterator[list[Span]]:
    run: list[Span] = []
    for span in spans:
        if run:
            last, reach = run[-1], 2.2 * printout.line_height
            below = (
                overlap_x(last.line.box, span.line.box) > 0 and span.box[1] - last.box[3] < reach
            )
            if span.page != last.page or not (below or printout.row(last) == printout.row(span)):
                yield run
                run = []
        run.append(span)
    yield from [run] * bool(run)
