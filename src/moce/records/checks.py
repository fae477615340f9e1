"""The sums that a record's values must satisfy. They need no page, so they can be run again."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

from moce.records.record import Check, Typed

Values = Mapping[str, Typed]


def run_checks(fields: Values, items: Sequence[Values] = ()) -> tuple[Check, ...]:
    """Every check for which there are values. Both arguments are keyed by role."""
    net, tax, total = (fields.get(role) for role in ("net", "tax", "total"))
    if isinstance(net, Decimal) and isinstance(tax, Decimal) and isinstance(total, Decimal):
        text = f"{net} plus {tax} is {net + tax}" + ("" if net + tax == total else f", not {total}")
        return (Check("total", net + tax == total, text, ("net", "tax", "total")),)
    return ()
