"""Which of a user's fields and columns mean built-in ones, and so are read from the record."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import TypeGuard

from moce.pipelines.extraction.wording import described, name_words
from moce.records.questions import role_asked
from moce.records.questions.intents import concepts_asked, exact_intent, unknown_words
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
    fields = tuple(_with_role(field, embedder) for field in schema.fields)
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


def _with_role(field: Field, embedder: Embedder) -> Field:
    """The description decides, since a `date` may be described as the day of delivery."""
    if not _is_open(field, ROLES):
        return field
    name, description = name_words(field), described(field)
    for text in filter(None, (description, name)):
        if roles := [role for role in _field_roles(text) if _fits(field, role, ROLES)]:
            # A bare "total" or "date" may be described as that of anything, such as the weight.
            generic = ROLES[roles[0]] in ("number", "date") or roles[0] == "number"
            guessed = generic and " " not in name and description not in ("", text)
            return replace(field, role=roles[0], fallback="".join(roles[1:2]), guessed=guessed)
    role = role_asked(description or name, embedder)
    return replace(field, role=role, guessed=True) if role and _fits(field, role, ROLES) else field


def _field_roles(text: str) -> tuple[str, ...]:
    """Only if every word is understood."""
    concepts, named = concepts_asked(text), text.lower().replace(" ", "_")
    if concepts == {"currency", "item"} and not unknown_words(text):
        return ("currency",)
    roles = intent.roles if (intent := exact_intent(text, ["fields"])) else ()
    if named in ROLES and roles[:1] != (named,):
        return (named,)
    # "Where did I buy it?" asks for the vendor, but a field "vendor address" does not.
    return ("address",) if "address" in concepts and roles == ("vendor",) else roles


def _with_column_role(column: Field) -> Field:
    if not _is_open(column, ITEM_ROLES):
        return column
    name = name_words(column)
    roles = _column_role(described(column)), name.replace(" ", "_"), _column_role(name)
    return replace(column, role=next((r for r in roles if _fits(column, r, ITEM_ROLES)), ""))


def _is_open(field: Field, roles: Mapping[str, FieldType]) -> TypeGuard[UserField]:
    """Whether it is a user's field with no role yet. A role that its type forbids is an error."""
    if field.role and not _fits(field, field.role, roles):
        raise InputError(f'"{field.name}" has the role {field.role}, so it is no {field.type}')
    return isinstance(field, UserField) and not field.role


def _fits(field: Field, role: str, roles: Mapping[str, FieldType]) -> bool:
    return role in roles and field.type in _READ_AS[roles[role]]


def _roles(rows: RowList) -> list[str]:
    return [column.role for column in rows.columns if column.role]


def _as_items(rows: RowList) -> RowList:
    """Columns that claim one role, like `price` and `unit_price`, leave it to the one so named."""
    found = list(map(_with_column_role, rows.columns))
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


def _column_role(text: str) -> str:
    terms = _concepts(text)
    for role, (needed, more) in _COLUMNS.items():
        own = set(needed.split())
        if all(term & {*own, *more.split(), "item"} for term in terms):
            # "Product code" is about the code, and "name of the item" about the name.
            heads = _concepts(re.split(r"\b(?:of|for)\b", text)[0])[-1:]
            if any(term & own for term in (heads if role == "description" else terms)):
                return role
    return ""


def _concepts(text: str) -> list[frozenset[str]]:
    """Of each word that matters. One that is not surely known has none."""
    votes = language_of([text], _TABLES)
    words = lexicon(max(votes, key=votes.__getitem__, default="en"), _TABLES)
    terms = [term for term in words.terms(text) if "filler" not in term.concepts]
    return [term.concepts if term.known > 0.9 else frozenset() for term in terms]
