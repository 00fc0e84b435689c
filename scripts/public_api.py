"""What is public in Python: the walk that the library reference and the pinned surface share."""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Callable, Iterator
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import compartment
from compartment.core.operations import Capability

MODULES = ("compartment", "compartment_integrations.importers", "compartment_integrations.hosts")


def exported(module: str) -> dict[str, Any]:
    loaded = importlib.import_module(module)
    return {name: getattr(loaded, name) for name in loaded.__all__}


def members(owner: type) -> dict[str, Any]:
    """Return the public methods and properties that our own classes give this one."""
    ours = [base for base in owner.__mro__ if base.__module__.startswith("compartment")]
    found = {name: getattr(owner, name) for base in ours for name in vars(base) if not name.startswith("_")}
    return {name: it for name, it in found.items() if inspect.isroutine(it) or isinstance(it, property)}


def capabilities() -> Iterator[tuple[str, type]]:
    """Yield `vault`, `vault.graph` and so on, each with its class."""
    yield "vault", compartment.Vault
    unopened = object.__new__(compartment.Vault)
    Capability.__init__(unopened, None)
    for name, member in sorted(members(compartment.Vault).items()):
        if isinstance(member, property):
            yield f"vault.{name}", type(getattr(unopened, name))


def parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    return [it for it in inspect.signature(function).parameters.values() if it.name != "self"]


def default_text(value: Any) -> str:
    """A sentinel or a function has no text that stays the same."""
    return "..." if type(value) is object or callable(value) else repr(value).replace("'", '"')


def type_text(annotation: str | None, owner: Any) -> str:
    """Spell a type without aliases, and alike in every version of Python."""
    # Modules import many of their result types for the type checker only.
    names = {**exported("compartment"), **vars(inspect.getmodule(inspect.unwrap(owner)))}
    return _spelled(eval(annotation or "None", names))


def _spelled(kind: Any) -> str:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType, Literal):
        options = {part for option in arguments for part in _options(option, origin is Literal)}
        return " | ".join(sorted(options, key=lambda option: (option == "None", option)))
    if isinstance(kind, list):
        return f"[{', '.join(map(_spelled, kind))}]"
    if origin is not None:
        return f"{origin.__name__}{_spelled([*arguments])}"
    if kind is None or kind is NoneType:
        return "None"
    if isinstance(kind, str):
        return kind
    return "..." if kind is Ellipsis else getattr(kind, "__forward_arg__", None) or kind.__name__


def _options(option: Any, literal: bool) -> list[str]:
    if literal:
        return [default_text(option)]
    return [*map(default_text, get_args(option))] if get_origin(option) is Literal else [_spelled(option)]
