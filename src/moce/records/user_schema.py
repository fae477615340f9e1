"""Reading a user's schema: a JSON Schema, as a file or a mapping, or a pydantic model."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from pydantic import BaseModel, PydanticUserError
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from moce.io.rows import read_json
from moce.records.schema import KINDS, Field, RowList, Schema, built_in
from moce.schema.errors import InputError

SchemaSource = str | os.PathLike[str] | Mapping[str, Any] | type[BaseModel] | Schema

MAX_FIELDS = 1_000
_MAX_DEPTH = 32
_MAX_STEPS = 100_000
_CONSTRAINTS = (
    *("enum", "pattern", "minLength", "maxLength"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
)
_UNIONS = {
    frozenset({"number", "integer"}): "number",
    frozenset({"number", "string"}): "number",
    frozenset({"number", "integer", "string"}): "number",
    frozenset({"integer", "string"}): "string",
}
"""Pydantic writes a decimal as a number or a string. A whole number or a string is a code."""
_TYPE_NAMES = {str: "string", bool: "boolean", int: "integer", type(None): "null"}


@dataclass(frozen=True)
class UserField(Field):
    constraints: str = "{}"
    """What else its value must satisfy, such as `enum`, as the text of a JSON Schema."""
    fallback: str = ""
    """The role to read where its own has no value, as the total stands for the amount due."""
    guessed: bool = False
    """Whether its name and description leave it in doubt that it has its role."""

    @property
    def choices(self) -> list[Any]:
        return list(json.loads(self.constraints).get("enum", ()))

    def faults(self, value: object) -> list[str]:
        """Why the schema does not allow a value."""
        validator = Draft202012Validator(json.loads(self.constraints))
        return [error.message for error in validator.iter_errors(value)]


def load_schema(source: SchemaSource) -> Schema:
    """A nested object's fields get dotted names, such as `vendor.name`."""
    if isinstance(source, Schema):
        return source
    for kind in KINDS:
        if source == kind:
            return built_in(kind)
    place, data = _json_schema(source)
    try:
        return _Reader(data).schema()
    except ValueError as error:
        raise InputError(f"{place}: {str(error).rstrip('.')}") from error


def _json_schema(source: SchemaSource) -> tuple[str, Any]:
    """Also what to call it in a message."""
    if isinstance(source, Mapping):
        return "the schema", source
    if isinstance(source, type) and issubclass(source, BaseModel):
        try:
            return source.__name__, source.model_json_schema()
        except PydanticUserError as error:
            raise InputError(f"{source.__name__}: {error.message}") from error
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            "a schema is a name, a path, a JSON Schema or a pydantic model's class, "
            f"not {type(source).__name__}"
        )
    if not os.path.isfile(source):  # noqa: PTH113
        raise InputError(f"{source}: no such file; a schema is {', '.join(KINDS)} or a JSON file")
    return os.fspath(source), read_json(Path(source))


class _Reader:
    def __init__(self, root: Any) -> None:
        if not isinstance(root, Mapping):
            raise ValueError('a JSON Schema is an object with "properties"')
        self._root, self._steps = root, 0
        # An empty registry fetches nothing.
        self._resolver = Registry().resolver_with_root(DRAFT202012.create_resource(root))

    def schema(self) -> Schema:
        top = self._plain(self._root, "the schema")
        if top["type"] != "object" and "type" in self._root:
            raise ValueError(f'its "type" is "{top["type"]}", but must be "object", for one file')
        if not top.get("properties"):
            raise ValueError(
                'a JSON Schema is an object with "properties", as in '
                '{"properties": {"total": {"type": "number", "description": "The total"}}}'
            )
        fields = self._fields(top, "")
        rows = {name: self._columns(name, e) for name, e in fields.items() if e["type"] == "array"}
        if len(fields) + sum(map(len, rows.values())) > MAX_FIELDS:
            raise ValueError(f"has more than the limit of {MAX_FIELDS:,} fields")
        lists = {name: fields[name] | {"items": {"properties": rows[name]}} for name in rows}
        read = Schema.from_json_schema(top | {"properties": fields | lists})
        return replace(
            read,
            name=str(read.name),
            fields=_constrained(read.fields, fields),
            lists=tuple(
                RowList(own.name, _constrained(own.columns, rows[own.name]), own.description)
                for own in read.lists
            ),
        )

    def _columns(self, name: str, entry: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        """A list of plain values is a list of rows with one column, named like itself."""
        if not isinstance(entry.get("items"), Mapping) or not entry["items"]:
            raise ValueError(f'the list "{name}" needs "items", to say what a row holds')
        row = self._plain(entry["items"], name)
        own = {name: {"description": entry["description"]} | row}
        columns = self._fields(row, "") if row["type"] == "object" else own
        if not columns or any(column["type"] == "array" for column in columns.values()):
            raise ValueError(f'a row of "{name}" needs "properties", and none of them a list')
        return columns

    def _fields(self, owner: Mapping[str, Any], prefix: str) -> dict[str, dict[str, Any]]:
        found: dict[str, dict[str, Any]] = {}
        for name, entry in self._flattened(owner, prefix, 0):
            if found.setdefault(name, entry) is not entry:
                raise ValueError(f'two fields are named "{name}"')
        return found

    def _flattened(
        self, owner: Mapping[str, Any], prefix: str, depth: int
    ) -> Iterator[tuple[str, dict[str, Any]]]:
        if depth > _MAX_DEPTH:
            raise ValueError(f'"{prefix.partition(".")[0]}" holds itself, or is nested too deeply')
        for key, given in owner.get("properties", {}).items():
            if not str(key).strip():
                raise ValueError("a field has an empty name")
            entry = self._plain(given, name := f"{prefix}{key}")
            if entry["type"] != "object":
                yield name, {"description": ""} | entry
            elif entry.get("properties"):
                yield from self._flattened(entry, f"{name}.", depth + 1)
            else:
                raise ValueError(f'the object "{name}" needs "properties"')

    def _plain(self, given: Any, name: str, depth: int = 0) -> dict[str, Any]:
        """A schema with one `type`, and without references, alternatives or `null`."""
        entry = self._joined(given, name, depth)
        if "const" in entry:
            entry["enum"] = [entry["const"]]
        if isinstance(choices := entry.get("enum"), list):
            entry["enum"] = [choice for choice in choices if choice is not None]
            entry.setdefault("type", [_TYPE_NAMES.get(type(c), "number") for c in choices])
        implied = "object" if "properties" in entry else "array" if "items" in entry else "string"
        types = entry.get("type", implied)
        kinds = frozenset(map(str, types if isinstance(types, list) else [types])) - {"null"}
        if len(kinds) != 1 and kinds not in _UNIONS:
            listed = " or ".join(sorted(kinds)) or "null"
            raise ValueError(f'"{name}" has the type {listed}; give it one type to be read as')
        if kinds == {"date"}:
            raise ValueError(f'"{name}": write a date as "type": "string", "format": "date"')
        if entry.get("format") == "date-time":
            entry["format"] = "date"
        return entry | {"type": _UNIONS.get(kinds) or next(iter(kinds))}

    def _joined(self, given: Any, name: str, depth: int) -> dict[str, Any]:
        """With what `$ref`, `allOf`, `anyOf` and `oneOf` bring in. Its own keywords win."""
        self._steps += 1
        if depth > _MAX_DEPTH or self._steps > _MAX_STEPS:
            raise ValueError(f'"{name}" refers to itself, or through too many other schemas')
        if not isinstance(given, Mapping):
            raise ValueError(f'"{name}" must be an object such as {{"type": "string"}}')
        own = {key: value for key, value in given.items() if value is not None or key == "const"}
        for key, kind in _KEYWORDS.items():
            if key in own and not isinstance(own[key], kind):
                raise ValueError(f'"{name}" has a "{key}" of the wrong type')
        parts = [self._referred(own.pop("$ref"), name)] if "$ref" in own else []
        parts = [self._joined(part, name, depth + 1) for part in (*parts, *own.pop("allOf", ()))]
        if options := [*own.pop("anyOf", ()), *own.pop("oneOf", ())]:
            parts.append(self._either(options, name, depth + 1))
        joined: dict[str, Any] = {}
        for part in (*parts, own):
            properties = {**joined.get("properties", {}), **part.get("properties", {})}
            joined |= part | ({"properties": properties} if properties else {})
        return joined

    def _either(self, given: Sequence[Any], name: str, depth: int) -> dict[str, Any]:
        real = [
            one for one in given if not (isinstance(one, Mapping) and one.get("type") == "null")
        ]
        options = [self._plain(one, name, depth) for one in real]
        if len(options) == 1:
            return options[0]
        if any(option["type"] in ("object", "array") for option in options):
            raise ValueError(f'"{name}" may have several shapes; give it one to be read as')
        joined: dict[str, Any] = {"type": [option["type"] for option in options]}
        if all(isinstance(option.get("enum"), list) for option in options):
            joined["enum"] = [choice for option in options for choice in option["enum"]]
        if any(option.get("format") == "date" for option in options):
            joined["format"] = "date"
        return joined

    def _referred(self, reference: str, name: str) -> Any:
        try:
            return self._resolver.lookup(reference).contents
        except (Unresolvable, AttributeError, TypeError) as error:
            raise ValueError(
                f'"{name}" refers to {reference}, which is not in this schema; copy it into "$defs"'
            ) from error


_KEYWORDS: dict[str, Any] = {
    **dict.fromkeys(("$ref", "description", "format"), str),
    **dict.fromkeys(("allOf", "anyOf", "oneOf", "enum"), list),
    "properties": Mapping,
}


def _constrained(fields: Sequence[Field], entries: Mapping[str, Any]) -> tuple[UserField, ...]:
    def constrained(field: Field) -> UserField:
        own = {key: entries[field.name][key] for key in _CONSTRAINTS if key in entries[field.name]}
        try:
            Draft202012Validator.check_schema(own)
        except SchemaError as error:
            raise ValueError(f'the "{error.path[0]}" of "{field.name}": {error.message}') from error
        return UserField(**vars(field), constraints=json.dumps(own))

    return tuple(map(constrained, fields))
