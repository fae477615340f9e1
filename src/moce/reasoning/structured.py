"""Asking a model for JSON, and checking it: some servers accept a schema and then ignore it."""

import json
from typing import Any

from moce.schema.backend import Backend, JsonGrammar, Prompt

Schema = dict[str, Any]


class Malformed(Exception):
    """The reply is not what was asked for. The message says how, as a predicate."""


def record(**fields: Schema) -> Schema:
    """The schema of an object with exactly these fields."""
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }


def one_of(*names: str) -> Schema:
    return {"type": "string", "enum": list(dict.fromkeys(names))}


def several(item: Schema, least: int, most: int) -> Schema:
    return {"type": "array", "items": item, "minItems": least, "maxItems": most}


def ask_json(backend: Backend, prompt: Prompt, schema: Schema, max_tokens: int) -> Any:
    from jsonschema import ValidationError, validate

    reply = backend.generate(prompt, max_tokens=max_tokens, grammar=JsonGrammar(schema))
    # A model that is left to itself often puts JSON in a Markdown fence.
    text = reply.text.strip().removeprefix("```json").strip("`")
    try:
        validate(value := json.loads(text), schema)
    except (ValueError, RecursionError, ValidationError):
        raise Malformed(
            "did not follow its JSON schema"
            if reply.finished
            else f"was cut at {max_tokens} tokens"
        ) from None
    return value
