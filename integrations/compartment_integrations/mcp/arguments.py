"""Taking a model's arguments as they were meant. What stays unfit, the operation refuses in its own words."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from compartment.arguments import conform
from compartment.errors import InvalidInput, TooLarge
from compartment_integrations.mcp.schemas import Schema, schema_of
from compartment_integrations.mcp.tools import Call, Parameter


def understood(given: Mapping[str, Any], parameters: Mapping[str, Parameter], call: Call) -> dict[str, Any]:
    """Return the arguments for an operation, with the tool's own defaults filled in."""
    if unknown := [name for name, value in given.items() if name not in parameters and value is not None]:
        remedy = f"Use: {', '.join(parameters)}." if parameters else "Send no arguments."
        raise InvalidInput(f"There is no parameter named {unknown[0][:80]!r}.", remedy)
    arguments = {}
    for name, parameter in parameters.items():
        value = given.get(name)
        if value == "" and not (parameter.blank or parameter.required):
            value = None
        if value is None:
            value = parameter.default(call) if callable(parameter.default) else parameter.default
        if value is not None:
            arguments[name] = _checked(name, value, parameter, call)
        elif parameter.required:
            raise InvalidInput(f"`{name}` is missing.", "Add it and call again.")
    return arguments


def _checked(name: str, value: Any, parameter: Parameter, call: Call) -> Any:
    value = conform(name, _as_meant(value, schema_of(parameter)), parameter.type)
    if parameter.most is not None:
        if not isinstance(value, list):
            value = min(value, parameter.most)
        elif len(value) > parameter.most:
            raise TooLarge(f"`{name}` has {len(value):,} items, and one call takes {parameter.most:,}.")
    if parameter.fields is not None:
        value = [_item(f"{name}[{at}]", item, parameter.fields, call) for at, item in enumerate(value)]
    return parameter.prepare(call, value) if parameter.prepare else value


def _item(name: str, item: Any, fields: Mapping[str, Parameter], call: Call) -> dict[str, Any]:
    try:
        return understood({next(iter(fields)): item} if isinstance(item, str) else item, fields, call)
    except InvalidInput as error:
        error.message = f"In `{name}`: {error.message}"
        raise


def _as_meant(value: Any, schema: Schema) -> Any:
    wanted = schema["type"]
    if isinstance(value, str) and value.lower() in schema.get("enum", ()):
        return value.lower()
    if wanted == "string":
        # An id or a query of digits alone arrives as a number.
        return str(value) if type(value) in (int, float) else value
    if isinstance(value, str):
        value = _parsed(value.lower() if wanted == "boolean" else value, wanted)
    if wanted == "array":
        return [_as_meant(item, schema["items"]) for item in (value if isinstance(value, list) else [value])]
    if wanted == "integer" and isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def _parsed(text: str, wanted: str) -> Any:
    """Return the JSON value that was sent as a string, or else the string."""
    if wanted in ("array", "object") and not text.lstrip().startswith(("[", "{")):
        return text
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
