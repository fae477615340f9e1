"""What a record holds: typed, described fields, and lists of rows."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Literal, get_args

Kind = Literal["invoice", "receipt", "statement"]
KINDS: tuple[Kind, ...] = get_args(Kind)
FieldType = Literal["text", "number", "integer", "boolean", "date", "currency"]

ROLES: dict[str, FieldType] = {
    **dict.fromkeys(("number", "order_number", "customer_number"), "text"),
    **dict.fromkeys(("date", "due_date", "order_date", "service_date"), "date"),
    **dict.fromkeys(("vendor", "buyer", "address", "phone", "fax", "email", "time"), "text"),
    **dict.fromkeys(("iban", "vat_number", "payment_method", "account"), "text"),
    "currency": "currency",
    **dict.fromkeys(("net", "tax", "total", "amount_due", "tax_rate"), "number"),
    **dict.fromkeys(("discount", "shipping", "tip", "tendered", "change"), "number"),
    **dict.fromkeys(("subtotal", "fee", "rounding", "paid"), "number"),
    **dict.fromkeys(("opening", "closing", "credits", "debits"), "number"),
}
"""The fields that `read_record` can read, each with its type."""
ITEM_ROLES: dict[str, FieldType] = {
    "date": "date",
    "description": "text",
    **dict.fromkeys(("quantity", "unit_price", "amount", "balance"), "number"),
    **dict.fromkeys(("discount", "discount_rate", "tax", "tax_rate"), "number"),
}
"""The columns of a line item or a transaction that it can read."""

_TYPES: dict[str, FieldType] = {
    "string": "text",
    "number": "number",
    "integer": "integer",
    "boolean": "boolean",
}
_FORMATS: dict[str, FieldType] = {"date": "date", "currency": "currency"}


@dataclass(frozen=True)
class Field:
    name: str
    type: FieldType
    description: str = ""
    role: str = ""
    """Which of `ROLES`, or in a list of `ITEM_ROLES`, it is. Without one it is not read."""


@dataclass(frozen=True)
class RowList:
    name: str
    columns: tuple[Field, ...]
    description: str = ""


@dataclass(frozen=True)
class Schema:
    name: str
    fields: tuple[Field, ...]
    lists: tuple[RowList, ...] = ()
    kind: Kind | None = None
    """What the documents are. If it is not given, each document shows that itself."""

    @classmethod
    def from_json_schema(cls, data: Mapping[str, Any]) -> "Schema":
        """From an object of plain properties and arrays of such objects, without references.

        `x-role` gives a property's role, and `x-kind` at the top gives the kind.
        """
        fields, lists = [], []
        for name, entry in _properties(data, "The schema").items():
            if _type_name(entry) == "array":
                columns = _properties(entry.get("items"), f'A row of "{name}"').items()
                read = tuple(_field(key, column, ITEM_ROLES) for key, column in columns)
                lists.append(RowList(name, read, entry.get("description", "")))
            else:
                fields.append(_field(name, entry, ROLES))
        if (kind := data.get("x-kind")) not in (None, *KINDS):
            raise ValueError(f'"x-kind" is {kind!r}, but must be one of {", ".join(KINDS)}.')
        return cls(data.get("title", "record"), tuple(fields), tuple(lists), kind)


@cache
def built_in(kind: Kind) -> Schema:
    text = (files("moce.records") / "schemas" / f"{kind}.json").read_text(encoding="utf-8")
    return Schema.from_json_schema(json.loads(text))


def _properties(data: Any, owner: str) -> Mapping[str, Mapping[str, Any]]:
    found = data.get("properties") if isinstance(data, Mapping) else None
    if not found or not isinstance(found, Mapping):
        raise ValueError(f'{owner} must be an object with "properties".')
    for name, entry in found.items():
        if not isinstance(entry, Mapping):
            raise ValueError(f'The property "{name}" must be an object with a "type".')
    return found


def _type_name(entry: Mapping[str, Any]) -> str:
    given = entry.get("type", "string")
    names = given if isinstance(given, list) else [given]
    return " or ".join(str(name) for name in names if name != "null")


def _field(name: str, entry: Mapping[str, Any], roles: Mapping[str, FieldType]) -> Field:
    if (given := _type_name(entry)) not in _TYPES:
        raise ValueError(f'"{name}" has the type "{given}", but can have {", ".join(_TYPES)}.')
    if (role := str(entry.get("x-role", ""))) and role not in roles:
        raise ValueError(f'"{name}" has the role "{role}", but can have {", ".join(roles)}.')
    kind = _FORMATS.get(str(entry.get("format")), _TYPES[given])
    return Field(name, kind, entry.get("description", ""), role)
