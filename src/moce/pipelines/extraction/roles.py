"""Which of a user's fields and columns mean built-in ones, and so are read from the record."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from moce.pipelines.extraction.wording import described, name_words
from moce.records.schema import ITEM_ROLES, ROLES, Field, FieldType, RowList, Schema, built_in
from moce.records.user_schema import UserField
from moce.schema.backend import Embedder
from moce.schema.errors import InputError

_READ_AS: dict[FieldType, tuple[FieldType, ...]] = {
    "text": ("text", "number", "integer"),
    "number": ("number", "integer", "text"),
    "date": ("date", "text"),
    "currency": ("currency", "text"),
}
"""By a role's type, the types that a user's field may have."""


@dataclass(frozen=True)
class NamedOnly(UserField):
    """A field whose name gives its role, and whose description does not confirm that."""


def with_roles(schema: Schema, embedder: Embedder) -> Schema:
    """A role that the schema gives is kept. Only one list can be the record's items."""
    fields = tuple(_with_role(f, ROLES, lambda text: _role(text, embedder)) for f in schema.fields)
    lists = list(schema.lists)
    given = [at for at, rows in enumerate(lists) if _roles(rows)]
    found = {at: _as_items(lists[at]) for at in given or range(len(lists))}
    best = max(found, key=lambda at: len(_roles(found[at])), default=None)
    if best is not None and (given or _are_items(found[best])):
        lists[best] = found[best]
    return replace(schema, fields=fields, lists=tuple(lists))


def record_schema(schema: Schema) -> Schema | None:
    """The record that a schema needs, with roles for names. `None` if it needs none."""
    roles = [field.role for field in schema.fields if field.role]
    columns = [role for rows in schema.lists for role in _roles(rows)]
    if not (roles or columns):
        return None
    base = built_in(schema.kind or "invoice")
    roles = [*(field.role for field in base.fields), *roles]
    columns = [*_roles(base.lists[0]), *columns]
    items = RowList("items", tuple(Field(r, ITEM_ROLES[r], role=r) for r in dict.fromkeys(columns)))
    fields = tuple(Field(role, ROLES[role], role=role) for role in dict.fromkeys(roles))
    return Schema(schema.name, fields, (items,), schema.kind)


def _with_role(
    field: Field, roles: Mapping[str, FieldType], role_of: Callable[[str], str | None]
) -> Field:
    """The description decides, since a `date` may be described as the day of delivery."""

    def fitting(role: str | None) -> str:
        return role if role in roles and field.type in _READ_AS[roles[role]] else ""

    if field.role and not fitting(field.role):
        raise InputError(
            f'"{field.name}" has the role {field.role}, so it cannot be a {field.type}'
        )
    if field.role or not isinstance(field, UserField):
        return field
    name, description = name_words(field), described(field)
    if description and (role := role_of(description)):
        return replace(field, role=fitting(role))
    role = fitting(name.replace(" ", "_")) or fitting(role_of(name))
    return (
        NamedOnly(**vars(field) | {"role": role})
        if role and description
        else replace(field, role=role)
    )


def _roles(rows: RowList) -> list[str]:
    return [column.role for column in rows.columns if column.role]


def _as_items(rows: RowList) -> RowList:
    return replace(
        rows, columns=tuple(_with_role(c, ITEM_ROLES, _column_role) for c in rows.columns)
    )


def _are_items(rows: RowList) -> bool:
    return len(_roles(rows)) > 2


def _role(text: str, embedder: Embedder) -> str | None:
    return None


def _column_role(text: str) -> str | None:
    return None
