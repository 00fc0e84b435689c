"""Write docs/cli.md from the commands, the settings and the errors themselves. A test keeps it current."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

import click

from compartment import errors
from compartment.cli.commands import sections
from compartment.cli.root import root
from compartment.core.settings import DEFINITIONS

PAGE = Path(__file__).parent.parent / "docs" / "cli.md"

_INTRODUCTION = """\
# Command line

`compartment [--vault PATH] [--keyfile PATH] COMMAND`. `--help` after a command explains its options.
With `--json` a command prints JSON for programs, and an error as `{"error": {"code", "message",
"remedy"}}`. For tab completion, put `eval "$(compartment completion bash)"` in your shell's start-up
file; `zsh` and `fish` work too. [Unlocking](keeper.md) lists the environment variables.
`scripts/write_cli_reference.py` writes this page."""


def rows(name: str, command: click.Command) -> Iterator[str]:
    context = click.Context(command)
    if isinstance(command, click.Group):
        for part in command.list_commands(context):
            yield from rows(f"{name} {part}", command.get_command(context, part))
        return
    arguments = [p.make_metavar(context) for p in command.params if isinstance(p, click.Argument)]
    options = [p for p in command.params if isinstance(p, click.Option) and not p.hidden]
    flags = [flag for p in options for flag in (*p.opts, *p.secondary_opts) if flag.startswith("--")]
    usage = " ".join([name, *arguments]).replace("|", r"\|")
    yield f"| `{usage}` | {command.get_short_help_str(200)} | {' '.join(f'`{flag}`' for flag in flags)} |"


def lines() -> Iterator[str]:
    yield _INTRODUCTION
    for title, names in sections().items():
        yield f"\n## {title}\n\n| Command | Effect | Options |\n|---|---|---|"
        for name in names:
            yield from rows(name, root.get_command(click.Context(root), name))
    yield "\n## Settings\n\nThey are kept in the vault: `compartment config NAME VALUE`, or `vault.settings`."
    yield "\n| Setting | Default | Meaning |\n|---|---|---|"
    for name, setting in DEFINITIONS.items():
        yield f"| `{name}` | `{json.dumps(setting.default)}` | {setting.meaning} |"
    yield "\n## Exit statuses\n\nEach is a `compartment.VaultError`. Wrong usage exits with 2 as well."
    yield "\n| Status | `code` | Class |\n|---|---|---|"
    kinds = [kind for kind in vars(errors).values() if isinstance(kind, type) and issubclass(kind, Exception)]
    for kind in sorted(kinds, key=lambda kind: kind.exit_status):
        yield f"| {kind.exit_status} | `{kind.code}` | `{kind.__name__}` |"


def page() -> str:
    return "\n".join(lines()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
