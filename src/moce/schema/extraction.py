"""What `Pipeline.extract` returns, and a line of `moce extract` holds."""

from typing import Literal

from pydantic import BaseModel

from moce.evidence.geometry import Box
from moce.schema.answer import Support

JsonValue = str | bool | int | float


class FieldValue(BaseModel):
    value: JsonValue | None
    """Under a schema, a number, an ISO date, an ISO currency code or text. Otherwise as printed."""
    support: Support
    page: int | None = None
    bbox: Box | None = None
    alternatives: list[JsonValue] = []
    warnings: list[str] = []
    text: str | None = None
    """As printed, if it is."""


class CheckResult(BaseModel):
    name: str
    holds: bool
    text: str
    """With its numbers: "80.00 plus 15.20 is 95.20"."""


Rows = list[dict[str, FieldValue]]


class Extraction(BaseModel):
    version: Literal[1] = 1
    file: str
    fields: dict[str, FieldValue] = {}
    items: Rows = []
    """The rows of the schema's first list."""
    lists: dict[str, Rows] = {}
    """Those of any further lists, by name."""
    checks: list[CheckResult] = []
    warnings: list[str] = []
    """About the file as a whole."""
