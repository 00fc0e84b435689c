"""Taking a model's arguments as they were meant. What stays unfit, the operation refuses in its own words."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Mapping
from typing import Any

from compartment import InvalidInput, TooLarge
from compartment.arguments import conform
from compartment_integrations.mcp.tools import Call, Parameter, Schema, schema_of

_HOW_MANY = "limit top_k k n count max_results num_results page_size"
#: Other memory servers' words for a parameter. One counts only in a tool that has no parameter of that name.
_OTHER_NAMES = {
    "text": "content memory fact claim statement new_text new_content plan action command rule",
    "content": "text data",
    "query": "q search search_query question keywords text content",
    "items": "memories facts claims texts entries",
    "id": "memory_id relation_id handoff_id verdict_id alert_id question_id",
    "ref": "id reference artifact artifact_id",
    "conversation_id": "id conversation",
    "conversation": "conversation_id",
    "memory": "memory_id",
    "limit": _HOW_MANY,
    "top_k": _HOW_MANY,
    "tags": "tag labels",
    "kind": "type memory_type",
    "importance": "priority",
    "since": "after start_date from_date",
    "until": "before end_date to_date",
    "expires": "expires_at expiry expiration",
    "supersedes": "replaces",
    "everywhere": "all_projects",
    "subject": "from source",
    "predicate": "relation relation_type relationship",
    "object": "to target",
    "entity": "name subject query",
    "name": "entity subject topic",
    "details": "description",
    "state": "status",
}
#: Other words for a choice. A decision is kept as a fact, since only an opinion replaces others unasked.
_OTHER_CHOICES = {
    "opinion": "opinions preference preferences",
    "fact": "facts decision decisions note event observation fix",
    "live": "active current",
    "bin": "deleted forgotten trash",
    "superseded": "replaced",
    "newest": "recent latest desc",
    "closed": "done completed",
    "cancelled": "canceled",
    "avoid": "mistake",
}
_IMPORTANCE = {"critical": 1.0, "highest": 1.0, "high": 0.9, "medium": 0.55, "normal": 0.55, "low": 0.3}
_TRUTH = {"yes": True, "no": False, "1": True, "0": False}
_NO_FILTER = ("all", "any", "both", "*")
_BLANK: tuple[Any, ...] = (None, "", [], {})


def renamed(given: Mapping[str, Any], parameters: Mapping[str, Parameter]) -> dict[str, Any]:
    """Return what was sent, under the names of the parameters that were meant."""
    arguments = {name: value for name, value in given.items() if name in parameters}
    for sent, value in given.items():
        if sent in parameters or value in _BLANK:
            continue
        spelt = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", sent).lower()
        meant = [spelt] if spelt in parameters else _meanings(spelt, _OTHER_NAMES, parameters)
        if not meant:
            arguments[sent] = value
        elif arguments.get(meant[0]) in _BLANK:
            arguments[meant[0]] = value
        elif arguments[meant[0]] != value and meant[0] not in ("limit", "top_k"):
            raise InvalidInput(f"{sent[:80]!r} means `{meant[0]}`, which is given too.", "Send only one.")
    return arguments


def _meanings(word: str, others: Mapping[str, str], known: Collection[str]) -> list[str]:
    return [name for name in known if word in others.get(name, "").split()]


def understood(given: Mapping[str, Any], parameters: Mapping[str, Parameter], call: Call) -> dict[str, Any]:
    """Return the arguments for an operation, with the tool's own defaults filled in."""
    given = renamed(given, parameters)
    # What a tool without a limit reads is bounded all the same.
    harmless = ("limit", "top_k") if call.tool.read_only else ()
    if unknown := [name for name in given if name not in parameters and name not in harmless]:
        remedy = f"Use: {', '.join(parameters)}." if parameters else "Send no arguments."
        raise InvalidInput(f"There is no parameter named {unknown[0][:80]!r}.", remedy)
    arguments = {}
    for name, parameter in parameters.items():
        value = given.get(name)
        if value == "" and not (parameter.blank or parameter.required):
            value = None
        if name == "kind" and call.tool.read_only and str(value).strip().lower() in _NO_FILTER:
            value = None
        if value is None:
            value = parameter.default(call) if callable(parameter.default) else parameter.default
        if value is not None:
            arguments[name] = _checked(name, value, parameter, call)
        elif parameter.required:
            raise InvalidInput(f"`{name}` is missing.", "Add it and call again.")
    return arguments


def _checked(name: str, value: Any, parameter: Parameter, call: Call) -> Any:
    if name == "importance" and isinstance(value, str):
        value = _IMPORTANCE.get(value.strip().lower(), value)
    if name == "id" and isinstance(value, str):
        # Results show an id in brackets.
        value = value.strip("[] ")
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
    if isinstance(value, str) and (choices := schema.get("enum")):
        word = value.strip().lower()
        return word if word in choices else next(iter(_meanings(word, _OTHER_CHOICES, choices)), value)
    if wanted == "boolean" and isinstance(value, str | int) and str(value).lower() in _TRUTH:
        return _TRUTH[str(value).lower()]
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
