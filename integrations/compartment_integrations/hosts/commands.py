"""The `integrate`, `hook` and `import-claude` commands, and the offer that `init` makes."""

from __future__ import annotations

import functools
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

import compartment
from compartment import InvalidInput, Locked, VaultError
from compartment.cli.context import Context, given_passphrase, pass_context
from compartment.cli.output import counted, dry_run_option, json_option, report, table
from compartment.paths import StrPath
from compartment.text.display import one_line
from compartment_integrations.hooks.folders import claude_folder
from compartment_integrations.hosts import connection
from compartment_integrations.hosts.connection import HostState
from compartment_integrations.hosts.steps import Outcome, Step
from compartment_integrations.hosts.table import all_hosts, host_named

if TYPE_CHECKING:
    from compartment_integrations.hosts.memories import OpenVault

_capture_option = click.option(
    "--capture-conversations/--no-capture-conversations",
    "capture",
    default=None,
    help="Whether whole conversations are also kept in the vault. Off until you ask for it.",
)


@click.command()
@click.argument(
    "targets",
    metavar="[HOST]...",
    nargs=-1,
    shell_complete=lambda _c, _p, start: [host.name for host in all_hosts() if host.name.startswith(start)],
)
@click.option("--list", "listing", is_flag=True, help="Show the hosts, and which are found and connected.")
@click.option("--all", "everything", is_flag=True, help="Every host that is found on this machine.")
@click.option("--remove", is_flag=True, help="Disconnect. Your memories stay in the vault.")
@click.option("--replace", is_flag=True, help="Replace another program's entry without asking.")
@click.option("--no-hooks", is_flag=True, help="Give the host the tools alone, and no hooks.")
@click.option("--no-import", is_flag=True, help="Do not copy the host's own memory files into the vault.")
@_capture_option
@dry_run_option
@json_option
@pass_context
def integrate(
    context: Context,
    targets: tuple[str, ...],
    listing: bool,
    everything: bool,
    remove: bool,
    replace: bool,
    no_hooks: bool,
    no_import: bool,
    capture: bool | None,
    dry_run: bool,
) -> None:
    """Connect an agent to the vault.

    HOST is claude, hermes, openclaw, codex, cursor, gemini, opencode, copilot, cline, continue, zed or
    vscode. Each file is backed up first, and --remove undoes the changes.
    """
    names = list(dict.fromkeys(host_named(target).name for target in targets))
    if remove and not (names or everything):
        raise InvalidInput("--remove needs a host.", "Name one, or pass --all.")
    if capture and no_hooks and any(not host_named(name).provider for name in names):
        raise InvalidInput("Conversations are captured by the hooks.", "Leave out --no-hooks.")
    states = connection.list_hosts()
    if listing or not (names or everything):
        listed = [state for state in states if state.name in names or not names]
        report(listed, _listing(listed))
        return
    if everything:
        names += [
            state.name for state in states if (state.found or state.connected) and state.name not in names
        ]
    if remove:
        outcomes = [connection.disconnect(name, dry_run=dry_run) for name in names]
        _finish([outcome for outcome in outcomes if outcome.steps or not everything], dry_run=dry_run)
        return
    if not names:
        report([], "No host was found. Name one to connect it anyway; --list shows the names.")
        return
    if capture is None and not dry_run:
        new = [state.name for state in states if state.name in names and not state.connected]
        capture = offer_capture([name for name in new if not no_hooks or host_named(name).provider])
    open_vault = _opener(context)
    outcomes = [
        connection.connect(
            name,
            context.path,
            hooks=not no_hooks,
            import_memories=not no_import,
            capture_conversations=capture,
            ask=lambda question: replace or (not dry_run and ask(question)),
            open_vault=open_vault,
            dry_run=dry_run,
        )
        for name in names
    ]
    _finish(outcomes, dry_run=dry_run, advice=next_steps(outcomes, context.path))


@click.group()
def hook() -> None:
    """Install, inspect or remove a host's hooks. HOST is claude unless it is named."""


_host_argument = click.argument("host", default="claude")


@hook.command()
@_host_argument
@_capture_option
@dry_run_option
@json_option
@pass_context
def install(context: Context, host: str, capture: bool | None, dry_run: bool) -> None:
    """Add the hooks to the host's settings, beside any others."""
    outcome = connection.install_hooks(
        context.path, name=host, capture_conversations=capture, open_vault=_opener(context), dry_run=dry_run
    )
    _finish([outcome], dry_run=dry_run, advice=next_steps([outcome], context.path))


@hook.command()
@_host_argument
@dry_run_option
@json_option
def uninstall(host: str, dry_run: bool) -> None:
    """Take the hooks out, and leave all others."""
    _finish([connection.uninstall_hooks(name=host, dry_run=dry_run)], dry_run=dry_run)


@hook.command()
@_host_argument
@json_option
def status(host: str) -> None:
    """Show which hooks are installed, and when each last ran."""
    known, hooks = host_named(host), connection.hook_states(host)
    if not hooks:
        raise InvalidInput(f"{known.title} has no hooks.", "It gets Compartment's tools alone.")
    settings = known.hooks.path if known.hooks else known.plugin.script if known.plugin else known.folder
    lines = table([("settings", short(settings)), *((state.event, state.summary) for state in hooks)])
    installed = connection.hooks_installed(host)
    if not installed:
        lines.append(f"Run `compartment {connection.hooks_command(known)}` to add them.")
    report({"settings": settings, "installed": installed, "hooks": hooks}, lines)


def _opener(context: Context) -> OpenVault:
    """Connecting a host never stops to ask for the passphrase, but uses one that it is given."""
    passphrase = functools.cache(given_passphrase)

    def open_vault(agent: str) -> compartment.Vault:
        try:
            return compartment.connect(context.path, agent=agent)
        except Locked:
            if not (given := passphrase()):
                raise
        return compartment.Vault.open(context.path, given, keyfile=context.keyfile, agent=agent)

    return open_vault


def _listing(states: Sequence[HostState]) -> list[str]:
    def standing(state: HostState) -> str:
        if state.connected:
            return f"connected to {short(state.vault)}" if state.vault else "connected"
        return state.problem or ("found" if state.found else "not found")

    rows = table((state.name, f"{state.title:<12}{standing(state)}") for state in states)
    return [*rows, "", "Connect one with `compartment integrate HOST`, or all that are found with --all."]


def _finish(outcomes: Sequence[Outcome], *, dry_run: bool, advice: Sequence[str] = ()) -> None:
    lines = [describe(outcome, dry_run=dry_run) for outcome in outcomes] or ["No host is connected."]
    report(outcomes, [*lines, *(["This was a dry run: nothing was changed."] if dry_run else advice)])
    if not all(outcome.ok for outcome in outcomes):
        click.get_current_context().exit(1)


@click.command("import-claude")
@dry_run_option
@json_option
@pass_context
def import_claude(context: Context, dry_run: bool) -> None:
    """Catch up with Claude Code's memory files."""
    from compartment_integrations.hooks.memory_files import import_host

    folder = claude_folder()
    done = import_host(context.open(), "claude", folder, dry_run=dry_run)
    summary = (
        f"{'Would store' if dry_run else 'Stored'} {counted(done.stored, 'memory', 'memories')} "
        f"from {counted(done.files, 'file')}: {done.known:,} known already, {done.superseded:,} superseded"
        + (f", {done.refused:,} refused." if done.refused else ".")
    )
    lines = [summary if done.files else f"There are no memory files to read in {one_line(folder)}."]
    lines += (one_line(f"Skipped {row.file}, line {row.line}: {row.reason}") for row in done.skipped)
    report(done, lines + [f"Passed over: {one_line(problem)}" for problem in done.problems])


_WOULD_BE = {"written": "to write", "removed": "to remove", "imported": "to import"}


def offer_to_connect(vault_path: StrPath | None = None) -> list[Outcome]:
    """List the hosts that are found but not connected and, given a terminal, ask about each."""
    waiting = [host for host in connection.list_hosts() if host.found and not host.connected]
    if not waiting:
        return []
    click.echo(f"Found {', '.join(host.title for host in waiting)}.", err=True)
    if not has_terminal():
        click.echo("To connect them, run `compartment integrate --all`.", err=True)
        return []
    click.echo("What a connected agent recalls goes to its transcripts and its model provider.", err=True)
    chosen = [
        host.name for host in waiting if click.confirm(f"Connect {host.title}?", default=True, err=True)
    ]
    capture = offer_capture(chosen)
    outcomes = [
        connection.connect(name, vault_path, capture_conversations=capture, ask=ask) for name in chosen
    ]
    for line in [*map(describe, outcomes), *next_steps(outcomes, vault_path)]:
        click.echo(line, err=True)
    return outcomes


def offer_capture(names: Sequence[str]) -> bool | None:
    """Ask once for all the hosts that can capture conversations. A no leaves the setting as it is."""
    titles = [host.title for host in map(host_named, names) if host.can_capture]
    question = f"Also keep your conversations with {' and '.join(titles)} in the vault, to search later?"
    return True if titles and ask(question) else None


def next_steps(outcomes: Sequence[Outcome], vault_path: StrPath | None) -> list[str]:
    changed = [outcome.title for outcome in outcomes if outcome.changed]
    lines = [f"Restart {', '.join(changed)} to take up the change."] if changed else []
    try:
        compartment.connect(vault_path).close()
    except VaultError as error:
        lines.append(str(error))
    return lines


def has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def ask(question: str) -> bool:
    return has_terminal() and click.confirm(question, default=False, err=True)


def describe(outcome: Outcome, *, dry_run: bool = False) -> str:
    lines = [line for step in outcome.steps for line in _describe_step(step, dry_run=dry_run)]
    return "\n".join([outcome.title, *(lines or ["  nothing to remove"])])


def short(path: Path) -> str:
    return str(Path("~", path.relative_to(Path.home())) if path.is_relative_to(Path.home()) else path)


def _describe_step(step: Step, *, dry_run: bool) -> list[str]:
    status = _WOULD_BE.get(step.status, step.status) if dry_run else step.status
    place, detail = (short(step.path), one_line(step.detail)) if step.path else (one_line(step.detail), "")
    lines = [f"  {status:<10}{step.part:<17}{place}"]
    notes = [detail] if detail else []
    if step.backup:
        notes.append(f"backup: {short(step.backup)}")
    if step.snippet and step.status == "failed":
        notes.append("This is what the file needs:")
    if step.snippet:
        notes.append(step.snippet.rstrip())
    return lines + [textwrap.indent(note, " " * 12) for note in notes]
