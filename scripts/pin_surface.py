"""Add what is new in the public surface to tests/release/surface.txt. It refuses to take anything out."""

from __future__ import annotations

import dataclasses
import inspect
import json
import re
import sys
import tomllib
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from pathlib import Path
from typing import Any

import click
from starlette.applications import Starlette

import compartment
from compartment.cli.root import root
from compartment.core.settings import DEFINITIONS
from compartment_dashboard.app import build_app as dashboard_app
from compartment_integrations.hooks.call import OPTIONS
from compartment_integrations.hooks.events import HANDLERS
from compartment_integrations.mcp.http import build_app as mcp_app
from compartment_integrations.mcp.server import definition
from compartment_integrations.mcp.service import Service
from compartment_integrations.mcp.toolsets import toolsets
from public_api import MODULES, capabilities, default_text, exported, members, parameters, type_text

PROJECT = Path(__file__).parent.parent
PINNED = PROJECT / "tests" / "release" / "surface.txt"

#: Each public thing, with the facts about it that a program may rely on.
Surface = dict[str, list[str]]
Entries = Iterator[tuple[str, Iterable[str]]]

PROMISE = """\
A program written against a release should keep working, and this would break it:

{}

Give a new argument a default. If every old caller still works, or users gain and CHANGELOG.md has the upgrade
step, edit those lines of tests/release/surface.txt by hand. See docs/compatibility.md."""

_HEADING = """\
# What programs may rely on: see docs/compatibility.md. scripts/pin_surface.py adds to this file.
# A number is the place of an argument that can be given without its name.
"""
# The records that callers make. Of the others, only reading the fields is promised.
_INPUTS = {"Commit", "File", "Glob", "ImportedMemory", "ImportedRelation", "Ref", "Value"}
_REQUIRED = ", required"


def _call(function: Callable[..., Any]) -> Iterator[str]:
    for place, it in enumerate(parameters(function), 1):
        rest = _REQUIRED if it.default is it.empty else f" = {default_text(it.default)}"
        number = "" if it.kind is it.KEYWORD_ONLY else f"{place}. "
        yield f"{number}{it.name}: {type_text(it.annotation, function)}{rest}"
    if not inspect.isclass(function):
        yield f"returns {type_text(function.__annotations__.get('return'), function)}"
    if row := getattr(function, "operation", None):
        yield f"needs {row.needs}"


def _class(kind: type) -> Iterator[str]:
    named = (base for base in kind.__mro__[1:] if base.__module__ == "builtins" or _is_public(base))
    yield from (f"subclass of {base.__name__}" for base in named if base not in (object, BaseException))
    yield from (f"has {name}" for name in ("__bool__", "__enter__") if name in vars(kind))
    if issubclass(kind, compartment.VaultError):
        yield from (f"code {kind.code}", f"exit status {kind.exit_status}")
        yield from (f".{name}" for name in vars(kind("message", "remedy")))
    elif issubclass(kind, Enum):
        yield from (f".{member.name}" for member in kind)
    elif kind is compartment.Page:
        yield from (f".{name}" for name in vars(kind([], 0)))
    elif dataclasses.is_dataclass(kind):
        yield from (f".{field.name}: {type_text(field.type, kind)}" for field in dataclasses.fields(kind))
        for name, member in members(kind).items():
            function = getattr(member, "fget", member)
            yield f".{name}: {type_text(function.__annotations__['return'], function)}"
        if kind.__name__ in _INPUTS:
            yield from _call(kind)


def _is_public(kind: type) -> bool:
    return kind.__module__ == "collections.abc" or kind in exported("compartment").values()


def _python() -> Entries:
    for module in MODULES:
        for name, thing in exported(module).items():
            yield f"{module}.{name}", _class(thing) if inspect.isclass(thing) else _call(thing)
    for prefix, owner in capabilities():
        if owner is not compartment.Vault:
            yield prefix, _class(owner)
        for name, member in sorted(members(owner).items()):
            if not isinstance(member, property):
                on_class = not inspect.isfunction(inspect.getattr_static(owner, name))
                yield f"{'compartment.Vault' if on_class else prefix}.{name}", _call(member)
    for name, setting in DEFINITIONS.items():
        bound = [f"at most {setting.highest}"] if setting.highest else []
        yield f"setting {name}", [f"default {json.dumps(setting.default)}", *bound]


def _commands(name: str, command: click.Command) -> Entries:
    yield f"command {name}", _command(command)
    if isinstance(command, click.Group):
        context = click.Context(command)
        for part in sorted(command.list_commands(context)):
            yield from _commands(f"{name} {part}", command.get_command(context, part))


def _command(command: click.Command) -> Iterator[str]:
    place = 0
    for parameter in command.params:
        about = parameter.to_info_dict()
        if about.get("hidden"):
            continue
        spellings = [*parameter.opts, *parameter.secondary_opts]
        if isinstance(parameter, click.Argument):
            place += 1
            spellings = [f"argument {place}"]
        notes = ["flag" if about.get("is_flag") else about["type"]["param_type"].lower()]
        notes += ["repeatable"] if parameter.multiple or parameter.nargs == -1 else []
        if not about.get("is_flag") and about["default"] not in (None, ()):
            notes.append(f"default {default_text(about['default'])}")
        for spelling in spellings:
            yield f"{spelling}: {', '.join(notes)}{_REQUIRED if parameter.required else ''}"
        yield from (f"{spellings[0]} takes {choice}" for choice in about["type"].get("choices", ()))


def _programs() -> Entries:
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text(encoding="utf-8"))
    yield "programs", project["project"]["scripts"]
    yield "extras", project["project"].get("optional-dependencies", ())
    yield from _commands("compartment", root)
    yield "command compartment-hook", [*(f"event {event}" for event in HANDLERS), *sorted(OPTIONS)]
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    source = "".join(file.read_text("utf-8") for it in packages for file in (PROJECT / it).rglob("*.py"))
    yield "environment", sorted(set(re.findall(r"\bCOMPARTMENT_[A-Z_]*[A-Z]\b", source)))


def _schema(schema: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for name, about in schema.get("properties", {}).items():
        items = about.get("items", {})
        notes = [about["type"] + (f" of {items['type']}" if items else "")]
        notes += [
            f"{key} {json.dumps(about[key])}" for key in ("default", "maximum", "maxItems") if key in about
        ]
        yield f"{prefix}{name}: {', '.join(notes)}{_REQUIRED if name in schema.get('required', ()) else ''}"
        yield from (f"{prefix}{name} takes {choice}" for choice in (items or about).get("enum", ()))
        yield from _schema(items, f"{prefix}{name}[].")


def _tools() -> Entries:
    for name, toolset in toolsets().items():
        for tool in map(definition, toolset.tools):
            hints = tool.annotations.model_dump(by_alias=True, exclude_none=True)
            facts = [f"in the set {name}", *(f"{hint} {json.dumps(hints[hint])}" for hint in sorted(hints))]
            yield f"MCP tool {tool.name}", [*facts, *_schema(tool.input_schema)]


def _routes() -> Entries:
    apps: dict[str, Starlette] = {
        "serve --http": mcp_app(Service("never opened", sets=[], caller=None, folder=None), a2a=True),
        "dashboard": dashboard_app(lambda _background: compartment.connect()),
    }
    for name, app in apps.items():
        yield f"routes of {name}", [route.path for route in app.routes]


def present() -> Surface:
    return {name: list(facts) for part in (_python, _programs, _tools, _routes) for name, facts in part()}


def as_text(surface: Surface) -> str:
    blocks = ("".join([f"\n{name}\n", *(f"    {it}\n" for it in facts)]) for name, facts in surface.items())
    return _HEADING + "".join(blocks)


def from_text(text: str) -> Surface:
    blocks = (block.splitlines() for block in text.split("\n\n")[1:])
    return {name: [fact.strip() for fact in facts] for name, *facts in blocks}


def breaks(pinned: Surface, now: Surface) -> list[str]:
    """List what is gone or changed, and each new thing that an old caller would have to supply."""
    found = [f"{name} is gone" for name in pinned if name not in now]
    for name in (name for name in pinned if name in now):
        found += [f"{name} no longer has `{it}`" for it in pinned[name] if it not in now[name]]
        new = [it for it in now[name] if it not in pinned[name]]
        found += [f"{name} now has `{it}`" for it in new if it.endswith(_REQUIRED)]
    return found


if __name__ == "__main__":
    surface = present()
    if broken := breaks(from_text(PINNED.read_text(encoding="utf-8")), surface):
        sys.exit(PROMISE.format("\n".join(broken)))
    PINNED.write_text(as_text(surface), encoding="utf-8", newline="\n")
