"""A tool's parameters, completed from its operation's signature, and their JSON Schema."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import replace
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from compartment.operations import Operation
from compartment_integrations.mcp.tools import Parameter

Schema = dict[str, Any]

_JSON_TYPES = {bool: "boolean", int: "integer", float: "number"}


def completed(chosen: Mapping[str, Parameter | str], operation: Operation | None) -> dict[str, Parameter]:
    """Return the chosen parameters with their types, and `required` where nothing gives a default."""
    parameters = {}
    for name, given in chosen.items():
        parameter = Parameter(given) if isinstance(given, str) else given
        if operation is not None and (parameter.type is None or name in operation.types):
            needed = operation.signature.parameters[name].default is inspect.Parameter.empty
            parameter = replace(
                parameter,
                type=parameter.type or operation.types[name],
                required=parameter.required or (needed and parameter.default is None),
            )
        parameters[name] = parameter
    return parameters


def object_schema(parameters: Mapping[str, Parameter]) -> Schema:
    schema: Schema = {
        "type": "object",
        "properties": {name: schema_of(parameter) for name, parameter in parameters.items()},
    }
    if required := [name for name, parameter in parameters.items() if parameter.required]:
        schema["required"] = required
    return schema


def schema_of(parameter: Parameter) -> Schema:
    schema = _schema_of_type(parameter.type)
    if parameter.fields is not None:
        schema = {"type": "array", "items": object_schema(parameter.fields)}
    if parameter.description:
        schema["description"] = parameter.description
    if parameter.default is not None and not callable(parameter.default):
        schema["default"] = parameter.default
    if parameter.most is not None:
        schema["maxItems" if schema["type"] == "array" else "maximum"] = parameter.most
    return schema


def _schema_of_type(annotation: Any) -> Schema:
    """Give each parameter one plain type: several hosts refuse `anyOf`. Dates and paths travel as text."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        options = [_schema_of_type(option) for option in arguments if option is not NoneType]
        return next((option for option in options if option["type"] == "string"), options[0])
    if origin is Literal:
        return {**_schema_of_type(type(arguments[0])), "enum": list(arguments)}
    if isinstance(origin, type) and issubclass(origin, Mapping):
        return {"type": "object"}
    if isinstance(origin, type) and issubclass(origin, Iterable):
        return {"type": "array", "items": _schema_of_type(arguments[0])}
    return {"type": _JSON_TYPES.get(annotation, "string")}
