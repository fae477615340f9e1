"""The sums that a record's values must satisfy. They need no page, so they can be run again."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import combinations, pairwise

from moce.records.identifiers import iban_holds, vat_number_holds
from moce.records.record import Check, Place, Typed

Values = Mapping[str, Typed]
Numbers = Mapping[str, Decimal]
_Terms = Sequence[tuple[Place, Decimal]]

EXTRAS = ("discount", "shipping", "fee", "tip", "rounding")
"""What may stand between the items and the total, before tax or after it."""
CENT = Decimal("0.01")
_LISTED = 4
"""A sum of more items than this is not written out."""


def run_checks(
    fields: Values, items: Sequence[Values] = (), adjusted: Collection[int] = ()
) -> tuple[Check, ...]:
    """Every check for which there are values. The fields and the items are keyed by role.

    The items at the indices in `adjusted` are known to cost other than quantity times price.
    """
    numbers, rows = _numbers(fields), [_numbers(item) for item in items]
    checks = list(field_checks(numbers))
    checks += _items(numbers, rows, proven=any(c.holds and len(c.places) > 2 for c in checks))
    lines = ((at, line_check(at, row)) for at, row in enumerate(rows))
    checks += [check for at, check in lines if check and (check.holds or at not in adjusted)]
    checks += _balances(numbers, rows)
    for role, name, holds in (
        ("iban", "IBAN", iban_holds),
        ("vat_number", "VAT number", vat_number_holds),
    ):
        if isinstance(text := fields.get(role), str) and (valid := holds(text)) is not None:
            said = f"the check digits of the {name} {text} are {'right' if valid else 'wrong'}"
            checks.append(Check(role, valid, said, (role,)))
    return tuple(checks)


def field_checks(fields: Numbers) -> Iterator[Check]:
    """Those that need no items. A rate or a payment may concern only a part, so it cannot fail."""
    if "total" not in fields:
        return
    total, tax = fields["total"], _terms(fields, "tax")
    if "net" in fields:
        yield _best("total", _with_extras(_terms(fields, "net") + tax, fields), "total", total)
    elif "subtotal" in fields:
        start = _terms(fields, "subtotal")
        ways = [*_with_extras(start + tax, fields), *_with_extras(start, fields)]
        yield _best("total", ways, "total", total)
    if tax and fields["tax"] and (rate := fields.get("tax_rate", 0)) > 0:
        base = fields.get("net", total - fields["tax"])
        if abs(base * rate / 100 - fields["tax"]) <= _rounding_of(fields["tax"]):
            places = ("tax", "tax_rate", "net" if "net" in fields else "total")
            yield Check("rate", True, f"{rate}% of {base} is {fields['tax']}", places)
    for name, given, taken, left in (
        ("change", "tendered", "change", "total"),
        ("due", "total", "paid", "amount_due"),
    ):
        if {given, taken, left} <= fields.keys() and fields[taken]:
            terms = [(given, abs(fields[given])), (taken, -abs(fields[taken]))]
            check = _best(name, [terms, *_with_extras(terms, fields, -1)], left, abs(fields[left]))
            yield from [check] * (check.holds or name == "change")


def item_targets(fields: Numbers) -> list[Decimal]:
    """What the items may add up to."""
    return [
        fields[role] - sum(value for _, value in terms)
        for role in ("subtotal", "net", "total")
        if role in fields
        for terms in _beside_items(role, fields)
    ]


def line_check(at: int, row: Numbers) -> Check | None:
    """Quantity times price, less the row's discount and with its tax, if it has those."""
    if not {"quantity", "unit_price", "amount"} <= row.keys():
        return None
    quantity, price, amount = row["quantity"], row["unit_price"], row["amount"]
    made, text = abs(quantity * price), f"{quantity} times {price}"
    for role, sign, word in (("discount", -1, "less"), ("tax", 1, "plus")):
        if rate := abs(row.get(f"{role}_rate", Decimal(0))):
            made, text = made * (100 + sign * rate) / 100, f"{text} {word} {rate}%"
        elif size := abs(row.get(role, Decimal(0))):
            made, text = made + sign * size, f"{text} {word} {size}"
    # The price may have been rounded for print.
    slack = _rounding_of(amount) + min(abs(quantity) * CENT / 2, abs(amount) / 500)
    holds = abs(made - abs(amount)) <= slack
    places = tuple((at, role) for role in ("quantity", "unit_price", "amount"))
    text += f" is {amount}" if holds else f" is {made:.2f}, not {amount}"
    return Check("line", holds, text, places)


def _numbers(values: Values) -> dict[str, Decimal]:
    return {role: value for role, value in values.items() if isinstance(value, Decimal)}


def _rounding_of(amount: Decimal) -> Decimal:
    return Decimal(1) if amount.as_tuple().exponent == 0 and abs(amount) > 99 else CENT


def _terms(fields: Numbers, *roles: str) -> list[tuple[Place, Decimal]]:
    return [(role, fields[role]) for role in roles if role in fields]


def _with_extras(terms: _Terms, fields: Numbers, sign: int = 1) -> list[_Terms]:
    """The terms with each choice of the extras, which may already be a part of them."""
    credit = -1 if fields.get("total", 0) < 0 else 1
    extras: list[tuple[Place, Decimal]] = [
        (role, sign * (-abs(value) * credit if role == "discount" else value))
        for role in EXTRAS
        if (value := fields.get(role))
    ]
    ways: list[_Terms] = [
        [*terms, *chosen]
        for count in range(len(extras) + 1)
        for chosen in combinations(extras, count)
    ]
    # Rounding down and a commission that is kept back are often printed without their sign.
    for role, _ in _terms(fields, "rounding", "fee"):
        ways += [[(at, -value if at == role else value) for at, value in way] for way in ways]
    return ways


def _best(name: str, ways: Sequence[_Terms], place: Place, printed: Decimal) -> Check:
    """The way of adding up that comes nearest to the printed result."""
    terms = min(ways, key=lambda way: abs(sum(value for _, value in way) - printed))
    made = sum(value for _, value in terms)
    rows = [term for term in terms if not isinstance(term[0], str)]
    holds = abs(made - printed) <= CENT * max(len(rows) // 4, 1)
    words: list[str] = []
    for term in terms:
        at, value = term
        if len(rows) <= _LISTED or isinstance(at, str):
            words.append(f"{'less' if value < 0 else 'plus'} {abs(value)}" if words else str(value))
        elif term is rows[0]:
            summed = f"the sum of {len(rows)} rows"
            summed += f" ({sum(value for _, value in rows)})" * (len(rows) < len(terms))
            words.append(f"plus {summed}" if words else summed)
    if len(terms) == 1:
        text = f"{made} {'is' if holds else 'is not'} the {str(place).replace('_', ' ')}, {printed}"
    elif made == printed:
        text = f"{' '.join(words)} is {printed}"
    else:
        text = f"{' '.join(words)} is {made}, {'which rounds to' if holds else 'not'} {printed}"
    return Check(name, holds, text, (*(at for at, _ in terms), place))


def _beside_items(role: str, fields: Numbers) -> list[_Terms]:
    taxes: list[_Terms] = [[], _terms(fields, "tax")] if role == "total" else [[]]
    return [way for tax in taxes for way in _with_extras(tax, fields)]


def _amounts(rows: Sequence[Numbers]) -> list[tuple[Place, Decimal]]:
    return [((at, "amount"), row["amount"]) for at, row in enumerate(rows) if "amount" in row]


def _items(fields: Numbers, rows: Sequence[Numbers], proven: bool) -> list[Check]:
    """If the sums are `proven` by their own arithmetic, a failure lies with the items alone."""
    amounts = _amounts(rows)
    checks = [
        _best(
            "items", [[*amounts, *way] for way in _beside_items(role, fields)], role, fields[role]
        )
        for role in ("net", "subtotal", "total")
        if role in fields and amounts
    ]
    if not checks:
        return []
    check = next((check for check in checks if check.holds), checks[0])
    return [_sparing(check, fields.keys() if proven else ())]


def _sparing(check: Check, proven: Collection[Place]) -> Check:
    """A check that, if it fails, does not blame values that another one has proven."""
    places = tuple(place for place in check.places if check.holds or place not in proven)
    return replace(check, places=places)


def _balances(fields: Numbers, rows: Sequence[Numbers]) -> Iterator[Check]:
    """On a card's statement the balance is a debt, which money out makes larger."""
    amounts, opening = _amounts(rows), _terms(fields, "opening")

    def either_way(start: _Terms, moves: _Terms) -> list[_Terms]:
        return [[*start, *((at, sign * value) for at, value in moves)] for sign in (1, -1)]

    proven: Collection[Place] = ()
    if opening and "closing" in fields:
        if amounts:
            check = _best("balance", either_way(opening, amounts), "closing", fields["closing"])
            proven = check.places if check.holds else ()
            yield check
        if {"credits", "debits"} <= fields.keys():
            moves = [("credits", abs(fields["credits"])), ("debits", -abs(fields["debits"]))]
            check = _best("summary", either_way(opening, moves), "closing", fields["closing"])
            yield _sparing(check, proven)
    for role, sign in (("credits", 1), ("debits", -1)):
        side = [(at, abs(value)) for at, value in amounts if value * sign > 0]
        if side and role in fields:
            yield _sparing(_best(role, [side], role, abs(fields[role])), proven)
    marks = [at for at, row in enumerate(rows) if "balance" in row]
    for first, last in pairwise(marks):
        start, end = ([((at, "balance"), rows[at]["balance"])] for at in (first, last))
        # The newest transaction may come first.
        forwards = either_way(start, _amounts_from(rows, first + 1, last + 1))
        backwards = either_way(end, _amounts_from(rows, first, last))
        check = _best("running", forwards, *end[0])
        other = _best("running", backwards, *start[0])
        yield other if other.holds and not check.holds else check


def _amounts_from(rows: Sequence[Numbers], start: int, end: int) -> _Terms:
    return [
        ((at, "amount"), rows[at]["amount"]) for at in range(start, end) if "amount" in rows[at]
    ]
