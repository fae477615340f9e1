"""IBANs and VAT numbers, which carry their own check digits."""

import re

from stdnum import iban
from stdnum.util import get_cc_module

_IBAN = re.compile(r"[A-Z]{2}\d\d[A-Z\d]{11,30}")
_VAT_NUMBER = re.compile(r"([A-Z]{2})[A-Z]{0,2}\d{6,12}[A-Z\d]{0,4}")
_PREFIXES = {"EL": "gr", "XI": "gb"}


def iban_holds(text: str) -> bool | None:
    """Whether its check digits are right. `None` if it does not have the form of an IBAN."""
    compact = _compact(text)
    return bool(iban.is_valid(compact, check_country=False)) if _IBAN.fullmatch(compact) else None


def vat_number_holds(text: str) -> bool | None:
    """Whether its check digits are right. `None` if no country's prefix says how to check it."""
    if not (found := _VAT_NUMBER.fullmatch(_compact(text))):
        return None
    rules = get_cc_module(_PREFIXES.get(found[1], found[1].lower()), "vat")
    return bool(rules.is_valid(found[0]) or rules.is_valid(found[0][2:])) if rules else None


def _compact(text: str) -> str:
    return re.sub(r"[\s.-]", "", text)
