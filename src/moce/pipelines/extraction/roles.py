"""Which of a user's fields and columns mean built-in ones, and so are read from the record."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from moce.pipelines.extraction.wording import described, name_words
from moce.records.questions import role_asked
from moce.records.schema import ITEM_ROLES, ROLES, Field, FieldType, RowList, Schema
from moce.records.user_schema import UserField
from moce.records.vocabulary import language_of, lexicon
from moce.schema.backend import Embedder
from moce.schema.errors import InputError

_READ_AS: dict[FieldType, tuple[FieldType, ...]] = {
    "text": ("text", "number", "integer"),
    "number": ("number", "integer", "text"),
    "date": ("date", "text"),
    "currency": ("currency", "text"),
}
"""By a role's type, the types that a user's field may have."""
_COLUMNS = {
    "description": ("description name", "transaction period"),
    "date": ("date when", "transaction"),
    "balance": ("balance", ""),
    "quantity": ("quantity how_many", "number unit order"),
    "unit_price": ("price", "unit net"),
    "amount": ("amount total subtotal", "price net transaction"),
    "tax": ("tax", "amount total"),
    "tax_rate": ("tax", "rate"),
    "discount": ("discount", "amount"),
}
"""By role, the concepts of which a column's words need one, and those that they may have too."""
_TABLES = ("printed", "asked")
_FEWEST_COLUMNS = 3


def with_roles(schema: Schema, embedder: Embedder) -> Schema:
    """A role that the schema gives is kept. Only one list can be the record's items."""
    role_of = partial(role_asked, embedder=embedder)
    fields = tuple(_with_role(field, ROLES, role_of) for field in schema.fields)
    lists = list(schema.lists)
    given = [at for at, rows in enumerate(lists) if _roles(rows)]
    found = {at: _as_items(lists[at]) for at in given or range(len(lists))}
    items = [at for at, rows in found.items() if given or _are_items(rows)]
    if items:
        best = max(items, key=lambda at: len(_roles(found[at])))
        lists[best] = found[best]
    return replace(schema, fields=fields, lists=tuple(lists))


def record_schema(schema: Schema) -> Schema | None:
    """One of every role, each under its own name. `None` if the schema needs no record."""
    if not (any(field.role for field in schema.fields) or any(map(_roles, schema.lists))):
        return None
    fields, columns = (
        tuple(Field(role, kind, role=role) for role, kind in roles.items())
        for roles in (ROLES, ITEM_ROLES)
    )
    return Schema(schema.name, fields, (RowList("items", columns),), schema.kind)


def _with_role(
    field: Field, roles: Mapping[str, FieldType], role_of: Callable[[str], str | None]
) -> Field:
    """The description decides, since a `date` may be described as the day of delivery."""

    def fitting(role: str | None) -> str:
        return role if role and role in roles and field.type in _READ_AS[roles[role]] else ""

    if field.role and not fitting(field.role):
        raise InputError(f'"{field.name}" has the role {field.role}, so it is no {field.type}')
    if field.role or not isinstance(field, UserField):
        return field
    name, description = name_words(field), described(field)
    if description and (role := fitting(role_of(description))):
        return replace(field, role=role)
    role = fitting(name.replace(" ", "_")) or fitting(role_of(name))
    # A bare "total" or "date" may be of anything, such as the weight or the next visit.
    bare = role and " " not in name and (roles[role] in ("number", "date") or role == "number")
    return replace(field, role=role, by_name=bool(bare and description and roles is ROLES))


def _roles(rows: RowList) -> list[str]:
    return [column.role for column in rows.columns if column.role]


def _as_items(rows: RowList) -> RowList:
    """Columns that claim one role, like `price` and `unit_price`, leave it to the one so named."""
    found = [_with_role(column, ITEM_ROLES, _column_role) for column in rows.columns]
    claims = Counter(column.role for column in found)
    columns = (
        own if claims[own.role] == 1 or own.role == name_words(own).replace(" ", "_") else given
        for own, given in zip(found, rows.columns, strict=True)
    )
    return replace(rows, columns=tuple(columns))


def _are_items(rows: RowList) -> bool:
    """A list of taxes or of payments has amounts too."""
    roles = set(_roles(rows))
    named = _concepts(name_words(rows))
    if len(roles) > 1 and named and named[-1] & {"item", "transaction", "description"}:
        return True
    return (
        len(roles & {"description", "date", "quantity", "unit_price", "amount"}) >= _FEWEST_COLUMNS
    )


def _column_role(text: str) -> str | None:
    terms = _concepts(text)
    for role, (needed, more) in _COLUMNS.items():
        own = set(needed.split())
        if all(term & {*own, *more.split(), "item"} for term in terms):
            # "Product code" is about the code, and "name of the item" about the name.
            heads = _concepts(re.split(r"\b(?:of|for)\b", text)[0])[-1:]
            if any(term & own for term in (heads if role == "description" else terms)):
                return role
    return None


def _concepts(text: str) -> list[frozenset[str]]:
    """Of each word that matters. One that is not surely known has none."""
    votes = language_of([text], _TABLES)
    words = lexicon(max(votes, key=votes.__getitem__, default="en"), _TABLES)
    terms = [term for term in words.terms(text) if "filler" not in term.concepts]
    return [term.concepts if term.known > 0.9 else frozenset() for term in terms]
