"""The `config` command."""

from __future__ import annotations

import json
from typing import Any

import click

from compartment.cli.context import Context, pass_context
from compartment.cli.output import dim, json_option, report, table
from compartment.errors import InvalidInput
from compartment.known_settings import DEFINITIONS, definition
from compartment.text.display import one_line

_WIDEST_COLUMN = 24


# Unknown options pass, so that a negative value is refused for what it is.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument(
    "name",
    required=False,
    shell_complete=lambda _c, _p, start: [n for n in DEFINITIONS if n.startswith(start)],
)
@click.argument("value", required=False)
@click.option("--reset", is_flag=True, help="Return the setting to its default.")
@json_option
@pass_context
def config(context: Context, name: str | None, value: str | None, reset: bool) -> None:
    """Show the settings, show one, or change one."""
    if reset and (name is None or value is not None):
        raise click.UsageError("--reset takes the name of a setting and no value.")
    if name is None:
        current = dict(context.open().settings)
        width = min(_WIDEST_COLUMN, max(len(_shown(item)) for item in current.values()))
        rows = [
            (key, f"{_shown(item):{width}}  {dim(DEFINITIONS[key].meaning)}") for key, item in current.items()
        ]
        report(current, table(rows))
        return
    default = definition(name).default
    settings = context.open().settings
    if reset:
        del settings[name]
    elif value is not None:
        settings[name] = _parsed(name, value, default)
    shown = _shown(settings[name])
    report({name: settings[name]}, shown if value is None and not reset else f"{name} is now {shown}.")


def _parsed(name: str, text: str, default: object) -> Any:
    if isinstance(default, list):
        return [item.strip() for item in text.split(",") if item.strip()]
    kind = {bool: click.BOOL, int: click.INT, float: click.FLOAT}[type(default)]
    try:
        return kind.convert(text, None, None)
    except click.BadParameter:
        wanted = {bool: "on or off", int: "a whole number", float: "a number"}[type(default)]
        raise InvalidInput(f"`{name}` must be {wanted}, not {text!r}.") from None


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list):
        return one_line(",".join(value)) or "none"
    return json.dumps(value).removesuffix(".0")
