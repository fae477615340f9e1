import datetime
import enum
import json
from contextlib import suppress
from decimal import Decimal
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from moce import InputError
from moce.records.user_schema import load_schema


class Method(enum.Enum):
    card = "card"
    cash = "cash"


class Party(BaseModel):
    name: str = Field(description="Its name")


class Line(BaseModel):
    sku: str | None = None
    price: Decimal


class Order(BaseModel):
    code: int | str
    day: datetime.date | None = Field(None, description="When it was placed")
    seller: Party | None
    method: Method | None = Field(description="How it was paid")
    size: Literal[1, 2]
    urgent: bool
    lines: list[Line]
    tags: list[str] | None


def of(**properties):
    return {"properties": properties}


def test_a_pydantic_model_and_its_json_file_are_read_alike(tmp_path):
    schema = load_schema(Order)
    assert [(field.name, field.type, field.choices) for field in schema.fields] == [
        ("code", "text", []),
        ("day", "date", []),
        ("seller.name", "text", []),
        ("method", "text", ["card", "cash"]),
        ("size", "integer", [1, 2]),
        ("urgent", "boolean", []),
    ]
    assert [field.description for field in schema.fields[1:4]] == [
        "When it was placed",
        "Its name",
        "How it was paid",
    ]
    columns = {rows.name: [(c.name, c.type) for c in rows.columns] for rows in schema.lists}
    assert columns == {"lines": [("sku", "text"), ("price", "number")], "tags": [("tags", "text")]}
    (path := tmp_path / "order.json").write_text(json.dumps(Order.model_json_schema()), "utf-8-sig")
    assert load_schema(path) == load_schema(str(path)) == schema


def test_all_of_joins_properties_and_a_reference_keeps_its_own_description():
    base = of(a={"type": ["number", "null"], "description": "One"})
    more = of(b={"$ref": "#/definitions/base/properties/a", "description": "Two"})
    schema = load_schema(
        {"definitions": {"base": base}, "allOf": [{"$ref": "#/definitions/base"}, more]}
    )
    assert [(f.name, f.type, f.description) for f in schema.fields] == [
        ("a", "number", "One"),
        ("b", "number", "Two"),
    ]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("invoices", "no such file; a schema is invoice, receipt, statement"),
        (Order.model_construct(), "a pydantic model's class"),
        ({"total": "number"}, 'an object with "properties"'),
        (of(a="number"), '"a" must be an object'),
        (of(a={"type": "date"}), '"format": "date"'),
        (of(a={"type": "float"}), '"a" has the type "float"'),
        (of(a={"type": ["boolean", "string"]}), "give it one type"),
        (of(a={"type": "object"}), 'the object "a" needs "properties"'),
        (of(a={"type": "array"}), 'the list "a" needs "items"'),
        (of(a={"items": of(b={"items": {"type": "string"}})}), "none of them a list"),
        (of(a={"anyOf": [of(b={}), of(c={})]}), "several shapes"),
        (of(a={"$ref": "other.json"}), "other.json, which is not in this schema"),
        (of(a={"$ref": "#"}), '"a" holds itself'),
        (of(a={"$ref": "#/properties/a"}), "refers to itself"),
        (of(a={"pattern": "("}), '"a".*regex'),
        (of(a=of(b={}), **{"a.b": {}}), 'two fields are named "a.b"'),
        (of(**{str(n): {} for n in range(1001)}), "limit of 1,000"),
    ],
)
def test_what_cannot_be_read_is_named(source, cause):
    with pytest.raises(InputError, match=cause):
        load_schema(source)


WORDS = st.sampled_from(["string", "number", "object", "array", "null", "#", "#/properties/a"])
KEYS = (
    "type properties items $ref anyOf allOf enum const format description x-role x-kind minimum a"
)
ANY = st.recursive(
    WORDS | st.none() | st.integers(0, 2),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner)
    ),
    max_leaves=8,
)


@given(st.dictionaries(st.sampled_from(KEYS.split()), ANY, max_size=3))
def test_any_json_is_read_or_refused_in_words(entry):
    for source in (of(a=entry), of(a={}) | entry):
        with suppress(InputError):
            schema = load_schema(source)
            assert schema.fields or schema.lists
